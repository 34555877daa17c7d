//! Takes what is of use from an answer that does more than it was asked.

use regex::Regex;
use similar::{DiffTag, TextDiff};
use smallcode_protocol::words::names;
use smallcode_syntax::Source;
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
