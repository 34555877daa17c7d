//! What a task's words have to do with a project's names, and with the operations that a model proposes for it.

use crate::dialect::dialect_of;
use crate::files::stem;
use crate::operation::{Alteration, Extent, NewParameter, Operation};
use crate::project::Project;
use smallcode_languages::is_test;
use smallcode_protocol::words::{mentions, names, parts};
use smallcode_syntax::{Item, Kind};
use std::collections::BTreeSet;

const DEFINITIONS_NAMED: usize = 8;
const FILES_NAMED: usize = 4;
const DEFINITIONS_PER_FILE: usize = 40;
/// A name of up to so many words may be written with spaces.
const LONGEST_NAME: usize = 4;

fn words_of(text: &str) -> Vec<String> {
    names(text).flat_map(parts).map(str::to_lowercase).collect()
}

/// Whether the task has the name, as it is or with its words apart.
fn is_spelt_in(task: &str, name: &str) -> bool {
    let own = words_of(name);
    let written: Vec<_> = names(task).collect();
    let mut runs = (1..=own.len()).flat_map(|length| written.windows(length));
    mentions(task, name) || (own.len() > 1 && runs.any(|run| words_of(&run.join(" ")) == own))
}

fn last_name(written: &str) -> &str {
    if dialect_of(written).is_some() {
        stem(written)
    } else {
        names(written).last().unwrap_or(written)
    }
}

/// The operations that the task's words bear out. A small model adds others, which it has seen in an example.
pub fn grounded(
    project: &Project,
    task: &str,
    mut operations: Vec<Operation>,
) -> Result<Vec<Operation>, String> {
    let subject = operations.iter().find_map(|operation| match operation {
        Operation::Parameters { function, .. } => Some(function.clone()),
        _ => None,
    });
    for operation in &mut operations {
        match operation {
            Operation::AddImport { file, .. } if file.is_empty() => {
                *file = subject.clone().unwrap_or_default()
            }
            Operation::Parameters {
                alteration: Alteration::Add(new),
                ..
            } if new
                .passed
                .as_ref()
                .is_some_and(|value| is_invented(task, value, true)) =>
            {
                new.passed = spelt_value(task, new).or(new.passed.take());
            }
            _ => {}
        }
        if let Operation::Rename { only, .. } = operation
            && let Extent::Globs(globs) = only
            && !globs.iter().all(|glob| is_spelt_in(task, last_name(glob)))
        {
            *only = Extent::All;
        }
    }
    let objection = operations
        .iter()
        .find_map(|operation| ungrounded(project, task, operation));
    operations.retain(|operation| ungrounded(project, task, operation).is_none());
    // An edit that names what callers pass only says again what has been done.
    let settings: Vec<_> = operations
        .iter()
        .filter_map(|operation| match operation {
            Operation::Parameters {
                alteration: Alteration::Add(new),
                ..
            } => new.passed.as_ref().map(|value| value.to_lowercase()),
            _ => None,
        })
        .collect();
    operations.retain(|operation| {
        let Operation::Edit(what) = operation else {
            return true;
        };
        !settings
            .iter()
            .any(|setting| mentions(&what.to_lowercase(), setting))
    });
    let is_minor = |operation: &Operation| {
        matches!(operation, Operation::Edit(_) | Operation::AddImport { .. })
    };
    match objection {
        Some(why) if operations.iter().all(is_minor) => Err(why),
        _ => Ok(operations),
    }
}

/// What the task gives as `name=value`, other than the default.
fn spelt_value(task: &str, new: &NewParameter) -> Option<String> {
    let mark = format!("{}=", new.name);
    let mut values = task
        .split(&mark)
        .skip(1)
        .filter_map(|rest| names(rest).next());
    values
        .find(|value| {
            new.default
                .as_ref()
                .is_none_or(|default| !default.eq_ignore_ascii_case(value))
        })
        .map(Into::into)
}

/// Whether the task spells out the parameter's default, or what callers pass.
pub fn has_given_value(task: &str, new: &NewParameter) -> bool {
    let task = task.to_lowercase();
    let mut values = new
        .default
        .iter()
        .chain(&new.passed)
        .map(|value| value.to_lowercase());
    values.any(|value| names(&value).all(|word| mentions(&task, word)))
}

