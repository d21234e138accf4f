//! What a scan starts from: the user's file, with the advisory files that it lists.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use patchsleuth_domain::{Advisory, Invalid, Package, ScanRow, VendoredCopy};
use patchsleuth_formats::{Inventory, InventoryKind, Reported, Statement, read_vex, read_with_originals};
use serde::{Deserialize, Serialize};

use crate::Asking;

/// A file that a list names, as the client read it. A scan never opens a path itself, since it may run on a server.
pub struct ListedFile {
    pub name: String,
    pub content: Result<Vec<u8>, String>,
}

/// A VEX file with the user's decisions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vex {
    pub name: String,
    pub statements: Vec<Statement>,
}

/// A vendored copy in a source tree, with what is known about its upstream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FoundCopy {
    pub copy: VendoredCopy,
    pub name: String,
    /// The upstream's public URL. `source` is where it is actually read from, which may be a mirror.
    pub repository: String,
    pub source: String,
    /// Every URL under which its advisories may be filed.
    pub addresses: Vec<String>,
    pub package: Option<Package>,
    /// Why this upstream was considered.
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub inventory: Inventory,
    /// An error message for each listed file that gave no advisory.
    pub unread: Vec<String>,
    /// The commits that the user has confirmed, by advisory id in upper case.
    pub(crate) confirmed: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) vex: Vec<Vex>,
    /// Whether records that are aliases of each other stay apart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each_record: bool,
    /// The JSON of the OSV records that were read. It is stored as an attachment, because the input is deleted when the
    /// job ends.
    #[serde(skip)]
    pub originals: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<FoundCopy>,
    /// Rows for the parts of a source tree that could not be scanned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<ScanRow>,
    #[serde(default, skip_serializing_if = "Asking::is_default")]
    pub asking: Asking,
}

impl Input {
    pub fn new(inventory: Inventory, files: Vec<ListedFile>) -> Self {
        Self { inventory, ..Self::default() }.with_files(files)
    }

    /// Reads the files that the inventory names.
    #[must_use]
    pub fn with_files(mut self, files: Vec<ListedFile>) -> Self {
        let mut contents: HashMap<_, _> = files.into_iter().map(|file| (file.name, file.content)).collect();
        let (reported, mut seen) = (self.inventory.findings.len(), BTreeSet::new());
        for name in std::mem::take(&mut self.inventory.files).into_iter().filter(|name| seen.insert(name.clone())) {
            let content = contents.remove(&name).unwrap_or_else(|| Err("it was not sent with the list".into()));
            self.add_file(&name, content.as_deref().map_err(String::as_str));
        }
        if self.inventory.findings.len() > reported && !self.each_record {
            self.inventory.fold_findings();
        }
        self
    }

    /// An input of advisory records. Each gets its own row, even if it is an alias of another.
    pub fn of_records(records: Vec<Advisory>) -> Self {
        let findings = records.into_iter().map(|advisory| Reported { advisory, component: None }).collect();
        let inventory = Inventory { kind: InventoryKind::List, findings, ..Inventory::default() };
        Self { inventory, each_record: true, ..Self::default() }
    }

    pub fn add_file(&mut self, name: &str, content: Result<&[u8], &str>) {
        match content.map_err(|cause| Invalid(cause.into())).and_then(read_with_originals) {
            Ok((all, _)) if self.each_record && all.iter().any(|advisory| advisory.id.is_none()) => {
                self.unread.push(format!("{name}: it has an advisory with no id"));
            }
            Ok((all, originals)) => {
                self.inventory.findings.extend(all.into_iter().map(|advisory| Reported { advisory, component: None }));
                self.originals.extend(originals);
            }
            Err(error) => self.unread.push(format!("{name}: {error}")),
        }
    }

    /// Adds the team's decisions before those of any file, so that a file's statement with the same time overrides
    /// them.
    pub fn add_team_statements(&mut self, statements: Vec<Statement>) {
        if !statements.is_empty() {
            self.vex.insert(0, Vex { name: "your team".into(), statements });
        }
    }

    pub fn add_vex(&mut self, name: String, content: &[u8]) -> Result<(), Invalid> {
        let statements = read_vex(content).map_err(|cause| Invalid(format!("cannot read the VEX {name}: {cause}")))?;
        self.vex.push(Vex { name, statements });
        Ok(())
    }

    pub fn confirm(&mut self, advisory: &str, commit: String) {
        self.confirmed.entry(advisory.to_ascii_uppercase()).or_default().insert(commit);
    }

    /// A hash of the parsed input, so it does not depend on the files' encoding or formatting.
    pub fn digest(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        _ = serde_json::to_writer(Hashing(&mut hasher), self);
        format!("{:032x}", hasher.digest128())
    }
}

/// Hashes JSON as it is written, so that a large input is never held in memory as text.
struct Hashing<'a>(&'a mut xxhash_rust::xxh3::Xxh3);

impl std::io::Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
