//! The simple commands of a script.

use crate::script::{Script, descendants, outwards};
use std::ops::Range;
use tree_sitter::Node;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];

/// A program with its arguments.
#[derive(Clone, Debug)]
pub struct Command {
    /// Each `NAME=value` before the program, as it is written.
    pub assignments: Vec<String>,
    /// The program comes first.
    pub words: Vec<Word>,
    /// Whether its output goes into a pipe, a file or a substitution.
    pub is_captured: bool,
}

#[derive(Clone, Debug)]
pub struct Word {
    /// With its quotes.
    pub written: String,
    /// What the program gets. `None` if that depends on a variable or on another command.
    pub value: Option<String>,
    pub range: Range<usize>,
}

impl Word {
    /// Its value or, where that is not known, what is written.
    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or(&self.written)
    }

    /// Its text after the last slash, as the name of a program.
    pub fn file_name(&self) -> &str {
        self.text()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches('"')
    }
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", Word::file_name)
    }

    pub fn written(&self) -> String {
        let words = self.words.iter().map(|word| word.written.as_str());
        self.assignments
            .iter()
            .map(String::as_str)
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Whether it starts a shell, by itself or through a wrapper such as `timeout` or `xargs`.
    pub fn starts_shell(&self) -> bool {
        self.words
            .iter()
            .any(|word| SHELLS.contains(&word.file_name()))
    }

    /// The word that a shell reads a second time, as after `bash -c` and `eval`.
    pub fn inner_script(&self) -> Option<&Word> {
        if self.program() == "eval" {
            return self.words.get(1);
        }
        let shell = self
            .words
            .iter()
            .position(|word| SHELLS.contains(&word.file_name()))?;
        let takes_script = |word: &Word| word.text().starts_with('-') && word.text().ends_with('c');
        self.words[shell..]
            .iter()
            .skip_while(|word| !takes_script(word))
            .nth(1)
    }
}

impl Script {
    /// In the order of the text, those within substitutions too.
    pub fn commands(&self) -> Vec<Command> {
        let nodes = descendants(self.root())
            .filter(|node| matches!(node.kind(), "command" | "declaration_command"));
        nodes.map(|node| self.command(node)).collect()
    }

    /// The folders that its `cd` commands lead to, the latest first.
    pub fn folders(&self) -> Vec<String> {
        let mut folders = Vec::new();
        for command in self
            .commands()
            .iter()
            .filter(|command| matches!(command.program(), "cd" | "pushd"))
        {
            let Some(folder) = command.words.last().and_then(|word| word.value.clone()) else {
                continue;
            };
            // Whether an earlier `cd` still holds is not followed, so both readings are given.
            let nested = folders.first().map(|earlier| format!("{earlier}/{folder}"));
            folders.splice(0..0, nested.into_iter().chain([folder]));
        }
        folders
    }

    pub(crate) fn command(&self, node: Node) -> Command {
        let mut command = Command {
            assignments: Vec::new(),
            words: Vec::new(),
            is_captured: self.is_captured(node),
        };
        for child in node.children(&mut node.walk()) {
            match child.kind() {
                "variable_assignment" if command.words.is_empty() => {
                    command.assignments.push(self.written(child).into())
                }
                kind if kind.ends_with("redirect") => {}
                _ => command.words.push(self.word(child)),
            }
        }
        command
    }

    fn word(&self, node: Node) -> Word {
        let written = self.written(node).to_owned();
        let expands = descendants(node).any(|part| {
            part.kind().ends_with("expansion") || part.kind().ends_with("substitution")
        });
        let value = if expands {
            None
        } else {
            shlex::split(&written).and_then(|mut words| words.pop())
        };
        Word {
            written,
            value,
            range: node.byte_range(),
        }
    }

    fn is_captured(&self, command: Node) -> bool {
        outwards(command).any(|node| match node.kind() {
            "command_substitution" | "process_substitution" => true,
            "redirected_statement" => node
                .children(&mut node.walk())
                .any(|child| self.redirects_output(child)),
            _ => {
                node.parent()
                    .is_some_and(|parent| parent.kind() == "pipeline")
                    && node.next_sibling().is_some()
            }
        })
    }

    fn redirects_output(&self, node: Node) -> bool {
        let written = self.written(node);
        node.kind() == "file_redirect"
            && written.starts_with(['>', '&', '1'])
            && !written.contains(">&")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_lose_their_quotes_unless_they_expand() {
        let commands = Script::parse(r#"A=b "$PY" -run '^TestInc$' a\ b 2>&1"#).commands();
        let values: Vec<_> = commands[0]
            .words
            .iter()
            .map(|word| word.value.as_deref())
            .collect();
        assert_eq!(values, [None, Some("-run"), Some("^TestInc$"), Some("a b")]);
        assert_eq!(commands[0].assignments, ["A=b"]);
    }

    #[test]
    fn output_is_captured_by_a_pipe_a_file_or_a_substitution() {
        for (script, is_captured) in [
            ("x | cat", true),
            ("x > log", true),
            ("(x; true) | cat", true),
            (r#"test -z "$(x)""#, true),
            ("cat | x", false),
            ("x 2>&1", false),
            ("cd a && x 2>/dev/null", false),
        ] {
            let commands = Script::parse(script).commands();
            let command = commands
                .iter()
                .find(|command| command.program() == "x")
                .unwrap();
            assert_eq!(command.is_captured, is_captured, "{script}");
        }
    }
}
