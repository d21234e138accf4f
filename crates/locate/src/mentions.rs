//! The paths, modules and stack frames that a report names, matched against the paths of a revision.

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::{Revision, revision::File};

const MAX_MENTIONS: usize = 400;

/// For every file, how strongly the report refers to it in each way. Files that match equally well share the score.
pub struct Mentions {
    /// By its name and extension, with as many folders as were given.
    pub file: Vec<f32>,
    /// The same, with the earlier mentions worth more.
    pub early: Vec<f32>,
    /// In a stack trace, with the inner frames worth more.
    pub frame: Vec<f32>,
    /// As a module or class: `Rack::Sendfile`, `PIL.ImageMath`.
    pub module: Vec<f32>,
    /// Its folder, as a package: `x/net/html`.
    pub folder: Vec<f32>,
}

/// A name with separators in it, such as a path or a module.
#[derive(Debug, PartialEq)]
struct Mention {
    parts: Vec<String>,
    /// Whether a line number follows it.
    frame: bool,
}

fn parts(name: &str) -> Vec<String> {
    let parts = name.split(['/', '\\', '.', ':', '#']).filter(|part| !part.is_empty());
    parts.map(|part| part.to_lowercase().replace(['_', '-'], "")).collect()
}

fn mentions(text: &str) -> Vec<Mention> {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && !"/\\.:#_-".contains(c)).filter(|word| !word.is_empty()).collect();
    let is_line = |part: &String| part.trim_start_matches('l').parse::<u32>().is_ok();
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let mut parts = parts(word);
        let numbers = parts.iter().rev().take_while(|part| is_line(part)).count();
        parts.truncate(parts.len() - numbers);
        parts.pop_if(|part| part == "in");
        let numbers = numbers + usize::from(parts.pop_if(|part| is_line(part)).is_some());
        let mention = Mention { parts, frame: numbers > 0 || words.get(at + 1) == Some(&"line") };
        if mention.parts.len() > 1 && found.len() < MAX_MENTIONS && !found.contains(&mention) {
            found.push(mention);
        }
    }
    // Python alone prints the innermost frame last.
    if text.contains("most recent call last") {
        found.reverse();
    }
    found
}

impl Mentions {
    pub fn of(revision: &Revision<'_>, text: &str) -> Self {
        let zeros = || vec![0.0f32; revision.files.len()];
        let mut all = Self { file: zeros(), early: zeros(), frame: zeros(), module: zeros(), folder: zeros() };
        let whole = Ends::of(revision, |file| parts(&file.path.to_str_lossy()));
        let modules = Ends::of(revision, |file| {
            [file.parts().0, file.parts().1].iter().flat_map(|part| parts(&part.to_str_lossy())).collect()
        });
        let folders = Ends::of(revision, |file| parts(&file.parts().0.to_str_lossy()));
        let raise = |scores: &mut [f32], files: &[usize], worth: f32| {
            files.iter().for_each(|&file| scores[file] = scores[file].max(worth));
        };
        let (mut named, mut frames) = (0.0, 0.0);
        for mention in mentions(text) {
            let (_, files) = whole.longest(&mention.parts, 2);
            let share = |files: &[usize]| 1.0 / (files.len() as f32).sqrt();
            if !files.is_empty() {
                named += 1.0;
                frames += f32::from(u8::from(mention.frame));
                raise(&mut all.file, &files, share(&files));
                raise(&mut all.early, &files, share(&files) / named);
                raise(&mut all.frame, &files, if mention.frame { share(&files) / frames } else { 0.0 });
                continue;
            }
            for (ends, scores, shared) in [(&modules, &mut all.module, true), (&folders, &mut all.folder, false)] {
                // What follows a module's name may be a class or a method in it.
                let found = (1..=mention.parts.len()).map(|end| ends.longest(&mention.parts[..end], 1));
                if let Some((length, files)) = found.max_by_key(|(length, _)| *length) {
                    raise(scores, &files, (length as f32 / 2.0).min(1.0) * if shared { share(&files) } else { 1.0 });
                }
            }
        }
        all
    }
}

/// An index of file names by their last component.
struct Ends {
    names: Vec<Vec<String>>,
    by_last: HashMap<String, Vec<usize>>,
}

impl Ends {
    fn of(revision: &Revision<'_>, name: impl Fn(&File<'_>) -> Vec<String>) -> Self {
        let names: Vec<_> = revision.files.iter().map(name).collect();
        let mut by_last: HashMap<String, Vec<usize>> = HashMap::default();
        for (file, last) in names.iter().enumerate().filter_map(|(file, name)| Some((file, name.last()?))) {
            by_last.entry(last.clone()).or_default().push(file);
        }
        Self { names, by_last }
    }

    /// The files whose names share the most final parts with the mention, if that is at least `least`.
    fn longest(&self, mention: &[String], least: usize) -> (usize, Vec<usize>) {
        let shared =
            |file: usize| self.names[file].iter().rev().zip(mention.iter().rev()).take_while(|(a, b)| a == b).count();
        let files = mention.last().and_then(|last| self.by_last.get(last)).map_or(&[][..], Vec::as_slice);
        let length = files.iter().map(|&file| shared(file)).max().unwrap_or(0);
        (length, files.iter().copied().filter(|&file| length >= least && shared(file) == length).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn frames_of_the_usual_runtimes() {
        for (text, expected) in [
            ("#0 0x4f in read_tga /build/src/gd_tga.c:103:7", "build src gdtga c"),
            ("File \"/srv/shelf/pages.py\", line 4, in read_page", "srv shelf pages py"),
            ("at read(Pages.java:12)", "pages java"),
            ("lib/pages.rb:12:in `read'", "lib pages rb"),
        ] {
            let found = super::mentions(text);
            assert_eq!((found[0].parts.join(" "), found[0].frame), (expected.into(), true), "{text}");
        }
        assert!(!super::mentions("See src/pages.py.")[0].frame);
    }
}
