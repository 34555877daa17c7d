//! Runs a command for all that it prints, which may be far more than a check's record keeps.

use crate::check::CheckContext;
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use smallcode_bash::Script;
use smallcode_blocking::blocking;
use smallcode_protocol::wording::shell_word;
use smallcode_sandbox::{CommandResult, Role};
use std::io::{Read, Seek};

const MAX_PRINTED_BYTES: u64 = 512 << 20;

impl Workspace {
    /// With its standard output and its standard error. Nothing is recorded.
    pub async fn printed(
        &self,
        command: &str,
        context: CheckContext<'_>,
    ) -> Result<(CommandResult, [String; 2])> {
        let dirs = self.dirs()?;
        let runner = &self.source.runner;
        let timeout = context
            .task
            .map_or(self.source.graph.timeout, |task| task.timeout);
        // They are read through these handles, whatever the command puts under their names.
        let files = [
            tempfile::NamedTempFile::new_in(&dirs.scratch)?,
            tempfile::NamedTempFile::new_in(&dirs.scratch)?,
        ];
        let [printed, complained] = files
            .each_ref()
            .map(|file| shell_word(&file.path().to_string_lossy()));
        let redirected = format!(
            "exec >{printed} 2>{complained}\n{}",
            Script::parse(command).guarded()
        );
        let _turn = runner
            .take_turn(context.task.map_or(&[], |task| &task.exclusive))
            .await;
        let ran = runner.run(&redirected, &dirs, Role::Check, timeout).await;
        let ran =
            ran.with_context(|| format!("cannot run a command in {}", dirs.worktree.display()))?;
        let read = |mut file: tempfile::NamedTempFile| {
            ensure!(
                file.as_file().metadata()?.len() <= MAX_PRINTED_BYTES,
                "a command prints more than the limit of 512 MiB"
            );
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let [printed, complained] = blocking(move || files.map(read)).await;
        Ok((
            CommandResult {
                command: command.into(),
                ..ran
            },
            [printed?, complained?],
        ))
    }
}
