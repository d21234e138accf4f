//! The search query made from an advisory: weighted terms, identifiers, file names, ids, tickets and links.

pub mod linked;
mod links;
pub mod references;
pub mod weakness;

use std::sync::LazyLock;

use crate::terms::{self, Terms};
use foldhash::{HashMap, HashSet};
use patchsleuth_domain::{
    Advisory, Day,
    mention::{self, Link, Mention},
};

use self::weakness::Weakness;

/// Limited so that a set of terms fits in the bits of a `u64`.
const MAX_TERMS: usize = 64;
const PRODUCT_WEIGHT: f32 = 0.3;
const MAX_COMPOUNDS: usize = 32;
const MAX_NAMES: usize = 24;
const MAX_REFERENCES: usize = 200;
/// Text beyond this is proof-of-concept code and logs.
const MAX_TEXT: usize = 20_000;

/// Words that nearly every advisory has, and that say nothing about the change.
const BOILERPLATE: &str = "about above affected affects after all allow allows also an and any are arbitrary as at attack \
    attacker attackers be because been before being below but by can cause causes certain com could crafted cve description \
    details discovered do does due earlier exists exploit exploited fixed for found from ghsa github golang had has have \
    however if impact in including into is issue it its later lead leads make malicious may might more of on one only or org \
    other patch patched patches possible possibly potential potentially prior recommended references related release releases \
    remote repository result should since so some specially such summary than that the their them then there these they this \
    those through to unspecified up upgrade us use used users using vectors version versions via vulnerabilities \
    vulnerability vulnerable was we were when where which while who will with within without workaround workarounds would you your";

#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub stem: String,
    /// The first spelling of the term in the advisory, for display.
    pub word: String,
    pub weight: f32,
    /// Whether it is in the title, or in the first sentence where there is no title.
    pub leading: bool,
}

impl Term {
    pub fn is_product(&self) -> bool {
        self.weight == PRODUCT_WEIGHT
    }
}

#[derive(Debug, Clone)]
pub struct Query {
    pub terms: Vec<Term>,
    /// Functions, classes, options and parameters, each as one whole term.
    pub names: Vec<Term>,
    /// Pairs of adjacent words joined into an identifier, so that "read timeout" matches `readTimeout`.
    pub compounds: Vec<String>,
    /// File names, with their folders where the advisory gives them.
    pub files: Vec<String>,
    pub ids: Vec<String>,
    pub tickets: Vec<Mention>,
    /// The linked commits and pull requests, and whether the advisory marks each as a fix.
    pub links: Vec<(Link, bool)>,
    /// The earliest date in the URL of a reference.
    pub first_discussed: Option<Day>,
    /// A date in the prose, which projects without releases use in place of a version: "before 2019-03-04".
    pub stated_day: Option<Day>,
    pub weaknesses: Vec<&'static Weakness>,
    pub length: usize,
}

