//! Reads calls from a model's words and from documentation.

use crate::case::Case;
use crate::harness::harness_of;
use smallcode_protocol::words::{mentions, names, parts};
use smallcode_syntax::{Item, Source};
use tree_sitter::Node;

const WORDS_IN_NAME: usize = 5;
pub(crate) const LONGEST_CASE: usize = 600;
/// They say nothing of a behaviour.
const FILLERS: [&str; 13] = [
    "branch",
    "calls",
    "different",
    "test",
    "tests",
    "testing",
    "case",
    "example",
    "call",
    "the",
    "a",
    "an",
    "function",
];

fn words_in(comment: &str, function: &str) -> Vec<String> {
    let plain = names(comment).filter(|name| {
        *name != function && name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.is_ascii()
    });
    let words = plain
        .flat_map(parts)
        .map(str::to_lowercase)
        .filter(|word| !FILLERS.contains(&word.as_str()));
    words.take(WORDS_IN_NAME).collect()
}

/// The innermost part of the statement that is a call of `function`, with whatever is called or taken of its result.
fn call_within<'a>(source: &Source, statement: Node<'a>, function: &Item) -> Option<Node<'a>> {
    let is_it = |node: &Node| {
        let callee = node
            .child_by_field_name("function")
            .filter(|_| matches!(node.kind(), "call" | "call_expression"));
        callee.is_some_and(|callee| {
            names(source.written(callee)).last() == Some(&function.name)
                && !source.written(callee).ends_with(')')
        })
    };
    let mut call = smallcode_syntax::descendants(statement, |_| false).find(is_it)?;
    let is_continuation = |parent: &Node, inner: Node| {
        let keeps_result = matches!(
            parent.kind(),
            "call"
                | "call_expression"
                | "attribute"
                | "member_expression"
                | "selector_expression"
                | "field_expression"
        );
        keeps_result && parent.start_byte() == inner.start_byte()
    };
    while let Some(parent) = call.parent().filter(|parent| is_continuation(parent, call)) {
        call = parent;
    }
    Some(call)
}

/// JavaScript runs a call with more arguments than parameters, and TypeScript's compiler would refuse its test.
fn has_surplus(like: &Source, function: &Item, source: &Source, call: Node) -> bool {
    let listed = function.parameters.as_ref().map(|list| like.slice(list));
    let Some(listed) = listed.filter(|listed| !listed.contains("...")) else {
        return false;
    };
    let callee = call
        .child_by_field_name("function")
        .map(|callee| source.written(callee));
    let arguments = call
        .child_by_field_name("arguments")
        .filter(|list| list.kind() == "arguments");
    callee == Some(&function.name)
        && arguments.is_some_and(|list| list.named_child_count() > listed.split(',').count())
}

/// Every statement that calls the function is a case, however it is wrapped. Other statements prepare those after them.
pub fn read_cases(like: &Source, function: &Item, code: &str) -> Vec<Case> {
    let Some(harness) = harness_of(like.language) else {
        return Vec::new();
    };
    let Some(source) = Source::parse(like.language, harness.as_body(code)) else {
        return Vec::new();
    };
    let is_body =
        |node: &Node| matches!(node.kind(), "block" | "statement_block" | "statement_list");
    let mut body = source.root();
    if let Some(outer) = smallcode_syntax::descendants(body, |_| false)
        .find(is_body)
        .filter(|_| !like.language.runs_top_level)
    {
        body = outer
            .named_children(&mut outer.walk())
            .find(|node| node.kind() == "statement_list")
            .unwrap_or(outer);
    }
    let mut cases: Vec<Case> = Vec::new();
    let mut earlier: Vec<&str> = Vec::new();
    let mut last_end = 0;
    for statement in body
        .named_children(&mut body.walk())
        .filter(|node| !node.is_extra() && !node.has_error())
    {
        let text = source.written(statement);
        let is_redefinition = source
            .items
            .iter()
            .any(|item| item.name == function.name && item.code.start == statement.start_byte());
        let call = call_within(&source, statement, function);
        if call.is_some_and(|call| has_surplus(like, function, &source, call)) {
            continue;
        }
        let Some(call) = call.filter(|_| !is_redefinition) else {
            if !is_redefinition
                && !text.starts_with("print")
                && !text.starts_with("assert")
                && !source
                    .imports
                    .iter()
                    .any(|import| import.range.start == statement.start_byte())
            {
                earlier.push(text);
            }
            continue;
        };
        let is_above = |comment: &&std::ops::Range<usize>| {
            let starts_line = source.indentation_at(comment.start).len()
                + source.line(source.line_of(comment.start)).start
                == comment.start;
            starts_line && (last_end..statement.start_byte()).contains(&comment.start)
        };
        let comment = source
            .comments
            .iter()
            .find(is_above)
            .map_or("", |comment| source.slice(comment));
        last_end = statement.end_byte();
        let call = source.written(call).to_owned();
        let case = Case {
            about: words_in(comment, &function.name),
            setup: needed(&earlier, &call),
            call,
            documented: None,
        };
        // A call on a variable may change it for the next.
        let is_on_variable = earlier.iter().any(|made| subject(made) == subject(text));
        earlier.extend(is_on_variable.then_some(text));
        if case.code().len() <= LONGEST_CASE
            && !cases.iter().any(|known| known.code() == case.code())
        {
            cases.push(case);
        }
    }
    cases
}

