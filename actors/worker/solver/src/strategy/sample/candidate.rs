//! The files as one sample would have them.

use crate::context::Context;
use crate::prose::statement;
use crate::stop::Stop;
use crate::tools::read_text;
use smallcode_editor::BlockEdit;
use smallcode_protocol::naming::digest;
use smallcode_protocol::words::names;

#[derive(Default)]
pub(super) struct Candidate {
    pub(super) files: Vec<(String, String)>,
    pub(super) ignores_parameter: bool,
    /// How many words and signs it changes.
    pub(super) distance: usize,
}

impl Candidate {
    /// The candidate that the blocks make, or why it is not worth a check.
    pub(super) async fn new(
        cx: &Context<'_>,
        blocks: Vec<(String, String)>,
        reply: &str,
        focus: Option<usize>,
    ) -> Result<Result<Self, String>, Stop> {
        let task = statement(&cx.attempt.job.task);
        let mut candidate = Self::default();
        let mut changes_code = false;
        for (path, block) in blocks {
            if cx
                .judge
                .fence
                .objection(&path, cx.base.dirs.worktree.join(&path).exists())
                .is_some()
            {
                continue;
            }
            let file = match candidate.files.pop_if(|(last, _)| *last == path) {
                Some((_, text)) => text,
                None => read_text(&cx.editor, &path).await?,
            };
            let mut edit = BlockEdit::new(&path, &file, &task);
            edit.reply = reply;
            edit.focus = focus;
            let edited = match edit.apply(&block) {
                Ok(edited) => edited,
                Err(why) => return Ok(Err(why)),
            };
            if let Some(name) = edited.unknown_names.first() {
                return Ok(Err(format!("it uses `{name}`, which exists nowhere")));
            }
            let [old, new] = [&file, &edited.text].map(|text| code_lines(text));
            changes_code |= old != new;
            candidate.distance += distance(&old, &new);
            candidate.ignores_parameter |= edited.ignores_parameter;
            candidate.files.push((path, edited.text));
        }
        Ok(if changes_code {
            Ok(candidate)
        } else {
            Err("it repeats code that has failed".into())
        })
    }

    pub(super) fn digest(&self) -> String {
        let files = self
            .files
            .iter()
            .map(|(path, text)| format!("{path}\n{}", code_lines(text)));
        digest(files.collect::<String>())
    }
}

/// How many words and signs only one of the two has, in whatever order.
fn distance(old: &str, new: &str) -> usize {
    let mut balance = std::collections::HashMap::<_, isize>::new();
    for (text, step) in [(old, -1), (new, 1)] {
        let signs = text.split(|c: char| !"+-*/%<>=!&|^~".contains(c));
        for token in names(text).chain(signs).filter(|token| !token.is_empty()) {
            *balance.entry(token).or_default() += step;
        }
    }
    balance.values().map(|count| count.unsigned_abs()).sum()
}

/// Without blank lines and lines of comment, which no check can tell apart.
fn code_lines(text: &str) -> String {
    let is_code = |line: &&str| {
        !line.trim().is_empty()
            && !["# ", "// "]
                .iter()
                .any(|mark| line.trim_start().starts_with(mark))
    };
    text.lines()
        .filter(is_code)
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
