//! `clean`: removes what can be made again.

use crate::project::Project;
use anyhow::{Context, Result};
use smallcode_ledger::Lock;
use smallcode_protocol::layout::if_found;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What cannot be read counts as nothing, and links are not followed.
fn size(path: &Path) -> u64 {
    let Ok(found) = path.symlink_metadata() else { return 0 };
    let entries = found.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten().flatten();
    found.blocks() * 512 + entries.map(|entry| size(&entry.path())).sum::<u64>()
}

pub(super) fn clean(project: &Project, logs: bool) -> Result<()> {
    let _lock = Lock::acquire(&project.layout)?;
    let mut freed = size(&project.repository.worktree_folder()?);
    project.repository.remove_worktrees()?;
    for entry in if_found(project.layout.cache().read_dir())?.into_iter().flatten() {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if name.to_string_lossy().starts_with("index-") || (logs && name == "logs") {
            freed += size(&path);
            std::fs::remove_dir_all(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    out!("Freed {}. The branch and .small/ are as they were.", indicatif::HumanBytes(freed));
    Ok(())
}
