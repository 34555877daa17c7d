//! Finds a `! command` whose failure a script would ignore.

use crate::guard::whole_statement;
use crate::script::{Script, descendants};
use tree_sitter::Node;

impl Script {
    /// A command under `!` whose status nothing reads, with its line from 0. `bash -e` never stops at one.
    pub fn ignored_negation(&self) -> Option<(usize, &str)> {
        let negations = descendants(self.root()).filter(|node| node.kind() == "negated_command");
        let ignored = negations
            .map(whole_statement)
            .find(|statement| !is_status_read(*statement))?;
        Some((
            ignored.start_position().row,
            self.written(ignored).trim_end(),
        ))
    }
}

fn is_status_read(statement: Node) -> bool {
    let Some(parent) = statement.parent() else {
        return true;
    };
    let mut later = std::iter::successors(statement.next_sibling(), Node::next_sibling);
    let next = later.find(|node| !matches!(node.kind(), "comment" | ";"));
    let is_last = next.is_none_or(|next| !next.is_named() || next.kind().ends_with("_clause"));
    match parent.kind() {
        "list" | "ERROR" => true,
        _ if next.is_some_and(|next| matches!(next.kind(), "then" | "do_group")) => true,
        // A loop gives only the status of its last round.
        "do_group" => false,
        "subshell" | "command_substitution" | "function_definition" => is_last,
        "elif_clause" | "else_clause" | "case_item" => {
            is_last && parent.parent().is_some_and(is_status_read)
        }
        _ => is_last && is_status_read(whole_statement(parent)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_negation_whose_status_is_lost_is_found() {
        for script in [
            "! a | b; c",
            "! a > log\nc",
            "for f in x y; do ! a $f; done",
            "if a; then ! b; fi; c",
            "cat <<EOF\nx\nEOF\n! a\nb",
        ] {
            assert!(
                Script::parse(script).ignored_negation().is_some(),
                "{script}"
            );
        }
        for script in [
            "a; ! b | c # why",
            "! a || exit 1; b",
            "! a | b || exit 1; c",
            "if ! a; then b; fi; c",
            "while ! a; do b; done; c",
            "if a; then ! b; else ! c; fi",
            "f() { ! a; }; f; b",
            "(! a); b",
            "echo '; ! a; b'",
        ] {
            assert_eq!(Script::parse(script).ignored_negation(), None, "{script}");
        }
    }
}
