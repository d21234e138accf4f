//! The file to scan, the advisory files that it lists and the VEX files, read here and sent in parts.

use std::path::{Path, PathBuf};

use patchsleuth_domain::Invalid;
use patchsleuth_formats::{
    Inventory, MAX_ADVISORY_BYTES, MAX_INVENTORY_BYTES, listed_files, read_dependencies, read_inventory,
};
use patchsleuth_report::scan::Sbom;
use patchsleuth_scan::{Input, ListedFile};
use patchsleuth_wire::pb;

use crate::{advisory_input::read_limited, failure::Failure};

/// Well below gRPC's usual limit for one message, which proxies enforce too.
const PART_BYTES: usize = 1 << 20;

pub struct Upload {
    content: Vec<u8>,
    files: Vec<ListedFile>,
    vex: Vec<pb::VexFile>,
}

impl Upload {
    pub fn read(path: &Path, vex_paths: &[PathBuf]) -> Result<Self, Failure> {
        let (content, vex) = (whole(path)?, read_vex(vex_paths)?);
        let read = |name: String| {
            let (beside, here) = (path.with_file_name(&name), PathBuf::from(&name));
            let content = read_limited(if beside.exists() { &beside } else { &here }, MAX_ADVISORY_BYTES);
            ListedFile { name, content: content.map_err(|error| error.to_string()) }
        };
        Ok(Self { files: listed_files(&content).into_iter().map(read).collect(), content, vex })
    }

    pub fn into_input(self) -> Result<Input, Failure> {
        let mut input = Input::new(read_inventory(&self.content).map_err(unscannable)?, self.files);
        self.vex.into_iter().try_for_each(|file| input.add_vex(file.name, &file.content))?;
        Ok(input)
    }

    /// What a VEX needs to point into the file.
    pub fn sbom(&self) -> Result<Sbom, Failure> {
        let Inventory { bom_link, components, .. } = read_inventory(&self.content).map_err(unscannable)?;
        let link = bom_link
            .ok_or_else(|| Failure::BadInput("--bom-link needs a CycloneDX SBOM with a serialNumber".into()))?;
        let product = components.into_iter().find(|component| component.unlisted).and_then(|product| product.bom_ref);
        Ok(Sbom { link, product, dependencies: read_dependencies(&self.content).map_err(unscannable)? })
    }

    /// The messages that follow the one with the options.
    pub fn into_parts(self) -> impl Iterator<Item = pb::CreateScanRequest> + Send {
        let Self { content, files, vex } = self;
        let content = parts(content).map(|content| pb::CreateScanRequest { content, ..Default::default() });
        let files = files.into_iter().map(|ListedFile { name, content }| {
            let file =
                pb::ListedFile { name, failure: content.as_ref().err().cloned(), content: content.unwrap_or_default() };
            pb::CreateScanRequest { files: vec![file], ..Default::default() }
        });
        let vex = vex.into_iter().flat_map(|pb::VexFile { name, content }| {
            parts(content).map(move |content| pb::VexFile { name: name.clone(), content })
        });
        content.chain(files).chain(vex.map(|part| pb::CreateScanRequest { vex: vec![part], ..Default::default() }))
    }
}

fn whole(path: &Path) -> Result<Vec<u8>, Failure> {
    read_limited(path, MAX_INVENTORY_BYTES)
        .map_err(|error| Failure::BadInput(format!("cannot read {}: {error}", path.display())))
}

pub fn read_vex(paths: &[PathBuf]) -> Result<Vec<pb::VexFile>, Failure> {
    let mut vex: Vec<pb::VexFile> = Vec::new();
    for path in paths {
        // The parts of one name are joined, so a file that is given twice is sent once.
        let name = path.display().to_string();
        vex.retain(|earlier| earlier.name != name);
        vex.push(pb::VexFile { name, content: whole(path)? });
    }
    Ok(vex)
}

/// At least one, so that an empty file is seen and refused.
fn parts(content: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    (0..content.len().max(1))
        .step_by(PART_BYTES)
        .map(move |start| content[start..content.len().min(start + PART_BYTES)].to_vec())
}

fn unscannable(cause: Invalid) -> Failure {
    Failure::BadInput(format!("the file cannot be scanned: {cause}"))
}