/// Whether the task's names alone show that it means these operations. They must touch each definition that it spells out.
pub fn are_evident(project: &Project, task: &str, operations: &[Operation]) -> bool {
    let touched = format!("{operations:?}");
    let is_passed_over = |name: &str| {
        parts(name).len() > 1
            && !mentions(&touched, name)
            && project.is_defined(name)
            && !project.namesakes(name).is_empty()
    };
    operations
        .iter()
        .all(|operation| is_evident(task, operation))
        && !names(task).any(is_passed_over)
}

/// Any two words of a sentence could pass for a rename. A new name that is code by its form, or follows the old one, cannot.
fn is_evident(task: &str, operation: &Operation) -> bool {
    match operation {
        Operation::Rename { old, new, .. } => {
            let words: Vec<_> = names(task).collect();
            let follows = words
                .windows(2)
                .chain(words.windows(3))
                .any(|run| run[0] == last_name(old) && run[run.len() - 1] == last_name(new));
            follows || parts(last_name(new)).len() > 1 || dialect_of(new).is_some()
        }
        Operation::Parameters { alteration, .. } => matches!(alteration, Alteration::Add(_)),
        _ => true,
    }
}

/// A value that the task does not have, where it has the opposite or the value is no truth value.
fn is_invented(task: &str, value: &str, is_passed: bool) -> bool {
    let (task, value) = (task.to_lowercase(), value.to_lowercase());
    let is_given = names(&value).all(|word| mentions(&task, word));
    match value.as_str() {
        "true" => !is_given && mentions(&task, "false"),
        "false" => !is_given && mentions(&task, "true") && is_passed,
        "none" | "null" | "nil" | "undefined" => false,
        _ => !is_given,
    }
}

/// Why the operation cannot be what the task asks for: each new name, and each thing that is changed, must be in its words.
fn ungrounded(project: &Project, task: &str, operation: &Operation) -> Option<String> {
    let needed: Vec<&str> = match operation {
        Operation::Rename { old, new, .. } => vec![old, new],
        Operation::MoveAll { from, to } => vec![from, to],
        Operation::Move { names, to, .. } => {
            let is_from_named_file = |name: &&String| {
                project
                    .target(name)
                    .is_ok_and(|target| is_spelt_in(task, stem(&target.module.path)))
            };
            names
                .iter()
                .filter(|name| !is_from_named_file(name))
                .chain([to])
                .map(String::as_str)
                .collect()
        }
        Operation::Parameters {
            function,
            alteration,
        } => match alteration {
            Alteration::Add(new) => {
                let values = [(&new.default, false), (&new.passed, true)];
                if let Some(value) = values.into_iter().find_map(|(value, is_passed)| {
                    value
                        .as_ref()
                        .filter(|value| is_invented(task, value, is_passed))
                }) {
                    return Some(format!("the task does not give the value {value}"));
                }
                vec![function, &new.name]
            }
            Alteration::Remove(name) | Alteration::Rename(_, name) => vec![function, name],
            Alteration::Reorder(_) => vec![function],
        },
        Operation::AddImport { module, .. } => vec![module],
        // Its words must mostly be the task's.
        Operation::Edit(what) => {
            let (mut own, known) = (words_of(what), words_of(task));
            own.retain(|word| word.len() > 3);
            let shared = own.iter().filter(|word| known.contains(word)).count();
            return (3 * shared <= 2 * own.len()).then(|| "the task asks for no such edit".into());
        }
    };
    let is_there = |written: &&str| {
        is_spelt_in(task, last_name(written))
            || mentions(&task.to_lowercase(), &last_name(written).to_lowercase())
    };
    needed
        .into_iter()
        .find(|written| !is_there(written))
        .map(|written| format!("the task does not name `{}`", last_name(written)))
}

/// The identifiers in the task that are code by their form, and that the project does not have.
pub fn absent_names(project: &Project, task: &str) -> Vec<String> {
    let is_code = |name: &&str| {
        parts(name).len() > 1
            && (name.contains('_')
                || name.starts_with(char::is_lowercase)
                || parts(name).iter().all(|part| part.len() > 2))
    };
    let absent = names(task)
        .filter(is_code)
        .filter(|name| !project.has_word(name));
    absent
        .map(str::to_owned)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn kind(item: &Item) -> &'static str {
    match item.kind {
        Kind::Function => "functions",
        Kind::Container | Kind::Type => "classes",
        Kind::Value | Kind::TestCase => "values",
    }
}

