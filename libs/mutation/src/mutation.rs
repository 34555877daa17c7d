//! One small change to a file.

use smallcode_syntax::Source;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Mutation {
    pub fault: Fault,
    /// What is replaced, in bytes.
    pub range: Range<usize>,
    pub replacement: String,
}

/// The kind of mistake that a mutation stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A statement that always fails. It shows only whether the place is reached.
    Planted,
    Operator,
    Constant,
    SwappedArguments,
    NegatedCondition,
    /// One side of an `and` or an `or` no longer counts.
    IgnoredOperand,
    RemovedStatement,
}

impl Mutation {
    /// The file's text with the fault in it.
    pub fn apply(&self, source: &Source) -> String {
        let mut text = source.text.clone();
        text.replace_range(self.range.clone(), &self.replacement);
        text
    }

    /// The text with all these faults in it. They must not overlap.
    pub fn apply_all(mut mutations: Vec<&Self>, source: &Source) -> String {
        mutations.sort_by_key(|mutation| (mutation.range.start, mutation.range.end));
        let mut text = source.text.clone();
        for mutation in mutations.into_iter().rev() {
            text.replace_range(mutation.range.clone(), &mutation.replacement);
        }
        text
    }

    /// Such as "`>` in place of `>=`".
    pub fn describe(&self, source: &Source) -> String {
        let old = source.slice(&self.range);
        match self.fault {
            Fault::Planted => "a failure planted there".into(),
            Fault::RemovedStatement => format!("`{old}` left out"),
            _ => format!("`{}` in place of `{old}`", self.replacement),
        }
    }
}
