//! What no fix may do, whoever has written it.

use crate::fix::Fix;
use smallcode_languages::Language;
use smallcode_protocol::words::names;
use smallcode_syntax::edit::{Edit, applied, whole_lines};
use smallcode_syntax::{Source, descendants, is_block, outwards};
use std::collections::HashMap;
use tree_sitter::Node;

const JUMPS: [&str; 5] = ["return", "raise", "throw", "break", "continue"];

/// The file with the fix in it, which gains the standard imports that it needs. An error says why it cannot be right.
pub(crate) fn sound(old: &Source, fix: &mut Fix) -> Result<Source, String> {
    let new = Source::parse(old.language, applied(&old.text, &fix.edits));
    let new = new
        .filter(|new| new.first_error.is_none() || old.first_error.is_some())
        .ok_or("it does not parse")?;
    // Most files have none, and are then walked only once.
    let gains = |count: fn(&Source) -> usize| match count(&new) {
        0 => false,
        now => now > count(old),
    };
    if gains(unreachable_places) {
        return Err("it leaves code after it that can never run".into());
    }
    if gains(types_given_as_causes) {
        return Err("its cause is the error's type, and not the error that was caught".into());
    }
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

/// How many statements directly follow one that always leaves their block.
fn unreachable_places(source: &Source) -> usize {
    let is_jump = |node: Node| {
        // In Rust a jump is an expression.
        let inner = node
            .named_child(0)
            .filter(|_| node.kind() == "expression_statement");
        let word = inner.unwrap_or(node).kind().split('_').next();
        word.is_some_and(|word| JUMPS.contains(&word))
    };
    let count_in = |block: Node| {
        let mut cursor = block.walk();
        let statements = block.named_children(&mut cursor);
        let statements: Vec<_> = statements.filter(|node| !node.is_extra()).collect();
        statements
            .windows(2)
            .filter(|pair| is_jump(pair[0]))
            .count()
    };
    let nodes = descendants(source.root(), |_| false);
    nodes.filter(|node| is_block(*node)).map(count_in).sum()
}

/// In `except E: raise F from E`, Python makes a new, empty `E`, and hides the one that was caught. No test sees that.
fn types_given_as_causes(source: &Source) -> usize {
    let is_caught_type = |cause: &Node| {
        let cause = cause.child_by_field_name("function").unwrap_or(*cause);
        let mut handlers = outwards(cause).filter(|node| node.kind() == "except_clause");
        handlers.any(|handler| {
            let caught = handler.named_child(0).filter(|node| !is_block(*node));
            // What follows `as` names the error itself.
            let types = caught.and_then(|node| match node.kind() {
                "as_pattern" => node.named_child(0),
                _ => Some(node),
            });
            let mut parts = types
                .into_iter()
                .flat_map(|node| descendants(node, |_| false));
            parts.any(|part| source.written(part) == source.written(cause))
        })
    };
    let nodes = descendants(source.root(), |_| false);
    let raises = nodes.filter(|node| node.kind() == "raise_statement");
    let causes = raises.filter_map(|node| node.child_by_field_name("cause"));
    causes.filter(is_caught_type).count()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_statement_after_a_jump_in_its_own_block_is_unreachable() {
        for (path, text, count) in [
            ("a.py", "def f(a):\n    return not a\n    return True\n", 1),
            ("a.py", "def f(a):\n    raise a  # why\n    # and why\n", 0),
            (
                "a.js",
                "function f(a) { if (a) return 1; else g(); g(); }",
                0,
            ),
            ("a.js", "function f(a) { throw a; g(); }", 1),
            ("a.go", "package a\nfunc f() {\n\treturn\n\tg()\n}\n", 1),
            ("a.rs", "fn f() -> u8 { return 1; 2 }", 1),
        ] {
            let language = smallcode_languages::language_of(path).unwrap();
            let source = Source::parse(language, text.into()).unwrap();
            assert_eq!(unreachable_places(&source), count, "{text}");
        }
    }

    #[test]
    fn the_caught_error_is_a_cause_and_its_type_is_not() {
        let python = smallcode_languages::language_of("a.py").unwrap();
        for (caught, cause, count) in [
            ("E", "E", 1),
            ("(D, a.E) as error", "a.E()", 1),
            ("E as error", "error", 0),
            ("E", "None", 0),
            ("", "earlier", 0),
        ] {
            let text = format!("try:\n    f()\nexcept {caught}:\n    raise F from {cause}\n");
            let source = Source::parse(python, text.clone()).unwrap();
            assert_eq!(types_given_as_causes(&source), count, "{text}");
        }
    }
}
