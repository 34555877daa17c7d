//! One thing that a tool says is wrong, and the fixes that it offers.

use crate::line::pattern;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::{fmt, sync::LazyLock};

/// A message may name another line, which moves with every fix.
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(line |\.\w+:)[0-9]+(:[0-9]+)?"));

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub path: String,
    pub line: usize,
    pub rule: String,
    pub message: String,
    /// What the tool adds about mending it.
    pub help: String,
    pub is_warning: bool,
    pub span: Option<Span>,
    /// Each would mend it alone.
    pub fixes: Vec<ToolFix>,
}

/// A place in a file, counted as its tool counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Position {
    /// From the start of the file.
    Offset(usize, Unit),
    /// A line from 1, and a column from 0.
    Column(usize, usize, Unit),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Bytes,
    Characters,
    Utf16,
}

pub type Span = [Position; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolFix {
    /// The tool vouches that it changes no behaviour.
    pub is_safe: bool,
    /// All are in the diagnostic's own file.
    pub edits: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn new(path: &str, line: usize, rule: &str, message: &str) -> Self {
        Self {
            path: path.trim().trim_start_matches("./").into(),
            line,
            rule: rule.into(),
            message: message.into(),
            ..Self::default()
        }
    }

    /// What stays the same when lines move.
    pub fn identity(&self) -> String {
        format!(
            "{} {}",
            self.rule,
            LINE_NUMBER.replace_all(&self.message, "$1")
        )
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            path,
            line,
            rule,
            message,
            ..
        } = self;
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        write!(f, "{path}:{line}: {message}")?;
        if !message.contains(rule) && !rule.contains(' ') {
            write!(f, " [{rule}]")?;
        }
        Ok(())
    }
}
