//! The lines that a model is asked to rewrite for one finding, and whether its words can take their place.

use crate::finding::Finding;
use crate::fix::Fix;
use crate::salvage::{only_additions, without_new_comments};
use similar::TextDiff;
use smallcode_languages::Language;
use smallcode_protocol::mending::{Example, FixSource};
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::names;
use smallcode_syntax::edit::{Edit, applied, narrowed, whole_lines};
use smallcode_syntax::{Kind, Role, Source, descendants, outwards};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use tree_sitter::Node;

const EXAMPLE_BYTES: usize = 700;
/// A longer statement with a body is asked for by its first lines, if the finding lies in those.
const LONG_STATEMENT_BYTES: usize = 400;
/// Shorter words of a string may be parts of a format, such as the `02d` of `%02d`.
const SHORTEST_WORD: usize = 4;
const ALIKE: f32 = 0.6;

/// How much around a finding is rewritten.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Narrow,
    /// The nearest block of this kind of node around it, if that is short.
    Block(u16),
    /// The whole function, for a fix that needs the lines beside the statement.
    Function,
}

impl Reach {
    /// A rule's example shows what its fix takes. Where it changes a block's first line, as a loop's, that is the whole block.
    pub fn of_example(language: &'static Language, wrong: &str, right: &str) -> Self {
        let Some(source) = Source::parse(language, wrong.into()) else {
            return Self::Narrow;
        };
        let is_block = |node: &Node| {
            let first = source
                .written(*node)
                .lines()
                .next()
                .unwrap_or_default()
                .trim();
            ["_statement", "_clause", "_expression"]
                .iter()
                .any(|end| node.kind().ends_with(end))
                && first.ends_with([':', '{'])
                && !right.lines().any(|line| line.trim() == first)
        };
        let block = descendants(source.root(), |_| false).find(is_block);
        block.map_or(Self::Narrow, |block| Self::Block(block.kind_id()))
    }
}

pub struct Snippet<'a> {
    finding: &'a Finding,
    text: &'a str,
    /// `None` in a language that has no grammar here. The snippet is then the finding's lines.
    source: Option<&'a Source>,
    statement: Range<usize>,
    /// The statement, its first lines, or a block around it.
    range: Range<usize>,
}

impl<'a> Snippet<'a> {
    pub fn new(
        finding: &'a Finding,
        text: &'a str,
        source: Option<&'a Source>,
        reach: Reach,
    ) -> Self {
        let lines = whole_lines(text, &finding.range);
        let mut snippet = Self {
            finding,
            text,
            source,
            statement: lines.clone(),
            range: lines,
        };
        let Some(source) = source else { return snippet };
        let line = finding.diagnostic.line;
        let function = source
            .item_at(line)
            .map(|at| &source.items[at])
            .filter(|item| item.kind == Kind::Function);
        let statement = match function {
            Some(function) if reach == Reach::Function => Some(whole_lines(text, &function.code)),
            _ => source.statement_at(line),
        };
        snippet.statement = statement.unwrap_or(snippet.statement);
        let other = match reach {
            Reach::Narrow => snippet.header(source),
            Reach::Block(kind) => snippet
                .block(source, kind)
                .or_else(|| snippet.header(source)),
            Reach::Function => None,
        };
        snippet.range = other.unwrap_or(snippet.statement.clone());
        snippet
    }

    fn block(&self, source: &Source, kind: u16) -> Option<Range<usize>> {
        let indentation = common_indentation(&self.text[self.statement.clone()]);
        let start = self.statement.start + indentation.len();
        let inner = source.root().descendant_for_byte_range(start, start)?;
        let block = outwards(inner).find(|node| node.kind_id() == kind)?;
        let lines = whole_lines(self.text, &block.byte_range());
        let is_around = lines.start < self.statement.start && self.statement.end <= lines.end;
        (is_around && lines.len() <= EXAMPLE_BYTES).then_some(lines)
    }

    /// Whether it is a block around the finding's statement.
    pub fn is_block(&self) -> bool {
        self.range.start < self.statement.start
    }

