//! The user's git configuration, as git itself reads it. libgit2 misses some conditional includes.

use crate::program::{git_command, output_of};
use anyhow::{Context, Result};
use smallcode_protocol::layout::{home, user_config};
use smallcode_protocol::redact::redact;
use smallcode_protocol::typed::parse_flag;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const HARMLESS: [&str; 16] = [
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.symlinks",
    "core.precomposeunicode",
    "core.quotepath",
    "core.whitespace",
    "user.name",
    "user.email",
    "filter.",
    "diff.",
    "merge.",
    "branch.",
    "init.defaultbranch",
    "i18n.",
];

fn has_login(address: &str) -> bool {
    address.starts_with("http") && address.contains('@')
}

/// Each setting's last value.
#[derive(Debug, Default)]
pub(crate) struct Config(BTreeMap<String, String>);

impl Config {
    pub(crate) fn read(checkout: &Path) -> Result<Self> {
        let listed = output_of(git_command(checkout).args(["config", "--list", "-z"]));
        let listed = listed.context("cannot read git's configuration; try `git config --list`")?;
        let listed = String::from_utf8_lossy(&listed);
        // A name without a value means true.
        let pairs = listed
            .split_terminator('\0')
            .map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(Self(
            pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        ))
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        parse_flag(self.text(name)?)
    }

    /// The settings `section.NAME.key`, as each NAME with its value.
    pub(crate) fn each(&self, section: &str, key: &str) -> Vec<(&str, &str)> {
        let (start, end) = (format!("{section}."), format!(".{key}"));
        let named = self.0.iter().filter_map(|(name, value)| {
            Some((
                name.strip_prefix(&start)?.strip_suffix(&end)?,
                value.as_str(),
            ))
        });
        named.collect()
    }

    /// Those that say how files are stored and compared. Any other may hold a credential.
    pub(crate) fn harmless(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_harmless = |(name, value): &(&str, &str)| {
            let is_listed = HARMLESS.iter().any(|start| name.starts_with(start));
            let is_address = name.starts_with("remote.")
                && (name.ends_with(".fetch") || name.ends_with(".url") && !has_login(value));
            (is_listed || is_address) && redact(value) == *value
        };
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .filter(is_harmless)
    }

    pub(crate) fn is_partial_clone(&self) -> bool {
        !self.each("remote", "promisor").is_empty()
    }

    /// The files outside the repository's tree that give paths attributes.
    pub(crate) fn attribute_files(&self, checkout: &Path, common: &Path) -> Vec<PathBuf> {
        let global = match self.text("core.attributesfile") {
            Some(path) => path
                .strip_prefix("~/")
                .map_or(Some(checkout.join(path)), |below| Some(home()?.join(below))),
            None => user_config().map(|ours| ours.with_file_name("git").join("attributes")),
        };
        [common.join("info/attributes"), "/etc/gitattributes".into()]
            .into_iter()
            .chain(global)
            .collect()
    }
}
