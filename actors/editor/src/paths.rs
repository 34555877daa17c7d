//! Turns a path that a model wrote into one that lies inside the worktree, or refuses it.

use std::path::{Component, Path, PathBuf};

/// The path that an editor on `root` would use, if it takes this one.
pub fn path_within(root: &Path, written: &str) -> Option<String> {
    resolve(root, written).ok()
}

/// The path from `root`, which is canonical, with every link followed.
pub(crate) fn resolve(root: &Path, written: &str) -> Result<String, String> {
    let outside = || format!("{written} is outside the repository. Use a path from its root.");
    let mut path = PathBuf::new();
    for part in root.join(written.trim()).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            part => path.push(part),
        }
        if path.starts_with(root) && path.is_symlink() {
            path = path
                .canonicalize()
                .map_err(|_| format!("{written} is a link that leads nowhere."))?;
        }
    }
    let inside = path
        .strip_prefix(root)
        .ok()
        .and_then(Path::to_str)
        .filter(|_| !written.starts_with("~/"))
        .ok_or_else(outside)?;
    if inside
        .split('/')
        .any(|part| part.eq_ignore_ascii_case(".git"))
    {
        return Err(format!("{written} belongs to git, and cannot be used."));
    }
    if inside.contains(char::is_control) {
        return Err("A path cannot hold a line break or a control character.".into());
    }
    Ok(inside.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn no_path_leaves_the_root() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("root");
        std::fs::create_dir_all(root.join("src")).unwrap();
        for (target, link) in [("..", "up"), ("../new", "dangling"), ("src", "alias")] {
            symlink(target, root.join(link)).unwrap();
        }
        for written in [
            "../x",
            "/etc/x",
            "up/x",
            "dangling",
            "src/../../x",
            ".GIT/config",
            "~/x",
            "../root2/x",
        ] {
            assert!(resolve(&root, written).is_err(), "{written}");
        }
        for written in [
            "src/a",
            "./alias/a",
            "new/../src//a",
            root.join("src/a").to_str().unwrap(),
        ] {
            assert_eq!(resolve(&root, written).unwrap(), "src/a");
        }
    }
}
