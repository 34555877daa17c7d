//! Follows a command into the script, the `make` target or the package's script that it runs.

use crate::inquiry::Lab;
use anyhow::Result;
use smallcode_bash::{Command, Script};

const INTERPRETERS: [&str; 11] = [
    "sh", "bash", "dash", "zsh", "source", ".", "python", "python3", "node", "ruby", "perl",
];
const PACKAGE_MANAGERS: [&str; 3] = ["npm", "pnpm", "yarn"];

/// The file that a command runs, if it is one of the repository's.
pub(crate) fn script_of(command: &Command) -> Option<&str> {
    let mut words = command
        .words
        .iter()
        .map(|word| word.text())
        .filter(|word| !word.starts_with('-'));
    let first = words.next()?;
    let script = if INTERPRETERS.contains(&command.program()) {
        words.next()?
    } else {
        first
    };
    Some(script.trim_start_matches("./"))
}

/// The shell code on the base that the commands in `script` run in turn.
pub(crate) async fn called_scripts(lab: &impl Lab, script: &str) -> Result<Vec<String>> {
    let mut called = Vec::new();
    for command in Script::parse(script).commands() {
        let mut arguments = command
            .words
            .iter()
            .skip(1)
            .map(|word| word.text())
            .filter(|word| !word.starts_with('-') && *word != "run");
        let target = arguments.next().unwrap_or_default();
        if let Some(inner) = command.inner_script() {
            called.push(inner.text().to_owned());
        } else if command.program() == "make" {
            called.extend(
                lab.base_text("Makefile")
                    .await?
                    .map(|makefile| recipe(&makefile, target)),
            );
        } else if PACKAGE_MANAGERS.contains(&command.program()) {
            called.extend(
                lab.base_text("package.json")
                    .await?
                    .and_then(|manifest| package_script(&manifest, target)),
            );
        } else if let Some(path) =
            script_of(&command).filter(|path| smallcode_languages::language_of(path).is_none())
        {
            called.extend(lab.base_text(path).await?);
        }
    }
    Ok(called)
}

fn recipe(makefile: &str, target: &str) -> String {
    let after_rule = makefile
        .lines()
        .skip_while(|line| !line.starts_with(&format!("{target}:")))
        .skip(1);
    let lines = after_rule.map_while(|line| line.strip_prefix('\t'));
    // What `make` itself would fill in cannot be known here.
    lines
        .filter(|line| !line.contains("$("))
        .flat_map(|line| [line.trim_start_matches(['@', '-']), "\n"])
        .collect()
}

fn package_script(manifest: &str, name: &str) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(manifest).ok()?;
    Some(format!(
        "export PATH=\"$PWD/node_modules/.bin:$PATH\"; {}",
        manifest["scripts"][name].as_str()?
    ))
}
