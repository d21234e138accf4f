//! `check.proto`.

use patchsleuth_domain::{Clearance, Folder, Invalid, Target};

use crate::{Wire, pb};

message!(Check {
    at,
    commit,
    version,
    status,
    likely,
    doubts,
    basis,
    clearance,
    listed,
    evidence,
    upgrade_to,
    fix_commits,
    locations,
    copies,
    differences,
    warnings
});
message!(Versions { releases, introduced_by });
message!(ReleaseStatus { tag, version, status, likely, basis, proved, stated });
message!(Doubt { code, message });
message!(FileCopy { path, state });
message!(Difference { path, line, function, upstream, checked });
message!(Location { path, line });
enumeration!(Status { Fixed, Affected, NotAffected, Unknown } or Unknown);
enumeration!(Basis { History, Content, Advisory });
enumeration!(CopyState { HasFix, Unfixed, Differs, Unread, Absent });
enumeration!(RightCode { Revision, Folder });
enumeration!(WholeFix { Found, Linked, Given, Confirmed });
enumeration!(Explained { FixedRelease, Named, Confirmed });
enumeration!(Presence { FixedState, BelowLowerBound });

impl Wire<pb::Clearance> for Clearance {
    fn encode(self) -> pb::Clearance {
        let (right_code, whole_fix, explained, presence) = self.proofs();
        pb::Clearance {
            right_code: right_code.encode(),
            whole_fix: whole_fix.encode(),
            explained: explained.encode(),
            presence: presence.encode(),
        }
    }

    fn decode(wire: pb::Clearance) -> Result<Self, Invalid> {
        let clearance = Self::of(
            Ok(Wire::decode(wire.right_code)?),
            Ok(Wire::decode(wire.whole_fix)?),
            Ok(Wire::decode(wire.explained)?),
            Ok(Wire::decode(wire.presence)?),
        );
        clearance.map_err(|_| Invalid("the clearance lacks a proof".into()))
    }
}

impl Wire<Option<pb::Target>> for Target {
    fn encode(self) -> Option<pb::Target> {
        let kind = match self {
            Self::Revision(at) => pb::target::Kind::At(at),
            Self::Folder(Folder { name, paths, contents }) => {
                let files = contents.into_iter().map(|(path, content)| pb::FolderFile { path: path.into(), content });
                pb::target::Kind::Folder(pb::Folder { name, paths: paths.encode(), files: files.collect() })
            }
        };
        Some(pb::Target { kind: Some(kind) })
    }

    fn decode(wire: Option<pb::Target>) -> Result<Self, Invalid> {
        match wire.and_then(|target| target.kind) {
            Some(pb::target::Kind::At(at)) => Ok(Self::Revision(at)),
            Some(pb::target::Kind::Folder(folder)) if folder.paths.len() > Folder::MAX_PATHS => {
                Err(Invalid(format!("the folder is over the limit of {} files", Folder::MAX_PATHS)))
            }
            Some(pb::target::Kind::Folder(pb::Folder { name, paths, files })) => {
                let contents = files.into_iter().map(|file| (file.path.into(), file.content)).collect();
                Ok(Self::Folder(Folder { name, paths: Wire::decode(paths)?, contents }))
            }
            None => Err(Invalid("the target names neither a version nor a folder".into())),
        }
    }
}
