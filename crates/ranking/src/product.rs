//! Finds which product an advisory is about, and whether the history ever mentions it.

use patchsleuth_domain::{Advisory, Warning};
use patchsleuth_index::{Error, Field, Generation, query::is_boilerplate, terms::Terms};

const MAX_WORDS: usize = 3;
/// The product is named near the start. Versions further on often belong to other software.
const MAX_WORDS_READ: usize = 120;
const FIELDS: &[Field] = &[Field::Subject, Field::Body, Field::Path, Field::Added, Field::Doc];

pub struct Product {
    /// The words before the first version, as in "Apache Tomcat before 9.0".
    words: Vec<String>,
    package: Option<String>,
    /// The fraction of those words that occur in the history, or `None` if there are no words.
    pub words_known: Option<f32>,
    /// The same fraction for the last component of the packages' names.
    pub package_known: Option<f32>,
    /// The terms of that last component, which in a monorepo name the package's folder.
    pub package_terms: Vec<String>,
}

impl Product {
    pub fn of(generation: &Generation, advisory: &Advisory) -> Result<Self, Error> {
        let words = words_before_version(&advisory.text());
        let endings: Vec<&str> = advisory.packages().take(4).filter_map(|package| last_part(&package.name)).collect();
        let terms = |text: String| Terms::of(text).iter().take(8).map(str::to_owned).collect::<Vec<_>>();
        let known = |terms: &[String]| -> Result<Option<f32>, Error> {
            let mut known = 0.0;
            for term in terms {
                known += f32::from(generation.has_term(FIELDS, term)?);
            }
            Ok((!terms.is_empty()).then(|| known / terms.len() as f32))
        };
        let package_terms = terms(endings.join(" "));
        Ok(Self {
            words_known: known(&terms(words.join(" ")))?,
            package_known: known(&package_terms)?,
            package: advisory.packages().next().map(|package| package.name.clone()),
            package_terms,
            words,
        })
    }

    /// What a monorepo would call the package's folder.
    pub fn folder(&self) -> Option<&str> {
        last_part(self.package.as_deref()?)
    }

    /// Returns a warning if no commit has any of the product's names. If the history has code that the advisory names,
    /// it warns only for a proper name, because a package may be published under a name that its repository never uses.
    pub fn mismatch(&self, knows_named_code: bool) -> Option<Warning> {
        let known = self.words_known.into_iter().chain(self.package_known).reduce(f32::max)?;
        let proper = !self.words.is_empty() && self.words.iter().all(|word| word.starts_with(char::is_uppercase));
        (known == 0.0 && (proper || !knows_named_code)).then(|| {
            let name = patchsleuth_domain::shorten(&self.package.clone().unwrap_or_else(|| self.words.join(" ")), 80);
            Warning::new("other_product", format!("the advisory is about {name:?}, which this history never mentions"))
        })
    }
}

/// Returns the last component of a package name: `html` of `golang.org/x/net/html`, `core` of `@scope/core`. A Go
/// module's `/v2` is skipped.
fn last_part(package: &str) -> Option<&str> {
    package.rsplit(['/', ':']).find(|part| part.strip_prefix('v').is_none_or(|rest| rest.parse::<u32>().is_err()))
}

fn words_before_version(text: &str) -> Vec<String> {
    let words: Vec<&str> = text.split_whitespace().take(MAX_WORDS_READ).collect();
    let is_version = |word: &&str| {
        word.trim_start_matches(['v', '(', '<', '=']).starts_with(|c: char| c.is_ascii_digit()) && word.contains('.')
    };
    let is_name = |word: &&&str| word.ends_with(char::is_alphanumeric) && !is_boilerplate(word);
    let before = &words[..words.iter().position(is_version).unwrap_or(0)];
    let in_sentence = before.iter().rev().take_while(|word| !word.ends_with('.')).take(2 * MAX_WORDS);
    let mut name: Vec<String> = (in_sentence.skip_while(|word| !is_name(word)).take_while(is_name))
        .take(MAX_WORDS)
        .map(|&word| word.to_owned())
        .collect();
    name.reverse();
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_stands_before_its_version() {
        for (text, name) in [
            ("Path traversal in Apache Tomcat before 1.0.1 lets", "Apache Tomcat"),
            ("XSS in GitHub repository a/b prior to v2.2.", "a/b"),
            ("In libfoo versions <= 1.2, a crash", "libfoo"),
            ("A crash in Parser. Fixed in 1.2.", ""),
            ("A crash in Parser", ""),
        ] {
            assert_eq!(words_before_version(text).join(" "), name, "{text}");
        }
        assert_eq!(["a.invalid/b/v2", "org.b:b-core"].map(last_part), [Some("b"), Some("b-core")]);
    }

    #[test]
    fn any_text_gives_a_short_name() {
        let mut random = fastrand::Rng::with_seed(4);
        let pieces = ["before", "1.2", "v", "É", "Name", ".", "(", " ", " ", "\n"];
        for _ in 0..2000 {
            let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(words_before_version(&text).len() <= MAX_WORDS);
        }
    }
}
