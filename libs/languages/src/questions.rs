//! The questions that the table answers.

use crate::language::{Language, extension};
use crate::table::TOOLCHAINS;
use crate::toolchain::Toolchain;

/// `None` for a file that has no grammar here.
pub fn language_of(path: &str) -> Option<&'static Language> {
    let mut languages = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.languages);
    languages.find(|language| language.extensions.contains(&extension(path)))
}

/// Whether the path's last part is in one column of the table, where a `*` stands for any text.
fn is_listed(path: &str, column: fn(&Toolchain) -> &'static [&'static str]) -> bool {
    TOOLCHAINS
        .iter()
        .any(|toolchain| is_among(path, column(toolchain)))
}

fn is_among(path: &str, names: &[&str]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    names.iter().any(|listed| match listed.split_once('*') {
        Some(("", inner)) if let Some(inner) = inner.strip_suffix('*') => name.contains(inner),
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == *listed,
    })
}

/// Whether a change to the file makes `setup` due again.
pub fn is_manifest(path: &str) -> bool {
    path.ends_with(".lock") || is_listed(path, |toolchain| toolchain.manifests)
}

/// Whether a package manager installs a project's dependencies there.
pub fn holds_dependencies(path: &str) -> bool {
    is_listed(path, |toolchain| toolchain.dependencies)
}

impl Toolchain {
    /// Whether the file is its manifest, or is in one of its languages.
    pub fn builds(&self, path: &str) -> bool {
        is_among(path, self.manifests)
            || self
                .languages
                .iter()
                .any(|language| language.extensions.contains(&extension(path)))
    }
}

/// Whether checks may reuse the folder without the graph saying so.
pub fn is_build_cache(path: &str) -> bool {
    is_listed(path, |toolchain| toolchain.build_caches)
}

/// Whether the path is never committed, even where the project forgot to ignore it.
pub fn is_litter(path: &str) -> bool {
    is_listed(path, |toolchain| toolchain.litter)
}

/// Whether the file can change which tests run, or what passing means.
pub fn configures_tests(path: &str) -> bool {
    is_listed(path, |toolchain| toolchain.test_settings)
}

/// Whether some runner's naming rules make the file a test, or a test's data.
pub fn is_test(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    is_listed(path, |toolchain| toolchain.test_files)
        || folders.any(|folder| is_listed(folder, |toolchain| toolchain.test_folders))
}

/// Whether a package manager writes the file, from a manifest.
pub fn is_lock_file(path: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", "go.sum"]
        .iter()
        .any(|end| path.ends_with(end))
}

/// Whether the path is a lock file, with one of the `changed` manifests in or below its folder.
pub fn is_lock_of(path: &str, changed: &[String]) -> bool {
    let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    let is_its_manifest =
        |other: &String| other.starts_with(folder) && is_manifest(other) && !is_lock_file(other);
    is_lock_file(path) && changed.iter().any(is_its_manifest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_whole_or_around_their_star() {
        assert!(
            ["a/requirements-dev.txt", "go.sum", "flake.lock"]
                .into_iter()
                .all(is_manifest)
        );
        assert!(
            ["web/jest.config.ts", "Makefile"]
                .into_iter()
                .all(configures_tests)
        );
        assert!(
            !is_manifest("notes.txt")
                && !is_build_cache("src/targets")
                && is_build_cache("a/target")
        );
    }
}