/// The first name in a statement, after the words that declare it.
fn subject(statement: &str) -> Option<&str> {
    let keywords = [
        "let", "mut", "const", "var", "def", "class", "function", "async",
    ];
    names(statement).find(|name| !keywords.contains(name))
}

/// The statements about the variables that the call uses, back to where each was last made.
pub(crate) fn needed(earlier: &[&str], call: &str) -> Vec<String> {
    let mut wanted: Vec<_> = names(call).collect();
    let mut setup = Vec::new();
    for statement in earlier.iter().rev() {
        let Some(subject) = subject(statement).filter(|subject| wanted.contains(subject)) else {
            continue;
        };
        let rest = statement
            .split_once(subject)
            .map_or("", |(_, rest)| rest.trim_start());
        wanted.extend(names(rest));
        let is_made = !statement.starts_with(subject) || rest.starts_with(['=', ':']);
        if is_made && !mentions(rest, subject) {
            wanted.retain(|name| *name != subject);
        }
        setup.insert(0, statement.to_string());
    }
    setup
}

/// The examples of a docstring, which cost no question.
pub fn documented_cases(source: &Source, function: &Item) -> Vec<Case> {
    let docs = function
        .docstring
        .as_ref()
        .map_or("", |docs| source.slice(docs));
    let lines: Vec<_> = docs.lines().map(str::trim).collect();
    let mut code = String::new();
    let mut cases = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(line) = line
            .strip_prefix(">>> ")
            .filter(|line| !line.contains("doctest:") && !line.contains('\\'))
        else {
            continue;
        };
        let is_end = |at: usize| {
            lines.get(at).is_none_or(|line| {
                line.is_empty()
                    || line.starts_with(['>', '"', '\'']) && line.len() <= 3
                    || line.starts_with(">>>")
            })
        };
        let result = lines
            .get(at + 1)
            .filter(|result| !is_end(at + 1) && is_end(at + 2) && !result.contains("..."));
        code.extend([line, "\n"]);
        let Some(case) = read_cases(source, function, &code)
            .into_iter()
            .nth(cases.len())
        else {
            continue;
        };
        let is_whole = case.call == line || line == format!("list({})", case.call);
        cases.push(Case {
            about: vec!["as".into(), "documented".into()],
            documented: result.filter(|_| is_whole).map(|result| result.to_string()),
            ..case
        });
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &str, file: &str, reply: &str) -> Vec<(String, String)> {
        let source =
            Source::parse(smallcode_languages::language_of(path).unwrap(), file.into()).unwrap();
        let function = source
            .items
            .iter()
            .find(|item| item.name == "take")
            .unwrap();
        read_cases(&source, function, reply)
            .iter()
            .map(|case| (case.about.join("_"), case.code()))
            .collect()
    }

    #[test]
    fn a_call_with_too_many_arguments_is_no_case() {
        let cases = read(
            "a.ts",
            "function take(a: number, b = 1) {}",
            "take(1, 2, 3);\ntake(1, 2);",
        );
        assert_eq!(cases, [(String::new(), "take(1, 2)".into())]);
    }

    #[test]
    fn a_call_on_a_variable_comes_before_the_next() {
        let cases = read(
            "a.py",
            "class S:\n def take(self): pass",
            "s = S()\ns.take()\ns.take()",
        );
        assert_eq!(cases[1].1, "s = S()\ns.take()\ns.take()");
    }

    #[test]
    fn calls_are_taken_out_of_whatever_wraps_them_with_only_what_they_need() {
        let reply = "# Test case 1: an empty list\nprint(list(take(1, [])))  # []\nxs = [1]\nys = 2\nxs = [2]\nxs.append(3)\n# two items\nassert take(2, xs) == 9\ntake(3, [";
        assert_eq!(
            read("a.py", "def take(n, xs): pass", reply),
            [
                ("empty_list".into(), "take(1, [])".into()),
                (
                    "two_items".into(),
                    "xs = [2]\nxs.append(3)\ntake(2, xs)".into()
                )
            ]
        );
        assert_eq!(
            read(
                "a.go",
                "package a\nfunc take(n int) {}",
                "// zero\nn := 0\nfmt.Println(take(n))"
            ),
            [("zero".into(), "n := 0\ntake(n)".into())]
        );
        assert_eq!(
            read("a.rs", "fn take(n: u8) {}", "// one\nlet got = take(1);"),
            [("one".into(), "take(1)".into())]
        );
        assert_eq!(
            read(
                "a.ts",
                "function take(n) {}",
                "// one\nexpect(take(1)).toBe(2);"
            ),
            [("one".into(), "take(1)".into())]
        );
    }
}
