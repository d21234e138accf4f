//! What a file is for, judged by its path alone.

use bstr::ByteSlice;

use crate::Language;

named_enum! {
    PathKind {
        Source = "source",
        Test = "test",
        Doc = "doc",
        Changelog = "changelog",
        /// Build files, manifests, version files and data.
        Config = "config",
        /// Another project's code, copied in.
        Vendored = "vendored",
        /// Lock files, bundles, translations and media. Their content says nothing about a change.
        Generated = "generated",
    }
}

impl PathKind {
    pub fn of(path: &[u8]) -> Self {
        let path = path.to_ascii_lowercase();
        let (folders, name) = path.rsplit_once_str("/").unwrap_or((b"", &path));
        let (stem, extension) = name.rsplit_once_str(".").unwrap_or((name, b""));
        let inside = |test: fn(&[u8]) -> bool| folders.split_str("/").any(test);
        let above = || folders.split_str("/").take(program_depth(folders).unwrap_or(usize::MAX));
        // Templates and package folders may have document-like names: `templates/history.html`, `security/login.erb`.
        let only_named_like_prose = || {
            (is_template(extension) || !extension.is_empty() && program_depth(folders).is_some())
                && !above().any(is_doc_folder)
                && !is_doc(name, extension)
        };
        if is_generated(name, extension) || inside(|folder| matches!(folder, b"dist" | b"node_modules")) {
            Self::Generated
        } else if inside(is_vendor_folder) {
            Self::Vendored
        } else if inside(is_test_folder) || (is_code(extension) && is_test_name(stem)) {
            Self::Test
        } else if is_code(extension) {
            if is_build_script(name, stem) {
                Self::Config
            } else if above().any(is_doc_folder) {
                Self::Doc
            } else {
                Self::Source
            }
        } else if (is_changelog(stem) || inside(is_changelog)) && !only_named_like_prose() {
            Self::Changelog
        } else if is_doc(name, extension) || (inside(is_doc_folder) && !only_named_like_prose()) {
            Self::Doc
        } else if is_config(name, extension) || folders.starts_with(b".") {
            Self::Config
        } else {
            Self::Source
        }
    }

    /// Whether the file is a test, or is in a test folder as test data is.
    pub fn serves_tests(path: &[u8]) -> bool {
        let holds_tests = |folder: &[u8]| is_test_folder(folder) || matches!(folder, b"t" | b"regress");
        Self::of(path) == Self::Test || path.to_ascii_lowercase().rsplit_str("/").skip(1).any(holds_tests)
    }

    /// Whether the file is a test or a fuzzer, or sets up CI, a linter or an editor.
    pub fn serves_developers(path: &[u8]) -> bool {
        let lower = path.to_ascii_lowercase();
        let name = lower.rsplit_str("/").next().unwrap_or(&lower);
        let stem = name.split_str(".").next().unwrap_or(name);
        let hidden = lower.starts_with(b".") || name.starts_with(b".");
        let is_setting = Self::of(path) == Self::Config;
        Self::serves_tests(path)
            || lower.rsplit_str("/").skip(1).any(is_tool_folder)
            || is_tool_name(stem, is_setting || name.contains_str(".conf"))
            || hidden && name != b".htaccess" && (is_setting || lower.starts_with(b"."))
    }

    /// Whether the file is certainly documentation that no program depends on. Being in a `docs` folder is not enough,
    /// and neither is a name like `security.xml`.
    pub fn is_prose(path: &[u8]) -> bool {
        let name = path.rsplit_str("/").next().unwrap_or(path);
        let lower = name.to_ascii_lowercase();
        match (Self::of(path), lower.rsplit_once_str(".").map(|(_, extension)| extension)) {
            (Self::Doc | Self::Changelog, None) => name != lower && (is_changelog(&lower) || is_doc(&lower, b"")),
            (Self::Doc, Some(b"txt")) => false,
            (Self::Doc | Self::Changelog, Some(extension)) => is_doc(&lower, extension),
            _ => false,
        }
    }

