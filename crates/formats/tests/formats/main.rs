//! The readers, on records written for these tests and on the real samples.

mod advisories;
mod inventories;
mod purl_suite;
mod releases;
mod samples;
mod vex;

/// The text as other editors and systems save it.
fn resaved(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    vec![
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace("\r\n", "\n").replace('\n', "\r\n").into_bytes(),
        text.replace("\r\n", "\n").replace('\n', "\r").into_bytes(),
        format!("\n\n{text}\n\n").into_bytes(),
    ]
}

/// Damaged copies of a text: cut off, with a piece missing, or with a piece replaced.
fn damaged(text: &str, seed: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..300).map(move |_| {
        let pieces = ["", "null", "[", "{}", "\"", "7", "\n", "é", "*", "<", "99999999999999999999", ":", "#"];
        let start = random.usize(..text.len());
        let end = if random.u8(..8) == 0 { text.len() } else { text.len().min(start + random.usize(..12)) };
        [&text.as_bytes()[..start], pieces[random.usize(..pieces.len())].as_bytes(), &text.as_bytes()[end..]].concat()
    })
}

/// A folder of real samples, which are not part of this repository.
fn samples(folder: &str) -> std::path::PathBuf {
    let shared = std::env::var_os("SHARED").expect("SHARED names the folder that holds formats/");
    std::path::Path::new(&shared).join("formats").join(folder)
}
