//! `--help`, with the commands grouped by when they are used. clap has one heading for them all.

use crate::cli::Cli;
use clap::{Command, CommandFactory, FromArgMatches};

const GROUPS: &[(&str, &[&str])] = &[
    ("To begin", &["demo", "init", "doctor"]),
    ("In the evening", &["mend", "cover", "plan", "add", "up"]),
    (
        "During a run",
        &["status", "log", "answer", "reload", "stop"],
    ),
    (
        "In the morning",
        &[
            "review", "diff", "keep", "reject", "revise", "accept", "report",
        ],
    ),
    (
        "For other programs and machines",
        &["mcp", "node", "schema", "completions"],
    ),
    ("Now and then", &["search", "verify", "marrow", "clean"]),
];

fn listing(command: &Command) -> String {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut text = String::new();
    for (heading, names) in GROUPS {
        text += &format!("{header}{heading}:{header:#}\n");
        for member in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            let about = member.get_about().cloned().unwrap_or_default();
            text += &format!("  {literal}{:12}{literal:#} {about}\n", member.get_name());
        }
        text += "\n";
    }
    text + &format!("{header}Options:{header:#}")
}

/// Exits on bad arguments, and after `--help`.
pub(crate) fn parse() -> Cli {
    let command = Cli::command();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\n{{options}}{{after-help}}",
        listing(&command)
    );
    Cli::from_arg_matches(&command.help_template(template).get_matches())
        .unwrap_or_else(|error| error.exit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let command = Cli::command();
        let mut shown: Vec<_> = command
            .get_subcommands()
            .filter(|one| !one.is_hide_set())
            .map(Command::get_name)
            .collect();
        let mut grouped: Vec<_> = GROUPS
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .collect();
        shown.sort();
        grouped.sort();
        assert_eq!(shown, grouped);
    }
}
