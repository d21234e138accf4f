//! `vendored.proto`.

use patchsleuth_domain::{BlobId, FileContent, Invalid};

use crate::Wire;

message!(TreeEntry { path, blob, problem });
message!(CopiedFile { path, upstream_path, likeness, blob, content });
message!(VendoredCopy { path, release, commit, files });
message!(CopySummary { commit, files, modified });
message!(Picks { commits, fit });
message!(SeriesItem { advisory, path, commits, fit, reason });
enumeration!(Likeness { Same, Modified, Other });
enumeration!(Fit { Clean, Adapted, Conflict });

impl Wire<Vec<u8>> for BlobId {
    fn encode(self) -> Vec<u8> {
        self.0.into()
    }

    fn decode(wire: Vec<u8>) -> Result<Self, Invalid> {
        wire.try_into().map(Self).map_err(|_| Invalid("a file's hash is not 20 bytes long".into()))
    }
}

impl Wire<Vec<u8>> for FileContent {
    fn encode(self) -> Vec<u8> {
        self.0
    }

    fn decode(wire: Vec<u8>) -> Result<Self, Invalid> {
        Ok(Self(wire))
    }
}
