//! Joins the messages of an upload, and reads what it holds into a scan's input.

use std::{
    collections::HashSet,
    io::{Cursor, Read},
    path::Path,
};

use futures::{Stream, TryStreamExt};
use jiff::Timestamp;
use patchsleuth_domain::Invalid;
use patchsleuth_formats::{
    Inventory, InventoryKind, MAX_ADVISORY_BYTES, MAX_INVENTORY_BYTES, read_dependencies, read_inventory, read_vex,
    read_with_originals,
};
use patchsleuth_report::{osv_record, scan::Sbom};
use patchsleuth_scan::{Attachment, Input, ListedFile};
use patchsleuth_serving::blocking;
use patchsleuth_sources::{
    Error,
    database::{for_each_entry, is_hidden},
};
use patchsleuth_wire::{Reason, pb};
use prost::Message;
use tonic::Status;

use crate::{Gateway, source_status};

/// The maximum compression ratio of an archive. It is lower than for an import, because the records are held in memory.
const MAX_EXPANSION: usize = 50;

pub(super) struct Upload {
    /// The request, without its files.
    pub options: pb::CreateScanRequest,
    pub input: Input,
    pub attachments: Vec<(Attachment, Vec<u8>)>,
}

impl Gateway {
    pub(super) async fn uploaded(
        &self,
        parts: impl Stream<Item = Result<pb::CreateScanRequest, Status>> + Unpin,
    ) -> Result<Upload, Status> {
        let mut options = joined(parts).await?;
        let stored = match options.ecosystem.as_str() {
            "" => None,
            name if options.content.is_empty() && options.files.is_empty() => {
                Some(self.catalog().await?.records_of_ecosystem(name).await.map_err(source_status)?)
            }
            _ => return Err(Status::invalid_argument("give either an ecosystem or something to upload")),
        };
        blocking(move || {
            let (content, mut attachments) = (std::mem::take(&mut options.content), Vec::new());
            let mut input = match stored {
                Some(records) => Input::of_records(records),
                None => read(&content, std::mem::take(&mut options.files), options.each_record)?,
            };
            if options.keep_links {
                attachments.push((Attachment::Links, json(&links(&input.inventory, &content)?)?));
            }
            let records = records(&mut input);
            if !records.is_empty() {
                attachments.push((Attachment::Originals, json(&records)?));
            }
            add_decisions(&mut input, &mut options)?;
            Ok(Upload { options, input, attachments })
        })
        .await
    }
}

async fn joined(
    mut parts: impl Stream<Item = Result<pb::CreateScanRequest, Status>> + Unpin,
) -> Result<pb::CreateScanRequest, Status> {
    let mut whole = parts.try_next().await?.unwrap_or_default();
    let mut size = whole.encoded_len();
    while let Some(part) = parts.try_next().await? {
        size += part.encoded_len();
        if size > MAX_INVENTORY_BYTES {
            return Err(Status::invalid_argument(format!("it is over the limit of {} MiB", MAX_INVENTORY_BYTES >> 20)));
        }
        whole.content.extend(part.content);
        whole.files.extend(part.files);
        whole.confirmed.extend(part.confirmed);
        for file in part.vex {
            match whole.vex.last_mut() {
                Some(last) if last.name == file.name => last.content.extend(file.content),
                _ => whole.vex.push(file),
            }
        }
    }
    Ok(whole)
}

fn read(content: &[u8], files: Vec<pb::ListedFile>, each_record: bool) -> Result<Input, Status> {
    let mut input = Input::of_records(Vec::new());
    if matches!(content, [b'P', b'K', 3 | 5, ..]) {
        unpack(content, &mut input).map_err(source_status)?;
    } else if content.is_empty() && !files.is_empty() {
        for file in files {
            input.add_file(&file.name, file.failure.as_deref().map_or(Ok(&file.content), Err));
        }
    } else {
        return read_document(content, files, each_record);
    }
    if input.inventory.findings.is_empty() {
        let cause = input.unread.last().map(|cause| format!(" ({cause})")).unwrap_or_default();
        return Err(unscannable(Invalid(format!("it holds no advisory with an id{cause}"))));
    }
    Ok(input)
}

