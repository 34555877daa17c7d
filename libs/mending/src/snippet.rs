//! The lines that a model is asked to rewrite for one finding, and whether its words can take their place.

mod losses;

use crate::finding::Finding;
use crate::fix::Fix;
use crate::guards::sound;
use crate::indentation::{common_indentation, dedented, indented};
use crate::salvage::{
    ALIKE, only_additions, with_dropped_comments, without_imports, without_new_comments,
};
use similar::TextDiff;
use smallcode_languages::Language;
use smallcode_protocol::mending::{Example, FixSource};
use smallcode_protocol::wording::some_of;
use smallcode_syntax::edit::{Edit, applied, narrowed, whole_lines};
use smallcode_syntax::{Kind, Source, descendants, outwards};
use std::ops::Range;
use tree_sitter::Node;

const EXAMPLE_BYTES: usize = 700;
/// A longer statement with a body is asked for by its first lines, if the finding lies in those.
const LONG_STATEMENT_BYTES: usize = 400;

/// How much around a finding is rewritten.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Narrow,
    /// The nearest block of this kind of node around it, if that is short.
    Block {
        kind: u16,
        /// Whether the rule's example does away with that block.
        goes: bool,
    },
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
        let Some(block) = descendants(source.root(), |_| false).find(is_block) else {
            return Self::Narrow;
        };
        let kind = block.kind_id();
        let mended = Source::parse(language, right.into());
        let goes = mended.is_some_and(|mended| count_of(&mended, kind) < count_of(&source, kind));
        Self::Block { kind, goes }
    }
}

fn count_of(source: &Source, kind: u16) -> usize {
    let nodes = descendants(source.root(), |_| false);
    nodes.filter(|node| node.kind_id() == kind).count()
}

pub struct Snippet<'a> {
    finding: &'a Finding,
    text: &'a str,
    /// `None` in a language that has no grammar here. The snippet is then the finding's lines.
    source: Option<&'a Source>,
    statement: Range<usize>,
    /// The statement, some of its lines, or a block around it.
    range: Range<usize>,
    reach: Reach,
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
            reach,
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
        let part = || snippet.header(source).or_else(|| snippet.own_lines());
        let other = match reach {
            Reach::Narrow => part(),
            Reach::Block { kind, .. } => snippet.block(source, kind).or_else(part),
            Reach::Function => None,
        };
        snippet.range = other.unwrap_or(snippet.statement.clone());
        snippet
    }

    /// To write a whole table again, for one of its rows, would take the tokens of dozens of fixes.
    fn own_lines(&self) -> Option<Range<usize>> {
        let lines = whole_lines(self.text, &self.finding.range);
        let is_inside = self.statement.start < lines.start && lines.end <= self.statement.end;
        (is_inside && self.statement.len() > EXAMPLE_BYTES).then_some(lines)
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

    /// Such an answer has only hidden the block from the checker.
    fn keeps_block(&self, old: &Source, new: &Source) -> bool {
        let Reach::Block { kind, goes: true } = self.reach else {
            return false;
        };
        let lines = &self.text[self.range.clone()];
        let start = self.range.end - lines.trim_start().len();
        let first = old.root().descendant_for_byte_range(start, start);
        let is_that_block = |node: Node| node.kind_id() == kind && node.start_byte() == start;
        first.into_iter().flat_map(outwards).any(is_that_block)
            && !self.is_header()
            && count_of(new, kind) >= count_of(old, kind)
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

    /// Whether the rest of its statement, such as a body, is left out.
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

    /// The fix that puts `code` in its place, or why that is not worth a check. It may lose words that the rule's `explanation` has.
    pub fn fix(&self, code: &str, explanation: &str) -> Result<Fix, String> {
        let is_import = |source: &Source| {
            source
                .imports
                .iter()
                .any(|one| self.range.contains(&one.range.start))
        };
        // A standard import that it needs is added at the top of the file.
        let bare = self
            .source
            .filter(|source| !is_import(source))
            .map(|source| without_imports(source, code));
        if let Some(bare) = bare.filter(|bare| bare != code)
            && let Ok(fix) = self.fix_with(&self.fitted(&bare), explanation)
        {
            return Ok(fix);
        }
        let written = self.fitted(code);
        let whole = self.fix_with(&written, explanation);
        whole.or_else(|why| {
            let additions = only_additions(&self.text[self.range.clone()], &written);
            // Half of a rewrite may well be wrong, so this is only for an answer that has kept the shape of the code.
            let is_alike = TextDiff::from_chars(&additions, &written).ratio() >= ALIKE;
            let salvaged = self.fix_with(&additions, explanation);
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
        let code = match self.source.filter(|_| !code.is_empty()) {
            Some(source) => with_dropped_comments(source, &self.range, &dedented(code)),
            None => dedented(code),
        };
        indented(&code, "", common_indentation(lines), ending)
    }

    fn fix_with(&self, written: &str, explanation: &str) -> Result<Fix, String> {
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
        fix.must_end_rule = !explanation.is_empty();
        let Some(old) = self.source else {
            return Ok(fix);
        };
        let new = sound(old, &mut fix)?;
        if new.items.len() > old.items.len() || new.comments.len() > old.comments.len() {
            return Err("it adds a definition or a comment".into());
        }

        if self.keeps_block(old, &new) {
            let first = lines.trim_start().lines().next().unwrap_or_default();
            return Err(format!(
                "the block `{first}` must go, as in the rule's example"
            ));
        }
        let mut lost = self.lost_words(old, written, explanation);
        lost.extend(self.names_turned_to_text(old, &new));
        if !lost.is_empty() {
            return Err(format!("it loses {}", some_of(&lost, 3)));
        }
        Ok(fix)
    }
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

#[cfg(test)]
mod tests;
