//! Computes the named features of each candidate. The same code serves requests and exports training rows, and the
//! model picks its columns by name, so a new feature needs one line here and a new training run.

mod company;
mod contest;
mod ids;
mod place;
mod shape;
mod text;
mod vocabulary;

use patchsleuth_index::{Error, Field};

use crate::{context::RankingContext, matches::Matches, pool::Pool};

/// The value of a feature for which the advisory gives no data. It is below every real value, so one tree split
/// separates it.
pub const UNKNOWN: f32 = -1e6;

const ALL_FIELDS: &[Field] =
    &[Field::Subject, Field::Body, Field::Path, Field::Header, Field::Added, Field::Removed, Field::Test, Field::Doc];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Text,
    Names,
    Ids,
    Vocabulary,
    Shape,
    Window,
    Time,
    Contest,
    Reading,
}

impl Family {
    pub const ALL: [Self; 9] = [
        Self::Text,
        Self::Names,
        Self::Ids,
        Self::Vocabulary,
        Self::Shape,
        Self::Window,
        Self::Time,
        Self::Contest,
        Self::Reading,
    ];

    /// Returns the family's name, and a description for users.
    pub fn label(self) -> (&'static str, &'static str) {
        match self {
            Self::Text => ("text", "words shared with the advisory"),
            Self::Names => ("names", "files and identifiers that the advisory names"),
            Self::Ids => ("ids", "advisory ids and tickets, followed through changelogs"),
            Self::Vocabulary => ("vocabulary", "words typical of fixes for this weakness, or of other work"),
            Self::Shape => ("shape", "the size and kind of the change, and its backports"),
            Self::Window => ("window", "its place among the releases"),
            Self::Time => ("time", "its distance from the advisory's dates"),
            Self::Contest => ("contest", "how it compares with its rivals"),
            Self::Reading => ("reading", "its message and diff, read beside the advisory"),
        }
    }
}

#[derive(Clone)]
pub struct Column {
    pub family: Family,
    pub name: String,
    /// One value for each candidate.
    pub values: Vec<f32>,
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Table {
    pub(crate) fn add(&mut self, family: Family, name: impl Into<String>, value: impl FnMut(usize) -> f32) {
        self.columns.push(Column { family, name: name.into(), values: (0..self.rows).map(value).collect() });
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Returns a feature's values. Panics if this crate adds no such feature.
    pub(crate) fn values(&self, name: &str) -> &[f32] {
        &self.column(name).unwrap_or_else(|| panic!("there is no feature {name}")).values
    }
}

/// The feature table, and the term matches behind it, which the evidence quotes.
pub struct Features {
    pub table: Table,
    pub terms: Matches,
    pub names: Matches,
}

impl Features {
    pub fn of(context: &RankingContext, pool: &Pool) -> Result<Self, Error> {
        let terms = Matches::of(
            context.generation,
            pool,
            ALL_FIELDS,
            context.query.terms.iter().map(|term| term.stem.as_str()),
        )?;
        let names = Matches::of(
            context.generation,
            pool,
            ALL_FIELDS,
            context.query.names.iter().map(|name| name.stem.as_str()),
        )?;
        let mut table = Table { columns: Vec::new(), rows: pool.groups.len() };
        let times: Vec<i64> = pool.groups.iter().map(|group| place::landing_time(context, group)).collect();
        place::add_windows(&mut table, context, pool, &times);
        place::add_times(&mut table, context, pool, &times);
        shape::add(&mut table, context, pool);
        text::add_terms(&mut table, context, pool, &terms);
        text::add_context(&mut table, context, pool)?;
        text::add_names(&mut table, context, pool, &names);
        text::add_product(&mut table, context, pool)?;
        ids::add(&mut table, context, pool, &times)?;
        vocabulary::add(&mut table, context, pool)?;
        company::add(&mut table, context, pool)?;
        company::add_describers(&mut table, context, pool);
        contest::add(&mut table, context, &terms);
        Ok(Self { table, terms, names })
    }
}

/// Returns a signed logarithm of the value, or 0 if it is [`UNKNOWN`].
#[inline]
pub fn squashed(value: f32) -> f32 {
    if value == 0.0 || value.abs() >= -UNKNOWN { 0.0 } else { (1.0 + value.abs()).ln().copysign(value) }
}

pub fn flag(on: bool) -> f32 {
    f32::from(u8::from(on))
}

pub fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// Returns the largest value, or 0 if none is positive.
pub fn most(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(0.0, f32::max)
}
