//! Keeps the long outputs of an agent's commands, so that it can page through them.

use std::collections::VecDeque;

use bstr::ByteSlice;

const FIRST_LOOK_BYTES: usize = 4_000;
const PAGE_BYTES: usize = 8_000;
const KEPT: usize = 8;

#[derive(Default)]
pub(crate) struct Outputs {
    /// The latest long outputs, each with its run number.
    long: VecDeque<(usize, Vec<u8>)>,
}

impl Outputs {
    /// Returns a short output whole. For a long one, returns its start and end, with a note on how to read the rest.
    pub fn first_look(&mut self, output: &[u8]) -> String {
        let output = output.trim_ascii();
        if output.len() <= FIRST_LOOK_BYTES {
            return output.to_str_lossy().into();
        }
        let run = self.long.back().map_or(1, |(last, _)| last + 1);
        self.long.push_back((run, output.to_vec()));
        self.long.retain(|(number, _)| number + KEPT > run);
        let (from, to) = (FIRST_LOOK_BYTES / 2, output.len() - FIRST_LOOK_BYTES / 2);
        let gap = format!("[Bytes {from} to {to} are left out. read_output shows them, with run {run}.]");
        format!("{}\n{gap}\n{}", output[..from].as_bstr(), output[to..].as_bstr())
    }

    pub fn page(&self, run: usize, from: usize) -> Result<String, String> {
        let kept = self.long.iter().find(|(number, _)| *number == run);
        let (_, output) = kept.ok_or("No such output is kept. Run the command again.")?;
        let rest = output.get(from..).ok_or_else(|| format!("It has only {} bytes.", output.len()))?;
        let page = &rest[..rest.len().min(PAGE_BYTES)];
        Ok(format!("{}\n[Up to byte {} of {}.]", page.as_bstr(), from + page.len(), output.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_long_output_can_be_read() {
        let (mut outputs, filler) = (Outputs::default(), "é".repeat(6000));
        let look = outputs.first_look(format!("{filler}the cause{filler}").as_bytes());
        assert!(!look.contains("the cause") && look.contains("Bytes 2000 to 22009") && look.contains("run 1"));
        assert!(outputs.page(1, 10_001).unwrap().contains("the cause"));
        assert!(outputs.page(2, 0).is_err() && outputs.page(1, usize::MAX).is_err());
    }
}
