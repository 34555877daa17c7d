//! `clean`: removes what can be made again.

use crate::project::Project;
use anyhow::{Context, Result};
use smallcode_ledger::Lock;
use smallcode_protocol::layout::{disk_usage, if_found};

pub(super) fn clean(project: &Project, logs: bool) -> Result<()> {
    let _lock = Lock::acquire(&project.layout)?;
    let mut freed = disk_usage(&project.repository.worktree_folder()?);
    project.repository.remove_worktrees()?;
    for entry in if_found(project.layout.cache().read_dir())?
        .into_iter()
        .flatten()
    {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if name.to_string_lossy().starts_with("index-") || (logs && name == "logs") {
            freed += disk_usage(&path);
            std::fs::remove_dir_all(&path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    out!(
        "Freed {}. The branch and .small/ are as they were.",
        indicatif::HumanBytes(freed)
    );
    Ok(())
}