    /// The lines before the statement's body, where the finding is about those.
    fn header(&self, source: &Source) -> Option<Range<usize>> {
        let start = self.statement.start;
        let is_here = |item: &&smallcode_syntax::Item| {
            item.body.is_some()
                && self.statement.contains(&item.code.start)
                && item.code.end <= self.statement.end
                && source.line_of(item.code.start) <= self.finding.diagnostic.line
        };
        let (end, is_definition) = match source.items.iter().find(is_here) {
            Some(item) => (
                item.code.start + source.slice(&item.header()).trim_end().len(),
                true,
            ),
            None => (self.finding.range.end, false),
        };
        let header = whole_lines(self.text, &(start..end.max(start)));
        let is_long = self.statement.len() > LONG_STATEMENT_BYTES
            && self.text[header.clone()].trim_end().ends_with([':', '{']);
        (header.contains(&self.finding.range.start)
            && header.end < self.statement.end
            && (is_definition || is_long))
            .then_some(header)
    }

    /// Whether its body is left out.
    pub fn is_header(&self) -> bool {
        self.range.end < self.statement.end
    }

    /// Without its indentation.
    pub fn text(&self) -> String {
        dedented(&self.text[self.range.clone()])
    }

    /// Up to `limit` bytes that explain it: a header's body, or else what leads up to it in its function.
    pub fn surroundings(&self, limit: usize) -> Option<String> {
        if self.is_header() {
            let end = self
                .text
                .floor_char_boundary(self.statement.end.min(self.range.end + limit));
            return Some(dedented(
                &self.text[whole_lines(self.text, &(self.range.start..end))],
            ));
        }
        let source = self.source.filter(|_| !self.is_block())?;
        let function = &source.items[source.item_at(self.finding.diagnostic.line)?];
        let header = whole_lines(self.text, &(function.code.start..function.code.start));
        let near = self
            .text
            .floor_char_boundary(self.range.start.saturating_sub(limit / 2));
        let after_docs = function
            .docstring
            .as_ref()
            .map_or(0, |docs| whole_lines(self.text, docs).end);
        let start = whole_lines(self.text, &(near..near))
            .end
            .max(after_docs)
            .max(header.end)
            .min(self.range.start);
        (header.end <= self.range.start)
            .then(|| dedented(&[&self.text[header], &self.text[start..self.range.end]].concat()))
    }

    /// The fix that puts `code` in its place, or why that is not worth a check. It may lose words that `allowed` has.
    pub fn fix(&self, code: &str, allowed: &str) -> Result<Fix, String> {
        let written = self.fitted(code);
        let whole = self.fix_with(&written, allowed);
        whole.or_else(|why| {
            let additions = only_additions(&self.text[self.range.clone()], &written);
            // Half of a rewrite may well be wrong, so this is only for an answer that has kept the shape of the code.
            let is_alike = TextDiff::from_chars(&additions, &written).ratio() >= ALIKE;
            let salvaged = self.fix_with(&additions, allowed);
            salvaged.ok().filter(|_| is_alike).ok_or(why)
        })
    }

    /// The model's code, as it would stand in the file.
    fn fitted(&self, code: &str) -> String {
        let lines = &self.text[self.range.clone()];
        let ending = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let code = self.source.map_or(code.into(), |source| {
            without_new_comments(source, lines, code)
        });
        let mut code = code.trim_start_matches(['\r', '\n']).trim_end();
        code = without_echo(code, &self.text[..self.range.start], lines);
        if self.is_header() {
            code = first_lines_up_to_body(code);
        }
        indented(
            code,
            common_indentation(code),
            common_indentation(lines),
            ending,
        )
    }

