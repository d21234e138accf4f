//! Counts of what a scan added to the OSV records that it wrote back.

use std::fmt;

#[derive(Debug, Default, PartialEq)]
pub struct Enrichment {
    pub records: u32,
    /// Records that had no FIX reference, no link to a commit or pull request, and no fixed commit in a GIT range.
    pub without_fix: u32,
    pub gained_fix: u32,
    /// Records that already named a fix, and gained another FIX reference.
    pub extended: u32,
    pub added_links: u32,
    pub contradicted: Vec<String>,
    pub to_review: Vec<String>,
    pub not_found: u32,
    pub not_searched: u32,
}

impl fmt::Display for Enrichment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, without_fix, gained_fix, extended, added_links, not_found, not_searched, .. } = self;
        write!(
            f,
            "Records: {records}. Added: a fix to {gained_fix} of the {without_fix} without one, and further commits to \
             {extended}; {added_links} links in all. Contradicted by git: {}. To review: {}. Not found: {not_found}. \
             Not searched: {not_searched}.",
            self.contradicted.len(),
            self.to_review.len()
        )
    }
}
