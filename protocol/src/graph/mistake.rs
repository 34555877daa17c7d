//! What is wrong with a graph.

use crate::wording::counted;
use std::fmt;

pub(super) const MISTAKES_SHOWN: usize = 50;

/// Something wrong at one line of a graph.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mistake {
    pub line: usize,
    pub message: String,
}

/// All that is wrong with a graph.
#[derive(Debug, thiserror::Error)]
pub struct Mistakes {
    pub(super) file: String,
    pub(super) mistakes: Vec<Mistake>,
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} has {}",
            self.file,
            counted(self.mistakes.len(), "mistake")
        )?;
        for Mistake { line, message } in self.mistakes.iter().take(MISTAKES_SHOWN) {
            write!(f, "\n{}:{line}: {message}", self.file)?;
        }
        Ok(())
    }
}