    fn fix_with(&self, written: &str, allowed: &str) -> Result<Fix, String> {
        let lines = &self.text[self.range.clone()];
        if written.split_whitespace().eq(lines.split_whitespace())
            && written.trim_end() == lines.trim_end()
        {
            return Err("it changes nothing".into());
        }
        let edit = narrowed(lines, written);
        let range = self.range.start + edit.range.start..self.range.start + edit.range.end;
        let mut fix = Fix::new(
            self.finding,
            FixSource::Model,
            vec![Edit { range, ..edit }],
            self.text,
        );
        let is_within = fix.edits.iter().all(|edit| {
            edit.range.start >= self.statement.start && edit.range.end <= self.statement.end
        });
        fix.scope = if is_within {
            self.statement.clone()
        } else {
            self.range.clone()
        };
        fix.example = example(&fix, self.text, &fix.scope);
        let Some(old) = self.source else {
            return Ok(fix);
        };
        let new = sound(old, &mut fix)?;
        if new.items.len() > old.items.len() || new.comments.len() > old.comments.len() {
            return Err("it adds a definition or a comment".into());
        }
        // Code that is gone has no diagnostics, and a linter cannot tell.
        let lost = self.lost_words(old, written, allowed);
        if !lost.is_empty() {
            return Err(format!("it loses {}", some_of(&lost, 3)));
        }
        Ok(fix)
    }

    fn lost_words(&self, source: &Source, written: &str, allowed: &str) -> Vec<String> {
        let diagnostic = &self.finding.diagnostic;
        let spared: BTreeSet<_> = [written, allowed, &diagnostic.message, &diagnostic.help]
            .into_iter()
            .flat_map(names)
            .collect();
        // A fix may drop a member, as in `.keys()`. One that swaps it for a member of its own choice changes the meaning.
        let known = [
            &self.text[self.range.clone()],
            allowed,
            &diagnostic.message,
            &diagnostic.help,
        ]
        .concat();
        let is_new = |member: &str| !names(&known).any(|word| word == member);
        let calls_another = members(source, written).iter().any(|member| is_new(member));
        let used = source
            .names_in(&self.range)
            .iter()
            .filter(|name| name.role != Role::Member || calls_another);
        let used = used.map(|name| source.slice(&name.range));
        let parts = source
            .literals
            .iter()
            .chain(&source.comments)
            .filter(|part| self.range.contains(&part.start));
        let words = parts.flat_map(|part| {
            let text = source.slice(part);
            names(text).filter(move |word| {
                word.len() >= SHORTEST_WORD || *word == text || text.starts_with(['#', '/'])
            })
        });
        let lost: BTreeSet<_> = used
            .chain(words)
            .filter(|word| !spared.contains(word))
            .collect();
        lost.into_iter().map(|word| format!("`{word}`")).collect()
    }
}

fn members(like: &Source, code: &str) -> Vec<String> {
    let Some(source) = Source::parse(like.language, dedented(code)) else {
        return Vec::new();
    };
    let members = source
        .names_in(&(0..source.text.len()))
        .iter()
        .filter(|name| name.role == Role::Member);
    members
        .map(|name| source.slice(&name.range).to_owned())
        .collect()
}

/// A model that is shown what leads up to `lines` may write the end of that again.
fn without_echo<'a>(code: &'a str, before: &str, lines: &str) -> &'a str {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let ends = code.match_indices('\n').map(|(at, _)| at + 1);
    let before =
        words(&before[before.floor_char_boundary(before.len().saturating_sub(4 * code.len()))..]);
    let is_echo = |end: &usize| {
        let start = words(&code[..*end]);
        !start.is_empty() && before.ends_with(&start) && !words(lines).starts_with(&start)
    };
    &code[ends.filter(is_echo).max().unwrap_or(0)..]
}

/// A model that is asked for a header may go on into the body.
fn first_lines_up_to_body(code: &str) -> &str {
    let mut depth = 0;
    let mut end = 0;
    for line in code.split_inclusive('\n') {
        end += line.len();
        depth +=
            line.matches(['(', '[']).count() as isize - line.matches([')', ']']).count() as isize;
        if depth <= 0 && line.trim_end().ends_with([':', '{']) {
            break;
        }
    }
    code[..end].trim_end()
}

