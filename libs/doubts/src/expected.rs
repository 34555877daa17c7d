//! Finds the value that an assertion expects. A message or a bound must never be taken for one.

use smallcode_languages::Language;

use smallcode_syntax::Source;
use std::ops::Range;

const EQUALITIES: [&str; 9] = [
    "assertEqual",
    "assertEquals",
    "assert_eq!",
    "equal",
    "Equal",
    "strictEqual",
    "toBe",
    "toEqual",
    "toStrictEqual",
];
/// With one of these on its line, an assertion holds for more than one value.
const INEXACT: [&str; 13] = [
    " not ",
    ".not.",
    "!=",
    "Not",
    "notE",
    " or ",
    "||",
    "(!",
    "False(",
    "Less",
    "Greater",
    "lessOr",
    "greaterOr",
];

/// The literal that the line compares something with.
pub(crate) fn expected_value(source: &Source, line: usize) -> Option<Range<usize>> {
    let range = source.line(line);
    if INEXACT
        .iter()
        .any(|sign| source.slice(&range).contains(sign))
    {
        return None;
    }
    let mut on_line = source
        .literals
        .iter()
        .filter(|literal| range.start <= literal.start && literal.end < range.end);
    let is_expected = |literal: &&Range<usize>| {
        let before = &source.text[range.start..literal.start];
        let after = &source.text[literal.end..range.end];
        is_right_of_equals(before, after) || is_argument_of_equality(before, after, source.language)
    };
    on_line.rfind(is_expected).cloned()
}

fn is_line_end(text: &str) -> bool {
    text.chars().all(|c| ")];, \r\n".contains(c))
}

/// As in `assert x == [1, 2]`.
fn is_right_of_equals(before: &str, after: &str) -> bool {
    let Some((left, right)) = before.rsplit_once("==") else {
        return false;
    };
    let has_call = right.contains('(') && !right.trim_start().starts_with('(');
    let is_message = outside_brackets(right).any(|c| ",:".contains(c));
    left.trim_start().starts_with("assert") && is_line_end(after) && !has_call && !is_message
}

/// As in `assertEqual(x, 1)` or `assertEquals(1, x)`.
fn is_argument_of_equality(before: &str, after: &str, language: &'static Language) -> bool {
    let Some((callee, earlier)) = open_call(before) else {
        return false;
    };
    let callee = callee.trim().trim_start_matches("await ");
    // A call within the statement, as in `assert is_equal(1)`, is of the code under test.
    let is_statement =
        open_call(callee).is_none() && !outside_brackets(callee).any(char::is_whitespace);
    if !is_statement || !EQUALITIES.iter().any(|name| callee.ends_with(name)) {
        return false;
    }
    let commas = |text| outside_brackets(text).filter(|c| *c == ',').count();
    if !earlier.is_empty() || !after.starts_with(',') {
        return commas(earlier) <= 1 && is_line_end(after);
    }
    // JUnit 4 takes a message as the first of three arguments.
    !language.asserts_message_first || (commas(after) == 1 && after.trim_end().ends_with(");"))
}

/// What stands before and after the innermost parenthesis that is still open.
fn open_call(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let (at, _) = text.char_indices().rfind(|(_, c)| {
        depth += i32::from(*c == ')') - i32::from(*c == '(');
        depth < 0
    })?;
    Some((&text[..at], &text[at + 1..]))
}

fn outside_brackets(text: &str) -> impl Iterator<Item = char> {
    let mut depth = 0;
    text.chars().filter(move |c| {
        depth += i32::from("([{".contains(*c)) - i32::from(")]}".contains(*c));
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_is_surely_expected_is_spoiled() {
        for (path, line, expected) in [
            ("a.py", "assert f(1) == 'b'", Some("'b'")),
            ("a.py", "assert f(1) == [2, 3]", Some("3")),
            ("a.py", "self.assertEqual(f('a', 1), 25)", Some("25")),
            ("a.py", "assert f(1) == {'a': 2}", None),
            ("a.py", "assert f(1) == (2, 3)", Some("3")),
            ("a.js", "expect(f(1)).toBe(2);", Some("2")),
            ("A.java", "assertEquals(4, f(2));", Some("4")),
            ("a.py", "self.assertEqual(f(1), g, 'why')", None),
            ("a.py", "assert f(1) == g, 'why'", None),
            ("a.rs", "assert!(f(1) == g, \"why\");", None),
            ("A.java", "assert f(1) == g : \"why\";", None),
            ("A.java", "assertEquals(\"why\", g, f(1, 2));", None),
            ("A.java", "assertEquals(\"why\",\n g, f());", None),
            ("A.java", "assertFalse(f(1) == 2);", None),
            ("a.py", "self.assertLessEqual(f(1), 2)", None),
            ("a.js", "expect(f(1)).toBeGreaterThanOrEqual(2);", None),
            ("a.py", "assert Tag('A') == Tag('a')", None),
            ("a.py", "assert f('x') is None", None),
            ("a.py", "self.assertTrue(m.is_equal('a'))", None),
            ("a.py", "assert is_equal('a', 'a')", None),
            ("a.js", "ok(deepEqual(x, 1));", None),
            ("a.js", "await expect(f(a, b)).resolves.toBe(2);", Some("2")),
            ("a.py", "assert 'x' not in f('x')", None),
        ] {
            let source = Source::parse(
                smallcode_languages::language_of(path).unwrap(),
                format!("{line}\n"),
            )
            .unwrap();
            assert_eq!(
                expected_value(&source, 1).map(|range| source.slice(&range)),
                expected,
                "{line}"
            );
        }
    }
}
