//! Makes a list of operations, each on the result of the last, and checks that each has left the project whole.

use crate::binding::{Form, Wanted};
use crate::change::Change;
use crate::dialect::{Sharing, dialect_of};
use crate::imports::ImportEdits;
use crate::module::Module;
use crate::operation::{Alteration, Operation};
use crate::project::Project;
use crate::target::Target;
use smallcode_protocol::wording::some_of;
use smallcode_syntax::{Kind, outwards};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// What the operations have done.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Each changed file with its text, or with none if it is gone.
    pub files: BTreeMap<String, Option<String>>,
    /// A sentence for each operation.
    pub summaries: Vec<String>,
    /// Places that were left alone, though they may mean what has changed.
    pub uncertain: Vec<String>,
}

/// All of them are made or, with the cause, none.
pub fn apply(project: &mut Project, operations: &[Operation]) -> Result<Outcome, String> {
    let mut work = Work {
        project,
        originals: BTreeMap::new(),
        outcome: Outcome::default(),
    };
    let made = operations
        .iter()
        .try_for_each(|operation| work.make(operation));
    let Work {
        project,
        originals,
        mut outcome,
    } = work;
    for (path, original) in originals {
        let text = project.files.texts.get(&path).cloned();
        if made.is_err() {
            project.put(&path, original);
        } else if text != original {
            outcome.files.insert(path, text);
        }
    }
    made.map(|()| outcome)
}

struct Work<'a> {
    project: &'a mut Project,
    originals: BTreeMap<String, Option<String>>,
    outcome: Outcome,
}

