//! Decides which files and lines ship to users, and so can hold a fix.

use bstr::ByteSlice;
use patchsleuth_domain::{Language, PathKind};

use crate::file_name;

/// How directly a file affects what users run, from most to least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shipping {
    /// Code, committed build output, and the settings that a program reads.
    Runs,
    /// Build files and manifests. They change with every release, so they count only for a fix that has nothing else.
    Builds,
}

impl Shipping {
    /// `None` for tests, documents, fuzzers, and the settings of CI and linters.
    pub fn of(path: &[u8]) -> Option<Self> {
        let name = file_name(path);
        let is_nested = |folder: &[u8]| path.split_str("/").skip(1).any(|part| part == folder);
        let is_code = Language::of(path).is_some();
        match PathKind::of(path) {
            // Inside a package, these name a feature as often as they name the package's own documents or tests.
            PathKind::Doc if is_code && is_nested(b"docs") => Some(Self::Runs),
            PathKind::Test
                if is_nested(b"spec") && !name.contains_str("spec") && !path.contains_str("test") && is_code =>
            {
                Some(Self::Runs)
            }
            _ if PathKind::serves_developers(path) => None,
            PathKind::Doc if is_list(path) => Some(Self::Runs),
            PathKind::Generated => is_code.then_some(Self::Runs),
            PathKind::Config if builds(path) => Some(Self::Builds),
            PathKind::Config => Some(Self::Runs),
            _ => is_program(path).then_some(Self::Runs),
        }
    }
}

/// Whether the file is source code of the program. Maven keeps a project's web site templates under `src/site`, and
/// those are not.
pub fn is_program(path: &[u8]) -> bool {
    let is_page = PathKind::is_prose(file_name(path)) || path.contains_str("src/site/") && path.ends_with(b".vm");
    PathKind::of(path).ships() && !PathKind::serves_developers(path) && !is_page
}

/// Whether the file is a `.txt` data file among the code, such as a list of blocked hosts.
fn is_list(path: &[u8]) -> bool {
    let Some(stem) = path.strip_suffix(b".txt").filter(|_| path.contains(&b'/')) else { return false };
    !file_name(stem).iter().any(u8::is_ascii_uppercase)
        && PathKind::of(&[stem, b".c"].concat()) == PathKind::Source
        && !PathKind::is_prose(&stem.to_ascii_uppercase())
}

/// Whether the file lists the project's dependencies.
pub fn is_manifest(path: &[u8]) -> bool {
    let name = file_name(path);
    name.starts_with(b"requirements")
        || name.ends_with(b".gemspec")
        || matches!(
            name,
            b"package.json" | b"composer.json" | b"pom.xml" | b"build.gradle" | b"build.gradle.kts" | b"go.mod"
        )
        || matches!(name, b"Cargo.toml" | b"pyproject.toml" | b"setup.cfg")
        || path == b"setup.py"
}

fn builds(path: &[u8]) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let starts = [
        "makefile",
        "dockerfile",
        "docker-compose",
        "gemfile",
        "rakefile",
        "configure",
        "cmakelists",
        "tsconfig",
        "gradle",
        "gruntfile",
        "gulpfile",
        "build.",
    ];
    let ends = [".cmake", ".am", ".ac", ".m4", ".mk", ".gradle", ".kts", ".spec", ".sln", "proj", ".bzl"];
    is_manifest(path)
        || name.contains_str("version")
        || starts.iter().any(|start| name.starts_with(start.as_bytes()))
        || ends.iter().any(|end| name.ends_with(end.as_bytes()))
}

/// Whether the line only records the project's own version, as a release commit's lines do.
pub fn states_version(line: &[u8]) -> bool {
    if line.len() > 160 {
        return false;
    }
    let lower = line.to_ascii_lowercase();
    // In a POM, a dependency's version is indented more deeply than the project's.
    if lower.trim_ascii_start().starts_with(b"<version>") {
        let indent: usize = lower.iter().map_while(|byte| b" \t".find_byte(*byte)).map(|tab| 1 + 2 * tab).sum();
        return indent <= 4 || lower.contains_str("-snapshot");
    }
    let Some(digit) = lower.rfind("version").and_then(|at| Some(at + lower[at..].find_byteset("0123456789")?)) else {
        return false;
    };
    let (name, value) = lower.split_at(digit);
    let has = |marks: &[&str]| marks.iter().any(|mark| name.contains_str(mark));
    let is_number = |byte: &u8| byte.is_ascii_alphanumeric() || b".-+_,;'\") \t\r\n".contains(byte);
    !has(&["if ", "(", "<", ">", "==", "!=", "min_", "minv", "minim", "max", "tls", "ssl_v", "sslv", "proto", "requir"])
        && !has(&["conversion"])
        && (value.contains(&b'.') || has(&["major", "minor", "micro", "patch"]))
        && value.iter().all(is_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_output_ships_and_tools_do_not() {
        for (path, expected) in [
            ("lib/a.c", Some(Shipping::Runs)),
            ("dist/a.min.js", Some(Shipping::Runs)),
            ("config/defaults.yml", Some(Shipping::Runs)),
            ("shelf/policy.json", Some(Shipping::Runs)),
            ("shelf/blocklist.txt", Some(Shipping::Runs)),
            ("shelf/docs/views.py", Some(Shipping::Runs)),
            ("shelf/spec/loader.py", Some(Shipping::Runs)),
            ("docs/conf.py", None),
            ("doc/usage.txt", None),
            ("pom.xml", Some(Shipping::Builds)),
            ("fuzz/parse.c", None),
            ("lib/xml_fuzzer.c", None),
            (".github/workflows/ci.yml", None),
            (".golangci.yml", None),
            ("eslint.config.js", None),
            ("tests/a.c", None),
            ("Cargo.lock", None),
        ] {
            assert_eq!(Shipping::of(path.as_bytes()), expected, "{path}");
        }
    }

    #[test]
    fn a_rule_about_versions_is_no_version_string() {
        for line in ["__version__ = \"1.2.0\"", "#define XML_MINOR_VERSION 6", "  <version>2.1</version>"] {
            assert!(states_version(line.as_bytes()), "{line}");
        }
        for line in [
            "if version == 3:",
            "#define CONVERSION_SIZE 16",
            "TOKEN_VERSION = 2",
            "MinVersion: tls.VersionTLS12,",
            "      <version>2.17.1</version>",
        ] {
            assert!(!states_version(line.as_bytes()), "{line}");
        }
    }
}
