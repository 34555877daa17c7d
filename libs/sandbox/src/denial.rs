//! Says of a failure that looks like the sandbox's doing which setting lifts it.

use crate::policy::{Access, Network, Policy};
use std::path::{Path, PathBuf};

const NO_NETWORK: [&str; 7] = [
    "unreachable",
    "resolve host",
    "name resolution",
    "EAI_AGAIN",
    "ENOTFOUND",
    "ENETUNREACH",
    "dial tcp",
];
/// How the system and the common runtimes word a refused or a missing path.
const REFUSALS: [&str; 9] = [
    "ermission denied",
    "EACCES",
    "AccessDenied",
    "ead-only file system",
    "EROFS",
    "not permitted",
    "o such file",
    "ENOENT",
    "not found",
];
const LINES_READ: usize = 20;
const LONGEST_LINE: usize = 600;

/// `checkout` is the user's, and `worktree` what stands in for it.
pub(crate) fn explain(
    policy: &Policy,
    checkout: &Path,
    worktree: &Path,
    output: &str,
) -> Option<String> {
    if policy.network != Network::Open && NO_NETWORK.iter().any(|words| output.contains(words)) {
        return Some(
            "[The sandbox cuts the network. `sandbox.network: true` in the graph lifts that.]"
                .into(),
        );
    }
    if output
        .lines()
        .any(|line| line.starts_with("rm: ") && line.contains("resource busy"))
    {
        return Some(
            "[A folder that is lent from the checkout cannot be removed. Install one of its own in `setup`.]".into(),
        );
    }
    let refusals = output.lines().filter(|line| {
        line.len() < LONGEST_LINE && REFUSALS.iter().any(|words| line.contains(words))
    });
    refusals.take(LINES_READ).find_map(|line| {
        // Opening it would let a model write hooks that run outside the sandbox.
        if line.contains(".git/") && !line.contains("o such file") {
            return Some(
                "[Commands cannot change your repository's branches, tags or settings. Leave that step out.]".into(),
            );
        }
        paths_in(line).find_map(|path| remedy(policy, checkout, worktree, Path::new(path)))
    })
}

/// Each stretch of the line that may be a path, the longest of each start first. A path may have spaces.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let edges: Vec<_> = line
        .match_indices([' ', '\'', '"', '`', ':', ',', '‘', '’'])
        .map(|(at, sign)| (at, at + sign.len()))
        .collect();
    let starts: Vec<_> = std::iter::once(0)
        .chain(edges.iter().map(|(_, after)| *after))
        .collect();
    let mut stretches = Vec::new();
    for start in starts {
        let ends = edges
            .iter()
            .map(|(at, _)| *at)
            .chain([line.len()])
            .filter(|end| *end > start);
        let is_path = |text: &&str| {
            text.contains(['/', '.'])
                && !text.contains(": ")
                && !text.ends_with([':', ' ', '\'', '"', '’'])
        };
        stretches.extend(ends.rev().map(|end| &line[start..end]).filter(is_path));
    }
    stretches.into_iter()
}

fn remedy(policy: &Policy, checkout: &Path, worktree: &Path, path: &Path) -> Option<String> {
    let hint = |path: &Path, what: &str, setting: &str| {
        let path = path.display();
        format!(
            "[The sandbox {what} {path}. `sandbox.{setting}: [\"{path}\"]` in the graph opens it.]"
        )
    };
    if let Some(inside) = path
        .strip_prefix(checkout)
        .ok()
        .or(path.is_relative().then_some(path))
    {
        let is_lent = policy
            .place_of(&checkout.join(inside))
            .is_some_and(|place| place.source != worktree);
        let is_left_out = !is_lent
            && checkout.join(inside).exists()
            && !worktree.join(inside).exists()
            && !inside.starts_with("..");
        return is_left_out.then(|| format!("[{} is in your checkout, and not in this commit. If git ignores it, `sandbox.readable` in the graph lends it.]", inside.display()));
    }
    // A private folder stands where the user's own is.
    let access = |path: &Path| {
        policy
            .place_of(path)
            .filter(|place| place.source == place.at || place.access != Access::Write)
            .map(|place| &place.access)
    };
    let folder: PathBuf = path
        .parent()
        .filter(|folder| folder.is_dir() && folder.parent().is_some())?
        .into();
    match (access(path), path.exists()) {
        (None, true) => {
            Some(hint(path, "hides", "readable") + " [To write there, use `sandbox.writable`.]")
        }
        (None, false) if policy.place_of(path).is_none_or(|place| place.at != folder) => {
            Some(hint(&folder, "hides", "writable"))
        }
        (Some(Access::Read), true) if !path.starts_with("/usr") && !path.starts_with("/bin") => {
            Some(hint(path, "allows no change to", "writable"))
        }
        _ => None,
    }
}