    /// Whether a change to such a file can change what the program does.
    pub fn ships(self) -> bool {
        matches!(self, Self::Source | Self::Vendored)
    }
}

macro_rules! one_of {
    ($text:expr, $($word:literal)+) => { matches!($text, $($word)|+) };
}

fn is_code(extension: &[u8]) -> bool {
    Language::with_extension(extension).is_some()
}

fn is_generated(name: &[u8], extension: &[u8]) -> bool {
    let endings: [&[u8]; 8] =
        [b".min.js", b"-min.js", b".min.css", b".bundle.js", b".pb.go", b"_pb2.py", b"-lock.json", b"-lock.yaml"];
    name == b"go.sum"
        || endings.iter().any(|ending| name.ends_with(ending))
        || one_of!(extension, b"lock" b"map" b"po" b"pot" b"mo" b"xlf" b"png" b"jpg" b"jpeg" b"gif" b"ico" b"svg" b"webp" b"bmp"
            b"tif" b"tiff" b"psd" b"pdf" b"zip" b"gz" b"bz2" b"xz" b"tar" b"tgz" b"jar" b"war" b"class" b"exe" b"dll" b"so"
            b"a" b"o" b"bin" b"wasm" b"woff" b"woff2" b"ttf" b"otf" b"eot" b"mp3" b"mp4" b"wav" b"ogg" b"swf" b"snap" b"uu")
}

fn is_vendor_folder(folder: &[u8]) -> bool {
    one_of!(folder, b"vendor" b"vendors" b"_vendor" b"third_party" b"third-party" b"thirdparty" b"3rdparty" b"godeps" b"bower_components")
}

fn is_test_folder(folder: &[u8]) -> bool {
    one_of!(folder, b"test" b"tests" b"spec" b"specs" b"testdata" b"__tests__" b"fixtures" b"e2e" b"testsuite" b"unittests" b"cypress")
}

fn is_tool_folder(folder: &[u8]) -> bool {
    one_of!(folder, b"fuzz" b"fuzzer" b"fuzzers" b"fuzzing" b"oss-fuzz" b"ossfuzz" b"ci" b"benches" b"benchmarks")
}

fn is_tool_name(stem: &[u8], is_setting: bool) -> bool {
    let fuzzes = stem.split(|byte| b"_-".contains(byte)).any(|word| one_of!(word, b"fuzz" b"fuzzer" b"fuzzers"));
    fuzzes
        || one_of!(stem, b"jenkinsfile" b"noxfile" b"pylintrc" b"codeowners")
        || is_setting
            && one_of!(stem, b"tox" b"mypy" b"ruff" b"pytest" b"eslint" b"tslint" b"prettier" b"stylelint" b"jest" b"karma" b"biome"
                b"clippy" b"rustfmt" b"deny" b"checkstyle" b"spotbugs" b"pmd" b"phpcs" b"phpstan" b"phpstan-baseline" b"psalm"
                b"psalm-baseline" b"phpunit" b"codecov" b"appveyor" b"azure-pipelines" b"renovate" b"sonar-project")
}

fn is_test_name(stem: &[u8]) -> bool {
    let endings: [&[u8]; 6] = [b"_test", b"_tests", b".test", b"-test", b"_spec", b".spec"];
    stem.starts_with(b"test_")
        || one_of!(stem, b"test" b"tests" b"conftest")
        || endings.iter().any(|end| stem.ends_with(end))
}

fn is_build_script(name: &[u8], stem: &[u8]) -> bool {
    one_of!(stem, b"version" b"_version" b"__version__" b"gem_version" b"gruntfile" b"gulpfile") || name == b"setup.py"
}

fn is_changelog(stem: &[u8]) -> bool {
    let starts: [&[u8]; 7] =
        [b"changelog", b"changes", b"release-notes", b"release_notes", b"releasenotes", b"whatsnew", b"newsfragments"];
    one_of!(stem, b"news" b"history" b"releases" b"security" b"advisories")
        || starts.iter().any(|start| stem.starts_with(start))
}

