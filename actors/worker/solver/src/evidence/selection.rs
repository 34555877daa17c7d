//! Chooses the evidence that fits into a first message, best first.

use super::excerpt::Excerpt;
use super::gather::Evidence;
use crate::prose::{fenced, first_lines, paragraphs};
use smallcode_syntax::File;
use smallcode_syntax::outline;
use std::sync::Arc;

/// A suspect with less than this share of the best one's score is left out.
const LEAST_SHARE: f32 = 0.2;
const MAX_SUSPECTS: usize = 16;
const TESTS_SHOWN: usize = 2;
/// Less than this of a file says nothing.
const LEAST_BYTES: usize = 200;

/// The code that a first message shows.
pub(crate) struct Selection {
    /// The files that are shown whole.
    whole: Vec<Arc<File>>,
    /// Each with its text.
    excerpts: Vec<(Excerpt, String)>,
    /// What is shown of each file that is wanted whole, and too long.
    beginnings: Vec<(Arc<File>, String)>,
    callers: Option<String>,
    /// The bytes that are left.
    pub(crate) room: usize,
}

impl Selection {
    pub(crate) fn new(evidence: &Evidence, budget: usize) -> Self {
        // The user chose those files, so guesses must leave room for them.
        let reserved = evidence
            .to_read
            .iter()
            .map(|file| file.text.len())
            .sum::<usize>()
            .min(budget / 3);
        let callers = callers_within(&evidence.callers, budget / 3);
        let mut selection = Self {
            whole: Vec::new(),
            excerpts: Vec::new(),
            beginnings: Vec::new(),
            room: (budget - reserved).saturating_sub(callers.as_ref().map_or(0, String::len)),
            callers,
        };
        let least = evidence
            .suspects
            .first()
            .map_or(0.0, |best| best.score * LEAST_SHARE);
        let mut suspects = evidence
            .suspects
            .iter()
            .take(MAX_SUSPECTS)
            .filter(|suspect| suspect.score >= least);
        if let Some(best) = suspects.next() {
            selection.add(&best.excerpt, selection.room / 2);
        }
        for place in evidence.places.iter().take(MAX_SUSPECTS) {
            selection.add(place, budget / 4);
        }
        for (test, share) in evidence.tests.iter().take(TESTS_SHOWN).zip([6, 12]) {
            selection.add(test, budget / share);
        }
        let (strong, weak): (Vec<_>, Vec<_>) = suspects.partition(|suspect| suspect.is_strong());
        for suspect in strong {
            selection.add(&suspect.excerpt, budget / 3);
        }
        selection.room += reserved;
        let files = || evidence.declared.iter().chain(&evidence.to_read);
        files().for_each(|file| selection.add_whole(file));
        for file in &evidence.to_read {
            selection.add_beginning(file, budget / 3);
        }
        for suspect in weak {
            selection.add(&suspect.excerpt, budget / 4);
        }
        for file in &evidence.declared {
            selection.add_beginning(file, budget / 6);
        }
        selection
    }

    /// Only the files that the user points to.
    pub(crate) fn of_files_to_read(evidence: &Evidence, budget: usize) -> Self {
        let mut selection = Self {
            whole: Vec::new(),
            excerpts: Vec::new(),
            beginnings: Vec::new(),
            callers: None,
            room: budget,
        };
        evidence
            .to_read
            .iter()
            .for_each(|file| selection.add_whole(file));
        evidence
            .to_read
            .iter()
            .for_each(|file| selection.add_beginning(file, budget / 3));
        selection
    }

    /// Every file that the model sees in full, also where an excerpt happens to hold all of it.
    pub(crate) fn seen_whole(&self) -> impl Iterator<Item = &Arc<File>> {
        let full_excerpts = self.excerpts.iter().filter(|shown| holds_its_file(shown));
        self.whole
            .iter()
            .chain(full_excerpts.map(|(excerpt, _)| &excerpt.file))
    }

    pub(crate) fn is_whole(&self, path: &str) -> bool {
        self.whole.iter().any(|file| file.path == path)
    }

    pub(crate) fn shows(&self, path: &str, lines: &std::ops::RangeInclusive<usize>) -> bool {
        self.is_whole(path)
            || self
                .excerpts
                .iter()
                .any(|(excerpt, _)| excerpt.overlaps(path, lines))
    }