impl Work<'_> {
    fn put(&mut self, path: &str, text: Option<String>) {
        self.originals
            .entry(path.into())
            .or_insert_with(|| self.project.files.texts.get(path).cloned());
        self.project.put(path, text);
    }

    fn make(&mut self, operation: &Operation) -> Result<(), String> {
        let project = &*self.project;
        let (what, change) = match operation {
            Operation::Edit(_) => return Ok(()),
            Operation::Rename { old, new, .. }
                if dialect_of(old).is_some()
                    || (project.target(old).is_err() && project.file(old).is_ok()) =>
            {
                let from = project.file(old)?;
                let to = project.destination(new, &from.path)?;
                match project.rename_file(&from, &to)? {
                    Some(change) => (format!("renamed {} to {to}", from.path), change),
                    None => return self.move_code(from, None, new, false),
                }
            }
            Operation::Rename {
                old,
                new,
                keeps_public,
                only,
            } => {
                let target = project.target(old)?;
                let new = smallcode_protocol::words::names(new).last().unwrap_or(new);
                let kept = if *keeps_public {
                    " (its old public name stays)"
                } else {
                    ""
                };
                (
                    format!("renamed `{}` to `{new}`{kept}", target.item.name),
                    project.rename(&target, new, *keeps_public, only)?,
                )
            }
            Operation::MoveAll { from, to } => {
                return self.move_code(project.file(from)?, None, to, false);
            }
            Operation::Move {
                names,
                to,
                keeps_public,
            } => {
                let targets = names
                    .iter()
                    .map(|name| project.target(name))
                    .collect::<Result<Vec<_>, _>>()?;
                let mut by_file = BTreeMap::<_, Vec<_>>::new();
                for Target { module, item } in targets {
                    if item.owner.is_some() {
                        return Err(format!(
                            "`{}` is a member, and can only move with its class",
                            item.name
                        ));
                    }
                    by_file
                        .entry(module.path.clone())
                        .or_default()
                        .push(item.name);
                }
                for (path, names) in by_file {
                    self.move_code(self.project.file(&path)?, Some(&names), to, *keeps_public)?;
                }
                return Ok(());
            }
            Operation::Parameters {
                function,
                alteration,
            } => {
                let target = project.target(function)?;
                let what = match alteration {
                    Alteration::Add(new) => format!("added the parameter `{}` to", new.name),
                    Alteration::Remove(name) => format!("removed the parameter `{name}` of"),
                    Alteration::Rename(old, new) => {
                        format!("renamed the parameter `{old}` to `{new}` in")
                    }
                    Alteration::Reorder(_) => "reordered the parameters of".into(),
                };
                (
                    format!("{what} `{}`", target.item.name),
                    project.alter_parameters(&target, alteration)?,
                )
            }
            Operation::AddImport { file, module } => {
                let file = project.file(file).or_else(|why| {
                    project
                        .target(file)
                        .map(|target| target.module)
                        .map_err(|_| why)
                })?;
                self.commit(add_import(project, &file, module)?)?;
                self.outcome
                    .summaries
                    .push(format!("imported {module} in {}", file.path));
                return Ok(());
            }
        };
        self.outcome
            .summaries
            .push(format!("{what}, {}", change.extent()));
        self.commit(change)
    }

    fn move_code(
        &mut self,
        from: Rc<Module>,
        names: Option<&[String]>,
        to: &str,
        keeps_old: bool,
    ) -> Result<(), String> {
        let to = self.project.destination(to, &from.path)?;
        if !self.project.files.has(&to) {
            self.put(
                &to,
                Some((from.dialect.header)(
                    &self.project.files,
                    &to,
                    &from.path,
                    &from.source,
                )),
            );
            if let Some((parent, line)) = (from.dialect.declaration)(&self.project.files, &to) {
                let text = declared(&*self.project.file(&parent)?, &line);
                self.put(&parent, Some(text));
            }
        }
        let from = self.project.file(&from.path)?;
        let change = self
            .project
            .move_code(from.clone(), names, &to, keeps_old)?;
        let moved = names.map_or("everything".into(), |names| {
            some_of(
                &names
                    .iter()
                    .map(|name| format!("`{name}`"))
                    .collect::<Vec<_>>(),
                5,
            )
        });
        self.outcome.summaries.push(format!(
            "moved {moved} from {} to {to}, {}",
            from.path,
            change.extent()
        ));
        let mut paths: Vec<_> = change.paths().into_iter().collect();
        let was_circular: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| self.circles(path))
            .map(|(path, other, _)| (path, other))
            .collect();
        self.commit(change)?;
        // Where there is a choice, the file that the code has left gives way first.
        paths.sort_by_key(|path| (*path != from.path, *path == to));
        for path in paths.iter().filter(|_| from.dialect.forbids_circles) {
            while let Some((_, other, _)) =
                self.circles(path).into_iter().find(|(path, other, _)| {
                    !was_circular.contains(&(path.clone(), other.clone()))
                        && (path == &to || [from.id(), to.clone()].contains(other))
                })
            {
                let Some(change) = import_late(self.project, &*self.project.file(path)?, &other)
                else {
                    break;
                };
                self.commit(change)?;
            }
        }
        match paths
            .iter()
            .flat_map(|path| self.circles(path))
            .find(|(path, other, _)| {
                from.dialect.forbids_circles
                    && !was_circular.contains(&(path.clone(), other.clone()))
            }) {
            Some((path, _, way)) => Err(format!(
                "it would make a circle of imports: {path} → {}",
                way.join(" → ")
            )),
            None => Ok(()),
        }
    }

    /// Each module that the file loads and that leads back to it, with the way.
    fn circles(&self, path: &str) -> Vec<(String, String, Vec<String>)> {
        let Some(module) = self
            .project
            .module(path)
            .filter(|module| module.dialect.forbids_circles && !path.ends_with("_test.go"))
        else {
            return Vec::new();
        };
        let loaded = module
            .bindings()
            .iter()
            .filter(|binding| binding.is_top_level)
            .filter_map(|binding| binding.module.clone());
        let loaded: BTreeSet<_> = loaded.filter(|other| *other != module.id()).collect();
        loaded
            .into_iter()
            .filter_map(|other| {
                Some((
                    path.into(),
                    other.clone(),
                    self.project.way_back(&other, &module.id())?,
                ))
            })
            .collect()
    }

    fn commit(&mut self, change: Change) -> Result<(), String> {
        let paths = change.paths();
        let mut faults = BTreeMap::new();
        let mut texts = Vec::new();
        for path in &paths {
            faults.insert(path.clone(), self.faults(path));
            texts.push((
                path,
                change.text_of(
                    path,
                    self.project
                        .files
                        .texts
                        .get(path)
                        .map_or("", String::as_str),
                )?,
            ));
        }
        texts
            .into_iter()
            .for_each(|(path, text)| self.put(path, Some(text)));
        for (from, to) in &change.moves {
            let text = self.project.files.texts.get(from).cloned();
            self.put(from, None);
            to.iter().for_each(|to| self.put(to, text.clone()));
        }
        for (path, before) in faults {
            if let Some(fault) = self.faults(&path).into_iter().nth(before.len()) {
                return Err(format!("it would leave {path} with {fault}"));
            }
        }
        self.outcome.uncertain.extend(change.uncertain);
        Ok(())
    }

    /// Syntax errors, and imports from the project that lead nowhere.
    fn faults(&self, path: &str) -> Vec<String> {
        let Some(module) = self.project.module(path) else {
            return Vec::new();
        };
        let is_lost = |binding: &&crate::binding::Binding| {
            let is_own = binding.module.is_some() || binding.spelled.starts_with('.');
            is_own
                && binding.form == Form::Name
                && !binding.local.is_empty()
                && self.project.follow(&module, binding, 0).is_none()
                && !self.passes_on_foreign(&module, binding)
        };
        let lost = module.bindings().iter().filter(is_lost).map(|binding| {
            format!(
                "an import of `{}` that leads nowhere",
                module.text(&binding.name)
            )
        });
        module
            .source
            .first_error
            .map(|line| format!("a syntax error on line {line}"))
            .into_iter()
            .chain(lost)
            .collect()
    }

    /// Whether the module that it names has the word at all, as it may from a library, or under a condition.
    fn passes_on_foreign(&self, module: &Module, binding: &crate::binding::Binding) -> bool {
        let home = binding
            .module
            .as_ref()
            .and_then(|home| self.project.module(home));
        home.is_some_and(|home| {
            home.occurrences(module.text(&binding.name))
                .next()
                .is_some()
        })
    }
}