/// The file with the fix in it, which gains the standard imports that it needs. An error says why it cannot be right.
pub(crate) fn sound(old: &Source, fix: &mut Fix) -> Result<Source, String> {
    let new = Source::parse(old.language, applied(&old.text, &fix.edits));
    let new = new
        .filter(|new| new.first_error.is_none() || old.first_error.is_some())
        .ok_or("it does not parse")?;
    let line = fix.finding.diagnostic.line;
    let Some((before, after)) = old.item_at(line).zip(new.item_at(line)) else {
        return Ok(new);
    };
    let was_missing = old.missing_imports(before);
    let mut imports = new.missing_imports(after);
    imports.retain(|import| !was_missing.contains(import));
    let was_unknown = old.unknown_names(before);
    let is_unknown = |name: &&str| {
        !was_unknown.contains(name)
            && !imports
                .iter()
                .any(|import| names(import).any(|word| word == *name))
    };
    if let Some(name) = new.unknown_names(after).into_iter().find(is_unknown) {
        return Err(format!("it uses `{name}`, which exists nowhere"));
    }
    if !imports.is_empty() {
        let last = old
            .imports
            .iter()
            .map(|import| import.range.end)
            .take_while(|end| *end < fix.scope.start)
            .last();
        let end = last.unwrap_or(old.header_end);
        let at = if end == 0 {
            0
        } else {
            whole_lines(&old.text, &(end - 1..end)).end
        };
        let ending = if old.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let text = imports
            .iter()
            .flat_map(|import| [import.as_str(), ending])
            .collect();
        if at < fix.edits[0].range.start {
            fix.edits.insert(
                0,
                Edit {
                    range: at..at,
                    text,
                },
            );
        }
    }
    Ok(new)
}

/// The statement at `scope` before and after the fix, if the fix lies within it and both are short.
pub(crate) fn example(fix: &Fix, text: &str, scope: &Range<usize>) -> Option<Example> {
    let within = |edit: &Edit| {
        let range = edit.range.start.checked_sub(scope.start)?..edit.range.end - scope.start;
        (edit.range.end <= scope.end).then(|| Edit {
            range,
            text: edit.text.clone(),
        })
    };
    let edits = fix.edits.iter().map(within).collect::<Option<Vec<_>>>()?;
    let before = &text[scope.clone()];
    let after = applied(before, &edits);
    (before.len().max(after.len()) <= EXAMPLE_BYTES).then(|| Example {
        rule: fix.finding.diagnostic.rule.clone(),
        before: dedented(before),
        after: dedented(&after),
    })
}

/// Whether the fix tells a checker to look away. That is never mending.
pub fn adds_directive(fix: &Fix, text: &str, language: Option<&Language>) -> bool {
    const ANYWHERE: [&str; 4] = ["noqa", "nolint", "disable", "ignore"];
    let mut growth = HashMap::<&str, isize>::new();
    for edit in &fix.edits {
        let lines = whole_lines(text, &edit.range);
        let new = [
            &text[lines.start..edit.range.start],
            &edit.text,
            &text[edit.range.end..lines.end],
        ]
        .concat();
        for directive in language.map_or(&ANYWHERE[..], |language| language.directives) {
            *growth.entry(directive).or_default() += new.matches(directive).count() as isize
                - text[lines.clone()].matches(directive).count() as isize;
        }
    }
    growth.values().any(|growth| *growth > 0)
}

pub(crate) fn common_indentation(text: &str) -> &str {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let indentations =
        lines.map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    indentations
        .min_by_key(|indentation| indentation.len())
        .unwrap_or_default()
}

