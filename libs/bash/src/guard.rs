//! Makes a script fail where bash would pass over a program that could not do its work.
//!
//! A pipe, a `!` and a `$(…)` each hide an exit status, so `! checker | grep error` passes without any checker.

use crate::command::Word;
use crate::script::{Script, descendants, outwards};
use tree_sitter::Node;

/// Statuses from here to 140 are the shell's own: not executable, not found, or crashed. But git answers with 128, and
/// 141 is a closed pipe.
const LEAST_FATAL_STATUS: u8 = 126;
/// These exit with 1 when they find nothing, and with more when they could not look.
const SEARCHERS: [&str; 5] = ["grep", "egrep", "fgrep", "zgrep", "rg"];

/// It is called with a statement's status, its stages' statuses, and each stage's program and least fatal status.
/// The signal ends the script from within a subshell too. It stands on the script's first line, to keep the numbers.
const PRELUDE: &str = concat!(
    "trap 'exit 127' USR1; trap 'exit 2' USR2; ",
    "__guard() { local IFS=' ' all=$1 stages=$2 one; shift 2; for one in $stages; do ",
    r#"if ((one == 126 || one == 127)); then echo "bash: $1: cannot be run" >&2; kill -USR1 $$; return 127; fi; "#,
    r#"if ((one >= $2 && one <= 140 && (one != 128 || $2 < 126))); then echo "$1 FAILED with status $one" >&2; kill -USR2 $$; return 2; fi; "#,
    "shift 2; done; return $all; }; ",
);

impl Script {
    /// The same script, with a guard after each statement that hides a status.
    pub fn guarded(&self) -> String {
        let hiding = descendants(self.root())
            .filter(|node| hides_status(*node))
            .map(whole_statement);
        let mut statements: Vec<_> = hiding
            .filter(|statement| can_be_guarded(*statement))
            .collect();
        statements.dedup();
        if statements.is_empty() || self.root().has_error() || self.text.contains("PIPESTATUS") {
            return self.text.clone();
        }
        let mut insertions = Vec::new();
        for statement in statements {
            let stages: String = stages(statement)
                .into_iter()
                .map(|stage| self.arguments_for(stage))
                .collect();
            insertions.push((start_of(statement), "{ ".to_owned()));
            insertions.push((
                statement.end_byte(),
                format!("; __guard $? \"${{PIPESTATUS[*]}}\"{stages}; }}"),
            ));
        }
        insertions.sort_by_key(|(at, _)| *at);
        let mut text = self.text.clone();
        insertions
            .iter()
            .rev()
            .for_each(|(at, inserted)| text.insert_str(*at, inserted));
        format!("{PRELUDE}{text}")
    }

    pub fn has_pipeline(&self) -> bool {
        descendants(self.root()).any(|node| node.kind() == "pipeline")
    }

    fn arguments_for(&self, stage: Node) -> String {
        let command = (stage.kind() == "command").then(|| self.command(stage));
        let words = command.as_ref().map_or(&[][..], |command| &command.words);
        let name = words.first().map_or("a command", |word| word.text());
        let searches = words
            .first()
            .is_some_and(|word| SEARCHERS.contains(&word.file_name()));
        // `-s` says that files may be missing.
        let is_flag = |word: &&Word| word.text().starts_with('-') && !word.text().starts_with("--");
        let is_lenient = words
            .iter()
            .filter(is_flag)
            .any(|flags| flags.text().contains('s'))
            || words.iter().any(|word| word.text() == "--no-messages");
        let is_bare_cat = name == "cat"
            && stage
                .parent()
                .is_some_and(|parent| parent.kind() != "redirected_statement");
        let feeds_pipe = command.as_ref().is_some_and(|command| command.is_captured)
            && outwards(stage).any(|outer| outer.kind() == "pipeline");
        let least = if is_bare_cat && feeds_pipe {
            1
        } else if searches && !is_lenient {
            2
        } else {
            LEAST_FATAL_STATUS
        };
        format!(" '{}' {least}", name.replace(['\'', '\n'], " "))
    }
}

fn hides_status(node: Node) -> bool {
    let holder = outwards(node).skip(1).find(|outer| outer.kind() != "list");
    let is_substituted = holder.is_some_and(|holder| holder.kind() == "command_substitution");
    match node.kind() {
        "pipeline" | "negated_command" => true,
        "command" | "redirected_statement" => is_substituted,
        _ => false,
    }
}

/// With the rest of its pipeline, and its redirections.
pub(crate) fn whole_statement(node: Node) -> Node {
    let mut whole = node;
    for (inner, outer) in outwards(node).zip(outwards(node).skip(1)) {
        match outer.kind() {
            "pipeline" | "negated_command" | "redirected_statement" => whole = outer,
            // The grammar hangs the last command's redirection on its whole list.
            "list" if inner.next_named_sibling().is_none() => {}
            _ => break,
        }
    }
    whole
}

