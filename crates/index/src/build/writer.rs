//! Gathers documents into one segment. Tantivy writes to memory, and its files go into the segment's bundle.

use std::path::Path;

use tantivy::{
    Directory, Index, IndexSettings, SingleSegmentIndexWriter, TantivyDocument,
    directory::RamDirectory,
    schema::{self, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{Token, TokenStream, Tokenizer, TokenizerManager},
};

use super::document::Document;
use crate::{
    Error, Facts, Field, Ordinal,
    bundle::Draft,
    segment::{Lack, Lengths},
};

const TOKENIZER: &str = "terms";
/// A segment is written out when its postings take this much memory.
const MAX_MEMORY: usize = 160 << 20;
/// Sizes tantivy's first hash table, which grows as needed.
const FIRST_BUDGET: usize = 4 << 20;

pub struct SegmentWriter {
    text: SingleSegmentIndexWriter,
    files: RamDirectory,
    commits: Vec<Ordinal>,
    facts: Vec<Facts>,
    lengths: Vec<Lengths>,
    lacks: Vec<Lack>,
}

pub struct Written {
    pub name: String,
    /// The commit of each document, in order.
    pub commits: Vec<Ordinal>,
}

impl SegmentWriter {
    pub fn new() -> Result<Self, Error> {
        // Exact lengths are kept beside the postings, so tantivy's rounded ones are not needed.
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(TOKENIZER)
            .set_index_option(IndexRecordOption::WithFreqs)
            .set_fieldnorms(false);
        let mut schema = Schema::builder();
        for field in 0..Field::COUNT {
            schema.add_text_field(&format!("f{field}"), TextOptions::default().set_indexing_options(indexing.clone()));
        }
        let tokenizers = TokenizerManager::new();
        tokenizers.register(TOKENIZER, ReadyTerms::default());
        let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let files = RamDirectory::create();
        let index = Index::builder().schema(schema.build()).tokenizers(tokenizers).settings(settings);
        let text = index.single_segment_index_writer(files.clone(), FIRST_BUDGET)?;
        Ok(Self { text, files, commits: Vec::new(), facts: Vec::new(), lengths: Vec::new(), lacks: Vec::new() })
    }

    pub fn add(&mut self, commit: Ordinal, document: &Document) -> Result<(), Error> {
        let mut text = TantivyDocument::new();
        for (field, terms) in document.terms.iter().enumerate().filter(|(_, terms)| terms.count() > 0) {
            text.add_text(schema::Field::from_field_id(field as u32), terms.as_str());
        }
        self.text.add_document(text)?;
        let object = document.lacking.and_then(|id| id.as_bytes().try_into().ok());
        self.lacks.extend(object.map(|object| Lack { document: self.commits.len() as u32, object }));
        self.lengths.push(std::array::from_fn(|field| document.terms[field].count().try_into().unwrap_or(u16::MAX)));
        self.facts.push(document.facts);
        self.commits.push(commit);
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.text.mem_usage() > MAX_MEMORY
    }

    pub fn finish(self, folder: &Path) -> Result<Written, Error> {
        let index = self.text.finalize()?;
        let name = format!("{}.segment", index.searchable_segment_ids()?[0].uuid_string());
        let mut files = Vec::new();
        let mut paths = index.directory().list_managed_files();
        paths.insert("meta.json".into());
        for path in paths {
            // Tantivy still lists the temporary files that it has deleted.
            if let Ok(file) = self.files.open_read(&path) {
                files.push((path.display().to_string(), file.read_bytes()?));
            }
        }
        let draft =
            Draft::default().with("facts", &self.facts).with("lengths", &self.lengths).with("lacks", &self.lacks);
        files
            .iter()
            .fold(draft, |draft, (name, bytes)| draft.with(name, bytes.as_slice()))
            .save(&folder.join(&name))?;
        Ok(Written { name, commits: self.commits })
    }
}

/// Hands tantivy the terms that [`Terms`](crate::terms::Terms) has already made.
#[derive(Clone, Default)]
struct ReadyTerms(Token);

struct ReadyStream<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for ReadyTerms {
    type TokenStream<'a> = ReadyStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> ReadyStream<'a> {
        self.0.position = 0;
        ReadyStream { rest: text, token: &mut self.0 }
    }
}

impl TokenStream for ReadyStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(end) = self.rest.bytes().position(|byte| byte == 0) else { return false };
        self.token.text.clear();
        self.token.text.push_str(&self.rest[..end]);
        self.rest = &self.rest[end + 1..];
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
