//! What calls must exercise before they say anything about a new version of a file.

use crate::function::{full_name, is_exit, is_unsteady, statements_in};
use smallcode_mutation::Mutation;
use smallcode_protocol::words::mentions;
use smallcode_syntax::edit::narrowed;
use smallcode_syntax::{Item, Kind, Source};
use std::ops::Range;

/// More would take minutes of runs.
const MOST_STATEMENTS: usize = 16;

/// A changed statement, in one version of its function.
pub struct Rewritten<'a> {
    pub source: &'a Source,
    pub function: &'a Item,
    /// A failure before it, which tells the calls that reach it.
    pub plant: Mutation,
    pub faults: Vec<Mutation>,
}

/// Each changed statement as it is now, and as it was: a dropped branch shows only in the old code.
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
            all.extend(changed(new, function, function.code.clone())?);
            continue;
        };
        let (was, is) = (old.slice(&before.code), new.slice(&function.code));
        if was == is {
            continue;
        }
        // No fault would show that a parameter's default has changed.
        if old.slice(&before.header()) != new.slice(&function.header()) {
            return None;
        }
        let edit = narrowed(was, is);
        let around = |item: &Item, length: usize| {
            let start = item.code.start + edit.range.start;
            start.saturating_sub(1)..start + length + 1
        };
        all.extend(changed(new, function, around(function, edit.text.len()))?);
        all.extend(changed(old, before, around(before, edit.range.len()))?);
    }
    (earlier.is_empty() && (1..=MOST_STATEMENTS).contains(&all.len())).then_some(all)
}

fn changed<'a>(
    source: &'a Source,
    function: &'a Item,
    bytes: Range<usize>,
) -> Option<Vec<Rewritten<'a>>> {
    if is_unsteady(source, function) {
        return None;
    }
    let is_changed = |one: &Mutation| one.range.start < bytes.end && bytes.start < one.range.end;
    let mut all = Vec::new();
    for statement in statements_in(source, function, &bytes) {
        let mut faults = statement.mutations();
        faults.retain(is_changed);
        // What it returns or raises is compared. What else it does must be shown to matter.
        if faults.is_empty() && !is_exit(source, &statement) {
            faults.extend(statement.removal());
        }
        faults.extend(statement.ignored_operands().into_iter().filter(is_changed));
        all.push(Rewritten {
            source,
            function,
            plant: statement.plant()?,
            faults,
        });
    }
    Some(all)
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

    /// The line of each statement that must be reached.
    fn faults(new: &str) -> Option<Vec<String>> {
        let python = smallcode_languages::language_of("a.py").unwrap();
        let [old, new] = [OLD, new].map(|text| Source::parse(python, text.into()).unwrap());
        let line = |one: &Rewritten| {
            one.source.text[one.plant.range.start..]
                .lines()
                .next()
                .unwrap()
                .into()
        };
        Some(rewritten(&old, &new)?.iter().map(line).collect())
    }

    #[test]
    fn a_dropped_branch_must_be_exercised_in_the_old_code() {
        let lines = faults(&OLD.replace("    if n is None:\n        return 0\n", "")).unwrap();
        assert!(lines.contains(&"return 0".into()), "{lines:?}");
    }

    /// One function for each statement, as its whole body.
    fn versions(statements: [&str; 2]) -> [Source; 2] {
        let python = smallcode_languages::language_of("a.py").unwrap();
        statements.map(|statement| {
            Source::parse(python, format!("def f(a, b):\n    {statement}\n")).unwrap()
        })
    }

    #[test]
    fn a_rewritten_operand_must_be_seen_to_decide() {
        let [old, new] = versions([
            "return type(a) == type(b) and a.n == b.n",
            "return isinstance(a, type(b)) and a.n == b.n",
        ]);
        let statements = rewritten(&old, &new).unwrap();
        let mut faults = statements[0].faults.iter().map(|one| one.describe(&new));
        assert!(faults.any(|one| one == "`True` in place of `isinstance(a, type(b))`"));
    }

    #[test]
    fn a_statement_with_operands_must_still_be_seen_to_matter() {
        let [old, new] = versions(["b.add(a.m or b)", "b.add(a.n or b)"]);
        let statements = rewritten(&old, &new).unwrap();
        let faults = statements[0].faults.iter();
        let replacements: Vec<_> = faults.map(|one| &one.replacement).collect();
        assert_eq!(replacements, ["pass", "False"]);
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
            ("f(n)", "f(n=2)"),
            ("1 + n", "n + random()"),
        ] {
            assert_eq!(faults(&changed.replace(from, to)), None, "{to}");
        }
    }
}
