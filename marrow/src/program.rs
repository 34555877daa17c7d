//! A compiled program: what the runtime executes.

pub use crate::value_type::Type;
use backon::{BackoffBuilder, ExponentialBuilder};
use smallcode_llm::CallFormat;
use std::time::Duration;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Compiled declarations.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub models: Vec<Model>,
    pub routers: Vec<Router>,
    pub prompts: Vec<Prompt>,
    pub(crate) policies: Vec<Policy>,
    /// The declarations in effect, as they were written.
    pub listing: Vec<Listed>,
}

/// A declaration's source, for `marrow show`.
#[derive(Clone, Debug)]
pub struct Listed {
    pub(crate) key: String,
    pub file: String,
    pub text: String,
}

/// A declared model.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub label: String,
    /// The base URL. Without one, the declaration stands for any model in the pool.
    pub endpoint: Option<String>,
    /// The server's name for the model. Without one, the best that the server offers.
    pub name: Option<String>,
    pub api_key: Option<smallcode_llm::Key>,
    pub command: Option<String>,
    pub context_window: Option<usize>,
    pub max_output: Option<usize>,
    pub temperature: Option<f64>,
    pub slots: Option<usize>,
    pub tools: Option<CallFormat>,
}

/// Chooses a tier by some measure of the work.
#[derive(Clone, Debug, Default)]
pub struct Router {
    pub name: String,
    pub(crate) by: String,
    pub tiers: Vec<Tier>,
    pub fallback: Option<String>,
}

/// One level of a router, and its model.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    pub(crate) max: Option<f64>,
    pub model: String,
}

impl Router {
    pub fn tier_for(&self, complexity: f64) -> usize {
        let fits = |tier: &Tier| tier.max.is_none_or(|max| complexity <= max);
        self.tiers
            .iter()
            .position(fits)
            .unwrap_or(self.tiers.len().saturating_sub(1))
    }
}

/// Which models may answer a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    #[default]
    Any,
    Model(String),
    Tier {
        router: usize,
        tier: usize,
    },
}

/// A declared prompt.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub name: String,
    pub parameters: Vec<(String, Type)>,
    pub model: Option<String>,
    pub(crate) router: Option<String>,
    /// One text per way of asking.
    pub(crate) system: [Option<String>; 3],
    pub(crate) template: Option<Vec<Piece>>,
    pub(crate) returns: Type,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_output: Option<usize>,
    pub(crate) temperature: Option<f64>,
    pub(crate) cache: Option<Cache>,
    pub(crate) retry: Retry,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) unvalidated: bool,
    pub(crate) on_invalid: OnInvalid,
}

/// A part of a template.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(String),
    Parameter(String),
}

/// How long a prompt's replies are kept, and under what key.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    pub(crate) key: Vec<String>,
    pub(crate) ttl: Duration,
}

/// How often a prompt is asked again, and after what pause.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    pub(crate) max_attempts: u32,
    pub(crate) exponential: bool,
    pub(crate) interval: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: 1,
            exponential: false,
            interval: Duration::ZERO,
        }
    }
}

impl Retry {
    /// The pause after the given number of failures, from 1.
    pub(crate) fn pause(self, failures: u32) -> Duration {
        let longest = if self.exponential {
            self.interval.max(LONGEST_PAUSE)
        } else {
            self.interval
        };
        let pauses = ExponentialBuilder::new()
            .with_min_delay(self.interval)
            .with_max_delay(longest);
        pauses
            .without_max_times()
            .build()
            .nth(failures as usize - 1)
            .unwrap_or(longest)
    }
}

/// What follows a reply that is not valid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum OnInvalid {
    Fail,
    #[default]
    Retry,
    Repair,
}

/// A rule for one field of a reply.
#[derive(Clone, Debug)]
pub(crate) struct Constraint {
    /// The fields after `output`.
    pub(crate) path: Vec<String>,
    pub(crate) rule: Rule,
}

/// What a constrained value must satisfy.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    /// `open` is the `...`: other words pass too.
    OneOf { words: Vec<String>, open: bool },
    Compare {
        operator: &'static str,
        bound: Bound,
    },
}

/// The other side of a comparison.
#[derive(Clone, Debug)]
pub(crate) enum Bound {
    Number(f64),
    Parameter(String),
}

/// A named set of budgets.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub(crate) name: String,
    /// The rate limit is among them: a budget of calls that throttles.
    pub(crate) budgets: Vec<Budget>,
}

/// A limit on tokens or calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget {
    pub(crate) scope: Scope,
    pub(crate) window: Option<Duration>,
    pub(crate) tokens: Option<u64>,
    pub(crate) calls: Option<u64>,
    pub(crate) throttle: bool,
    pub(crate) retry_after: Duration,
    pub(crate) code: Option<String>,
}

/// What a budget is counted over.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Scope {
    #[default]
    Run,
    Task,
    Prompt(String),
}

impl Program {
    pub fn prompt(&self, name: &str) -> Option<&Prompt> {
        self.prompts.iter().find(|prompt| prompt.name == name)
    }

    pub fn model(&self, label: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.label == label)
    }

    /// The router that places tasks: the one that `agent` names, else the first.
    pub fn task_router(&self) -> Option<usize> {
        let named = self.prompt("agent").and_then(|agent| agent.router.as_ref());
        self.routers
            .iter()
            .position(|router| named.is_none_or(|name| *name == router.name))
    }
}
