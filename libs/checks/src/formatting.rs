//! Runs changed files through the project's own formatter.

use crate::check::CheckContext;
use crate::workspace::Workspace;
use anyhow::Result;
use smallcode_languages::formatter_for;
use smallcode_protocol::{commit::CommitId, wording::shell_word};

const MAX_FILE_BYTES: usize = 2 << 20;
/// So that a script stays within what a command may hold.
const FILES_PER_SCRIPT: usize = 100;

impl Workspace {
    /// Formats these files in the worktree, and says whether any might have changed. A file that the formatter would
    /// have changed on `base` too is left alone, since the project evidently does not keep it formatted.
    pub async fn format(
        &self,
        base: CommitId,
        paths: &[String],
        context: CheckContext<'_>,
    ) -> Result<bool> {
        let dirs = self.dirs()?;
        let formatters: Vec<_> = paths
            .iter()
            .filter_map(|path| Some((path, formatter_for(&dirs.worktree, path)?)))
            .collect();
        for some in formatters.chunks(FILES_PER_SCRIPT) {
            let folder = tempfile::tempdir_in(&dirs.scratch)?;
            let mut script = format!(
                "PATH=$PWD/node_modules/.bin:$PWD/.venv/bin:$PATH; at={}\n",
                shell_word(&folder.path().to_string_lossy())
            );
            for (number, (path, formatter)) in some.iter().enumerate() {
                let name = (*path).clone();
                let old = self
                    .git(move |git| git.file(base, name.as_ref(), MAX_FILE_BYTES))
                    .await?;
                let was_formatted = match old {
                    Some(old) => {
                        std::fs::write(folder.path().join(number.to_string()), old)?;
                        format!(
                            r#"{formatter} <"$at/{number}" >"$at/new" && cmp -s "$at/new" "$at/{number}""#
                        )
                    }
                    None => "true".into(),
                };
                let file = shell_word(&format!("./{path}"));
                // A formatter that is missing, or that cannot parse the work, leaves the verdict to the check.
                script += &format!(
                    "if {was_formatted} && {formatter} <{file} >\"$at/new\" && test -s \"$at/new\"; then cat \"$at/new\" >{file}; fi\n"
                );
            }
            self.printed(&script, context).await?;
        }
        Ok(!formatters.is_empty())
    }
}
