//! Fills `{item}`, `{stem}` and `{dir}` into texts, globs and commands.

use crate::shell::{Filling, fill_command};
use std::path::Path;

const PLACEHOLDERS: [&str; 3] = ["{item}", "{stem}", "{dir}"];
const VARIABLES: [&str; 3] = [
    "SMALLCODE_ITEM",
    "SMALLCODE_ITEM_STEM",
    "SMALLCODE_ITEM_DIR",
];

/// What each placeholder stands for.
pub(super) struct Values([String; 3]);

impl Values {
    pub(super) fn of(item: &str) -> Self {
        let path = Path::new(item);
        let stem = path
            .file_stem()
            .map_or(item.into(), |stem| stem.to_string_lossy());
        let folder = path
            .parent()
            .map(Path::to_string_lossy)
            .filter(|folder| !folder.is_empty());
        Self([
            item.into(),
            stem.into(),
            folder.unwrap_or(".".into()).into(),
        ])
    }

    /// In one pass, so that no value is searched for placeholders.
    fn fill(&self, mut text: &str, escape: fn(&str) -> String) -> String {
        let next = |text: &str| {
            (0..3)
                .filter_map(|which| Some((text.find(PLACEHOLDERS[which])?, which)))
                .min()
        };
        let mut filled = String::new();
        while let Some((at, which)) = next(text) {
            filled.extend([&text[..at], &escape(&self.0[which])]);
            text = &text[at + PLACEHOLDERS[which].len()..];
        }
        filled + text
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.fill(text, str::to_owned)
    }

    pub(super) fn command(&self, command: &str, is_file: bool) -> String {
        let [item, stem, folder] = &self.0;
        let arguments = [
            as_argument(item, is_file),
            stem.clone(),
            as_argument(folder, is_file),
        ];
        let fillings = [0, 1, 2]
            .map(|which| Filling::new(PLACEHOLDERS[which], VARIABLES[which], &arguments[which]));
        fill_command(command, &fillings)
    }

    pub(super) fn glob(&self, glob: &str) -> String {
        let literal = |value: &str| {
            value
                .chars()
                .map(|c| {
                    if "*?[{}".contains(c) {
                        format!("[{c}]")
                    } else {
                        c.into()
                    }
                })
                .collect()
        };
        let filled = self.fill(glob, literal);
        if filled.starts_with(['!', '~']) {
            format!("./{filled}")
        } else {
            filled
        }
    }
}

/// A file's name must not pass for an option.
fn as_argument(value: &str, is_file: bool) -> String {
    if is_file && value.starts_with('-') {
        format!("./{value}")
    } else {
        value.into()
    }
}

/// The command with one item filled in.
pub(super) fn command_for(command: &str, file: &str) -> String {
    Values::of(file).command(command, true)
}

pub(super) fn has_placeholder(text: &str) -> bool {
    PLACEHOLDERS
        .iter()
        .any(|placeholder| text.contains(placeholder))
}
