//! `scan --review`: shows each uncertain or doubted fix with its diff, and records the answer for the team.

use std::{collections::HashSet, io::IsTerminal};

use bstr::ByteSlice;
use console::{Key, Term, style};
use patchsleuth_domain::{Advisory, CommitView, DecisionKind, ScanRow, Verdict, Warning, printable};
use patchsleuth_wire::{Wire, decode, pb};

use crate::{
    client::Client,
    failure::Failure,
    options::advisory::AS_IT_IS,
    team::{self, SignatureArgs},
    view::note,
};

const KEYS: &str = "[a] it is the fix  [r] it is not  [s] skip  [space] more  [q] quit";

/// Whether the row has an uncertain or doubted fix that a review could settle.
pub fn is_open(row: &ScanRow) -> bool {
    let is_doubted = !row.doubts.is_empty() || row.warnings.iter().any(Warning::is_contradiction);
    let is_unsettled = row.verdict == Some(Verdict::Uncertain) || row.verdict == Some(Verdict::Found) && is_doubted;
    is_unsettled && row.advisory.is_some() && row.commit.is_some()
}

pub struct Reviewer(Term);

enum Answer {
    Decide(DecisionKind),
    Skip,
    Quit,
}

impl Reviewer {
    pub fn at_terminal() -> Result<Self, Failure> {
        let is_attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        is_attended.then(|| Self(Term::stderr())).ok_or_else(|| Failure::BadInput("--review needs a terminal".into()))
    }

    pub async fn step_through(
        &self,
        rows: &[ScanRow],
        signature: &SignatureArgs,
        client: &Client,
    ) -> Result<(), Failure> {
        let mut settled = HashSet::new();
        for decision in team::list(client, "", false).await? {
            settled.extend(decision.ids().map(|id| (Some(id.to_owned()), decision.commit)));
        }
        let open = Vec::from_iter(rows.iter().filter(|row| settled.insert((row.advisory.clone(), row.commit))));
        let mut recorded = 0;
        for (number, row) in (1..).zip(&open) {
            let repo =
                row.provenance.as_ref().map(|from| from.source.clone()).or(row.repository.clone()).unwrap_or_default();
            let commit = row.commit.map(Wire::encode).unwrap_or_default();
            let show = pb::ShowCommitRequest { repo: repo.clone(), commit: commit.clone(), ..Default::default() };
            let view = decode(client.gateway().show_commit(show).await?.into_inner().view)?;
            let kind = match self.ask(&lines(&format!("{number} of {}", open.len()), row, &view)) {
                Ok(Answer::Decide(kind)) => kind,
                Ok(Answer::Skip) => continue,
                Ok(Answer::Quit) => break,
                Err(error) => return Err(Failure::Fault(format!("cannot use the terminal: {error}"))),
            };
            let advisory = Advisory { id: row.advisory.clone(), aliases: row.aliases.clone(), ..Advisory::default() };
            let (advisory, kind, commit) = (advisory.encode(), kind.encode(), Some(commit));
            let request =
                pb::RecordDecisionRequest { repo, advisory, input: AS_IT_IS, kind, commit, ..Default::default() };
            note(team::receipt(&signature.or_because("read its diff in a review").record(client, request).await?));
            recorded += 1;
        }
        note(format!("To review: {}. Decided: {recorded}. Decisions apply from the next scan.", open.len()));
        Ok(())
    }

    /// Shows the lines a screen at a time.
    fn ask(&self, lines: &[String]) -> std::io::Result<Answer> {
        let (height, width) = self.0.size();
        let (mut rest, mut shows_more) = (lines, true);
        loop {
            let mut room = if shows_more { usize::from(height).saturating_sub(2).max(5) } else { 0 };
            while let Some((line, later)) = rest.split_first().filter(|_| room > 0) {
                self.0.write_line(line)?;
                let rows = console::measure_text_width(line).div_ceil(usize::from(width).max(1)).max(1);
                (room, rest) = (room.saturating_sub(rows), later);
            }
            let prompt = if rest.is_empty() {
                KEYS.replace("  [space] more", "")
            } else {
                format!("{KEYS} ({} left)", rest.len())
            };
            self.0.write_str(&style(prompt).reverse().for_stderr().to_string())?;
            let key = self.0.read_key_raw()?;
            self.0.clear_line()?;
            shows_more = matches!(key, Key::Char(' ') | Key::Enter | Key::PageDown);
            match key {
                Key::Char('a') => return Ok(Answer::Decide(DecisionKind::Fix)),
                Key::Char('r') => return Ok(Answer::Decide(DecisionKind::NotFix)),
                Key::Char('s') => return Ok(Answer::Skip),
                Key::Char('q') | Key::Escape | Key::CtrlC => return Ok(Answer::Quit),
                _ => {}
            }
        }
    }
}

/// Returns the lines to review: the advisory, the doubts, the commit message, then the diff with shipped files first.
fn lines(place: &str, row: &ScanRow, view: &CommitView) -> Vec<String> {
    let inert = |text: &str| style(printable(&text.replace('\t', "    "))).for_stderr();
    let (id, chance) = (row.advisory.as_deref().unwrap_or_default(), row.confidence.unwrap_or_default() * 100.0);
    let mut lines = vec![inert(""), inert(&format!("{place}  {id}: {}", row.summary)).bold()];
    let doubts =
        row.doubts.iter().map(|doubt| &doubt.message).chain(row.warnings.iter().map(|warning| &warning.message));
    lines.extend(doubts.map(|doubt| inert(&format!("doubt: {doubt}")).yellow()));
    lines.extend(
        row.agent
            .iter()
            .filter(|agent| !agent.commits.is_empty())
            .map(|agent| inert(&format!("picked by {}: {}", agent.model, agent.reasoning))),
    );
    lines.push(
        inert(&format!("{} ({chance:.0}%) in {}", view.commit.short(), row.repository.as_deref().unwrap_or_default()))
            .bold(),
    );
    lines.extend(view.message.trim().lines().map(|line| inert(&format!("    {line}"))));
    let mut files = Vec::from_iter(&view.files);
    files.sort_by_key(|file| !file.kind().ships());
    for file in files {
        lines.extend(file.unified().to_str_lossy().lines().map(|line| match line.as_bytes().first() {
            Some(b'+') => inert(line).green(),
            Some(b'-') => inert(line).red(),
            _ => inert(line),
        }));
    }
    lines
        .extend((view.files_left_out > 0).then(|| inert(&format!("{} more files are not shown", view.files_left_out))));
    lines.iter().map(ToString::to_string).collect()
}
