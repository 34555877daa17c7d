//! Why a person should look at work that passed its check, with the evidence.

use crate::text::one_line;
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
    /// A later version raised it.
    #[serde(other)]
    Unknown,
}

impl DoubtKind {
    pub fn name(self) -> &'static str {
        self.into()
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
            Self::Unknown => "a newer smallcode-orch had a doubt about it",
        }
    }
}

impl Doubt {
    pub fn new(kind: DoubtKind, evidence: impl AsRef<str>) -> Self {
        Self { kind, evidence: one_line(&crate::redact::redact(evidence.as_ref()), EVIDENCE_BYTES) }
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

    pub(crate) fn serialize<S: Serializer>(doubts: &[Doubt], serializer: S) -> Result<S::Ok, S::Error> {
        let kinds = doubts.iter().map(|doubt| doubt.kind).collect();
        Fields { doubts: kinds, findings: doubts.to_vec() }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Doubt>, D::Error> {
        let Fields { doubts, findings } = Fields::deserialize(deserializer)?;
        if findings.is_empty() {
            // The first release stored no evidence.
            return Ok(doubts.into_iter().map(|kind| Doubt::new(kind, "")).collect());
        }
        Ok(findings)
    }
}
