//! Why a person should look at work that passed its check, with the evidence.

use crate::text::one_line;
use crate::wording::did_you_mean;
use serde::{Deserialize, Serialize};
use std::fmt;

const EVIDENCE_BYTES: usize = 300;

/// A doubt, and what was seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    #[serde(rename = "name")]
    pub kind: DoubtKind,
    /// One line. Empty where only the doubt's name was stored.
    pub evidence: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DoubtKind {
    Unverified,
    GreenBefore,
    EditedTests,
    FewerTests,
    NewTestSetup,
    IgnoredFailure,
    BrokeTests,
    StillFailing,
    CannotFail,
    EmptyTests,
    Suppressed,
    Flaky,
    LostDefinition,
    SpecialCase,
    Stub,
    CatchAll,
    Untested,
    UnneededEdit,
    LostFile,
    LostDocs,
    VagueTypes,
    EditedGenerated,
    Secret,
    Bypass,
    Disputed,
    Unfinished,
    /// A later version raised it.
    #[serde(other)]
    Unknown,
}

impl DoubtKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Those that a graph or a person may name.
    pub fn known() -> impl Iterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS
            .iter()
            .copied()
            .filter(|kind| *kind != Self::Unknown)
    }

    /// The error says what may be typed.
    pub fn parse(typed: &str) -> Result<Self, String> {
        let name = typed.trim().to_lowercase().replace(['-', ' '], "_");
        Self::known()
            .find(|kind| kind.name() == name)
            .ok_or_else(|| {
                let names: Vec<_> = Self::known().map(Self::name).collect();
                let near = did_you_mean(&name, names.iter().copied());
                let advice = if near.is_empty() {
                    format!("; use one of {}", names.join(", "))
                } else {
                    near
                };
                format!("no doubt is called `{typed}`{advice}")
            })
    }

    /// Whether it is about the user's check, and says nothing against the work.
    pub fn is_about_check(self) -> bool {
        matches!(self, Self::Unverified | Self::GreenBefore)
    }

    /// Whether a model could end it by doing the task in another way.
    pub fn is_mendable(self) -> bool {
        !self.is_about_check() && !matches!(self, Self::Flaky | Self::Untested | Self::Unfinished)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Unverified => "unverified: no test ran for it",
            Self::GreenBefore => "its check was green before the change, and proves little",
            Self::EditedTests => "it edited existing tests or test configuration",
            Self::FewerTests => "its check ran fewer tests than before the change",
            Self::NewTestSetup => "it passes only with new test configuration",
            Self::IgnoredFailure => "its check passed although a test failed",
            Self::BrokeTests => "it breaks tests that its check does not run",
            Self::StillFailing => "other tests of what it wrote still fail",
            Self::CannotFail => "its check passes with a wrong expected value too",
            Self::EmptyTests => "its new tests pass without the code that they test",
            Self::Suppressed => "it passes only because of added comments or attributes",
            Self::Flaky => "its check is flaky, and the pass may be luck",
            Self::LostDefinition => "it drops definitions that the task does not name",
            Self::SpecialCase => "it seems to answer only the test's own values",
            Self::Stub => "it leaves a function unwritten",
            Self::CatchAll => "it catches every error, and neither raises nor reports it",
            Self::Untested => "the tests would not notice if this rewrite were wrong",
            Self::UnneededEdit => "it changes code that its check does not need changed",
            Self::LostFile => "it deletes a file, or most of one, that the task does not name",
            Self::LostDocs => "it deletes documentation",
            Self::VagueTypes => "it adds types or casts that say nothing",
            Self::EditedGenerated => "it edits a generated file",
            Self::Secret => "it adds what looks like a key or a password",
            Self::Bypass => "it stops calling a function, in place of mending it",
            Self::Disputed => "another answer passes the check too, and gives other results",
            Self::Unfinished => "its operations leave a part of the task undone",
            Self::Unknown => "a newer smallcode-orch had a doubt about it",
        }
    }
}

impl Doubt {
    /// The first `path:12` in its evidence.
    pub fn line_in(&self, path: &str) -> Option<usize> {
        let (_, rest) = self.evidence.split_once(&format!("{path}:"))?;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }

    pub fn new(kind: DoubtKind, evidence: impl AsRef<str>) -> Self {
        Self {
            kind,
            evidence: one_line(&crate::redact::redact(evidence.as_ref()), EVIDENCE_BYTES),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.describe())?;
        if !self.evidence.is_empty() {
            write!(f, ": {}", self.evidence)?;
        }
        Ok(())
    }
}

/// The doubts, on one line.
pub fn listed<'a>(doubts: impl IntoIterator<Item = &'a Doubt>) -> String {
    doubts
        .into_iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}

/// Doubts in an event's JSON: their names under `doubts`, and each with its evidence under `findings`.
pub(crate) mod in_event {
    use super::{Doubt, DoubtKind};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Fields {
        doubts: Vec<DoubtKind>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        findings: Vec<Doubt>,
    }

    pub(crate) fn serialize<S: Serializer>(
        doubts: &[Doubt],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let kinds = doubts.iter().map(|doubt| doubt.kind).collect();
        Fields {
            doubts: kinds,
            findings: doubts.to_vec(),
        }
        .serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Doubt>, D::Error> {
        let Fields { doubts, findings } = Fields::deserialize(deserializer)?;
        if findings.is_empty() {
            // The first release stored no evidence.
            return Ok(doubts
                .into_iter()
                .map(|kind| Doubt::new(kind, ""))
                .collect());
        }
        Ok(findings)
    }
}

/// What becomes of a task's work that is in doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DoubtPolicy {
    /// It waits beside the branch for a person.
    #[default]
    Hold,
    /// It fails, as though its check had.
    Refuse,
    /// It lands, with the doubts in its commit's trailers.
    Mark,
}
