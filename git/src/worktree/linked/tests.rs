use super::*;
use crate::worktree::scan::ScanPolicy;
use std::collections::BTreeSet;
use std::sync::Arc;

const NAMES: [&str; 5] = ["a", "b", "c", "x.log", ".gitignore"];

/// What a careless command might do to a path. Most of it fails on most paths, which does no harm.
fn meddle(root: &Path, outside: &Path, chance: &mut fastrand::Rng) {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mut path = || (0..chance.usize(1..4)).fold(root.to_path_buf(), |path, _| path.join(NAMES[chance.usize(..5)]));
    let (path, other) = (path(), path());
    if [&path, &other].iter().any(|path| path.ancestors().skip(1).any(Path::is_symlink)) {
        return;
    }
    let parent = path.parent().unwrap();
    _ = match chance.usize(..12) {
        0 => files::remove(&path),
        1 => fs::rename(&path, other),
        2 => files::remove(&path).and_then(|()| symlink(outside, &path)),
        3 => fs::rename(&path, root.with_file_name("scratch").join("aside")),
        4 => fs::rename(root.with_file_name("scratch").join("aside"), &path),
        _ if path.is_symlink() => Ok(()),
        5 => fs::set_permissions(&path, fs::Permissions::from_mode(0o755)),
        6 => {
            let alias = root.join(format!("alias-{}", chance.u32(..)));
            fs::hard_link(&path, &alias).and_then(|()| fs::write(alias, "through the link"))
        }
        _ => fs::create_dir_all(parent).and_then(|()| fs::write(&path, ["*.log", "b", "text"][chance.usize(..3)])),
    };
}

#[test]
fn a_watched_worktree_sees_what_a_walk_sees_and_never_reaches_outside() {
    let folder = tempfile::tempdir().unwrap();
    let (home, outside) = (folder.path().join("home"), folder.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    NAMES.iter().for_each(|name| fs::write(outside.join(name), "precious").unwrap());
    let raw = git2::Repository::init(folder.path().join("repository")).unwrap();
    let repository = Repository::discover(raw.workdir().unwrap()).unwrap();
    let git = repository.open().unwrap();
    let empty = git.commit(TreeId(raw.treebuilder(None).unwrap().write().unwrap()), &[], "Start").unwrap();
    let stamps = Stamps::new(Arc::default(), ScanPolicy { watch_from: 0, walks_apart: u32::MAX });
    let mut worktree = Worktree::open(&repository, &home, empty, stamps).unwrap();
    let (root, mut commits, mut chance) = (worktree.dirs.worktree.clone(), vec![empty], fastrand::Rng::with_seed(9));
    let tree = |commit| git.tree(commit).unwrap().id();
    for round in 0..400 {
        let base = commits[commits.len().saturating_sub(chance.usize(1..5))];
        worktree.sync(base, &|_| false).unwrap();
        let walked = |worktree: &mut Worktree| {
            let watching = std::mem::replace(
                &mut worktree.stamps,
                Stamps::new(Arc::default(), ScanPolicy { watch_from: usize::MAX, walks_apart: 0 }),
            );
            worktree.retrack(None, base).unwrap();
            let commit = worktree.snapshot(base).unwrap().0;
            worktree.stamps = watching;
            tree(commit)
        };
        assert_eq!(walked(&mut worktree), tree(base), "round {round}");
        for _ in 0..2 {
            (0..6).for_each(|_| meddle(&root, &outside, &mut chance));
            commits.push(worktree.snapshot(base).unwrap().0);
            assert_eq!(tree(commits[commits.len() - 1]), walked(&mut worktree), "round {round}");
        }
    }
    assert!(commits.iter().map(|commit| tree(*commit)).collect::<BTreeSet<_>>().len() > 400);
    assert!(NAMES.iter().all(|name| fs::read(outside.join(name)).unwrap() == b"precious"));
}