impl Query {
    pub fn of(advisory: &Advisory) -> Self {
        let whole_text = advisory.text();
        let text = &whole_text[..whole_text.floor_char_boundary(MAX_TEXT)];
        let is_url = |word: &&str| word.contains("://");
        let text = &spaced(text);
        let prose = text.split_inclusive(char::is_whitespace).filter(|word| !is_url(word)).collect::<String>();
        let references = advisory.references.iter().take(MAX_REFERENCES).map(|reference| reference.url.as_str());
        let urls: Vec<&str> = references.chain(text.split([' ', '\n', '(', ')', '<', '>']).filter(is_url)).collect();

        let mut ids: Vec<String> = advisory.ids().take(MAX_NAMES).map(mention::canonical_id).collect();
        let mut mentions = mention::in_text(prose.as_bytes());
        mentions.extend(
            urls.iter().flat_map(|url| mention::in_text(url.split(['#', ',']).next().unwrap_or(url).as_bytes())),
        );
        // A record often links its own GHSA page without listing that id as an alias.
        let own_pages = urls
            .iter()
            .filter(|url| url.contains("/security/advisories/") && !ids.iter().any(|id| id.starts_with("GHSA")));
        let own_pages: Vec<_> = own_pages.flat_map(|url| mention::advisories_in(url.as_bytes())).take(1).collect();
        ids.extend(own_pages);
        mentions.retain(|mention| matches!(mention, Mention::Ticket(_)));
        mentions.sort();
        mentions.dedup();
        mentions.truncate(MAX_TERMS);

        let functions =
            advisory.affected.iter().flat_map(|affected| &affected.functions).map(|name| format!("`{name}`"));
        let named = [prose.clone()].into_iter().chain(functions).collect::<Vec<_>>().join(" ");
        Self {
            terms: without_product(weighted_terms(&prose), &prose, advisory),
            names: code_names(&named),
            compounds: compounds(&prose),
            first_discussed: advisory.references.iter().filter_map(|link| references::date_in(&link.url)).min(),
            stated_day: stated_day(&prose),
            files: file_names(&prose),
            links: links::of(advisory, text),
            weaknesses: weakness::of(&advisory.cwes, &prose),
            length: text.len(),
            tickets: mentions,
            ids,
        }
    }
}

/// Inserts a space wherever Latin text meets a script written without spaces, so that names and URLs become separate
/// words.
fn spaced(text: &str) -> String {
    let is_foreign = |c: char| terms::is_unspaced(c) || "，。、：；（）".contains(c);
    let letters: Vec<char> = text.chars().collect();
    let runs = letters.chunk_by(|&a, &b| is_foreign(a) == is_foreign(b));
    runs.map(String::from_iter).collect::<Vec<_>>().join(" ")
}

/// Returns the terms of a text without boilerplate, highest weight first.
pub fn weighted_terms(text: &str) -> Vec<Term> {
    let lead = [text.find("\n\n"), text.find(". ")].into_iter().flatten().min().unwrap_or(text.len());
    let mut found: Vec<Term> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::default();
    for (part, leading) in [(&text[..lead], true), (&text[lead..], false)] {
        for word in part.split_whitespace().filter(|word| {
            !word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) || !word.contains('.')
        }) {
            for stem in Terms::of(word).iter().filter(|stem| !is_boilerplate_stem(stem)) {
                let at = *positions.entry(stem.to_owned()).or_insert(found.len());
                if at == found.len() {
                    let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
                    found.push(Term { stem: stem.to_owned(), word, weight: 0.0, leading });
                }
                found[at].weight += 1.0;
            }
        }
    }
    found.iter_mut().for_each(|term| term.weight = 1.0 + 0.5 * term.weight.ln() + if term.leading { 0.7 } else { 0.0 });
    found.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    found.truncate(MAX_TERMS);
    found
}

/// Lowers the weight of the product's name, which says nothing about the change and matches commits about the project
/// itself.
fn without_product(mut terms: Vec<Term>, prose: &str, advisory: &Advisory) -> Vec<Term> {
    let repositories = ["github.com/", "repository "].into_iter().flat_map(|cue| prose.split(cue).skip(1));
    let repositories = repositories.filter_map(|rest| rest.split_whitespace().next()).filter(|path| path.contains('/'));
    let mut names: Vec<&str> = repositories.flat_map(|path| path.split('/').take(2)).collect();
    names.extend(advisory.packages().map(|package| package.name.as_str()).filter(|name| !name.contains(['/', ':'])));
    let product = Terms::of(names.join(" "));
    for term in terms.iter_mut().filter(|term| product.iter().any(|name| name == term.stem)) {
        (term.weight, term.leading) = (PRODUCT_WEIGHT, false);
    }
    terms
}

