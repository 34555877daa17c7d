//! Decisions, gotchas and workflows, as small Markdown files that people can edit and commit.

use crate::terms::Analyzer;
use anyhow::{Context, Result};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::text::{clip, digest, one_line, printable, read_typed};
use smallcode_protocol::{redact::redact, yaml};
use std::time::{Duration, Instant};

const FORMAT: u32 = 1;
const KINDS: [&str; 3] = ["decision", "gotcha", "workflow"];
const MAX_NOTE_BYTES: usize = 1200;
const MAX_NOTES: usize = 5000;
const RECALLED: usize = 4;
/// How soon a person's edit is seen.
const REREAD_AFTER: Duration = Duration::from_secs(5);

struct Note {
    kind: String,
    text: String,
    terms: Vec<String>,
}

pub(crate) struct Memory {
    layout: Layout,
    analyzer: Analyzer,
    notes: Vec<Note>,
    read_at: Option<Instant>,
}

/// A Markdown file's front matter, if it has any that can be read, and the rest.
pub(crate) fn front_matter(text: &str) -> (Option<yaml::Node>, &str) {
    match text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) {
        Some((head, body)) => (yaml::parse(head).ok().map(|(node, _)| node), body.trim()),
        None => (None, text.trim()),
    }
}

impl Memory {
    pub(crate) fn new(layout: Layout) -> Self {
        Self { layout, analyzer: Analyzer::new(true), notes: Vec::new(), read_at: None }
    }

    fn refresh(&mut self) -> Result<()> {
        if self.read_at.is_some_and(|at| at.elapsed() < REREAD_AFTER) {
            return Ok(());
        }
        let mut paths = Vec::new();
        for entry in if_found(self.layout.memory().read_dir())?.into_iter().flatten() {
            let entry = entry?;
            // A committed link could point at any of the user's files.
            if entry.file_type()?.is_file() && entry.path().extension().is_some_and(|extension| extension == "md") {
                paths.push(entry.path());
            }
        }
        paths.sort();
        self.notes.clear();
        for path in paths.iter().take(MAX_NOTES) {
            let text = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
            let (head, body) = front_matter(&text);
            let kind = head.as_ref().and_then(|head| head.text_of("kind")).unwrap_or("note").to_owned();
            let text = clip(body, MAX_NOTE_BYTES);
            self.notes.push(Note { kind, terms: self.analyzer.distinct(&text), text });
        }
        self.read_at = Some(Instant::now());
        Ok(())
    }

    /// The notes that bear on the query, best first.
    pub(crate) fn load(&mut self, query: &str) -> Result<Vec<String>> {
        self.refresh()?;
        let terms = self.analyzer.distinct(query);
        let holders = |term: &String| self.notes.iter().filter(|note| note.terms.binary_search(term).is_ok()).count();
        let weights: Vec<_> = terms.iter().map(|term| 1.0 / holders(term).max(1) as f32).collect();
        let scored = self.notes.iter().filter_map(|note| {
            let shared = terms.iter().zip(&weights).filter(|(term, _)| note.terms.binary_search(term).is_ok());
            let (count, score) = shared.fold((0, 0.0), |(count, score), (_, weight)| (count + 1, score + weight));
            (count >= if terms.len() <= 3 { 1 } else { 2 }).then_some((score, note))
        });
        let mut scored: Vec<(f32, _)> = scored.collect();
        scored.sort_by(|(ours, _), (theirs, _)| theirs.total_cmp(ours));
        Ok(scored.into_iter().take(RECALLED).map(|(_, note)| format!("{}: {}", note.kind, note.text)).collect())
    }

    /// Returns what to tell the model.
    pub(crate) fn remember(&mut self, kind: &str, text: &str) -> Result<String> {
        let kind = kind.trim().to_lowercase();
        let Some(kind) = KINDS.into_iter().find(|known| kind.starts_with(known)) else {
            return Ok(format!("Not kept: `kind` is one of {}.", KINDS.join(", ")));
        };
        let text = redact(printable(text).trim()).into_owned();
        let terms = self.analyzer.distinct(&text);
        self.refresh()?;
        if terms.is_empty() || text.len() > MAX_NOTE_BYTES {
            return Ok(format!("Not kept: a note is a sentence or two, of at most {MAX_NOTE_BYTES} bytes."));
        }
        let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
        if self.notes.iter().any(|note| note.terms == terms && digits(&note.text) == digits(&text)) {
            return Ok("That is already remembered.".into());
        }
        if self.notes.len() >= MAX_NOTES {
            return Ok(format!("Not kept: the memory holds its limit of {MAX_NOTES} notes."));
        }
        let start = one_line(&text, 60).to_lowercase();
        let title: Vec<_> =
            start.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(5).collect();
        let path = self.layout.memory().join(format!("{kind}-{}-{}.md", title.join("-"), &digest(&text)[..6]));
        self.layout.replace(&path, format!("---\nformat: {FORMAT}\nkind: {kind}\n---\n{text}\n").as_bytes())?;
        self.notes.push(Note { kind: kind.into(), text, terms });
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
        assert_eq!(memory.remember("gotcha", &format!("{text}.")).unwrap(), "That is already remembered.");
        std::fs::write(layout.memory().join("mine.md"), "Deploy with make ship\r\n").unwrap();

        let mut later = Memory::new(layout);
        assert_eq!(later.load("Show the invoice total").unwrap(), ["gotcha: Invoice totals need [redacted]"]);
        assert_eq!(later.load("deploying").unwrap(), ["note: Deploy with make ship"]);
        assert!(later.load("Rename the parser").unwrap().is_empty());
    }
}