fn read_document(content: &[u8], files: Vec<pb::ListedFile>, each_record: bool) -> Result<Input, Status> {
    let mut input = Input::default();
    input.each_record = each_record;
    input.inventory = read_inventory(content).map_err(|cause| match read_vex(content) {
        Ok(statements) if !statements.is_empty() => Reason::VexAsInput.error(unscannable(cause).message()),
        _ => unscannable(cause),
    })?;
    let is_list = input.inventory.kind == InventoryKind::List;
    if let Some((records, originals)) = is_list.then(|| read_with_originals(content).ok()).flatten()
        && !originals.is_empty()
    {
        input = if each_record { Input::of_records(records) } else { input };
        input.originals = originals;
    }
    let listed =
        |file: pb::ListedFile| ListedFile { name: file.name, content: file.failure.map_or(Ok(file.content), Err) };
    Ok(input.with_files(files.into_iter().map(listed).collect()))
}

fn unpack(archive: &[u8], input: &mut Input) -> Result<(), Error> {
    let (limit, mut expanded) = ((archive.len() * MAX_EXPANSION).clamp(8 << 20, MAX_INVENTORY_BYTES), 0);
    for_each_entry(Cursor::new(archive), Path::new("the archive"), |name, entry| {
        let mut bytes = Vec::new();
        let read = entry.take(MAX_ADVISORY_BYTES.min(limit) as u64 + 1).read_to_end(&mut bytes);
        expanded += read.map_err(|error| Error::Input(format!("{name}: {error}")))?;
        if expanded > limit {
            let cause = format!("the archive expands past the limit of {} MiB", limit >> 20);
            return Err(Error::Input(format!("{cause}; import it, and scan its ecosystem")));
        }
        input.add_file(name, if name.split('/').any(is_hidden) { Err("it is hidden") } else { Ok(&bytes) });
        Ok(bytes.len() as u64)
    })
}

/// Returns the uploaded OSV records, and a generated one for each full advisory in another format.
fn records(input: &mut Input) -> Vec<String> {
    let (mut records, now) = (std::mem::take(&mut input.originals), Timestamp::now());
    let known = ids_of(&records);
    let whole = input.inventory.findings.iter().map(|finding| &finding.advisory).filter(|advisory| {
        input.inventory.kind == InventoryKind::List
            && !(advisory.text().is_empty() && advisory.affected.is_empty())
            && advisory.id.as_ref().is_some_and(|id| !known.contains(&id.to_ascii_uppercase()))
    });
    records.extend(whole.map(|advisory| osv_record(advisory, now).to_string()));
    records
}

/// Returns the records' ids, in upper case.
pub(super) fn ids_of(records: &[String]) -> HashSet<String> {
    #[derive(serde::Deserialize)]
    struct Named {
        id: String,
    }
    let named = records.iter().filter_map(|record| serde_json::from_str::<Named>(record).ok());
    named.map(|record| record.id.to_ascii_uppercase()).collect()
}

/// Reads what a VEX needs to refer to the SBOM's components by BOM-Link.
fn links(inventory: &Inventory, content: &[u8]) -> Result<Sbom, Status> {
    let lacking = || Status::invalid_argument("a BOM-Link needs a CycloneDX SBOM with a serialNumber");
    let product = inventory.components.iter().find(|component| component.unlisted);
    Ok(Sbom {
        link: inventory.bom_link.clone().ok_or_else(lacking)?,
        product: product.and_then(|product| product.bom_ref.clone()),
        dependencies: read_dependencies(content).map_err(unscannable)?,
    })
}

pub(super) fn add_decisions(input: &mut Input, request: &mut pb::CreateScanRequest) -> Result<(), Status> {
    request.confirmed.drain(..).for_each(|fix| input.confirm(&fix.advisory, fix.commit));
    for file in request.vex.drain(..) {
        input.add_vex(file.name, &file.content).map_err(|invalid| Status::invalid_argument(invalid.0))?;
    }
    Ok(())
}

fn json(value: &impl serde::Serialize) -> Result<Vec<u8>, Status> {
    serde_json::to_vec(value).map_err(|error| Status::internal(error.to_string()))
}

fn unscannable(cause: Invalid) -> Status {
    Status::invalid_argument(format!("the file cannot be scanned: {cause}"))
}