    /// Cuts it to `limit` bytes, or to the room if that is enough to say something.
    fn add(&mut self, excerpt: &Excerpt, limit: usize) {
        let holds = |outer: &Excerpt, inner: &Excerpt| {
            outer.file.path == inner.file.path
                && outer.lines.contains(inner.lines.start())
                && outer.lines.contains(inner.lines.end())
        };
        if self.is_whole(&excerpt.file.path)
            || self.excerpts.iter().any(|(shown, _)| holds(shown, excerpt))
        {
            return;
        }
        let text =
            excerpt.show(limit.min(self.room.saturating_sub(LEAST_BYTES).max(3 * LEAST_BYTES)));
        let freed: usize = self
            .excerpts
            .iter()
            .filter(|(shown, _)| holds(excerpt, shown))
            .map(|(_, text)| text.len())
            .sum();
        if let Some(left) = (self.room + freed).checked_sub(text.len()) {
            self.room = left;
            self.excerpts.retain(|(shown, _)| !holds(excerpt, shown));
            self.excerpts.push((excerpt.clone(), text));
        }
    }

    fn add_whole(&mut self, file: &Arc<File>) {
        let is_part = |(excerpt, _): &(Excerpt, String)| excerpt.file.path == file.path;
        let freed: usize = self
            .excerpts
            .iter()
            .filter(|shown| is_part(shown))
            .map(|(_, text)| text.len())
            .sum();
        if let (Some(left), false) = (
            (self.room + freed).checked_sub(file.text.len()),
            self.is_whole(&file.path),
        ) {
            self.room = left;
            self.excerpts.retain(|shown| !is_part(shown));
            self.whole.push(file.clone());
        }
    }

    /// For a file of which nothing is shown yet: its first lines and, of code, those that start its definitions.
    fn add_beginning(&mut self, file: &Arc<File>, limit: usize) {
        let limit = limit.min(self.room);
        let is_begun = self
            .beginnings
            .iter()
            .any(|(other, _)| other.path == file.path);
        if is_begun || self.shows(&file.path, &(0..=usize::MAX)) {
            return;
        }
        let lines: Vec<_> = file.text.lines().collect();
        let mut text = format!("{} has {} lines, too many to show.", file.path, lines.len());
        if limit >= LEAST_BYTES {
            let start = first_lines(
                &file.text,
                if file.source.is_some() {
                    limit / 2
                } else {
                    limit
                },
            );
            text += &format!(" It begins:\n{}", fenced(&file.path, start));
            let shown = start.lines().count();
            let later = outline(&file.path, &file.text)
                .into_iter()
                .filter(|heading| heading.line >= shown);
            let headings: Vec<_> = later
                .map(|heading| format!("{}: {}", heading.line + 1, heading.name))
                .collect();
            let headings = headings.join("\n");
            let headings = first_lines(&headings, limit - start.len()).replace('\n', ", ");
            if headings.len() > LEAST_BYTES / 10 {
                text += &format!("\nAmong its later lines: {headings}");
            }
        }
        self.room = self.room.saturating_sub(text.len());
        self.beginnings.push((file.clone(), text));
    }

    /// The best excerpt comes last, next to the task.
    pub(crate) fn text(&self) -> String {
        let whole = self
            .whole
            .iter()
            .filter(|file| !file.text.trim().is_empty())
            .map(|file| {
                let form = if file.is_notebook {
                    "has these cells"
                } else {
                    "is now"
                };
                format!("{} {form}:\n{}", file.path, fenced(&file.path, &file.text))
            });
        let beginnings = self.beginnings.iter().map(|(_, text)| text.clone());
        let excerpts = self.excerpts.iter().rev().map(|(_, text)| text.clone());
        let notice = self
            .excerpts
            .iter()
            .any(|shown| !holds_its_file(shown))
            .then(|| "These files are not shown whole:".to_owned());
        paragraphs(
            whole
                .chain(beginnings)
                .chain(self.callers.clone())
                .chain(notice)
                .chain(excerpts)
                .map(Some),
        )
    }
}

fn callers_within(callers: &[String], limit: usize) -> Option<String> {
    let all = callers.join("\n");
    let shown = first_lines(&all, limit);
    let more = match callers.len() - shown.lines().count() {
        0 => String::new(),
        count => format!("\nand {count} more"),
    };
    (!callers.is_empty()).then(|| format!("Its callers:\n{shown}{more}"))
}

fn holds_its_file((excerpt, text): &(Excerpt, String)) -> bool {
    text.contains(excerpt.file.text.trim_end())
}

impl Evidence {
    /// AGENTS.md, within `budget` bytes. It cannot matter to a fix that a checker dictates.
    pub(crate) fn rules_for_agents(&self, budget: usize) -> Option<String> {
        if !self.diagnostics.is_empty() {
            return None;
        }
        let share = budget / self.agent_rules.len().max(1);
        let texts = self
            .agent_rules
            .iter()
            .filter(|file| share >= LEAST_BYTES.min(file.text.len()))
            .map(|file| {
                let start = first_lines(&file.text, share);
                format!(
                    "{} {}:\n{}",
                    file.path,
                    if start.len() < file.text.len() {
                        "begins"
                    } else {
                        "says"
                    },
                    start.trim()
                )
            });
        Some(paragraphs(texts.map(Some)))
    }
}
