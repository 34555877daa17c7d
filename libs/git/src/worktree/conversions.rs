//! Whether files on disk can differ from what git stores. Where they can, git itself writes and reads them.

use crate::repository::Repository;
use anyhow::Result;
use smallcode_protocol::naming::digest;
use std::fs;

const ATTRIBUTES: [&str; 6] = [
    "text",
    "eol",
    "crlf",
    "ident",
    "filter",
    "working-tree-encoding",
];

/// Whether a file of attributes gives any path one that converts its content.
pub(super) fn converts(attributes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(attributes);
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(|line| line.split_whitespace().skip(1));
    words.any(|word| ATTRIBUTES.contains(&word.split('=').next().unwrap_or(word)))
}

/// What bears on conversion, apart from the attributes in a commit.
pub(super) struct Conversions {
    /// No commit of this repository is plain.
    pub(super) always: bool,
    /// Files that were written under other settings must be written again.
    pub(super) digest: String,
}

impl Conversions {
    pub(super) fn of(repository: &Repository) -> Result<Self> {
        let config = repository.config()?;
        let files = config.attribute_files(&repository.root, &repository.common);
        // git too passes over one that it cannot read.
        let attributes: Vec<_> = files
            .iter()
            .filter_map(|path| fs::read(path).ok())
            .collect();
        let always = attributes.iter().any(|text| converts(text))
            || (config.text("core.autocrlf").is_some() && config.flag("core.autocrlf") != Some(false))
            || ["core.symlinks", "core.filemode"].iter().any(|name| config.flag(name) == Some(false))
            // Only git can fetch what the clone lacks.
            || config.is_partial_clone();
        let core = ["core.autocrlf", "core.eol", "core.symlinks"].map(|name| config.text(name));
        let filters = ["smudge", "process"].map(|key| config.each("filter", key));
        Ok(Self {
            always,
            digest: digest(format!("{core:?}{filters:?}{attributes:?}")),
        })
    }
}
