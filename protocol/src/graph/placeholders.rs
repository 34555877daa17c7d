//! Fills `{item}`, `{stem}` and `{dir}` into the fields of a task.

use super::Task;
use crate::shell::{Filling, fill_command};
use std::path::Path;

const PLACEHOLDERS: [&str; 3] = ["{item}", "{stem}", "{dir}"];
const VARIABLES: [&str; 3] = [
    "SMALLCODE_ITEM",
    "SMALLCODE_ITEM_STEM",
    "SMALLCODE_ITEM_DIR",
];

/// What each placeholder stands for.
struct Values([String; 3]);

impl Values {
    fn of(item: &str) -> Self {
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

    fn text(&self, text: &str) -> String {
        self.fill(text, str::to_owned)
    }

    fn glob(&self, glob: &str) -> String {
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

pub(super) fn fill_in(task: &mut Task, item: &str, is_file: bool) {
    let values = Values::of(item);
    let has_placeholder = |text: &String| {
        PLACEHOLDERS
            .iter()
            .any(|placeholder| text.contains(placeholder))
    };
    if !has_placeholder(&task.title)
        && !task
            .steps
            .iter()
            .chain(&task.description)
            .any(has_placeholder)
    {
        task.title += ": {item}";
    }
    let texts = [&mut task.steps, &mut task.acceptance, &mut task.exclusive]
        .into_iter()
        .flatten();
    for text in texts.chain(&mut task.description).chain([&mut task.title]) {
        *text = values.text(text);
    }
    let (hidden_commands, hidden_globs) = task
        .hidden
        .as_mut()
        .map(|one| (&mut one.run, &mut one.files))
        .unzip();
    let globs = [
        task.files.as_mut(),
        Some(&mut task.protect),
        Some(&mut task.read),
        hidden_globs,
    ];
    for glob in globs.into_iter().flatten().flatten() {
        *glob = values.glob(glob);
    }
    let [item, stem, folder] = &values.0;
    let arguments = [
        as_argument(item, is_file),
        stem.clone(),
        as_argument(folder, is_file),
    ];
    let fillings = [0, 1, 2]
        .map(|which| Filling::new(PLACEHOLDERS[which], VARIABLES[which], &arguments[which]));
    let commands = [
        Some(&mut task.verify),
        Some(&mut task.run),
        Some(&mut task.fix),
        hidden_commands,
    ];
    for command in commands.into_iter().flatten().flatten() {
        *command = fill_command(command, &fillings);
    }
}
