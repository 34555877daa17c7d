//! Takes what is of use from an answer that is nearly right.

use crate::indentation::common_indentation;
use regex::Regex;
use similar::{DiffTag, TextDiff};
use smallcode_protocol::words::names;
use smallcode_syntax::Source;
use smallcode_syntax::edit::whole_lines;
use std::ops::Range;
use std::sync::LazyLock;

/// The share of their characters that two versions of the same code have in common.
pub(crate) const ALIKE: f32 = 0.6;

/// A string, a word, white space, or any one mark.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\s+|."#).expect("a valid pattern")
});

/// `old` with only those changes of `new` that take no word away.
pub(crate) fn only_additions(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| {
        TOKEN
            .find_iter(text)
            .map(|token| token.as_str())
            .collect::<Vec<_>>()
    });
    let diff = TextDiff::configure().diff_slices(&old, &new);
    let changes = diff.ops().iter().map(|change| {
        let gone = old[change.old_range()].concat();
        if change.tag() == DiffTag::Equal || names(&gone).next().is_some() {
            gone
        } else {
            new[change.new_range()].concat()
        }
    });
    changes.collect()
}

/// The code without the comments that `old` lacks. A model tends to explain its fix in one.
pub(crate) fn without_new_comments(like: &Source, old: &str, code: &str) -> String {
    let Some(source) = Source::parse(like.language, code.into()) else {
        return code.into();
    };
    let mut code = code.to_owned();
    for comment in source.comments.iter().rev() {
        let text = source.slice(comment).trim_end();
        if !old.contains(text) {
            let start = code[..comment.start].trim_end().len();
            code.replace_range(start..comment.start + text.len(), "");
        }
    }
    code
}

/// A model puts its imports where it happens to be writing.
pub(crate) fn without_imports(like: &Source, code: &str) -> String {
    let imports = Source::parse(like.language, code.into()).map(|source| source.imports);
    let mut code = code.to_owned();
    for import in imports.iter().flatten().rev() {
        code.replace_range(whole_lines(&code, &import.range), "");
    }
    code
}

/// `code` with the comments within `range` that it has dropped. A directive would mean something else elsewhere.
pub(crate) fn with_dropped_comments(source: &Source, range: &Range<usize>, code: &str) -> String {
    let is_directive = |text: &str| {
        let mut directives = source.language.directives.iter();
        directives.any(|word| text.contains(word))
    };
    let mut above = String::new();
    let mut restored = code.to_owned();
    for comment in source
        .comments
        .iter()
        .filter(|one| range.contains(&one.start))
    {
        let text = source.slice(comment).trim_end();
        if code.contains(text) || is_directive(text) || text.contains('\n') {
            continue;
        }
        match beside_its_line(source, comment, &restored) {
            Some(placed) => restored = placed,
            // Its line was merged into others.
            None => above += &format!("{text}\n"),
        }
    }
    above + &restored
}

/// `code` with the comment at the line that its own line has become.
fn beside_its_line(source: &Source, comment: &Range<usize>, code: &str) -> Option<String> {
    let text = source.slice(comment).trim_end();
    let lines = whole_lines(&source.text, comment);
    let before = source.text[lines.start..comment.start].trim();
    let is_trailing = !before.is_empty();
    let is_code = |line: &&str| {
        let mut comments = source.comments.iter();
        !line.is_empty() && !comments.any(|one| source.slice(one).trim_end() == *line)
    };
    let subject = if is_trailing {
        before
    } else {
        source.text[lines.end..]
            .lines()
            .map(str::trim)
            .find(is_code)?
    };
    let mut new: Vec<_> = code.lines().map(str::to_owned).collect();
    let likeness = |line: &str| TextDiff::from_chars(subject, line.trim()).ratio();
    let candidates = new.iter_mut().rev().filter(|line| likeness(line) >= ALIKE);
    let line = candidates.max_by(|one, other| likeness(one).total_cmp(&likeness(other)))?;
    *line = if is_trailing {
        let code_end = source.text[..comment.start].trim_end().len();
        format!("{line}{}{text}", &source.text[code_end..comment.start])
    } else {
        format!("{}{text}\n{line}", common_indentation(line))
    };
    // Within a string, or behind another comment, it would be no comment of its own.
    let placed = Source::parse(source.language, new.join("\n") + "\n")?;
    let is_comment = placed
        .comments
        .iter()
        .any(|one| placed.slice(one).trim_end() == text);
    is_comment.then_some(placed.text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_an_answer_adds_is_kept_and_what_it_swaps_is_not() {
        for (old, new, kept) in [
            (
                "except E:\n raise F(k)",
                "except E as e:\n raise F(\"no\") from e",
                "except E as e:\n raise F(k) from e",
            ),
            ("import a;a.b()", "import a\na.c()", "import a\na.b()"),
        ] {
            assert_eq!(super::only_additions(old, new), kept);
        }
    }
}
