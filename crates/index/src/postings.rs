//! Finds the commits that have a term.

use tantivy::schema::IndexRecordOption;

use crate::{Error, Field, Generation, Key, Ordinal, graph::NONE};

/// A set of commits as one bit per slot, which is small enough for the L1 cache.
#[derive(Default)]
pub struct Sample(Vec<u64>);

impl Generation {
    /// Calls `visit` with blocks of `(commit, term frequency)` for the commits that have the term in the field, in no
    /// set order.
    pub fn postings(&self, field: Field, term: &str, mut visit: impl FnMut(&[(Ordinal, u32)])) -> Result<(), Error> {
        let mut block = Vec::new();
        for (segment, &start) in self.segments.iter().zip(&self.starts) {
            let ordinals = &self.ordinals[start as usize..];
            segment.postings(field, term, IndexRecordOption::WithFreqs, |documents, counts| {
                block.clear();
                block.extend(documents.iter().map(|&document| ordinals[document as usize]).zip(counts.iter().copied()));
                if !self.reaches_every_slot() {
                    block.retain(|&(commit, _)| commit != NONE);
                }
                visit(&block);
            })?;
        }
        Ok(())
    }

    /// Calls `visit` with each commit that has the term in the field. It skips frequencies, so it is faster than
    /// [`postings`](Self::postings).
    pub fn holders(&self, field: Field, term: &str, mut visit: impl FnMut(Ordinal)) -> Result<(), Error> {
        for (segment, &start) in self.segments.iter().zip(&self.starts) {
            let ordinals = &self.ordinals[start as usize..];
            segment.postings(field, term, IndexRecordOption::Basic, |documents, _| {
                let commits = documents.iter().map(|&document| ordinals[document as usize]);
                commits.filter(|&commit| commit != NONE).for_each(&mut visit);
            })?;
        }
        Ok(())
    }

    /// Returns the commits that have any of the terms in any of the fields, parents first. A commit is repeated for
    /// each term and field that matches.
    pub fn having(&self, fields: &[Field], terms: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Ordinal>, Error> {
        let mut commits = Vec::new();
        for term in terms {
            fields.iter().try_for_each(|&field| self.holders(field, term.as_ref(), |commit| commits.push(commit)))?;
        }
        // The commits arrive in a few long sorted runs, which the stable sort merges quickly.
        commits.sort();
        Ok(commits)
    }

    /// Whether any commit has the term in any of the fields.
    pub fn has_term(&self, fields: &[Field], term: &str) -> Result<bool, Error> {
        for &field in fields {
            let mut held = false;
            self.holders(field, term, |_| held = true)?;
            if held {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The commits that have the key, parents first.
    pub fn lookup(&self, key: Key<'_>) -> Result<Vec<Ordinal>, Error> {
        self.having(&[Field::Key], [key.term()])
    }

    pub fn sample(&self, commits: impl IntoIterator<Item = Ordinal>) -> Sample {
        let mut bits = vec![0; self.ordinals.len().div_ceil(64)];
        for slot in commits.into_iter().map(|commit| self.graph().nodes[commit as usize].slot as usize) {
            bits[slot / 64] |= 1 << (slot % 64);
        }
        Sample(bits)
    }

    /// Calls `visit` with each commit of the sample that has the term. Returns how many commits of the whole history
    /// have it.
    pub fn holders_among(
        &self,
        Sample(bits): &Sample,
        field: Field,
        term: &str,
        mut visit: impl FnMut(Ordinal),
    ) -> Result<u32, Error> {
        let (ordinals, mut count) = (&*self.ordinals, 0);
        let all_reached = self.reaches_every_slot();
        for (segment, &start) in self.segments.iter().zip(&self.starts) {
            segment.postings(field, term, IndexRecordOption::Basic, |documents, _| {
                let slots = || documents.iter().map(|&document| (start + document) as usize);
                slots().filter(|slot| bits[slot / 64] >> (slot % 64) & 1 == 1).for_each(|slot| visit(ordinals[slot]));
                count += if all_reached { documents.len() } else { slots().filter(|&at| ordinals[at] != NONE).count() };
            })?;
        }
        Ok(count as u32)
    }

    #[inline]
    fn reaches_every_slot(&self) -> bool {
        self.ordinals.len() == self.summary().commits as usize
    }
}