/// Returns the depth at which folder names stop describing the project's layout and become package or template names,
/// as in `com/example`.
fn program_depth(folders: &[u8]) -> Option<usize> {
    let mut in_sources = false;
    folders.split_str("/").position(|folder| {
        in_sources |= folder == b"src";
        // Outside `src`, a folder named after a language is a whole subproject, with its own documentation.
        in_sources && one_of!(folder, b"java" b"kotlin" b"scala" b"groovy")
            || one_of!(folder, b"com" b"org" b"templates" b"template" b"views" b"view")
    })
}

fn is_template(extension: &[u8]) -> bool {
    one_of!(extension, b"erb" b"haml" b"slim" b"tpl" b"tmpl" b"twig" b"ctp" b"phtml" b"jsp" b"ftl" b"hbs" b"ejs" b"jinja" b"jinja2" b"j2"
        b"gohtml" b"cshtml")
}

fn is_doc_folder(folder: &[u8]) -> bool {
    one_of!(folder, b"doc" b"docs" b"documentation" b"man" b"guides" b"examples" b"example" b"samples" b"website")
}

fn is_doc(name: &[u8], extension: &[u8]) -> bool {
    let prose = one_of!(extension, b"md" b"mdx" b"markdown" b"rst" b"adoc" b"rdoc" b"txt" b"textile" b"pod" b"apt" b"1" b"3" b"5" b"8" b"man");
    (prose && name != b"cmakelists.txt" && !name.starts_with(b"requirements"))
        || one_of!(name, b"readme" b"license" b"copying" b"authors" b"notice" b"thanks" b"todo" b"credits" b"contributors" b"install")
}

fn is_config(name: &[u8], extension: &[u8]) -> bool {
    let starts: [&[u8]; 6] = [b".", b"makefile", b"dockerfile", b"gemfile", b"rakefile", b"configure"];
    name == b"version"
        || starts.iter().any(|start| name.starts_with(start))
        || one_of!(extension, b"json" b"yml" b"yaml" b"toml" b"xml" b"ini" b"cfg" b"conf" b"properties" b"gradle" b"kts" b"mod"
            b"txt" b"cmake" b"am" b"ac" b"m4" b"mk" b"gemspec" b"spec" b"csv" b"sln" b"vcproj" b"vcxproj" b"csproj" b"bzl")
}

#[cfg(test)]
mod tests {
    use super::{PathKind::*, *};

    #[test]
    fn prose_is_told_by_more_than_its_place() {
        for path in ["CHANGES.rst", "NEWS", "RELEASE-NOTES", "changes.txt", "docs/usage.md", "README"] {
            assert!(PathKind::is_prose(path.as_bytes()), "{path}");
        }
        for path in ["com/example/A.java", "templates/history.html", "security.xml", "bin/history", "mail/reset.txt"] {
            assert!(!PathKind::is_prose(path.as_bytes()), "{path}");
        }
    }

    #[test]
    fn usual_paths() {
        for (path, kind) in [
            ("src/ajax/script.js", Source),
            ("app/View/index.ctp", Source),
            ("lib/security/history.rb", Source),
            ("src/main/java/com/example/Download.java", Source),
            ("examples/src/org/shop/Main.java", Doc),
            ("src/main/java/net/shop/samples/Cart.java", Source),
            ("app/templates/security/login.html", Source),
            ("app/views/guides/show.html.erb", Source),
            ("themes/history.tpl", Source),
            ("docs/templates/page.html", Doc),
            ("docs/security.html", Changelog),
            ("java/changes.html", Changelog),
            ("java/examples/Main.java", Doc),
            ("src/java/NEWS", Changelog),
            ("test/unit/ajax.js", Test),
            ("html/parse_test.go", Test),
            ("docs/usage.md", Doc),
            ("CHANGES/8079.bugfix.rst", Changelog),
            ("RELEASE-NOTES", Changelog),
            ("pom.xml", Config),
            ("lib/rack/version.rb", Config),
            ("vendor/x/y.go", Vendored),
            ("web/bundle.min.js", Generated),
            ("Cargo.lock", Generated),
        ] {
            assert_eq!(PathKind::of(path.as_bytes()), kind, "{path}");
        }
    }
}
