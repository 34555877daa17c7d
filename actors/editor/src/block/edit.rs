//! Decides how a code block changes a file, and makes the new text.

use super::hunks::{self, Hunk, Relocation};
use super::imports::with_imports;
use super::intent::Intent;
use super::namesake::{Namesakes, WRAPPER};
use super::splice::Splice;
use crate::patch::{self, Refusal};
use smallcode_languages::Language;
use smallcode_languages::Methods;
use smallcode_languages::language_of;
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::words;
use smallcode_syntax::{Item, Kind, Source, descendants, outline};
use std::collections::HashSet;

const LINES_THAT_MAY_GO: usize = 8;

/// A file, and the circumstances in which a model wrote a code block for it.
#[derive(Default)]
pub struct BlockEdit<'a> {
    pub path: &'a str,
    /// The file's text; empty for a new one.
    pub file: &'a str,
    /// Whether the model has seen all of it.
    pub was_shown: bool,
    /// The task in its author's words.
    pub task: &'a str,
    /// All of the model's reply.
    pub reply: &'a str,
    /// A line of the definition that was asked for.
    pub focus: Option<usize>,
}

/// A file after a block was applied.
#[derive(Debug)]
pub struct Edited {
    pub text: String,
    /// Names that the changed functions use, and that seem to exist nowhere.
    pub unknown_names: Vec<String>,
    /// Whether a changed function ignores a parameter that it should be expected to use.
    pub ignores_parameter: bool,
}

impl<'a> BlockEdit<'a> {
    pub fn new(path: &'a str, file: &'a str, task: &'a str) -> Self {
        Self {
            path,
            file,
            task,
            ..Self::default()
        }
    }

    /// The error says why the block was not used, in words for the model.
    pub fn apply(&self, block: &str) -> Result<Edited, String> {
        let plain = |text: String| Edited {
            text,
            unknown_names: Vec::new(),
            ignores_parameter: false,
        };
        let is_patch_file = [".diff", ".patch"]
            .iter()
            .any(|end| self.path.ends_with(end));
        // A file that is about such blocks has their markers in it already.
        if let Some(hunks) =
            hunks::read(block).filter(|_| !is_patch_file && hunks::read(self.file).is_none())
        {
            if Relocation::read(block).is_some_and(|relocation| relocation.to.is_none()) {
                return Err("it deletes the file, where a definition was asked for".into());
            }
            return self.patched(&hunks?).map(plain);
        }
        if self.file.trim().is_empty() {
            return Ok(plain(block.into()));
        }
        let file =
            language_of(self.path).and_then(|language| Source::parse(language, self.file.into()));
        let is_function = |name: &str| {
            file.iter()
                .flat_map(|file| &file.items)
                .any(|item| item.kind == Kind::Function && item.name == name)
        };
        let intent = Intent::new(self.task, self.reply, is_function);
        let Some(file) = file else {
            return self.unparsed(block, &intent).map(plain);
        };
        let reply = parse_block(file.language, block).ok_or("it does not parse")?;
        if let Some(line) = reply
            .certain_error()
            .filter(|_| file.certain_error().is_none())
        {
            return Err(format!(
                "its syntax is broken at: {}",
                reply.slice(&reply.line(line)).trim()
            ));
        }
        if let Some(line) = crate::elision::placeholder(self.file, block)
            .filter(|line| is_inside_function(&reply, line))
        {
            return Err(format!(
                "`{line}` would replace real code. Write each definition out"
            ));
        }
        let namesakes = Namesakes {
            file: &file,
            reply: &reply,
            intent: &intent,
            focus: self.focus,
        };
        let splice = Splice::new(namesakes);
        let text = if self.was_shown && namesakes.is_whole() {
            splice.into_whole()
        } else {
            splice.into_file()?
        };
        review(&file, text)
    }

    fn patched(&self, hunks: &[Hunk]) -> Result<String, String> {
        let mut text = self.file.to_owned();
        for Hunk { old, new } in hunks {
            if old.trim().is_empty() {
                text.extend([
                    if text.is_empty() || text.ends_with('\n') {
                        ""
                    } else {
                        "\n"
                    },
                    new,
                ]);
                continue;
            }
            text = match patch::apply(text.as_bytes(), old, new) {
                Ok(patched) => String::from_utf8_lossy(&patched).into_owned(),
                Err(Refusal::NoMatch(nearest)) => {
                    return Err(format!("the text to replace is not in the file. {nearest}"));
                }
                Err(Refusal::Other(why)) => {
                    return Err(why.replace("old_str", "the text to replace"));
                }
            };
        }
        Ok(text)
    }

    /// Without a grammar, a block can only be the whole file.
    fn unparsed(&self, block: &str, intent: &Intent) -> Result<String, String> {
        if !self.was_shown {
            return Err(
                "you have not seen all of the file. Reply with a SEARCH/REPLACE block".into(),
            );
        }
        let defined = outline(self.path, self.file)
            .into_iter()
            .filter(|heading| heading.defines);
        let lines: Vec<_> = self.file.lines().collect();
        let defined = defined
            .filter(|heading| !lines[heading.line].contains('='))
            .map(|heading| heading.name);
        let lost: Vec<_> = defined
            .filter(|name| !block.contains(name) && !intent.lets_go(name))
            .collect();
        if !lost.is_empty() {
            return Err(format!(
                "it leaves out {}. Reply with the whole file",
                some_of(&lost, 5)
            ));
        }
        let kept = lines
            .iter()
            .filter(|line| !line.trim().is_empty() && block.contains(line.trim()))
            .count();
        if lines.len() >= 2 * block.lines().count() + LINES_THAT_MAY_GO && 2 * kept < lines.len() {
            return Err(
                "it is much shorter than the file. Reply with the whole file, or with a SEARCH/REPLACE block".into()
            );
        }
        Ok(block.into())
    }
}

