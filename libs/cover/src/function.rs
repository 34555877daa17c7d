//! A function under test, and the faults that are tried in it.

use smallcode_mutation::{Mutation, Statement};
use smallcode_protocol::words::names;
use smallcode_syntax::{Item, Source, descendants};
use std::collections::BTreeMap;
use std::ops::Range;

const MOST_FAULTS: usize = 40;
/// Names of the standard libraries by which a result comes to depend on the moment or the machine.
const UNSTEADY: [&str; 23] = [
    "localtime",
    "gmtime",
    "time_ns",
    "now",
    "Now",
    "utcnow",
    "today",
    "SystemTime",
    "monotonic",
    "perf_counter",
    "random",
    "rand",
    "uuid4",
    "urandom",
    "getcwd",
    "Getwd",
    "cwd",
    "gethostname",
    "Hostname",
    "getpid",
    "expanduser",
    "homedir",
    "urlopen",
];

/// These read the clock only when they are called without arguments.
const CLOCKS: [&str; 2] = ["Date", "time"];

/// `Cart.total`
pub fn full_name(item: &Item) -> String {
    match &item.owner {
        Some(owner) => format!("{owner}.{}", item.name),
        None => item.name.clone(),
    }
}

/// Whether the code reads a clock, chance or the machine. Runs find out the rest.
pub fn is_unsteady(source: &Source, item: &Item) -> bool {
    let parameters: Vec<_> = source.parameters(item).collect();
    source.names_in(&item.code).iter().any(|name| {
        let word = source.slice(&name.range);
        let is_bare_call = source
            .slice(&(name.range.end..item.code.end))
            .starts_with("()");
        let is_known = UNSTEADY.contains(&word) || (CLOCKS.contains(&word) && is_bare_call);
        is_known && !parameters.contains(&word)
    })
}

/// Those of the function's statements that touch `within`, in their order.
pub(crate) fn statements_in<'a>(
    source: &'a Source,
    item: &Item,
    within: &Range<usize>,
) -> Vec<Statement<'a>> {
    let Some(body) = &item.body else {
        return Vec::new();
    };
    let docs = item.docstring.clone().unwrap_or_default();
    let leaves = source
        .root()
        .descendant_for_byte_range(body.start, body.end)
        .into_iter()
        .flat_map(|node| descendants(node, |_| false));
    let starts = leaves
        .filter(|node| node.child_count() == 0 && !node.is_extra())
        .filter(|node| node.start_byte() < within.end && within.start < node.end_byte())
        .map(|node| node.start_byte());
    let mut statements = BTreeMap::new();
    for start in starts.filter(|start| body.contains(start) && !docs.contains(start)) {
        let statement = Statement::at(source, start, &item.code);
        statements.extend(
            statement
                .map(|statement| ((statement.range().start, statement.range().end), statement)),
        );
    }
    statements.into_values().collect()
}

/// Without such a statement, the code might not compile.
pub(crate) fn is_exit(source: &Source, statement: &Statement) -> bool {
    let first = names(source.slice(&statement.range())).next();
    matches!(first, Some("return" | "raise" | "throw"))
}

/// The first, if any, is a failure planted at the function's start.
pub fn faults_in(source: &Source, item: &Item) -> Vec<Mutation> {
    let statements = statements_in(source, item, &item.code);
    let mut faults = Vec::from_iter(statements.iter().find_map(Statement::plant));
    for statement in &statements {
        let mut own = statement.mutations();
        own.retain(|fault| item.code.contains(&fault.range.start));
        if own.is_empty() && is_exit(source, statement) {
            own.extend(
                statement
                    .plant()
                    .filter(|plant| faults.iter().all(|known| known.range != plant.range)),
            );
        } else if own.is_empty() {
            own.extend(statement.removal());
        }
        faults.extend(own);
    }
    faults.truncate(MOST_FAULTS);
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_told_from_a_name_that_ends_like_one() {
        let judge = |path: &str, text: &str| {
            let language = smallcode_languages::language_of(path).unwrap();
            let source = Source::parse(language, text.into()).unwrap();
            is_unsteady(&source, &source.items[0])
        };
        assert!(judge("a.py", "def f():\n    return time()\n"));
        assert!(judge("a.js", "function f() { return new Date(); }\n"));
        assert!(!judge("a.py", "def f():\n    return lifetime()\n"));
        assert!(!judge("a.js", "function f(n) { return new Date(n); }\n"));
    }
}
