//! What is recorded of a `cover` chore: the faults that were tried in a file, and how many the tests catch.

use crate::wording::{counted, some_of};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What one commit, or all so far, did for the tests of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Covering {
    /// Those that have had their turn.
    pub functions: Vec<String>,
    pub faults: usize,
    pub caught_before: usize,
    pub caught_after: usize,
    pub tests: usize,
    /// Results that look like bugs. No test records them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<String>,
    pub functions_left: usize,
}

impl Covering {
    /// Takes in later work on the same file.
    pub fn add(&mut self, later: &Self) {
        self.functions.extend(later.functions.iter().cloned());
        self.faults += later.faults;
        self.caught_before += later.caught_before;
        self.caught_after += later.caught_after;
        self.tests += later.tests;
        self.suspects.extend(later.suspects.iter().cloned());
        self.functions_left = later.functions_left;
    }
}

impl fmt::Display for Covering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}; faults caught: {} → {} of {}",
            counted(self.tests, "new test"),
            self.caught_before,
            self.caught_after,
            self.faults
        )?;
        if !self.suspects.is_empty() {
            write!(
                f,
                "; {}: {}",
                counted(self.suspects.len(), "suspected bug"),
                some_of(&self.suspects, 3)
            )?;
        }
        Ok(())
    }
}