/// Methods alone parse only inside a class or an object.
fn parse_block(language: &'static Language, block: &str) -> Option<Source> {
    let bare = Source::parse(language, block.replace("\r\n", "\n"))?;
    if bare.first_error.is_none() && bare.members(None).next().is_some()
        || !matches!(
            language.methods,
            Methods::NeedClass | Methods::AreAllFunctions
        )
    {
        return Some(bare);
    }
    let wrappings = [
        format!("class {WRAPPER} {{\n{}\n}}", bare.text),
        format!("const {WRAPPER} = {{\n{}\n}}", bare.text),
    ];
    let has_methods = |source: &Source| source.items.iter().any(|item| item.kind == Kind::Function);
    let wrapped = wrappings
        .into_iter()
        .filter_map(|text| Source::parse(language, text))
        .filter(has_methods);
    // Where the parser stumbles over every reading, the one with the fewest errors is meant.
    let errors = |source: &Source| {
        descendants(source.root(), |_| false)
            .filter(|node| node.is_error())
            .count()
    };
    let best = wrapped
        .min_by_key(errors)
        .filter(|wrapped| wrapped.first_error.is_none() || !has_methods(&bare));
    Some(best.unwrap_or(bare))
}

fn is_inside_function(reply: &Source, line: &str) -> bool {
    let at = reply.text.find(line).unwrap_or_default();
    let below_header = |item: &Item| {
        item.code.start < at
            && reply.indentation_at(at).len() > reply.indentation_at(item.code.start).len()
    };
    let last = reply.items.iter().rfind(|item| item.code.start < at);
    last.is_some_and(|item| item.kind != Kind::Container && below_header(item))
}

/// Adds the standard imports that the changed functions plainly need, and notes what else is wrong with them.
fn review(before: &Source, text: String) -> Result<Edited, String> {
    let parse =
        |text: String| Source::parse(before.language, text).ok_or("the file would no longer parse");
    let mut after = parse(text)?;
    if after.certain_error().is_some() && before.certain_error().is_none() {
        return Err("it does not fit into the file. Reply with each definition whole, as the file declares it".into());
    }
    let old_code: HashSet<_> = before
        .items
        .iter()
        .map(|item| before.slice(&item.code))
        .collect();
    let changed = |after: &Source| {
        let is_changed = |item: &Item| {
            item.kind == Kind::Function && !old_code.contains(after.slice(&item.code))
        };
        (0..after.items.len())
            .filter(|at| is_changed(&after.items[*at]))
            .collect::<Vec<_>>()
    };
    let mut missing: Vec<_> = changed(&after)
        .into_iter()
        .flat_map(|at| after.missing_imports(at))
        .collect();
    missing.sort();
    missing.dedup();
    // A name that the file used before comes from somewhere, even if that cannot be seen.
    let was_used = |name: &str| {
        before
            .names
            .iter()
            .any(|used| before.slice(&used.range) == name)
    };
    if !before.language.binds_every_name {
        missing.retain(|statement| !words(statement).next_back().is_some_and(was_used));
    }
    if !missing.is_empty() {
        after = parse(with_imports(&after, after.text.clone(), &missing))?;
    }
    let changed = changed(&after);
    let old_unknown = |item: &Item| {
        before
            .items
            .iter()
            .position(|old| old.name == item.name)
            .map(|at| before.unknown_names(at))
            .unwrap_or_default()
    };
    let mut unknown_names = Vec::new();
    for at in &changed {
        let tolerated = old_unknown(&after.items[*at]);
        unknown_names.extend(
            after
                .unknown_names(*at)
                .into_iter()
                .filter(|name| !tolerated.contains(name))
                .map(str::to_owned),
        );
    }
    let ignores_parameter = changed
        .iter()
        .any(|at| ignores_parameter(before, &after, &after.items[*at]));
    Ok(Edited {
        text: after.text,
        unknown_names,
        ignores_parameter,
    })
}

fn unused_parameters<'a>(source: &'a Source, item: &Item) -> Vec<&'a str> {
    let body = source.names_in(item.body.as_ref().unwrap_or(&(0..0)));
    let is_used = |parameter: &str| {
        body.iter()
            .any(|name| source.slice(&name.range) == parameter)
    };
    let matters =
        |parameter: &&str| !parameter.starts_with('_') && !matches!(*parameter, "self" | "cls");
    source
        .parameters(item)
        .filter(matters)
        .filter(|parameter| !is_used(parameter))
        .collect()
}

/// A function that used none of its parameters was a stub, and is now expected to use them all.
fn ignores_parameter(before: &Source, after: &Source, new: &Item) -> bool {
    let old = before
        .items
        .iter()
        .find(|old| old.name == new.name && old.owner == new.owner);
    let in_use = |old: &&Item| {
        unused_parameters(before, old).len()
            < before
                .parameters(old)
                .filter(|name| *name != "self")
                .count()
    };
    let tolerated = old
        .filter(in_use)
        .map(|old| unused_parameters(before, old))
        .unwrap_or_default();
    unused_parameters(after, new)
        .iter()
        .any(|name| !tolerated.contains(name))
}
