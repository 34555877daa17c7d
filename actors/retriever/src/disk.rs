//! The index on disk: tantivy holds each snippet's terms, and where the snippet is.

use crate::chunk::Chunk;
use crate::view::Key;
use anyhow::{Context, Result, ensure};
use smallcode_protocol::contain::contained;
use std::{fs, path::Path};
use tantivy::postings::Postings;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{
    DocSet, Index, IndexWriter, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, Term,
};

const WRITER_BYTES: usize = 48 << 20;
const TERMS: Field = Field::from_field_id(0);
const NUMBERS: [&str; 4] = ["key", "start", "end", "length"];

/// A snippet, as the index knows it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub(crate) key: Key,
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) length: u32,
}

impl Place {
    pub(crate) fn of(key: Key, chunk: &Chunk) -> Self {
        Self {
            key,
            start: chunk.lines.start as u32,
            end: chunk.lines.end as u32,
            length: chunk.length as u32,
        }
    }
}

/// The part of the index that is on disk.
pub(crate) struct Disk {
    index: Index,
    searcher: Searcher,
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_fieldnorms(false);
    schema.add_text_field(
        "terms",
        TextOptions::default()
            .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs)),
    );
    schema.add_u64_field(NUMBERS[0], FAST | INDEXED);
    for name in &NUMBERS[1..] {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

impl Disk {
    /// An index that is missing, damaged or of another format starts again, empty.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let sound = || {
            let index = Index::open_in_dir(folder)?;
            ensure!(index.schema() == schema() && index.validate_checksum()?.is_empty());
            Self::read(index)
        };
        contained(sound)
            .context("it is damaged")
            .flatten()
            .or_else(|_| {
                smallcode_protocol::layout::if_found(fs::remove_dir_all(folder))?;
                fs::create_dir_all(folder)?;
                Self::read(Index::create_in_dir(folder, schema())?)
            })
    }

    fn read(index: Index) -> Result<Self> {
        let searcher = index
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .try_into()?
            .searcher();
        Ok(Self { index, searcher })
    }

    /// By snippet number. A deleted snippet has the key 0.
    pub(crate) fn places(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for segment in self.searcher.segment_readers() {
            let [key, start, end, length] = NUMBERS.map(|name| {
                segment
                    .fast_fields()
                    .u64(name)
                    .map(|column| column.first_or_default_col(0))
            });
            let key = key?;
            let start = start?;
            let end = end?;
            let length = length?;
            places.extend((0..segment.max_doc()).map(|doc| Place {
                key: if segment.is_deleted(doc) {
                    0
                } else {
                    key.get_val(doc)
                },
                start: start.get_val(doc) as u32,
                end: end.get_val(doc) as u32,
                length: length.get_val(doc) as u32,
            }));
        }
        Ok(places)
    }

    /// Each snippet's number, and how often the term is in it.
    pub(crate) fn postings(&self, term: &str, each: &mut dyn FnMut(u32, u32)) -> Result<()> {
        let term = Term::from_field_text(TERMS, term);
        let mut first = 0;
        for segment in self.searcher.segment_readers() {
            if let Some(mut postings) = segment
                .inverted_index(TERMS)?
                .read_postings(&term, IndexRecordOption::WithFreqs)?
            {
                while postings.doc() != TERMINATED {
                    each(first + postings.doc(), postings.term_freq());
                    postings.advance();
                }
            }
            first += segment.max_doc();
        }
        Ok(())
    }

    /// The terms of the text that start with a letter.
    pub(crate) fn vocabulary(&self, each: &mut dyn FnMut(&str)) -> Result<()> {
        for segment in self.searcher.segment_readers() {
            let inverted = segment.inverted_index(TERMS)?;
            let mut terms = inverted.terms().range().ge("a").into_stream()?;
            while terms.advance() {
                each(&String::from_utf8_lossy(terms.key()));
            }
        }
        Ok(())
    }

    /// Fails at once while another process writes.
    pub(crate) fn write(
        &mut self,
        removed: &[Key],
        added: impl Iterator<Item = (Key, Vec<Chunk>)>,
    ) -> Result<()> {
        let mut writer: IndexWriter = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
        let key_term = |key| Term::from_field_u64(Field::from_field_id(1), key);
        let was_empty = Self::read(self.index.clone())?.searcher.num_docs() == 0;
        for key in removed {
            writer.delete_term(key_term(*key));
        }
        for (key, chunks) in added {
            // Another process may have added the file since we looked.
            if !was_empty {
                writer.delete_term(key_term(key));
            }
            for chunk in chunks {
                let mut document = TantivyDocument::new();
                document.add_text(TERMS, &chunk.terms);
                for (field, number) in (1..).zip([
                    key,
                    chunk.lines.start as u64,
                    chunk.lines.end as u64,
                    chunk.length as u64,
                ]) {
                    document.add_u64(Field::from_field_id(field), number);
                }
                writer.add_document(document)?;
            }
        }
        writer.commit()?;
        writer.wait_merging_threads()?;
        *self = Self::read(self.index.clone())?;
        Ok(())
    }
}
