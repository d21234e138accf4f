//! Applies a model's answer to a ranking. The answer can reorder candidates and lower the verdict. It never makes a
//! verdict `found` or changes a confidence, because a model's picks are not known to be calibrated.

use crate::{
    AgentAnswer, Code, CommitId, Consultation, Evidence, Profile, Ranking, Source, Verdict, Warning, printable, shorten,
};

impl Ranking {
    /// Every commit that the model picked must already be among the candidates or their equivalents.
    pub fn apply(&mut self, consultation: &Consultation, profile: Profile) {
        let Consultation { model, commits, reasoning, inspected, problem, .. } = consultation;
        let problem = printable(problem.as_deref().unwrap_or_default());
        let reasoning = printable(&shorten(reasoning, 400));
        let model = printable(model);
        let leader = self.candidates.first().map(|candidate| candidate.commit);
        self.warnings.extend(consultation.small_window.map(Warning::small_window));
        let was_sure = self.verdict == Verdict::Found;
        let mut first = commits.clone();
        if profile == Profile::Paper {
            first.extend(inspected);
        }
        match consultation.answer {
            AgentAnswer::Failed => {
                return self.warnings.push(Warning::agent_failed(&problem));
            }
            AgentAnswer::Unanswered => self.warnings.push(Warning::new("agent_unanswered", problem)),
            AgentAnswer::NoneOfThese => {
                let message = format!("{model} takes none of the candidates for the fix: {reasoning}");
                self.warnings.push(Warning::new("agent_found_none", message));
                self.verdict = if was_sure { Verdict::Uncertain } else { Verdict::NotFound };
            }
            AgentAnswer::Picked => {}
        }
        let places: Vec<_> = first.iter().map(|&commit| self.place(commit)).collect();
        let mut ranked: Vec<_> = self.candidates.drain(..).enumerate().collect();
        for (at, candidate) in &mut ranked {
            if places[..commits.len()].contains(&Some(*at)) {
                let text = format!("picked by {model}: {reasoning}");
                candidate.evidence.push(Evidence::new(Source::Model, Code::AgentPick, text));
            }
        }
        ranked.sort_by_key(|(at, _)| places.iter().position(|place| *place == Some(*at)).unwrap_or(usize::MAX));
        self.candidates = ranked.into_iter().map(|(_, candidate)| candidate).collect();

        if let (AgentAnswer::Picked, Some(leader)) = (consultation.answer, leader) {
            let agrees = self.candidates[0].commit == leader;
            if self.verdict == Verdict::Found && !agrees {
                let message = format!("the ranker is sure of {}, but {model} put another commit first", leader.short());
                self.warnings.push(Warning::new("agent_disagrees", message));
            }
            if self.verdict != Verdict::Found || !agrees {
                self.verdict = Verdict::Uncertain;
            }
        }
        let is_overruled = was_sure && self.verdict != Verdict::Found;
        if let Some(leader) = self.candidates.iter_mut().find(|it| is_overruled && Some(it.commit) == leader) {
            let text = format!("the ranker is sure of it, and {model} is not");
            leader.evidence.push(Evidence::new(Source::Model, Code::Overruled, text));
        }
    }

    /// Returns the index of the candidate that is this commit, or has it as an equivalent.
    pub fn place(&self, commit: CommitId) -> Option<usize> {
        let candidates = &self.candidates;
        let as_equivalent =
            || candidates.iter().position(|c| c.equivalents.iter().any(|equivalent| equivalent.commit == commit));
        candidates.iter().position(|candidate| candidate.commit == commit).or_else(as_equivalent)
    }
}

impl Consultation {
    pub fn rejects_all(&self) -> bool {
        self.answer == AgentAnswer::NoneOfThese
    }
}

impl Warning {
    pub fn small_window(tokens: u64) -> Self {
        let message = format!("the model's server keeps only about {tokens} tokens, so the model was shown less");
        Self::new("small_window", message + "; give the server a longer context")
    }

    pub fn agent_failed(cause: &str) -> Self {
        Self::new(Code::AgentFailed, format!("{cause}; the order is the ranker's"))
    }
}
