//! The guard on whole writes: none may drop a line that the model has not seen.

use std::collections::{HashMap, HashSet};

/// A refusal shows the lines that would be lost, if they take no more than this.
const SHOWN_BYTES: usize = 2000;

/// For each file, the lines that the model has read or written.
#[derive(Default)]
pub(crate) struct SeenLines(HashMap<String, HashSet<String>>);

impl SeenLines {
    pub(crate) fn add(&mut self, path: &str, text: &str) {
        self.0
            .entry(path.into())
            .or_default()
            .extend(text.lines().map(|line| line.trim().to_owned()));
    }

    /// Whether `new` may replace `old`. The error is for the model.
    pub(crate) fn permit(&mut self, path: &str, old: &str, new: &str) -> Result<(), String> {
        let was_opened = self.0.contains_key(path);
        let seen = self.0.entry(path.into()).or_default();
        let kept: HashSet<_> = new.lines().map(str::trim).collect();
        let is_lost = |line: &&str| {
            !line.trim().is_empty() && !kept.contains(line.trim()) && !seen.contains(line.trim())
        };
        let lost: Vec<_> = old.lines().filter(is_lost).collect();
        let text = lost.join("\n");
        if old.trim().is_empty() || (was_opened && lost.is_empty()) {
            return Ok(());
        }
        if text.len() > SHOWN_BYTES {
            return Err(format!(
                "{path} exists, and this would drop {} lines that you have not read. Use patch, or read all of it first.",
                lost.len()
            ));
        }
        self.add(path, &text);
        let dropped = if lost.is_empty() {
            String::new()
        } else {
            format!(" That would drop these lines:\n{text}")
        };
        Err(format!(
            "{path} exists, and you have not read it all. Use patch, or repeat this call to replace it whole.{dropped}"
        ))
    }
}
