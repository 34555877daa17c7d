//! Variables that make runners name their passes, without a change to the command.

use crate::runner_command::{Targets, runner_commands};
use crate::workspace::Workspace;
use anyhow::Result;
use smallcode_bash::Script;
use smallcode_protocol::layout::WorkDirs;
use smallcode_sandbox::Role;

impl Workspace {
    pub(crate) async fn reporting_variables(
        &self,
        script: &Script,
        dirs: &WorkDirs,
    ) -> Result<Vec<(&'static str, String)>> {
        let runners = runner_commands(script);
        // A command that reads a runner's output must get what its author expects.
        if runners.iter().any(|command| command.is_captured) {
            return Ok(Vec::new());
        }
        let users = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
        let mut variables = vec![("PYTEST_ADDOPTS", format!("{users} -rfEpsxX").trim().into())];
        let runs_go = runners
            .iter()
            .any(|command| command.runner.targets == Targets::GoPackages);
        if runs_go
            || ["go.mod", "go.work"]
                .iter()
                .any(|manifest| dirs.worktree.join(manifest).exists())
        {
            let users = self
                .source
                .go_flags
                .get_or_try_init(|| self.read_go_flags(dirs))
                .await?;
            // Only `go test` knows the flag by this name. As `-v`, it would make `go vet` and `go build` print too.
            variables.extend(
                users
                    .iter()
                    .map(|users| ("GOFLAGS", format!("{users} -test.v").trim().into())),
            );
        }
        Ok(variables)
    }

    /// The variable replaces what `go env -w` has stored, so it must start from that. `None` if Go does not say.
    async fn read_go_flags(&self, dirs: &WorkDirs) -> Result<Option<String>> {
        let ran = self
            .source
            .runner
            .run(
                "go env GOFLAGS 2>/dev/null",
                dirs,
                Role::Check,
                self.source.graph.timeout,
            )
            .await?;
        Ok(ran.passed().then(|| ran.output.trim().into()))
    }
}
