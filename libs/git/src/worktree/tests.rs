use super::linked::Worktree;
use super::scan::{ScanPolicy, Stamps};
use super::{Purpose, WorktreePool};
use crate::Repository;
use crate::database::TreeId;
use crate::program::{git_command, output_of};
use smallcode_protocol::files;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, sync::Arc};

const NAMES: [&str; 5] = ["a", "b", "c", "x.log", ".gitignore"];

/// What a careless command might do to a path. Most of it fails on most paths, which does no harm.
fn meddle(root: &Path, outside: &Path, chance: &mut fastrand::Rng) {
    let mut path = || {
        (0..chance.usize(1..4)).fold(root.to_path_buf(), |path, _| {
            path.join(NAMES[chance.usize(..5)])
        })
    };
    let (path, other) = (path(), path());
    if [&path, &other]
        .iter()
        .any(|path| path.ancestors().skip(1).any(Path::is_symlink))
    {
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
        _ => fs::create_dir_all(parent)
            .and_then(|()| fs::write(&path, ["*.log", "b", "text"][chance.usize(..3)])),
    };
}

#[test]
fn a_watched_worktree_sees_what_a_walk_sees_and_never_reaches_outside() {
    let folder = tempfile::tempdir().unwrap();
    let (home, outside) = (folder.path().join("home"), folder.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    NAMES
        .iter()
        .for_each(|name| fs::write(outside.join(name), "precious").unwrap());
    let raw = git2::Repository::init(folder.path().join("repository")).unwrap();
    let repository = Repository::discover(raw.workdir().unwrap()).unwrap();
    let git = repository.open().unwrap();
    let empty = git
        .commit(
            TreeId(raw.treebuilder(None).unwrap().write().unwrap()),
            &[],
            "Start",
        )
        .unwrap();
    let stamps = Stamps::new(
        Arc::default(),
        ScanPolicy {
            watch_from: 0,
            walks_apart: u32::MAX,
        },
    );
    let mut worktree = Worktree::open(&repository, &home, empty, stamps).unwrap();
    let (root, mut commits, mut chance) = (
        worktree.dirs.worktree.clone(),
        vec![empty],
        fastrand::Rng::with_seed(9),
    );
    let tree = |commit| git.tree(commit).unwrap().id();
    for round in 0..400 {
        let base = commits[commits.len().saturating_sub(chance.usize(1..5))];
        worktree.sync(base, &|_| false).unwrap();
        let walked = |worktree: &mut Worktree| {
            let watching = std::mem::replace(
                &mut worktree.stamps,
                Stamps::new(
                    Arc::default(),
                    ScanPolicy {
                        watch_from: usize::MAX,
                        walks_apart: 0,
                    },
                ),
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
            assert_eq!(
                tree(commits[commits.len() - 1]),
                walked(&mut worktree),
                "round {round}"
            );
        }
    }
    assert!(
        commits
            .iter()
            .map(|commit| tree(*commit))
            .collect::<BTreeSet<_>>()
            .len()
            > 400
    );
    assert!(
        NAMES
            .iter()
            .all(|name| fs::read(outside.join(name)).unwrap() == b"precious")
    );
}

const SETTINGS: [(&str, &str); 6] = [
    ("core.autocrlf", "true"),
    ("core.autocrlf", "input"),
    ("core.eol", "crlf"),
    ("core.symlinks", "false"),
    ("core.filemode", "false"),
    ("core.safecrlf", "warn"),
];
const RULES: [&str; 8] = [
    "* text=auto\n",
    "a text eol=crlf\n",
    "b -text\n",
    "c ident\n",
    "b filter=turn\n",
    "a text working-tree-encoding=ISO-8859-1\n",
    "* linguist-vendored\n",
    "",
];
const CONTENTS: [&[u8]; 6] = [
    b"one\ntwo\n",
    b"one\r\ntwo\r\n",
    b"mixed\r\nends\n",
    b"$Id$\n",
    b"\0\r\n",
    b"caf\xc3\xa9\n",
];

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = git_command(folder);
    command.args([
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]);
    String::from_utf8(output_of(command.args(arguments)).unwrap())
        .unwrap()
        .trim()
        .into()
}

/// Makes the same few changes in each folder.
fn edit(roots: &[&Path], chance: &mut fastrand::Rng) {
    for _ in 0..4 {
        let folder = ["", "d"][chance.usize(..2)];
        let (name, content, rules) = (
            NAMES[chance.usize(..3)],
            CONTENTS[chance.usize(..6)],
            RULES[chance.usize(..8)],
        );
        let action = chance.usize(..9);
        for folder in roots.iter().map(|root| root.join(folder)) {
            let path = folder.join(name);
            fs::create_dir_all(&folder).unwrap();
            match action {
                0 => files::remove(&path),
                1 => files::remove(&path).and_then(|()| symlink("elsewhere", &path)),
                // Whether git reads a file again that is written as it was depends on the clock.
                _ if fs::read(&path).is_ok_and(|known| known == content) => Ok(()),
                2 if path.is_file()
                    && path.metadata().unwrap().permissions().mode() & 0o100 == 0 =>
                {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
                }
                3 if roots.len() == 1 => fs::write(folder.join(".gitattributes"), rules),
                _ => files::remove(&path).and_then(|()| fs::write(&path, content)),
            }
            .unwrap();
        }
    }
}

/// Each file's kind and content.
fn contents(root: &Path) -> BTreeMap<PathBuf, (bool, bool, Vec<u8>)> {
    let paths = ["", "d"]
        .into_iter()
        .flat_map(|folder| ["a", "b", "c"].map(|name| Path::new(folder).join(name)));
    let describe = |path: PathBuf| {
        let found = root.join(&path).symlink_metadata().ok()?;
        let content = fs::read(root.join(&path)).unwrap_or_default();
        Some((
            path,
            (
                found.is_symlink(),
                found.permissions().mode() & 0o100 != 0,
                content,
            ),
        ))
    };
    paths.filter_map(describe).collect()
}

#[test]
fn a_worktree_is_what_git_checks_out_and_a_snapshot_is_what_git_adds() {
    for seed in 0..16 {
        let (folder, chance) = (
            tempfile::tempdir().unwrap(),
            &mut fastrand::Rng::with_seed(seed),
        );
        let root = &folder.path().join("repository");
        git(folder.path(), &["init", "-q", "repository"]);
        let commits = [(); 3].map(|()| {
            (0..2).for_each(|_| edit(&[root], chance));
            git(root, &["add", "-A"]);
            git(root, &["commit", "-q", "--allow-empty", "-m", "Edit"]);
            git(root, &["rev-parse", "HEAD"])
        });
        for direction in ["filter.turn.clean", "filter.turn.smudge"] {
            git(root, &["config", direction, "tr a-z n-za-m"]);
        }
        if seed % 4 != 0 {
            let (name, value) = SETTINGS[chance.usize(..6)];
            git(root, &["config", name, value]);
            fs::create_dir_all(root.join(".git/info")).unwrap();
            fs::write(root.join(".git/info/attributes"), RULES[chance.usize(..8)]).unwrap();
        }
        let repository = Repository::discover(root)
            .unwrap()
            .with_worktrees_in(folder.path().join("worktrees"));
        let worktree = WorktreePool::new(repository, Vec::new(), Vec::new()).lend(Purpose::Attempt);
        for (round, commit) in commits.iter().chain(&commits[..1]).enumerate() {
            let theirs = &folder.path().join(format!("real-{round}"));
            git(
                root,
                &[
                    "worktree",
                    "add",
                    "-q",
                    "--detach",
                    theirs.to_str().unwrap(),
                    commit,
                ],
            );
            worktree.start_at(commit.parse().unwrap()).unwrap();
            let ours = &worktree.dirs().unwrap().worktree;
            assert_eq!(
                contents(ours),
                contents(theirs),
                "seed {seed}, round {round}"
            );

            let before = contents(theirs);
            edit(&[ours, theirs], chance);
            let after = contents(theirs);
            let edited: BTreeSet<_> = before
                .keys()
                .chain(after.keys())
                .filter(|path| before.get(*path) != after.get(*path))
                .collect();
            for path in edited {
                git(theirs, &["add", "-A", "--", path.to_str().unwrap()]);
            }
            let snapshot = worktree
                .snapshot(commit.parse().unwrap())
                .unwrap()
                .commit
                .to_string();
            assert_eq!(
                git(theirs, &["diff", "--cached", "--raw", &snapshot]),
                "",
                "seed {seed}, round {round}"
            );
        }
    }
}
