//! Edits that are meant to mend a finding.

use crate::finding::Finding;
use smallcode_protocol::mending::{Example, FixSource};
use smallcode_syntax::edit::{Edit, collide, whole_lines};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Fix {
    pub finding: Finding,
    pub source: FixSource,
    pub edits: Vec<Edit>,
    /// The lines in which it may uncover the next diagnostic.
    pub(crate) scope: Range<usize>,
    pub(crate) example: Option<Example>,
    /// Its rule is a linter's, which says all at once. A compiler may name a line's next fault only after the first.
    pub(crate) must_end_rule: bool,
}

impl Fix {
    /// Its scope is the finding's lines, and those of the edits that touch them.
    pub(crate) fn new(finding: &Finding, source: FixSource, edits: Vec<Edit>, text: &str) -> Self {
        let mut scope = whole_lines(text, &finding.range);
        for edit in &edits {
            if collide(&edit.range, &scope) {
                let lines = whole_lines(text, &edit.range);
                scope = scope.start.min(lines.start)..scope.end.max(lines.end);
            }
        }
        Self {
            finding: finding.clone(),
            source,
            edits,
            scope,
            example: None,
            must_end_rule: false,
        }
    }

    /// Those that the tool offers for the finding, the safe ones first.
    pub fn offered(finding: &Finding, text: &str) -> Vec<Self> {
        let fix = |(is_safe, edits): &(bool, Vec<Edit>)| {
            let source = if *is_safe {
                FixSource::SafeFix
            } else {
                FixSource::Suggestion
            };
            Self::new(finding, source, edits.clone(), text)
        };
        let mut fixes: Vec<_> = finding.offers.iter().map(fix).collect();
        fixes.sort_by_key(|fix| fix.source);
        fixes
    }

    /// Two fixes may share an edit, as when both add one import.
    fn collides_with(&self, other: &Self) -> bool {
        let collides = |one: &Edit| {
            other
                .edits
                .iter()
                .any(|edit| edit != one && collide(&one.range, &edit.range))
        };
        self.edits == other.edits || self.edits.iter().any(collides)
    }

    pub fn is_safe(&self) -> bool {
        self.source == FixSource::SafeFix
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        self.scope.contains(&finding.range.start)
    }
}

/// Those that can be applied together. Of two that cannot, the earlier stays.
pub fn compatible(fixes: impl IntoIterator<Item = Fix>) -> Vec<Fix> {
    let mut chosen: Vec<Fix> = Vec::new();
    for fix in fixes {
        if !chosen.iter().any(|other| other.collides_with(&fix)) {
            chosen.push(fix);
        }
    }
    chosen
}
