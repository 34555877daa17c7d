//! What calls must exercise before they say anything about a new version of a file.

use crate::function::{MOST_FAULTS, faults_in, full_name, is_unsteady};
use smallcode_mutation::{Fault, Mutation};
use smallcode_protocol::words::mentions;
use smallcode_syntax::edit::narrowed;
use smallcode_syntax::{Item, Kind, Source};
use std::ops::Range;

/// One version of a changed function.
pub struct Rewritten<'a> {
    pub source: &'a Source,
    pub function: &'a Item,
    /// In its changed lines. The first may be a failure that is planted before them.
    pub faults: Vec<Mutation>,
}

/// Each changed function as it is now, and as it was: a dropped branch shows only in the old code.
///
/// `None` where no call could settle the matter, as when something other than a function has changed.
pub fn rewritten<'a>(old: &'a Source, new: &'a Source) -> Option<Vec<Rewritten<'a>>> {
    if skeleton(old) != skeleton(new) || !only_adds_imports(old, new) {
        return None;
    }
    let mut earlier = outermost(old);
    let mut all = Vec::new();
    for function in outermost(new) {
        let namesake = earlier
            .iter()
            .position(|other| full_name(other) == full_name(function));
        let Some(before) = namesake.map(|at| earlier.remove(at)) else {
            all.push(Rewritten::new(new, function, function.code.clone())?);
            continue;
        };
        let (was, is) = (old.slice(&before.code), new.slice(&function.code));
        if was == is {
            continue;
        }
        let edit = narrowed(was, is);
        let around = |item: &Item, length: usize| {
            let start = item.code.start + edit.range.start;
            start.saturating_sub(1)..start + length + 1
        };
        all.push(Rewritten::new(
            new,
            function,
            around(function, edit.text.len()),
        )?);
        all.push(Rewritten::new(
            old,
            before,
            around(before, edit.range.len()),
        )?);
    }
    (earlier.is_empty() && !all.is_empty()).then_some(all)
}

impl<'a> Rewritten<'a> {
    fn new(source: &'a Source, function: &'a Item, changed: Range<usize>) -> Option<Self> {
        let mut faults = faults_in(source, function, &changed);
        if faults.len() >= MOST_FAULTS || is_unsteady(source, function) {
            return None;
        }
        faults.retain(|one| {
            let is_within = one.range.start < changed.end && changed.start < one.range.end;
            is_within || one.fault == Fault::Planted
        });
        (!faults.is_empty()).then_some(Self {
            source,
            function,
            faults,
        })
    }
}

fn outermost(source: &Source) -> Vec<&Item> {
    let mut found: Vec<&Item> = Vec::new();
    for item in source
        .items
        .iter()
        .filter(|item| item.kind == Kind::Function)
    {
        if found
            .last()
            .is_none_or(|outer| !outer.code.contains(&item.code.start))
        {
            found.push(item);
        }
    }
    found
}

/// The words of all that is no function, import or comment. Decorators are among them.
fn skeleton(source: &Source) -> Vec<u8> {
    let mut text = source.text.clone().into_bytes();
    let functions = outermost(source).into_iter().map(|item| &item.code);
    let imports = source.imports.iter().map(|import| &import.range);
    for range in functions.chain(imports).chain(&source.comments) {
        text[range.clone()].fill(b' ');
    }
    text.retain(|byte| !byte.is_ascii_whitespace());
    text
}

/// Any other change to the imports could reach functions that look the same.
fn only_adds_imports(old: &Source, new: &Source) -> bool {
    let mut added: Vec<_> = new.imports.iter().collect();
    for import in &old.imports {
        let written = old.slice(&import.range);
        let Some(at) = added
            .iter()
            .position(|other| new.slice(&other.range) == written)
        else {
            return false;
        };
        added.remove(at);
    }
    let mut names = added.iter().flat_map(|import| import.names());
    names.all(|name| name != "*" && !mentions(&old.text, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str =
        "import os\nSIZE = 1\n\ndef f(n):\n    if n is None:\n        return 0\n    return n + 1\n";

    /// The faults of each version.
    fn faults(new: &str) -> Option<Vec<usize>> {
        let python = smallcode_languages::language_of("a.py").unwrap();
        let [old, new] = [OLD, new].map(|text| Source::parse(python, text.into()).unwrap());
        Some(
            rewritten(&old, &new)?
                .iter()
                .map(|one| one.faults.len())
                .collect(),
        )
    }

    #[test]
    fn a_dropped_branch_must_be_exercised_in_the_old_code() {
        let faults = faults(&OLD.replace("    if n is None:\n        return 0\n", "")).unwrap();
        assert!(faults[1] > faults[0], "{faults:?}");
    }

    #[test]
    fn calls_prove_nothing_beyond_functions_and_new_imports() {
        let changed = OLD.replace("n + 1", "1 + n");
        assert!(faults(&format!("import sys\n{changed}")).is_some());
        for (from, to) in [
            ("SIZE = 1", "SIZE = 2"),
            ("import os", "import posix as os"),
            ("import os", "import os\nfrom a import SIZE"),
            ("def f", "@cache\ndef f"),
            ("def f", "def g"),
            ("1 + n", "n + random()"),
        ] {
            assert_eq!(faults(&changed.replace(from, to)), None, "{to}");
        }
    }
}
