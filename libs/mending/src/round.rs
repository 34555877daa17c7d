//! Several fixes to one file that are checked together, and what the checker's answer says of each.

use crate::draft::Draft;
use crate::finding::Finding;
use crate::fix::Fix;
use smallcode_syntax::edit::{Edit, applied, moved};
use std::collections::HashMap;
use std::ops::Range;

pub struct Round<'a> {
    draft: &'a Draft,
    fixes: Vec<&'a Fix>,
    edits: Vec<Edit>,
    pub text: String,
}

/// Those of `after` for which `before` has no counterpart.
pub fn added<'a, T>(
    before: impl IntoIterator<Item = &'a T>,
    after: impl IntoIterator<Item = &'a T>,
    identity: impl Fn(&T) -> String,
) -> Vec<&'a T> {
    let mut unmatched = HashMap::<_, usize>::new();
    for one in before {
        *unmatched.entry(identity(one)).or_default() += 1;
    }
    let is_new = |one: &&T| match unmatched.get_mut(&identity(one)) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    };
    after.into_iter().filter(is_new).collect()
}

fn within<'a>(findings: &'a [Finding], scope: &Range<usize>) -> impl Iterator<Item = &'a Finding> {
    findings
        .iter()
        .filter(|one| scope.contains(&one.range.start))
}

fn identity(finding: &Finding) -> String {
    finding.identity.clone()
}

impl<'a> Round<'a> {
    /// The fixes must be [`compatible`](crate::compatible).
    pub fn new(draft: &'a Draft, fixes: Vec<&'a Fix>) -> Self {
        let mut edits: Vec<_> = fixes.iter().flat_map(|fix| fix.edits.clone()).collect();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        Self {
            text: applied(&draft.text, &edits),
            draft,
            fixes,
            edits,
        }
    }

    /// `after` is what the checker says of the round's text.
    pub fn has_mended(&self, fix: &Fix, after: &[Finding]) -> bool {
        // A model can garble the code so that the same rule only speaks of something else.
        let is_same = |one: &&Finding| {
            one.identity == fix.finding.identity
                || (fix.must_end_rule && one.diagnostic.rule == fix.finding.diagnostic.rule)
        };
        let count = |findings, scope| within(findings, scope).filter(is_same).count();
        count(after, &moved(&fix.scope, &self.edits)) < count(&self.draft.findings, &fix.scope)
    }

    fn uncovers(&self, fix: &Fix, after: &[Finding]) -> bool {
        let scope = moved(&fix.scope, &self.edits);
        !added(
            within(&self.draft.findings, &fix.scope),
            within(after, &scope),
            identity,
        )
        .is_empty()
    }

    /// The new findings outside the lines of every fix. One that has a safe fix does not count, as that follows next.
    pub fn strays<'f>(&self, after: &'f [Finding]) -> Vec<&'f Finding>
    where
        'a: 'f,
    {
        let scopes: Vec<_> = self
            .fixes
            .iter()
            .map(|fix| moved(&fix.scope, &self.edits))
            .collect();
        let old = self
            .draft
            .findings
            .iter()
            .filter(|one| !self.fixes.iter().any(|fix| fix.covers(one)));
        let new = after
            .iter()
            .filter(|one| !scopes.iter().any(|scope| scope.contains(&one.range.start)));
        let mut strays = added(old, new, identity);
        strays.retain(|one| !one.offers.iter().any(|(is_safe, _)| *is_safe));
        strays
    }

    /// The draft with the fixes in it.
    pub fn kept(&self, after: Vec<Finding>) -> Draft {
        let fixes: Vec<_> = self
            .fixes
            .iter()
            .map(|fix| (*fix, self.uncovers(fix, &after)))
            .collect();
        let mut draft = self.draft.clone();
        draft.add(&fixes, &self.edits, after);
        draft
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::findings;
    use smallcode_output::Diagnostic;
    use smallcode_protocol::mending::FixSource;

    /// Names the first digit of each line.
    fn check(text: &str) -> Vec<Finding> {
        let found = text.lines().zip(1..).filter_map(|(line, number)| {
            let digit = line.chars().find(char::is_ascii_digit)?;
            Some(Diagnostic::new("a", number, "R", &format!("has {digit}")))
        });
        findings(&found.collect::<Vec<_>>(), text)
    }

    fn fix(draft: &Draft, finding: usize, range: Range<usize>, text: &str) -> Fix {
        let edits = vec![Edit {
            range,
            text: text.into(),
        }];
        Fix::new(
            &draft.findings[finding],
            FixSource::Model,
            edits,
            &draft.text,
        )
    }

    fn draft(text: &str) -> Draft {
        Draft::new(text.into(), check(text))
    }

    #[test]
    fn a_finding_keeps_its_identity_when_lines_move() {
        let draft = draft("1\n1\n1\n");
        let fixes = [fix(&draft, 0, 0..1, "a\nb\nc"), fix(&draft, 1, 2..3, " 1")];
        let round = Round::new(&draft, fixes.iter().collect());
        let after = check(&round.text);
        assert_eq!(
            fixes.each_ref().map(|fix| round.has_mended(fix, &after)),
            [true, false]
        );
        assert!(round.strays(&after).is_empty());
    }

    #[test]
    fn an_uncovered_finding_is_progress_once_it_is_mended_too() {
        let first = draft("12\nx\n");
        let uncovering = fix(&first, 0, 0..1, "a");
        let second = Round::new(&first, vec![&uncovering]).kept(check("a2\nx\n"));
        assert!(second.units()[0].is_vain);
        let following = fix(&second, 0, 1..2, "b");
        let units = Round::new(&second, vec![&following])
            .kept(Vec::new())
            .units();
        assert_eq!((units.len(), units[0].is_vain), (1, false));
    }

    #[test]
    fn a_model_has_not_mended_what_the_same_rule_reports_in_other_words() {
        let draft = draft("1\n");
        let mut garbling = fix(&draft, 0, 0..1, "2");
        garbling.must_end_rule = true;
        assert!(!Round::new(&draft, vec![&garbling]).has_mended(&garbling, &check("2\n")));
    }

    #[test]
    fn a_finding_that_appears_elsewhere_is_a_stray() {
        let draft = draft("1\nx\ny\n");
        let mut moving = fix(&draft, 0, 0..1, "a");
        moving.edits.push(Edit {
            range: 4..5,
            text: "1".into(),
        });
        let round = Round::new(&draft, vec![&moving]);
        assert_eq!(round.strays(&check(&round.text)).len(), 1);
    }
}