fn start_of(statement: Node) -> usize {
    let first = match statement.kind() {
        "pipeline" | "redirected_statement" => statement.named_child(0),
        "list" => statement.named_children(&mut statement.walk()).last(),
        _ => None,
    };
    first.map_or(statement.start_byte(), start_of)
}

/// Where the script asks for the status itself, it may well expect a program to be missing.
fn can_be_guarded(statement: Node) -> bool {
    let is_asked_for = |node: Node| {
        let mut later = std::iter::successors(node.next_sibling(), Node::next_sibling);
        node.kind() == "function_definition"
            || later.any(|next| matches!(next.kind(), "||" | "then" | "do_group"))
    };
    let has_document = outwards(statement)
        .chain(descendants(statement))
        .any(|node| node.kind() == "heredoc_redirect");
    !outwards(statement).any(is_asked_for) && !has_document
}

fn stages(node: Node) -> Vec<Node> {
    match node.kind() {
        "pipeline" => node
            .named_children(&mut node.walk())
            .filter(|child| child.kind() != "comment")
            .flat_map(stages)
            .collect(),
        "list" => node
            .named_children(&mut node.walk())
            .last()
            .map(stages)
            .unwrap_or_default(),
        "negated_command" | "redirected_statement" => {
            node.named_child(0).map(stages).unwrap_or_default()
        }
        _ => vec![node],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(script: &str) -> Option<i32> {
        let guarded = Script::parse(script).guarded();
        std::process::Command::new("bash")
            .args(["-e", "-c", &guarded])
            .output()
            .unwrap()
            .status
            .code()
    }

    #[test]
    fn a_program_that_cannot_do_its_work_fails_the_script() {
        for (script, expected) in [
            ("! no-such-tool | grep x", 127),
            ("! no-such-tool 2>&1 | grep x", 127),
            ("! no-such-tool 2>/dev/null | sort | grep -q x", 127),
            ("cd / && ! no-such-tool 2>&1 | grep x", 127),
            ("cd / && ! no-such-tool | grep x >/dev/null", 127),
            ("! no-such-tool", 127),
            ("! (no-such-tool | grep x)", 127),
            ("no-such-tool | cat\necho done", 127),
            ("test -z \"$(no-such-tool .)\"", 127),
            ("test -z \"$(no-such-tool 2>&1 | grep x)\"", 127),
            ("! grep old /no/such/file", 2),
            ("! cat /no/such/file | grep old", 2),
            ("test -z \"$(cd / && no-such-tool .)\"", 127),
            ("grep -rl old /no/such/folder | sort", 2),
        ] {
            assert_eq!(status(script), Some(expected), "{script}");
        }
    }

    #[test]
    fn any_other_script_ends_as_it_would() {
        for (script, expected) in [
            ("! echo a | grep b", 0),
            ("! echo a | grep a", 1),
            ("! (exit 2) | grep a", 0),
            ("! sh -c 'exit 2'", 0),
            ("echo a | grep b\necho done", 1),
            ("yes | head -1", 0),
            ("! sh -c 'exit 128'", 0),
            (
                "has() { no-such-tool 2>&1 | grep -q 1x; }; if has; then exit 5; fi",
                0,
            ),
            ("! grep -qs old /no/such/file", 0),
            ("true && ! echo a 2>&1 | grep a", 1),
            ("echo a 2>&1 | grep b && false\necho done", 0),
            ("echo a 2>&1 | grep b || true", 0),
            ("echo a 2>&1 | cat | grep a && false", 1),
            ("echo a | cat && echo b 2>&1 | grep b", 0),
            ("test \"$(</dev/null)\" = ''", 0),
            ("no-such-tool | grep x || true", 0),
            ("if ! no-such-tool; then echo absent; fi", 0),
            ("test \"$(echo a | tr a b)\" = b # | no-such-tool", 0),
            ("test \"$(echo $(echo a))\" = a", 0),
            ("test \"`echo a`\" = a", 0),
            ("cat <<END | grep a\na\nEND", 0),
            ("echo a |\n  grep a", 0),
            ("true && echo a 2>&1 | grep b", 1),
            ("false && echo a 2>&1 | cat", 1),
            ("echo a | while read x; do test $x = a; done", 0),
            ("false | true; test ${PIPESTATUS[0]} = 1", 0),
            ("x=$(echo a); test $x = a", 0),
            ("echo a | cat &\nwait", 0),
        ] {
            assert_eq!(status(script), Some(expected), "{script}");
        }
    }
}
