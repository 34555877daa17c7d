//! Decisions, gotchas and workflows, as small Markdown files that people can edit and commit.

use crate::terms::{Analyzer, words};
use anyhow::{Context, Result};
use smallcode_protocol::layout::Layout;
use smallcode_protocol::naming::digest;
use smallcode_protocol::text::{clip, one_line, printable};
use smallcode_protocol::typed::read_typed;
use smallcode_protocol::{redact::redact_stated, yaml};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

const FORMAT: u32 = 1;
const KINDS: [&str; 3] = ["decision", "gotcha", "workflow"];
const MAX_NOTE_BYTES: usize = 1200;
const MAX_NOTES: usize = 5000;
/// Of a long note, each of which is recalled by itself.
const MAX_PARAGRAPHS: usize = 200;
const RECALLED: usize = 4;
/// How soon a person's edit is seen.
const REREAD_AFTER: Duration = Duration::from_secs(5);

/// One remembered fact.
struct Note {
    kind: String,
    text: String,
    terms: Vec<String>,
}

/// The notes in `.smallcode/memory/`.
pub(crate) struct Memory {
    layout: Layout,
    analyzer: Analyzer,
    notes: Vec<Note>,
    read_at: Option<Instant>,
    /// The files that `notes` come from, each with its time of change.
    sources: Vec<(PathBuf, Option<SystemTime>)>,
}

/// A Markdown file's front matter, if it has any that can be read, and the rest.
pub(crate) fn front_matter(text: &str) -> (Option<yaml::Node>, &str) {
    match text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---"))
    {
        Some((head, body)) => (yaml::parse(head).ok().map(|(node, _)| node), body.trim()),
        None => (None, text.trim()),
    }
}

