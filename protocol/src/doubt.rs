//! Why a person should look at work that passed its check, with the evidence.

use crate::event::Doubt;
use crate::text::one_line;
use serde::{Deserialize, Serialize};
use std::fmt;

const EVIDENCE_BYTES: usize = 300;

/// The name of a doubt. It has every name of [`Doubt`], which cannot grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum DoubtName {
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
    #[serde(other)]
    Unknown,
}

impl DoubtName {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// As a released reader knows it.
    pub fn as_doubt(self) -> Doubt {
        match self {
            Self::Unverified => Doubt::Unverified,
            Self::GreenBefore => Doubt::GreenBefore,
            Self::EditedTests => Doubt::EditedTests,
            Self::FewerTests => Doubt::FewerTests,
            _ => Doubt::Unknown,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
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
            released => released.as_doubt().describe(),
        }
    }
}

/// A doubt, and what was seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub name: DoubtName,
    /// One line. Empty for work that an earlier version landed.
    pub evidence: String,
}

impl Finding {
    pub fn new(name: DoubtName, evidence: impl AsRef<str>) -> Self {
        Self { name, evidence: one_line(&crate::redact::redact(evidence.as_ref()), EVIDENCE_BYTES) }
    }
}

impl From<Doubt> for Finding {
    fn from(doubt: Doubt) -> Self {
        let name = match doubt {
            Doubt::Unverified => DoubtName::Unverified,
            Doubt::GreenBefore => DoubtName::GreenBefore,
            Doubt::EditedTests => DoubtName::EditedTests,
            Doubt::FewerTests => DoubtName::FewerTests,
            Doubt::Unknown => DoubtName::Unknown,
        };
        Self::new(name, "")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.name.describe(), if self.evidence.is_empty() { "" } else { ": " }, self.evidence)
    }
}
