//! The texts of a project, and what their paths say about its modules.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct Files {
    pub(crate) texts: BTreeMap<String, String>,
    /// For each dotted name, the Python files that it may mean.
    pub(crate) dotted: OnceLock<HashMap<String, Vec<String>>>,
}

/// Empty at the root.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The path without `.` and `..`. `None` if it leaves the project.
pub(crate) fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The folder, and each above it.
pub(crate) fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
}

/// How many folders lead up from `folder`, and the parts that then lead down to `path`.
pub(crate) fn way<'a>(folder: &str, path: &'a str) -> (usize, Vec<&'a str>) {
    let from: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let to: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let shared = from
        .iter()
        .zip(&to)
        .take_while(|(one, other)| one == other)
        .count();
    (from.len() - shared, to[shared..].into())
}

impl Files {
    pub(crate) fn has(&self, path: &str) -> bool {
        self.texts.contains_key(path)
    }

    /// The first of these that is a file in the folder.
    pub(crate) fn first_in<S: AsRef<str>>(
        &self,
        folder: &str,
        names: impl IntoIterator<Item = S>,
    ) -> Option<String> {
        names
            .into_iter()
            .filter_map(|name| joined(folder, name.as_ref()))
            .find(|path| self.has(path))
    }

    /// Those directly in the folder.
    pub(crate) fn within<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a String> {
        let from = self.texts.range(folder.to_owned()..).map(|(path, _)| path);
        from.take_while(move |path| path.starts_with(folder))
            .filter(move |path| folder_of(path) == folder)
    }

    /// The nearest manifest of this name at or above the folder: its folder and its text.
    pub(crate) fn manifest<'a>(
        &'a self,
        folder: &'a str,
        name: &str,
    ) -> Option<(&'a str, &'a str)> {
        upwards(folder)
            .find_map(|folder| Some((folder, self.texts.get(&joined(folder, name)?)?.as_str())))
    }
}
