//! Settings that reach outside the sandbox, and that came from a remote, need the user's word once.

use crate::output;
use anyhow::{Context, Result, ensure};
use smallcode_git::Repository;
use smallcode_protocol::layout::user_state;
use smallcode_protocol::naming::digest;
use smallcode_protocol::text::one_line;
use smallcode_protocol::typed::decoded;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

const MAX_FILE_BYTES: usize = 16 << 20;

/// Set by `--trust`.
pub(crate) static IS_GIVEN: AtomicBool = AtomicBool::new(false);

/// `settings` are those of the file as it is here, and `settings_in` reads them from another version of it.
pub(crate) fn confirm(
    repository: &Repository,
    file: &str,
    mut settings: Vec<String>,
    settings_in: impl Fn(&str) -> Vec<String>,
) -> Result<()> {
    let marks = || {
        user_state()
            .map(|state| state.join("trusted"))
            .context("there is no home folder in which to note what you trust; set HOME")
    };
    let mark_of =
        |setting: &String| digest(format!("{}\n{file}\n{setting}", repository.root.display()));
    settings.retain(|setting| !marks().is_ok_and(|marks| marks.join(mark_of(setting)).exists()));
    if settings.is_empty() {
        return Ok(());
    }
    let versions = repository.remote_versions(file, MAX_FILE_BYTES)?;
    let theirs: Vec<_> = versions
        .iter()
        .flat_map(|bytes| settings_in(&decoded(bytes).0))
        .collect();
    settings.retain(|setting| theirs.contains(setting));
    if settings.is_empty() {
        return Ok(());
    }
    let listed: String = settings
        .iter()
        .map(|setting| format!("\n  {}", one_line(setting, 1000)))
        .collect();
    let news =
        format!("{file} came from a remote, with settings that reach outside the sandbox:{listed}");
    ensure!(
        IS_GIVEN.load(Ordering::Relaxed) || output::agrees(&format!("{news}\nDo you trust them?")),
        "{news}\n  if you trust them, run this again with --trust"
    );
    let marks = marks()?;
    fs::create_dir_all(&marks)
        .and_then(|()| {
            settings
                .iter()
                .try_for_each(|setting| fs::write(marks.join(mark_of(setting)), ""))
        })
        .with_context(|| format!("cannot write to {}", marks.display()))
}