/// The definitions and files that the task's words may mean, a line for each. It is empty if there are none.
pub fn names_for(project: &Project, task: &str) -> String {
    let written: Vec<_> = names(task).collect();
    let mut candidates: Vec<String> = written
        .iter()
        .filter(|word| word.len() > 2)
        .map(|word| word.to_string())
        .collect();
    for run in (2..=LONGEST_NAME).flat_map(|length| written.windows(length)) {
        let capital = |word: &&str| {
            word[..word.ceil_char_boundary(1)].to_uppercase() + &word[word.ceil_char_boundary(1)..]
        };
        let tail: String = run[1..].iter().map(capital).collect();
        candidates.extend([
            run.join("_").to_lowercase(),
            format!("{}{tail}", run[0]),
            format!("{}{tail}", capital(&run[0])),
        ]);
    }
    // Names of several words are the likeliest to be meant, and a plain word may be only a word.
    candidates.sort_by_key(|name| parts(name).len() == 1);
    let mut seen = BTreeSet::new();
    candidates.retain(|name| seen.insert(name.clone()));
    let mut lines = Vec::new();
    for name in candidates.iter().filter(|name| project.is_defined(name)) {
        let is_plain_word = parts(name).len() == 1
            && !task.contains(&format!("{name}("))
            && !task.contains(&format!("`{name}"));
        let mut namesakes = project.namesakes(name);
        namesakes.retain(|target| {
            !is_plain_word
                || (lines.is_empty()
                    && !is_test(&target.module.path)
                    && target.item.owner.is_none()
                    && target.item.kind != Kind::Value)
        });
        for target in namesakes.iter().take(3) {
            let list = target.item.parameters.as_ref().map(|_| {
                format!(
                    "({})",
                    target
                        .module
                        .source
                        .parameters(&target.item)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            });
            let owner = target.item.owner.as_ref().map(|owner| format!("{owner}."));
            lines.push(format!(
                "{}{name}{} in {}",
                owner.unwrap_or_default(),
                list.unwrap_or_default(),
                target.module.path
            ));
        }
    }
    lines.truncate(DEFINITIONS_NAMED);
    let has_definition = lines
        .iter()
        .any(|line| parts(names(line).next().unwrap_or_default()).len() > 1);
    let files = candidates
        .iter()
        .flat_map(|name| project.files_named(name).into_iter().take(2))
        .filter(|path| !is_test(path) || task.contains(crate::files::file_name(path)));
    for (at, module) in files
        .filter_map(|path| project.module(path))
        .take(FILES_NAMED)
        .enumerate()
    {
        let mut line = module.path.clone();
        // Only the first of two files is likely to be where the code comes from.
        for wanted in ["functions", "classes", "values"]
            .into_iter()
            .filter(|_| !has_definition && at < 2)
        {
            let own: Vec<_> = module
                .definitions()
                .filter(|item| kind(item) == wanted)
                .map(|item| item.name.as_str())
                .collect();
            if !own.is_empty() && (at == 0 || own.len() < DEFINITIONS_PER_FILE / 2) {
                line += &format!(
                    "; its {wanted}: {}",
                    smallcode_protocol::wording::some_of(&own, DEFINITIONS_PER_FILE)
                );
            }
        }
        lines.push(line);
    }
    lines.join("\n")
}

impl Project {
    /// Whether some line seems to define the name. That spares parsing each file that has a common word.
    fn is_defined(&self, name: &str) -> bool {
        let keywords = [
            "def ",
            "class ",
            "fn ",
            "func ",
            "function ",
            "type ",
            "struct ",
            "enum ",
            "trait ",
            "interface ",
            "const ",
            "static ",
            "var ",
            "let ",
            ") ",
            "\n",
            "\n  ",
            "\n\t",
        ];
        let code = self
            .files
            .texts
            .iter()
            .filter(|(path, text)| text.contains(name) && dialect_of(path).is_some());
        code.into_iter().any(|(_, text)| {
            crate::mentions::places(text, name).iter().any(|at| {
                keywords
                    .iter()
                    .any(|keyword| text[..at.start].ends_with(keyword))
            })
        })
    }
}