fn dedented(text: &str) -> String {
    indented(text, common_indentation(text), "", "\n")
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
    use crate::finding::findings;
    use smallcode_output::Diagnostic;

    const FILE: &str = "import os\r\ndef f(a):\r\n    if a:\r\n        if a.b:\r\n            print('two words', 3)  # why\r\n";

    /// What is asked for, and the file with `code` in its place.
    fn rewritten(line: usize, message: &str, code: &str) -> (String, Result<String, String>) {
        let source = Source::parse(
            smallcode_languages::language_of("a.py").unwrap(),
            FILE.into(),
        );
        let found = findings(&[Diagnostic::new("a.py", line, "R", message)], FILE);
        let snippet = Snippet::new(&found[0], FILE, source.as_ref(), Reach::Narrow);
        (
            snippet.text(),
            snippet.fix(code, "").map(|fix| applied(FILE, &fix.edits)),
        )
    }

    #[test]
    fn a_rewrite_follows_the_files_indentation_and_line_endings() {
        let (asked, text) = rewritten(
            3,
            "Use one `if`",
            "\nif a and a.b:\n    print('two words', 3)  # why\n",
        );
        assert_eq!(
            asked,
            "if a:\n    if a.b:\n        print('two words', 3)  # why\n"
        );
        assert_eq!(
            text.unwrap(),
            "import os\r\ndef f(a):\r\n    if a and a.b:\r\n        print('two words', 3)  # why\r\n"
        );
    }

    #[test]
    fn lines_that_only_repeat_what_was_shown_before_the_snippet_are_left_out() {
        let (_, text) = rewritten(
            5,
            "Print four",
            "if a:\n    if a.b:\n        print('two words', 3, 4)  # why",
        );
        assert_eq!(text.unwrap(), FILE.replace("3)", "3, 4)"));
    }

    #[test]
    fn a_function_is_asked_for_by_its_header_and_gets_its_imports() {
        let (asked, text) = rewritten(2, "Annotate it", "def f(a: Path) -> None:\n    pass\n");
        assert_eq!(asked, "def f(a):\n");
        assert_eq!(
            text.unwrap(),
            FILE.replace(
                "def f(a)",
                "from pathlib import Path\r\ndef f(a: Path) -> None"
            )
        );
    }

    #[test]
    fn only_what_the_diagnostic_names_may_go() {
        assert_eq!(
            rewritten(1, "`os` is unused", "").1.unwrap(),
            FILE.replace("import os\r\n", "")
        );
        for (code, why) in [
            ("if a.b:\n    print('two', 3)  # why", "it loses `words`"),
            ("if a.b:\n    print('two words', 3)", "it loses `why`"),
            ("if a.c:\n    print('two words', 3)  # why", "it loses `b`"),
            (
                "if a.b:\n    print('two words', 3  # why",
                "it does not parse",
            ),
            (
                "if c.b:\n    print('two words', 3, a)  # why",
                "it uses `c`, which exists nowhere",
            ),
        ] {
            let source = Source::parse(
                smallcode_languages::language_of("a.py").unwrap(),
                FILE.into(),
            );
            let found = findings(&[Diagnostic::new("a.py", 3, "R", "Use one `if`")], FILE);
            let snippet = Snippet::new(&found[0], FILE, source.as_ref(), Reach::Narrow);
            assert_eq!(
                snippet.fix_with(&snippet.fitted(code), "").unwrap_err(),
                why
            );
        }
    }

    #[test]
    fn a_rules_example_widens_the_snippet_and_only_what_the_answer_adds_is_taken() {
        let python = smallcode_languages::language_of("a.py").unwrap();
        let file =
            "def f(k):\n    try:\n        f(k)\n    except KeyError:\n        raise OSError(k)\n";
        let wrong = "try:\n    pass\nexcept A:\n    raise B\n";
        let reach = Reach::of_example(python, wrong, &wrong.replace("A:", "A as e:"));
        let source = Source::parse(python, file.into());
        let found = findings(&[Diagnostic::new("a.py", 5, "R", "Chain it")], file);

        let snippet = Snippet::new(&found[0], file, source.as_ref(), reach);
        assert_eq!(snippet.text(), "except KeyError:\n    raise OSError(k)\n");
        let answer = "except KeyError as e:\n    raise OSError('no') from e  # chained";
        let mended = file
            .replace("Error:", "Error as e:")
            .replace("Error(k)", "Error(k) from e");
        assert_eq!(
            applied(file, &snippet.fix(answer, "").unwrap().edits),
            mended
        );
    }
}
