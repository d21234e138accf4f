//! Writes the functions that a fix changes, in the format of each ecosystem's advisory database.

use std::collections::BTreeMap;

use patchsleuth_domain::ChangedFunction;
use serde_json::{Value, json};

/// Returns the key and value to put in OSV's `ecosystem_specific`, if the ecosystem has such a field.
pub fn field(ecosystem: &str, package: &str, functions: &[ChangedFunction]) -> Option<(&'static str, Value)> {
    match ecosystem {
        "Go" => {
            let mut imports: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for function in functions.iter().filter(|own| own.path.ends_with(".go")) {
                imports.entry(import_path(package, &function.path)).or_default().push(&function.name);
            }
            let imports: Vec<Value> =
                imports.iter().map(|(path, symbols)| json!({"path": path, "symbols": symbols})).collect();
            (!imports.is_empty()).then(|| ("imports", imports.into()))
        }
        "crates.io" => {
            let paths: Vec<String> = functions.iter().filter_map(|function| rust_path(package, function)).collect();
            (!paths.is_empty()).then(|| ("affects", json!({"functions": paths})))
        }
        _ => None,
    }
}

/// Returns the Go import path of a file. A module may be in a subfolder of its repository; the end of its name then
/// repeats the start of the file's path, and is not added twice.
fn import_path(module: &str, file: &str) -> String {
    let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    if matches!(module, "stdlib" | "toolchain") {
        return folder.trim_start_matches("src/").into();
    }
    let mut ends = folder.match_indices('/').map(|(end, _)| end).chain([folder.len()]);
    let shared = ends.rfind(|&end| module.split('/').count() > 3 && module.ends_with(&format!("/{}", &folder[..end])));
    [module, folder[shared.unwrap_or(0)..].trim_start_matches('/')].join("/").trim_end_matches('/').into()
}

/// Returns the path at which the function is defined. The crate may export it under another path.
fn rust_path(package: &str, function: &ChangedFunction) -> Option<String> {
    let (_, file) = function.path.strip_suffix(".rs")?.rsplit_once("src/")?;
    let modules = file.split('/').filter(|module| !matches!(*module, "lib" | "mod" | "main"));
    let name = package.replace('-', "_");
    Some(Vec::from_iter([name.as_str()].into_iter().chain(modules).chain([function.name.as_str()])).join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_database_has_its_own_spelling() {
        let one = |path: &str, name: &str| [ChangedFunction { path: path.into(), name: name.into() }];
        for (module, file, path) in [
            ("golang.org/x/net", "html/parse.go", "golang.org/x/net/html"),
            ("example.org/a/b/api", "api/v1/a.go", "example.org/a/b/api/v1"),
            ("example.org/a/b", "a.go", "example.org/a/b"),
            ("stdlib", "src/net/http/a.go", "net/http"),
        ] {
            assert_eq!(field("Go", module, &one(file, "T.F")).unwrap().1, json!([{"path": path, "symbols": ["T.F"]}]));
        }
        let rust = field("crates.io", "a-b", &one("a-b/src/io/mod.rs", "T::f"));
        assert_eq!(rust, Some(("affects", json!({"functions": ["a_b::io::T::f"]}))));
        assert_eq!(field("npm", "a", &one("a.js", "f")), None);
    }
}
