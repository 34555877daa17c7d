//! Takes a whole new text of a file apart into fixes, for a model or a command that has edited it freely.

use crate::draft::Draft;
use crate::finding::Finding;
use crate::fix::Fix;
use crate::snippet::example;
use similar::{DiffTag, TextDiff};
use smallcode_protocol::mending::FixSource;
use smallcode_syntax::Source;
use smallcode_syntax::edit::{Edit, collide, whole_lines};
use std::time::Duration;

const DIFF_DEADLINE: Duration = Duration::from_secs(5);

fn hunks(old: &str, new: &str) -> Vec<Edit> {
    let [old_lines, new_lines] =
        [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut starts = vec![0];
    starts.extend(old_lines.iter().scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    }));
    let diff = TextDiff::configure()
        .timeout(DIFF_DEADLINE)
        .diff_slices(&old_lines, &new_lines);
    let changes = diff.ops().iter().map(|operation| operation.as_tag_tuple());
    let mut edits = Vec::new();
    for (_, gone, written) in changes.filter(|(tag, ..)| *tag != DiffTag::Equal) {
        // Lines that were changed one for one may each be a fix of their own.
        let step = if gone.len() == written.len() {
            1
        } else {
            gone.len().max(written.len())
        };
        for at in (0..gone.len().max(written.len())).step_by(step) {
            let gone = gone.start + at..gone.end.min(gone.start + at + step);
            let written = written.start + at..written.end.min(written.start + at + step);
            edits.push(Edit {
                range: starts[gone.start]..starts[gone.end],
                text: new_lines[written].concat(),
            });
        }
    }
    edits
}

/// A fix for each finding whose statement has changed. What was changed elsewhere is left out.
pub fn fixes_between(
    draft: &Draft,
    source: Option<&Source>,
    new: &str,
    origin: FixSource,
) -> Vec<Fix> {
    let mut unclaimed = hunks(&draft.text, new);
    let statement = |finding: &Finding| {
        let found = source.and_then(|source| source.statement_at(finding.diagnostic.line));
        found.unwrap_or_else(|| whole_lines(&draft.text, &finding.range))
    };
    let mut findings: Vec<_> = draft
        .findings
        .iter()
        .map(|finding| (statement(finding), finding))
        .collect();
    findings.sort_by_key(|(scope, _)| scope.len());
    let mut fixes = Vec::new();
    for (scope, finding) in findings {
        let edits: Vec<_> = unclaimed
            .extract_if(.., |edit| collide(&edit.range, &scope))
            .collect();
        if !edits.is_empty() {
            let mut fix = Fix::new(finding, origin, edits, &draft.text);
            fix.scope = fix.scope.start.min(scope.start)..fix.scope.end.max(scope.end);
            fix.example = example(&fix, &draft.text, &scope).filter(|_| origin == FixSource::Model);
            fixes.push(fix);
        }
    }
    fixes
}

/// All the changes as one fix, for those that do not work apart.
pub fn as_one_fix(draft: &Draft, new: &str, finding: &Finding, origin: FixSource) -> Fix {
    Fix {
        scope: 0..draft.text.len().max(1),
        ..Fix::new(finding, origin, hunks(&draft.text, new), &draft.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::findings;
    use smallcode_output::Diagnostic;
    use smallcode_syntax::edit::applied;

    #[test]
    fn a_hunk_that_is_at_no_finding_is_left_out() {
        let old = "a = 1\nb = 2\nc = 3\n";
        let draft = Draft::new(
            old.into(),
            findings(&[Diagnostic::new("a.py", 2, "R", "wrong")], old),
        );
        let fixes = fixes_between(&draft, None, "a = 9\nb = 8\nc = 3\n", FixSource::Model);
        assert_eq!(applied(old, &fixes[0].edits), "a = 1\nb = 8\nc = 3\n");
        assert_eq!(fixes[0].example.as_ref().unwrap().after, "b = 8\n");
    }
}