impl Memory {
    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            layout,
            analyzer: Analyzer::new(true),
            notes: Vec::new(),
            read_at: None,
            sources: Vec::new(),
        }
    }

    fn refresh(&mut self) -> Result<()> {
        if self.read_at.is_some_and(|at| at.elapsed() < REREAD_AFTER) {
            return Ok(());
        }
        // Links are not followed: a committed one could point at any of the user's files.
        let entries = ignore::WalkBuilder::new(self.layout.memory())
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build()
            .flatten();
        let files = entries.filter(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_file())
                && entry.path().extension().is_some_and(|end| end == "md")
        });
        let changed = |entry: &ignore::DirEntry| entry.metadata().ok()?.modified().ok();
        let sources: Vec<_> = files
            .take(MAX_NOTES)
            .map(|entry| (entry.path().to_owned(), changed(&entry)))
            .collect();
        if sources != self.sources {
            self.read(&sources)?;
        }
        self.sources = sources;
        self.read_at = Some(Instant::now());
        Ok(())
    }

    fn read(&mut self, sources: &[(PathBuf, Option<SystemTime>)]) -> Result<()> {
        self.notes.clear();
        for (path, _) in sources {
            // A note in an old encoding is still mostly words.
            let text = read_typed(path).or_else(|_| {
                std::fs::read(path).map(|bytes| printable(&String::from_utf8_lossy(&bytes)))
            });
            let text = text.with_context(|| format!("cannot read {}", path.display()))?;
            let (head, body) = front_matter(&text);
            let kind = head
                .as_ref()
                .and_then(|head| head.text_of("kind"))
                .unwrap_or("note")
                .to_owned();
            let parts = if body.len() <= MAX_NOTE_BYTES {
                vec![body]
            } else {
                body.split("\n\n").take(MAX_PARAGRAPHS).collect()
            };
            parts.into_iter().for_each(|part| self.add(&kind, part));
        }

        Ok(())
    }

    fn add(&mut self, kind: &str, text: &str) {
        let terms = self.analyzer.distinct(&format!("{kind} {text}"));
        self.notes.push(Note {
            kind: kind.into(),
            text: clip(text, MAX_NOTE_BYTES),
            terms,
        });
    }

    /// The notes that bear on the query, best first.
    pub(crate) fn load(&mut self, query: &str) -> Result<Vec<String>> {
        self.refresh()?;
        let terms = self.analyzer.uncommon(query);
        let holders = |term: &String| {
            self.notes
                .iter()
                .filter(|note| note.terms.binary_search(term).is_ok())
                .count()
        };
        let weights: Vec<_> = terms
            .iter()
            .map(|term| 1.0 / holders(term).max(1) as f32)
            .collect();
        let scored = self.notes.iter().filter_map(|note| {
            let shared = terms
                .iter()
                .zip(&weights)
                .filter(|(term, _)| note.terms.binary_search(term).is_ok());
            let (count, score) = shared.fold((0, 0.0), |(count, score), (_, weight)| {
                (count + 1, score + weight)
            });
            // One word is enough if few notes have it, or the query has few others.
            (count >= 2
                || (count == 1 && (terms.len() <= 3 || (score >= 0.5 && terms.len() <= 12)))
                || query.trim().is_empty())
            .then_some((score, note))
        });
        let mut scored: Vec<(f32, _)> = scored.collect();
        scored.sort_by(|(ours, _), (theirs, _)| theirs.total_cmp(ours));
        Ok(scored
            .into_iter()
            .take(RECALLED)
            .map(|(_, note)| format!("{}: {}", note.kind, note.text))
            .collect())
    }

    /// Returns what to tell the model.
    pub(crate) fn remember(&mut self, kind: &str, text: &str) -> Result<String> {
        let kind = kind.trim().to_lowercase();
        let Some(kind) = KINDS.into_iter().find(|known| kind.starts_with(known)) else {
            return Ok(format!("Not kept: `kind` is one of {}.", KINDS.join(", ")));
        };
        let text = redact_stated(printable(text).trim());
        let terms = self.analyzer.distinct(&text);
        self.refresh()?;
        if terms.is_empty() || text.len() > MAX_NOTE_BYTES {
            return Ok(format!(
                "Not kept: a note is a sentence or two, of at most {MAX_NOTE_BYTES} bytes."
            ));
        }
        let in_order = |text: &str| words(text).map(str::to_lowercase).collect::<Vec<_>>();
        let said = in_order(&text);
        if self
            .notes
            .iter()
            .any(|note| note.text.len().abs_diff(text.len()) < 40 && in_order(&note.text) == said)
        {
            return Ok("That is already remembered.".into());
        }
        if self.notes.len() >= MAX_NOTES {
            return Ok(format!(
                "Not kept: the memory holds its limit of {MAX_NOTES} notes."
            ));
        }
        let start = one_line(&text, 60).to_lowercase();
        let title: Vec<_> = start
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(5)
            .collect();
        let path = self.layout.memory().join(format!(
            "{kind}-{}-{}.md",
            title.join("-"),
            &digest(&text)[..6]
        ));
        self.layout.replace(
            &path,
            format!("---\nformat: {FORMAT}\nkind: {kind}\n---\n{text}\n").as_bytes(),
        )?;
        self.add(kind, &text);
        Ok("Remembered.".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_kept_once_without_its_secret_and_recalled_when_it_bears() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::new(folder.path());
        let text = format!("Invoice totals need ghp_{}", "a1".repeat(18));
        let mut memory = Memory::new(layout.clone());
        assert_eq!(memory.remember("Gotcha", &text).unwrap(), "Remembered.");
        assert_eq!(
            memory.remember("gotcha", &format!("{text}.")).unwrap(),
            "That is already remembered."
        );
        assert_eq!(
            memory.remember("decision", "Tabs, not spaces").unwrap(),
            memory.remember("decision", "Spaces, not tabs").unwrap()
        );
        memory
            .remember(
                "gotcha",
                "The staging password is hunter22 and DB_TOKEN=abcdefgh",
            )
            .unwrap();
        assert_eq!(
            memory.load("staging").unwrap(),
            ["gotcha: The staging password is [redacted] and DB_TOKEN=[redacted]"]
        );
        std::fs::write(layout.memory().join("latin.md"), b"caf\xe9").unwrap();
        std::fs::write(layout.memory().join("mine.md"), "Deploy with make ship\r\n").unwrap();

        let mut later = Memory::new(layout);
        assert_eq!(
            later.load("Add a PDF export for old invoices").unwrap(),
            ["gotcha: Invoice totals need [redacted]"]
        );
        assert_eq!(
            later.load("deploying").unwrap(),
            ["note: Deploy with make ship"]
        );
        assert!(later.load("Rename the parser").unwrap().is_empty());
    }
}