/// The file's text with the line among its declarations of modules.
fn declared(parent: &Module, line: &str) -> String {
    let text = &parent.source.text;
    let others = parent
        .imports
        .modules
        .iter()
        .filter(|(at, _)| !parent.is_in_import(at.start));
    let ending = parent.line_ending();
    let (at, gap) = match others
        .map(|(at, _)| smallcode_syntax::edit::whole_lines(text, at).end)
        .next_back()
    {
        Some(end) => (end, ""),
        None => (
            parent
                .bindings()
                .iter()
                .map(|binding| binding.statement.start)
                .chain(parent.top_level().map(|item| item.whole().start))
                .min()
                .unwrap_or(text.len()),
            ending,
        ),
    };
    format!("{}{line}{ending}{gap}{}", &text[..at], &text[at..])
}

fn add_import(project: &Project, file: &Module, module: &str) -> Result<Change, String> {
    let entry = match (file.dialect.sharing, file.source.language.family) {
        (Sharing::ByFolder, _) => format!("\"{module}\""),
        (_, "python") => module.trim_start_matches("import ").into(),
        _ => return Err("an import that names nothing can be added only in Python and Go".into()),
    };
    let mut change = Change::default();
    let wanted = Wanted {
        form: Form::Module,
        module: None,
        spelled: entry.trim_matches('"').into(),
        entry,
        like: String::new(),
    };
    // It goes before the file's other plain imports, where those of the standard library are.
    let first = file.bindings().iter().find(|binding| {
        binding.is_top_level && binding.spelled != "__future__" && file.dialect.has_function_scopes
    });
    let edits = ImportEdits {
        added: vec![(wanted, first.map(|binding| binding.statement.clone()))],
        ..ImportEdits::default()
    };
    project.edit_imports(&mut change, file, &edits);
    Ok(change)
}

/// Has each function import what it uses of `other` itself, which breaks a circle. `None` if the file needs it as it loads.
fn import_late(project: &Project, module: &Module, other: &str) -> Option<Change> {
    let mut edits = ImportEdits::default();
    for binding in module
        .bindings()
        .iter()
        .filter(|binding| binding.is_top_level && binding.module.as_deref() == Some(other))
    {
        let uses: Vec<_> = module
            .occurrences(&binding.local)
            .filter(|name| !module.is_in_import(name.range.start) && module.is_plain(name))
            .collect();
        if !module.dialect.has_function_scopes || binding.form != Form::Name || uses.is_empty() {
            return None;
        }
        for name in uses {
            let mut functions = module
                .source
                .items
                .iter()
                .filter(|item| item.kind == Kind::Function);
            let function = functions.find(|item| {
                item.body
                    .as_ref()
                    .is_some_and(|body| body.contains(&name.range.start))
            })?;
            let body = outwards(module.node(function.body.as_ref()?))
                .find(|node| node.kind() == "block")?;
            let first = body
                .named_children(&mut body.walk())
                .find(|node| !node.is_extra() && Some(node.byte_range()) != function.docstring)?;
            if module.source.line_of(first.start_byte())
                == module.source.line_of(function.code.start)
            {
                return None;
            }
            edits.add(
                binding.wanted(&module.source.text),
                Some(first.byte_range()),
            );
        }
        edits.removed.push(binding.entry.clone());
    }
    let mut change = Change::default();
    project.edit_imports(&mut change, module, &edits);
    Some(change).filter(|_| !edits.removed.is_empty())
}
