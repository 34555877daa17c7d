//! Reads any statements as cases. To compare two versions of a file, it does not matter how a case reaches the change.

use crate::case::Case;
use crate::reading::{LONGEST_CASE, needed};
use smallcode_protocol::words::names;
use smallcode_syntax::Source;

const MOST_DOCUMENTED: usize = 300;

/// Each expression is a case. So is each assignment, whose result is the variable that it changes.
pub fn read_uses(like: &Source, code: &str) -> Vec<Case> {
    let Some(source) = Source::parse(like.language, code.into()) else {
        return Vec::new();
    };
    let root = source.root();
    let mut earlier = Vec::new();
    let mut cases = Vec::new();
    for statement in root.named_children(&mut root.walk()) {
        let is_import = source
            .imports
            .iter()
            .any(|one| one.range.start == statement.start_byte());
        if statement.is_extra() || statement.has_error() || is_import {
            continue;
        }
        let text = source.written(statement);
        let kind = match statement.kind() {
            "expression_statement" => statement.named_child(0).unwrap_or(statement).kind(),
            kind => kind,
        };
        let case = |earlier: &[&str], call: &str| Case {
            setup: needed(earlier, call),
            call: call.into(),
            ..Case::default()
        };
        let is_assignment = kind.contains("assignment");
        if !is_assignment && !kind.ends_with("_statement") && !kind.ends_with("_definition") {
            cases.push(case(&earlier, text));
        }
        earlier.push(text);
        if is_assignment {
            cases.extend(names(text).next().map(|variable| case(&earlier, variable)));
        }
    }
    cases.retain(|case| case.code().len() <= LONGEST_CASE);
    cases
}

/// The examples in all of a Python file's docstrings, which cost no question.
pub fn documented_uses(source: &Source) -> Vec<Case> {
    let mut cases = Vec::new();
    for docstring in source.text.split("\"\"\"") {
        let mut code = String::new();
        let mut is_in_example = false;
        for line in docstring.lines().map(str::trim_start) {
            let typed = match line.split_at_checked(4) {
                Some((">>> ", typed)) => Some(typed),
                Some(("... ", typed)) if is_in_example => Some(typed),
                _ => None,
            };
            // A backslash means something else outside the docstring.
            let typed = typed.filter(|typed| !typed.contains("doctest:") && !typed.contains('\\'));
            is_in_example = typed.is_some();
            code.extend(typed.map(|typed| format!("{typed}\n")));
        }
        if !code.is_empty() {
            cases.extend(read_uses(source, &code));
        }
    }
    cases.truncate(MOST_DOCUMENTED);
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docstring_gives_a_case_for_each_step() {
        let text = "class A:\n    \"\"\"\n    >>> import os\n    >>> a = A(1,\n    ...   2)\n    >>> a.add(3)\n    >>> a[0] = 4\n    >>> len(a)\n    3\n    >>> a.ask()  # doctest: +SKIP\n    \"\"\"\n";
        let python = smallcode_languages::language_of("a.py").unwrap();
        let cases = documented_uses(&Source::parse(python, text.into()).unwrap());
        let steps: Vec<_> = cases
            .iter()
            .map(|one| (one.setup.len(), &*one.call))
            .collect();
        assert_eq!(steps, [(1, "a"), (1, "a.add(3)"), (3, "a"), (3, "len(a)")]);
    }
}
