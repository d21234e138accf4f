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
