//! What is recorded of diagnostics: how many of each rule there are, and who mended them.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

const RULES_NAMED: usize = 5;
const SPOT_LETTERS: usize = 60;

/// Where a fix came from, the cheapest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FixSource {
    /// The checker's own fix, which it calls safe.
    SafeFix,
    /// Any other fix that the checker offers.
    Suggestion,
    Pattern,
    Model,
    #[serde(other)]
    Unknown,
}

impl FixSource {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_tools(self) -> bool {
        self <= Self::Suggestion
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::SafeFix => "the tool's safe fixes",
            Self::Suggestion => "the tool's suggestions",
            Self::Pattern => "learnt patterns",
            Self::Model => "a model",
            Self::Unknown => "other means",
        }
    }
}

/// A rule is a value and never a key, since SMALL takes some keys for the names of secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleCount {
    pub rule: String,
    pub count: usize,
}

/// The diagnostics of one rule that one source has mended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fixes {
    pub rule: String,
    pub source: FixSource,
    pub count: usize,
}

/// A statement before and after a model's fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub rule: String,
    pub before: String,
    pub after: String,
}

/// Where one fix was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub rule: String,
    pub source: FixSource,
    /// Later fixes may have moved it a little.
    pub line: usize,
    /// The start of what the line said, without its indentation.
    pub text: String,
}

impl Spot {
    pub fn new(rule: &str, source: FixSource, line: usize, text: &str) -> Self {
        let text = text.trim().chars().take(SPOT_LETTERS).collect();
        Self {
            rule: rule.into(),
            source,
            line,
            text,
        }
    }

    pub fn is_on(&self, line: &str) -> bool {
        line.trim().chars().take(SPOT_LETTERS).eq(self.text.chars())
    }
}

/// Counts them by rule and source.
pub fn fixes_at<'a>(spots: impl IntoIterator<Item = &'a Spot>) -> Vec<Fixes> {
    let mut counts = BTreeMap::<_, usize>::new();
    for spot in spots {
        *counts.entry((spot.rule.clone(), spot.source)).or_default() += 1;
    }
    counts
        .into_iter()
        .map(|((rule, source), count)| Fixes {
            rule,
            source,
            count,
        })
        .collect()
}

/// What one commit does to the diagnostics of its file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mending {
    pub fixes: Vec<Fixes>,
    pub left: Vec<RuleCount>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spots: Vec<Spot>,
    /// The fixes that a person has rejected with it. They are not made again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<Spot>,
    /// Those of them that had landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<Fixes>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// It lets the checker reach files that it could not judge before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub opens_phase: bool,
    /// Calls have been tried on the code before and after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_probed: bool,
    /// For fixes that no test would notice, the calls that gave the same results before and after.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proofs: Vec<String>,
}

/// The commonest rule comes first.
pub fn count_rules<'a>(counted: impl IntoIterator<Item = (&'a str, usize)>) -> Vec<RuleCount> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (rule, count) in counted {
        *counts.entry(rule).or_default() += count;
    }
    let mut counts: Vec<_> = counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(rule, count)| RuleCount {
            rule: rule.into(),
            count,
        })
        .collect();
    counts.sort_by_key(|one| std::cmp::Reverse(one.count));
    counts
}

pub fn total(counts: &[RuleCount]) -> usize {
    counts.iter().map(|one| one.count).sum()
}

/// `3 B904, 1 SIM115`
pub fn rules_in_words(counts: &[RuleCount]) -> String {
    let words: Vec<_> = counts
        .iter()
        .map(|one| format!("{} {}", one.count, one.rule))
        .collect();
    crate::wording::some_of(&words, RULES_NAMED)
}

impl Mending {
    /// `Mends 2 SIM108 (the tool's suggestions), and 1 B904 (a model).`
    pub fn summary(&self) -> String {
        let words =
            |Fixes {
                 rule,
                 source,
                 count,
             }: &Fixes| format!("{count} {rule} ({})", source.describe());
        let words: Vec<_> = self.fixes.iter().map(words).collect();
        let proofs = (!self.proofs.is_empty()).then(|| {
            format!(
                "Proven by calls: {}.",
                crate::wording::some_of(&self.proofs, 3)
            )
        });
        let mended =
            (!words.is_empty()).then(|| format!("Mends {}.", crate::wording::some_of(&words, 12)));
        let rules = count_rules(self.declined.iter().map(|spot| (&*spot.rule, 1)));
        let declined = (!rules.is_empty()).then(|| {
            format!(
                "Leaves out {}, whose fixes were rejected.",
                rules_in_words(&rules)
            )
        });
        [mended, proofs, declined]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Where the diagnostics of a file, or of a whole chore, stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub found: usize,
    pub left: usize,
    pub held: usize,
    /// Those that are gone from the branch.
    pub mended: BTreeMap<FixSource, usize>,
    pub left_by_rule: Vec<RuleCount>,
}

impl Tally {
    /// `open` are those on the branch, with the ones that held work would mend.
    pub(crate) fn new(open: &[RuleCount], landed: &[Fixes], held: &[Fixes]) -> Self {
        let held_of = |rule: &str| -> usize {
            let fixes = held.iter().filter(|fixes| fixes.rule == rule);
            fixes.map(|fixes| fixes.count).sum()
        };
        let unheld = open
            .iter()
            .map(|one| (&*one.rule, one.count.saturating_sub(held_of(&one.rule))));
        let left_by_rule = count_rules(unheld);
        let mut mended = BTreeMap::new();
        for fixes in landed {
            *mended.entry(fixes.source).or_default() += fixes.count;
        }
        Self {
            found: total(open) + mended.values().sum::<usize>(),
            left: total(&left_by_rule),
            held: total(open) - total(&left_by_rule),
            mended,
            left_by_rule,
        }
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        let mut left = Vec::new();
        for tally in tallies {
            sum.found += tally.found;
            sum.left += tally.left;
            sum.held += tally.held;
            for (source, count) in tally.mended {
                *sum.mended.entry(source).or_default() += count;
            }
            left.extend(tally.left_by_rule);
        }
        sum.left_by_rule = count_rules(left.iter().map(|one| (&*one.rule, one.count)));
        sum
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> = self
            .mended
            .iter()
            .map(|(source, count)| format!("{count} mended by {}", source.describe()))
            .collect();
        if self.held > 0 {
            parts.push(format!("{} held", self.held));
        }
        if self.left > 0 {
            parts.push(format!(
                "{} left ({})",
                self.left,
                rules_in_words(&self.left_by_rule)
            ));
        }
        match self.left + self.held {
            open if open == self.found => {
                write!(f, "{}", crate::wording::counted(open, "diagnostic"))?
            }
            open => write!(f, "{} → {open} diagnostics", self.found)?,
        }
        if !parts.is_empty() {
            write!(f, ": {}", parts.join(", "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_diagnostic_is_mended_held_or_left() {
        let fixes = |rule: &str, source, count| Fixes {
            rule: rule.into(),
            source,
            count,
        };
        let tally = Tally::new(
            &count_rules([("A", 1), ("B", 3)]),
            &[fixes("C", FixSource::SafeFix, 2)],
            &[fixes("B", FixSource::Model, 3)],
        );
        assert_eq!(
            tally.to_string(),
            "6 → 4 diagnostics: 2 mended by the tool's safe fixes, 3 held, 1 left (1 A)"
        );
    }
}
