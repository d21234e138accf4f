//! `advisory.proto`.

message!(Advisory {
    id,
    aliases,
    summary,
    details,
    published,
    reserved,
    withdrawn,
    cwes,
    rating,
    affected,
    references,
    tag_prefix,
    repository_guessed
});
message!(Affected { package, ranges, versions, functions });
message!(Package { ecosystem, name, purl });
message!(Range { kind, repo, events });
message!(Event { kind, value });
message!(Reference { kind, url });
enumeration!(RangeKind { Ecosystem, Semver, Git } or Ecosystem);
enumeration!(EventKind { Introduced, Fixed, LastAffected, Limit });
message!(Rating { severity, score });
enumeration!(Severity { None, Low, Medium, High, Critical });

impl crate::Wire<Vec<String>> for patchsleuth_domain::ListedVersions {
    fn encode(mut self) -> Vec<String> {
        std::mem::take(&mut *self)
    }

    fn decode(wire: Vec<String>) -> Result<Self, patchsleuth_domain::Invalid> {
        Ok(wire.into())
    }
}
