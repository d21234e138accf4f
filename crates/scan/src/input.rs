//! What a scan starts from: the user's file, with the advisory files that it lists.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use patchsleuth_domain::{Invalid, Package, ScanRow, VendoredCopy};
use patchsleuth_formats::{Inventory, Reported, Statement, read_advisories, read_vex};
use serde::{Deserialize, Serialize};

/// A file that a list names, as its owner read it. A scan never opens a path itself, since it may run on a server.
pub struct ListedFile {
    pub name: String,
    pub content: Result<Vec<u8>, String>,
}

/// A file of the user's decisions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vex {
    pub name: String,
    pub statements: Vec<Statement>,
}

/// A copy in a source tree, with what is known of its upstream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FoundCopy {
    pub copy: VendoredCopy,
    pub name: String,
    /// As the public knows it, and where it is read from.
    pub repository: String,
    pub source: String,
    /// Every name under which its advisories may be filed.
    pub addresses: Vec<String>,
    pub package: Option<Package>,
    /// Why it was looked for.
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub inventory: Inventory,
    /// Why each listed file that gave no advisory did not.
    pub unread: Vec<String>,
    /// The commits that the user has confirmed, by advisory id in upper case.
    pub(crate) confirmed: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) vex: Vec<Vex>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<FoundCopy>,
    /// What could not be looked at in a source tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<ScanRow>,
}

impl Input {
    pub fn new(mut inventory: Inventory, files: Vec<ListedFile>) -> Self {
        let contents: HashMap<_, _> = files.into_iter().map(|file| (file.name, file.content)).collect();
        let mut unread = Vec::new();
        let mut from_files = Vec::new();
        for name in std::mem::take(&mut inventory.files) {
            let read = match contents.get(&name) {
                Some(Ok(bytes)) => read_advisories(bytes),
                Some(Err(cause)) => Err(Invalid(cause.clone())),
                None => Err(Invalid("it was not sent with the list".into())),
            };
            match read {
                Ok(all) => from_files.extend(all.into_iter().map(|advisory| Reported { advisory, component: None })),
                Err(error) => unread.push(format!("{name}: {error}")),
            }
        }
        if !from_files.is_empty() {
            inventory.findings.extend(from_files);
            inventory.fold_findings();
        }
        Self { inventory, unread, ..Self::default() }
    }

    pub fn add_vex(&mut self, name: String, content: &[u8]) -> Result<(), Invalid> {
        let statements = read_vex(content).map_err(|cause| Invalid(format!("cannot read the VEX {name}: {cause}")))?;
        self.vex.push(Vex { name, statements });
        Ok(())
    }

    pub fn confirm(&mut self, advisory: &str, commit: String) {
        self.confirmed.entry(advisory.to_ascii_uppercase()).or_default().insert(commit);
    }

    /// The same for two inputs that read the same, however their files were saved.
    pub fn digest(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        _ = serde_json::to_writer(Hashing(&mut hasher), self);
        format!("{:032x}", hasher.digest128())
    }
}

/// Spares a large input from being in memory as text too.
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
