//! Turns a commit into text that fits an embedding model's input, as the PatchHolmes paper does.

use bstr::ByteSlice;
use patchsleuth_domain::{FileChange, FilePatch, LineKind};

/// The most characters of diff.
pub const BUDGET: usize = 6000;
/// The most characters of commit message. The paper gives no limit.
const MESSAGE_BUDGET: usize = 2000;
/// Raise this with any change to the packed text: stored vectors are keyed by it.
pub(crate) const VERSION: u32 = 1;

/// Returns the message, then as many whole lines as fit of: paths, hunk headers, changed lines and context lines.
pub fn pack(message: &str, files: &[FilePatch]) -> String {
    let hunks = || files.iter().flat_map(|file| &file.hunks);
    let lines = |context: bool| {
        let lines =
            hunks().flat_map(|hunk| &hunk.lines).filter(move |line| (line.kind == LineKind::Context) == context);
        let lines = lines.filter(|line| !line.text.trim().is_empty());
        lines.map(|line| format!("{}{}", line.kind.sign(), line.text.trim_end().as_bstr()))
    };
    let paths = files.iter().map(|file| match file.change {
        FileChange::Renamed => format!("{} -> {}", file.old_path, file.path),
        _ => file.path.to_string(),
    });

    let mut packed: String = message.trim().chars().take(MESSAGE_BUDGET).collect();
    // The line break also keeps an empty commit's text from being empty, which servers reject.
    packed.push('\n');
    let mut room = BUDGET;
    for line in paths.chain(hunks().map(|hunk| hunk.heading())).chain(lines(false)).chain(lines(true)) {
        // Skip a line that does not fit, so that one minified line cannot displace the rest.
        if let Some(left) = room.checked_sub(line.chars().count() + 1) {
            packed.push('\n');
            packed.push_str(&line);
            room = left;
        }
    }
    packed
}

#[cfg(test)]
mod tests {
    use patchsleuth_domain::{Hunk, Line, LineKind::*};

    use super::*;

    fn packed(files: &[(&str, Vec<(LineKind, String)>)]) -> String {
        let patch = |(path, lines): &(&str, Vec<(LineKind, String)>)| {
            let lines =
                lines.iter().map(|(kind, text)| Line { kind: *kind, text: format!("{text}\n").into() }).collect();
            FilePatch {
                path: (*path).into(),
                old_path: (*path).into(),
                change: FileChange::Modified,
                old_mode: 0o100644,
                new_mode: 0o100644,
                unread: None,
                hunks: vec![Hunk { old_offset: 0, new_offset: 0, header: "f()".into(), lines }],
            }
        };
        pack("Fix it\n", &files.iter().map(patch).collect::<Vec<_>>())
    }

    #[test]
    fn the_buckets_come_in_order_of_priority() {
        let text = packed(&[
            ("a.c", vec![(Context, "near".into()), (Added, "x".repeat(BUDGET)), (Removed, "old".into())]),
            ("b.c", vec![(Added, "new".into())]),
        ]);
        assert_eq!(text, "Fix it\n\na.c\nb.c\n@@ -1,2 +1,2 @@ f()\n@@ -0,0 +1,1 @@ f()\n-old\n+new\n near");
    }

    #[test]
    fn the_diff_keeps_to_its_budget_in_whole_lines() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let mut line = || (LineKind::ALL[random.usize(..3)], format!("{};", "é".repeat(random.usize(..200))));
            let packed = packed(&[("a.c", (0..200).map(|_| line()).collect())]);
            let diff = packed.strip_prefix("Fix it\n").unwrap();
            assert!((BUDGET - 100..=BUDGET).contains(&diff.chars().count()));
            assert!(diff.lines().skip(3).all(|line| line.ends_with(';')));
        }
    }
}