fn compounds(text: &str) -> Vec<String> {
    let telling =
        |word: &str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_boilerplate(word);
    let words: Vec<&str> =
        text.split([' ', '-', '\n']).map(|word| word.trim_matches(['`', '"', '.', ',', '(', ')'])).collect();
    let mut compounds: Vec<String> = Vec::new();
    for pair in words.windows(2).filter(|pair| telling(pair[0]) && telling(pair[1])) {
        let joined = terms::whole(&pair.join("_")).filter(|joined| !compounds.contains(joined));
        compounds.extend(joined);
        if compounds.len() == MAX_COMPOUNDS {
            break;
        }
    }
    compounds
}

fn stated_day(prose: &str) -> Option<Day> {
    prose
        .split(|c: char| !c.is_ascii_digit() && c != '-')
        .filter(|word| word.len() == 10)
        .find_map(|word| word.parse().ok())
}

pub fn is_boilerplate_stem(stem: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> =
        LazyLock::new(|| Terms::of(BOILERPLATE).iter().map(str::to_owned).collect());
    STEMS.contains(stem)
}

pub fn is_boilerplate(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| BOILERPLATE.split(' ').collect());
    WORDS.contains(word.to_ascii_lowercase().as_str())
}

pub fn code_names(text: &str) -> Vec<Term> {
    const NOUNS: &[&str] = &[
        "function",
        "functions",
        "method",
        "parameter",
        "class",
        "option",
        "argument",
        "field",
        "endpoint",
        "variable",
    ];
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut names: Vec<Term> = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let next = words.get(at + 1).map_or("", |next| next.trim_matches(|c: char| !c.is_alphanumeric()));
        let marked = word.contains(['`', '#']) || word.contains("()") || word.contains("::") || NOUNS.contains(&next);
        for name in word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|name| name.len() > 2) {
            let humped =
                name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            let compound = name.trim_matches('_').contains('_')
                || (humped && !matches!(name, "GitHub" | "DoS" | "ReDoS" | "JavaScript" | "PoC"));
            if let Some(stem) = terms::whole(name)
                .filter(|_| names.len() < MAX_NAMES && (compound || (marked && !is_boilerplate(name))))
                && !names.iter().any(|known| known.stem == stem)
            {
                names.push(Term { stem, word: name.to_owned(), weight: 1.0, leading: compound });
            }
        }
    }
    names
}

pub fn file_names(text: &str) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)) {
        let path = word.trim_matches(['.', '/', '-']);
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_file = (1..=6).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_lowercase())
            && path.len() > 3;
        // A path without an extension may be a submodule, or a script.
        if (is_file || path.contains('/')) && files.len() < MAX_NAMES && !files.iter().any(|known| known == path) {
            files.push(path.to_owned());
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_names_files_and_tickets_out_of_prose() {
        let query = Query::of(&Advisory::described(
            "The cac_get_serial function in libopensc/card-cac.c in OpenSC before 0.19.0 overflows via the depth parameter. \
             See https://tracker.invalid/issues/1447 and https://code.invalid/a/b/commit/360e95d45ac4.",
        ));
        assert_eq!(
            query.names.iter().map(|name| &name.word).collect::<Vec<_>>(),
            ["cac_get_serial", "OpenSC", "depth"]
        );
        assert_eq!(query.files, ["libopensc/card-cac.c"]);
        assert_eq!(query.tickets, [Mention::Ticket("#1447".into())]);
        assert_eq!(query.links, [(Link::Commit("360e95d45ac4".into()), false)]);
        assert!(!query.terms.iter().any(|term| ["befor", "track", "via"].contains(&term.stem.as_str())));
    }

    #[test]
    fn latin_words_stand_alone_in_chinese_text() {
        let query = Query::of(&Advisory::described("在2019-03-04之前，文件src/page.c的read_page函数存在漏洞"));
        assert_eq!((&query.files[..], query.names[0].word.as_str()), (&["src/page.c".to_owned()][..], "read_page"));
        assert_eq!(query.stated_day, "2019-03-04".parse().ok());
    }
}
