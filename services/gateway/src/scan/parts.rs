//! Sends a document in parts as it is written, so that a large one is never in memory whole.

use std::io::{self, Write};

use patchsleuth_domain::inert_json;
use patchsleuth_serving::PART_BYTES;
use patchsleuth_wire::pb;
use serde::Serialize;
use tokio::sync::mpsc::Sender;
use tonic::Status;

/// A writer that blocks until the client has read the earlier parts.
pub(super) struct Parts {
    sender: Sender<Result<pb::ExportScanResponse, Status>>,
    part: Vec<u8>,
}

impl Parts {
    pub fn to(sender: Sender<Result<pb::ExportScanResponse, Status>>) -> Self {
        Self { sender, part: Vec::new() }
    }

    pub fn pretty(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(InertJson(self), value)?;
        self.write_all(b"\n")
    }

    pub fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(InertJson(self), value)?;
        self.write_all(b"\n")
    }
}

impl Write for Parts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_BYTES {
            self.flush()?;
        }
        self.part.write(&bytes[..bytes.len().min(PART_BYTES - self.part.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        let part = pb::ExportScanResponse { content: std::mem::take(&mut self.part), summary: None };
        self.sender.blocking_send(Ok(part)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// Escapes unsafe characters in JSON. It relies on serde_json never splitting a character between writes.
struct InertJson<'a>(&'a mut Parts);

impl Write for InertJson<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.0.write_all(inert_json(text).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
