//! The SMALL protocol, version 1.0.0, as its reference CLI enforces it.

pub mod entry;
mod scan;
mod schema;
mod verify;

pub use scan::acceptable;
pub use verify::{Problem, Verdict, check_artifact, verify};

use crate::typed::with_lf;
use crate::yaml::{self, Node};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One of SMALL's six files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Artifact {
    Intent,
    Constraints,
    Plan,
    Progress,
    Handoff,
    Workspace,
}

impl Artifact {
    pub const ALL: [Self; 6] = [
        Self::Intent,
        Self::Constraints,
        Self::Plan,
        Self::Progress,
        Self::Handoff,
        Self::Workspace,
    ];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Intent => "intent.small.yml",
            Self::Constraints => "constraints.small.yml",
            Self::Plan => "plan.small.yml",
            Self::Progress => "progress.small.yml",
            Self::Handoff => "handoff.small.yml",
            Self::Workspace => "workspace.small.yml",
        }
    }

    /// The lines that open the file.
    pub fn header(self) -> &'static str {
        match self {
            Self::Intent | Self::Constraints => "small_version: \"1.0.0\"\nowner: human\n",
            _ => "small_version: \"1.0.0\"\nowner: agent\n",
        }
    }
}

/// Reads an artifact whole.
pub fn parse(text: &str) -> Result<Node, yaml::Error> {
    yaml::parse_streaming(text, "\0", &mut |_| {})
}

/// A task's status in a SMALL plan.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Blocked,
    Cancelled,
}

impl Status {
    pub const NAMES: [&str; 5] = [
        "pending",
        "in_progress",
        "completed",
        "blocked",
        "cancelled",
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_value(text.trim().to_lowercase().replace(['-', ' '], "_").into()).ok()
    }
}

/// The id of a run that starts from these artifacts.
pub fn replay_id(intent: &str, plan: &str, constraints: &str) -> String {
    let mut hasher = Sha256::new();
    // A large plan is not copied whole.
    for text in [intent, "\n", plan, "\n", constraints] {
        for line in text.split_inclusive('\n') {
            hasher.update(with_lf(line));
        }
    }
    hex::encode(hasher.finalize())
}

/// What the human-owned artifacts ask of every task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectRules {
    pub intent: String,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub success_criteria: Vec<String>,
    pub rules: Vec<String>,
}

impl ProjectRules {
    pub fn new(intent: &Node, constraints: &Node) -> Self {
        let scope = |key| {
            intent
                .get("scope")
                .map(|scope| scope.texts_of(key))
                .unwrap_or_default()
        };
        let rules = constraints
            .items_of("constraints")
            .iter()
            .filter_map(|constraint| constraint.text_of("rule"));
        Self {
            intent: intent
                .text_of("intent")
                .unwrap_or_default()
                .trim()
                .to_owned(),
            include: scope("include"),
            exclude: scope("exclude"),
            success_criteria: intent.texts_of("success_criteria"),
            rules: rules.map(|rule| rule.trim().to_owned()).collect(),
        }
    }
}
