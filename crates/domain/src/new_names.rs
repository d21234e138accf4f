//! Distinguishes a test that fails because of the flaw from one that fails because it uses code that the fix adds.

/// What compilers, linkers and interpreters print, in lower case, when a test does not build or load.
const DOES_NOT_LOAD: &[&str] = &[
    "importerror",
    "modulenotfounderror",
    "nameerror",
    "unexpected keyword argument",
    "positional argument",
    "can't open file",
    "cannot find module",
    "does not provide an export",
    "referenceerror",
    "error ts",
    "loaderror",
    "uninitialized constant",
    "wrong number of arguments",
    "call to undefined",
    "cannot find symbol",
    "compilation error",
    "compilation failed",
    "compilation terminated",
    "could not compile",
    "noclassdeffounderror",
    "nosuchmethoderror",
    "[build failed]",
    "[setup failed]",
    "undefined reference",
    "undefined symbol",
    "no rule to make target",
];
/// Errors that a flaw can cause too, so they count only on a line that mentions a new name.
const LACKS_A_NAME: &[&str] = &["has no attribute", "not have the attribute", "is not a", "undefined", "not found"];
/// What a test prints when it ran and saw the wrong behaviour.
const SAW_A_FAULT: &[&str] = &["assert", "expect", "not raise", "sanitizer", "segmentation fault", "panic", "--- fail"];

/// The functions, types and constants that a patch adds to the code.
#[derive(Debug, Clone, Default)]
pub struct NewNames {
    names: Vec<String>,
    used_by_tests: bool,
}

impl NewNames {
    /// `tests` are the command and the test files that come with the patch.
    pub fn new<'a>(names: Vec<String>, tests: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let used_by_tests = tests.into_iter().any(|test| mentions(&String::from_utf8_lossy(test), &names));
        Self { names, used_by_tests }
    }

    /// Whether the missing names may be why the test failed, given its output without the patch and with it.
    pub(crate) fn may_explain(&self, before: &str, after: &str) -> bool {
        let says = |line: &str, signs: &[&str]| signs.iter().any(|sign| line.to_lowercase().contains(sign));
        let blames_absence = |line: &str| {
            says(line, DOES_NOT_LOAD)
                || is_compiler_error(line)
                || says(line, LACKS_A_NAME) && mentions(line, &self.names)
        };
        let mut only_before = before.lines().filter(|line| !after.contains(line));
        only_before.clone().any(blames_absence)
            || self.used_by_tests && !only_before.any(|line| says(line, SAW_A_FAULT))
    }
}

fn mentions(text: &str, names: &[String]) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| names.iter().any(|name| name == word))
}

/// Matches lines such as `a.c:3:5: error: ...`.
fn is_compiler_error(line: &str) -> bool {
    line.split_once(": error:").is_some_and(|(place, _)| place.ends_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_test_that_ran_shows_a_flaw() {
        let warning = "warning: ImportError in an optional plugin\n";
        for (test, printed, explained) in [
            ("", "ImportError: cannot import name 'clean' from 'static'", true),
            ("", "t.c:3:5: error: too many arguments to function 'serve'", true),
            ("", "t.c:(.text+0x9): undefined reference to `clean'", true),
            ("", "AttributeError: module 'static' has no attribute 'clean'", true),
            ("", "TypeError: files.clean is not a function", true),
            ("clean('a')", "", true),
            ("clean('a')", "AssertionError: '../key' was served", false),
            ("", "AttributeError: 'NoneType' object has no attribute 'lower'", false),
            ("", "a.c:3:5: runtime error: index 4 out of bounds", false),
            ("cleanup()", "", false),
        ] {
            let names = NewNames::new(vec!["clean".into()], [test.as_bytes()]);
            assert_eq!(names.may_explain(&format!("{warning}{printed}"), warning), explained, "{test} {printed}");
        }
    }
}
