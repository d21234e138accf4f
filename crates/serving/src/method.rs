//! Facts about each RPC, read from the protobuf descriptors so that layers need no list of methods.

use std::{collections::HashMap, sync::LazyLock};

use patchsleuth_wire::{DESCRIPTORS, pb};
use prost::{
    Message,
    encoding::{self, DecodeContext, WireType},
};
use prost_types::{FieldDescriptorProto, FileDescriptorSet, field_descriptor_proto::Type};

static METHODS: LazyLock<HashMap<String, Method>> = LazyLock::new(read_descriptors);

#[derive(Debug)]
pub struct Method {
    /// As `patchsleuth.v1.GatewayService/Find`.
    pub name: String,
    streams_replies: bool,
    /// The number of the request's field that names a repository, and whether it holds a snapshot.
    subject: Option<(u32, bool)>,
}

/// The repository that a request is about.
#[derive(Debug, PartialEq, Eq)]
pub struct RequestSubject {
    pub repository: Vec<u8>,
    pub is_snapshot: bool,
}

impl Method {
    pub fn at(path: &str) -> Option<&'static Self> {
        METHODS.get(path.strip_prefix('/')?)
    }

    /// Whether the method streams its responses. Unlisted methods, such as reflection's, are assumed to.
    pub fn is_stream(path: &str) -> bool {
        Self::at(path).is_none_or(|method| method.streams_replies)
    }

    /// Reads the repository from an encoded request, without decoding the rest.
    pub fn subject(&self, mut message: &[u8]) -> Option<RequestSubject> {
        let (wanted, is_snapshot) = self.subject?;
        loop {
            let (number, kind) = encoding::decode_key(&mut message).ok()?;
            if (number, kind) == (wanted, WireType::LengthDelimited) {
                let length = encoding::decode_varint(&mut message).ok()?;
                let field = message.get(..length as usize)?;
                let repository =
                    if is_snapshot { pb::Snapshot::decode(field).ok()?.repository } else { field.to_vec() };
                return Some(RequestSubject { repository, is_snapshot });
            }
            encoding::skip_field(kind, number, &mut message, DecodeContext::default()).ok()?;
        }
    }
}

fn read_descriptors() -> HashMap<String, Method> {
    let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build wrote the descriptors").file;
    let subject = |field: &FieldDescriptorProto| {
        let is_snapshot = field.type_name() == ".patchsleuth.v1.Snapshot";
        (is_snapshot || field.name() == "repository" && field.r#type() == Type::Bytes)
            .then_some((field.number() as u32, is_snapshot))
    };
    let mut subjects = HashMap::new();
    for file in &files {
        for message in &file.message_type {
            subjects.insert(format!(".{}.{}", file.package(), message.name()), message.field.iter().find_map(subject));
        }
    }
    let mut methods = HashMap::new();
    for (file, service) in files.iter().flat_map(|file| file.service.iter().map(move |service| (file, service))) {
        for method in &service.method {
            let name = format!("{}.{}/{}", file.package(), service.name(), method.name());
            let subject = subjects.get(method.input_type()).copied().flatten();
            methods.insert(name.clone(), Method { name, streams_replies: method.server_streaming(), subject });
        }
    }
    methods
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_gives_up_its_repository() {
        let snapshot = pb::Snapshot { repository: b"/srv/a".into(), ..Default::default() };
        let search = pb::SearchRequest { snapshot: Some(snapshot), top: 3, ..Default::default() }.encode_to_vec();
        let method = Method::at("/patchsleuth.v1.RetrieverService/Search").unwrap();
        assert_eq!(method.subject(&search), Some(RequestSubject { repository: b"/srv/a".into(), is_snapshot: true }));
        assert_eq!(method.subject(&search[..4]), None);
    }

    /// A call that names none would go to any shard, and find no index there.
    #[test]
    fn every_call_to_a_shard_names_its_repository() {
        let for_shards = |method: &&Method| method.name.contains("Indexer") || method.name.contains("Retriever");
        let unrouted: Vec<_> =
            METHODS.values().filter(for_shards).filter(|method| method.subject.is_none()).map(|m| &m.name).collect();
        assert_eq!(unrouted, ["patchsleuth.v1.IndexerService/ListStored"]);
    }
}
