//! Takes what is of use from an answer that is nearly right.

use regex::Regex;
use similar::{DiffTag, TextDiff};
use smallcode_protocol::words::names;
use smallcode_syntax::Source;
use smallcode_syntax::edit::whole_lines;
use std::ops::Range;
use std::sync::LazyLock;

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

/// The comments within `range` that `code` has dropped, a line each. A directive would mean something else elsewhere.
pub(crate) fn dropped_comments(source: &Source, range: &Range<usize>, code: &str) -> String {
    let own = source
        .comments
        .iter()
        .filter(|comment| range.contains(&comment.start));
    let texts = own.map(|comment| source.slice(comment).trim_end());
    let is_directive = |text: &str| {
        source
            .language
            .directives
            .iter()
            .any(|word| text.contains(word))
    };
    let dropped =
        texts.filter(|text| !code.contains(text) && !is_directive(text) && !text.contains('\n'));
    dropped.map(|text| format!("{text}\n")).collect()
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
