//! Words that mark a commit as a fix, as a fix for this kind of weakness, or as other work.

use patchsleuth_index::{Error, Field, query::weakness::SECURITY_WORDS};

use super::{Family, Table, UNKNOWN};
use crate::{context::RankingContext, matches::Matches, pool::Pool};

const SUBJECT: &[Field] = &[Field::Subject];
const VOCABULARIES: [(&str, &[Field], &str); 9] = [
    ("security_in_message", Field::MESSAGE, SECURITY_WORDS),
    ("security_in_diff", &[Field::Added, Field::Test, Field::Doc], SECURITY_WORDS),
    ("credit", Field::MESSAGE, "reported thanks credit discovered found fork fuzz fuzzer poc crafted"),
    (
        "defence",
        Field::MESSAGE,
        "prevent avoid check validate sanitize escape restrict limit reject disallow protect ensure verify block deny forbid enforce guard invalid",
    ),
    (
        "flaw",
        Field::MESSAGE,
        "overflow xss csrf injection traversal bypass leak crash panic segfault oob corrupt infinite ssrf redos malformed",
    ),
    ("fix", SUBJECT, "fix bug hotfix issue patch"),
    ("feature", SUBJECT, "feat feature add implement support introduce new initial"),
    (
        "upkeep",
        SUBJECT,
        "refactor cleanup rename move format style lint typo comment doc test chore ci build warning translation simplify unused",
    ),
    ("release", SUBJECT, "release bump version changelog prepare update upgrade dependency deps merge"),
];

pub fn add(table: &mut Table, context: &RankingContext, pool: &Pool) -> Result<(), Error> {
    for (name, fields, words) in VOCABULARIES {
        let matches = Matches::of_words(context.generation, pool, fields, words)?;
        table.add(Family::Vocabulary, format!("words_{name}"), |row| matches.weight(row, fields));
    }
    let weaknesses = &context.query.weaknesses;
    let if_classed = |value: f32| if weaknesses.is_empty() { UNKNOWN } else { value };
    let words: Vec<_> = weaknesses.iter().map(|weakness| weakness.message).collect();
    let said =
        Matches::of_words(context.generation, pool, &[Field::Subject, Field::Body, Field::Doc], &words.join(" "))?;
    table.add(Family::Vocabulary, "weakness_in_message", |row| if_classed(said.weight(row, Field::MESSAGE)));
    table.add(Family::Vocabulary, "weakness_in_docs", |row| if_classed(said.weight(row, &[Field::Doc])));

    let words: Vec<_> = weaknesses.iter().map(|weakness| weakness.code).collect();
    let done =
        Matches::of_words(context.generation, pool, &[Field::Added, Field::Removed, Field::Test], &words.join(" "))?;
    let fresh = |row: usize| {
        crate::matches::sum(done.within(row, &[Field::Added]) & !done.within(row, &[Field::Removed]), &done.rarity)
    };
    let size = |row: usize| f32::from(context.generation.lengths(pool.groups[row].lead)[Field::Added as usize]);
    table.add(Family::Vocabulary, "weakness_newly_added", |row| if_classed(fresh(row)));
    table.add(Family::Vocabulary, "weakness_density", |row| {
        if_classed(done.weight(row, &[Field::Added]) / (size(row) + 10.0).sqrt())
    });
    table.add(Family::Vocabulary, "weakness_in_tests", |row| if_classed(done.weight(row, &[Field::Test])));
    Ok(())
}
