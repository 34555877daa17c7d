//! A statement that a diagnostic names, and whether a model's words can take its place.

use smallcode_languages::language_of;
use smallcode_output::Diagnostic;
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::names;
use smallcode_syntax::Source;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The lines that one question is about.
pub(super) struct Statement {
    pub(super) diagnostic: Diagnostic,
    pub(super) source: Source,
    range: Range<usize>,
}

impl Statement {
    /// `text` is that of the diagnostic's file.
    pub(super) fn new(diagnostic: &Diagnostic, text: String) -> Option<Self> {
        let source = Source::parse(language_of(&diagnostic.path)?, text)?;
        let range = source.statement_at(diagnostic.line)?;
        Some(Self {
            diagnostic: diagnostic.clone(),
            source,
            range,
        })
    }

    /// Without its indentation.
    pub(super) fn text(&self) -> String {
        let lines = self.source.slice(&self.range);
        indented(lines, common_indentation(lines), "", "\n")
    }

    /// The definition that holds it, if that is more than itself.
    pub(super) fn surroundings(&self) -> Option<&str> {
        let item = &self.source.items[self.source.item_at(self.diagnostic.line)?];
        let start = self.source.line(self.source.line_of(item.code.start)).start;
        (start < self.range.start).then(|| self.source.slice(&(start..item.code.end)))
    }

    /// The file with `code` in the statement's place, or why that is not worth a check.
    pub(super) fn replaced_by(&self, code: &str) -> Result<String, String> {
        let old = &self.source;
        let lines = old.slice(&self.range);
        let ending = if old.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let code = code.trim_start_matches(['\r', '\n']).trim_end();
        let written = indented(
            code,
            common_indentation(code),
            common_indentation(lines),
            ending,
        );
        let mut text = old.text.clone();
        text.replace_range(self.range.clone(), &written);
        self.without_loss(text)
    }

    /// The file's new text, unless it does more than the diagnostic asks for.
    pub(super) fn without_loss(&self, text: String) -> Result<String, String> {
        let old = &self.source;
        let new = Source::parse(old.language, text)
            .filter(|new| new.first_error.is_none() || old.first_error.is_some());
        let new = new.ok_or("it does not parse")?;
        if new.items.len() > old.items.len() || new.comments.len() > old.comments.len() {
            return Err("it adds a definition or a comment".into());
        }
        // Code that is gone has no diagnostics, and a linter cannot tell.
        let (before, after) = (word_counts(&old.text), word_counts(&new.text));
        let within = word_counts(old.slice(&self.range));
        let named: BTreeSet<_> = names(&self.diagnostic.message).collect();
        let is_gone = |word: &&str| {
            after.get(word).unwrap_or(&0) + within.get(word).unwrap_or(&0)
                <= *before.get(word).unwrap_or(&0)
        };
        let lost = self
            .own_words()
            .into_iter()
            .filter(|word| !named.contains(word))
            .filter(is_gone);
        let lost: Vec<_> = lost.map(|word| format!("`{word}`")).collect();
        if !lost.is_empty() {
            return Err(format!("it loses {}", some_of(&lost, 3)));
        }
        Ok(new.text)
    }

    /// Those of its names, texts, numbers and comments.
    fn own_words(&self) -> BTreeSet<&str> {
        let source = &self.source;
        let used = source.names_in(&self.range).iter().map(|name| &name.range);
        let others = source
            .literals
            .iter()
            .chain(&source.comments)
            .filter(|part| self.range.contains(&part.start));
        used.chain(others)
            .flat_map(|part| names(source.slice(part)))
            .collect()
    }
}

fn word_counts(text: &str) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    names(text).for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

fn common_indentation(text: &str) -> &str {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let indentations =
        lines.map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    indentations
        .min_by_key(|indentation| indentation.len())
        .unwrap_or_default()
}

fn indented(text: &str, from: &str, to: &str, ending: &str) -> String {
    let line = |line: &str| match line
        .strip_prefix(from)
        .filter(|rest| !rest.trim().is_empty())
    {
        Some(rest) => format!("{to}{rest}{ending}"),
        None => format!("{}{ending}", line.trim_end()),
    };
    text.lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "import os\r\ndef f(a):\r\n    if a:\r\n        if a.b:\r\n            g('two words', 3)  # why\r\n";

    fn at(line: usize, message: &str) -> Statement {
        Statement::new(
            &Diagnostic {
                path: "a.py".into(),
                line,
                message: message.into(),
            },
            FILE.into(),
        )
        .unwrap()
    }

    #[test]
    fn a_rewrite_follows_the_files_indentation_and_line_endings() {
        let statement = at(3, "Use one `if`");
        assert_eq!(
            statement.text(),
            "if a:\n    if a.b:\n        g('two words', 3)  # why\n"
        );
        assert_eq!(
            statement
                .replaced_by("\nif a and a.b:\n    g('two words', 3)  # why\n")
                .unwrap(),
            "import os\r\ndef f(a):\r\n    if a and a.b:\r\n        g('two words', 3)  # why\r\n"
        );
    }

    #[test]
    fn only_what_the_diagnostic_names_may_go() {
        assert_eq!(
            at(1, "`os` is unused").replaced_by("").unwrap(),
            FILE.replace("import os\r\n", "")
        );
        for (code, why) in [
            ("if a.b:\n    g('two', 3)  # why", "it loses `words`"),
            ("if a.b:\n    g('two words', 3)", "it loses `why`"),
            (
                "if a.b:  # noqa\n    g('two words', 3)  # why",
                "it adds a definition or a comment",
            ),
            ("if a.b:\n    g('two words', 3  # why", "it does not parse"),
        ] {
            assert_eq!(at(3, "Use one `if`").replaced_by(code).unwrap_err(), why);
        }
    }
}
