//! Whatever ends an attempt early, sorted into the outcome that the scheduler acts on.

use smallcode_llm::CallError;
use smallcode_mailbox::Gone;
use smallcode_output::shorten;
use smallcode_protocol::attempt::{End, Failure};
use smallcode_sandbox::CommandResult;

/// An ending that comes before the attempt's own.
pub(crate) struct Stop(pub(crate) Box<End>);

const DETAIL_BYTES: usize = 3000;

impl Stop {
    pub(crate) fn with(end: End) -> Self {
        Self(Box::new(end))
    }

    pub(crate) fn failed(reason: impl Into<String>) -> Self {
        Self::with(End::Failed(failure(reason.into(), String::new())))
    }
}

pub(crate) fn failure(reason: String, detail: String) -> Failure {
    Failure {
        reason,
        detail,
        diff: String::new(),
        carried: None,
    }
}

pub(crate) fn failure_of(ran: &CommandResult) -> Failure {
    failure(ran.headline(), shorten(ran.output.trim(), DETAIL_BYTES))
}

impl From<Gone> for Stop {
    fn from(gone: Gone) -> Self {
        Self::with(End::Interrupted(gone.to_string()))
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        error.downcast::<Gone>().map_or_else(
            |error| Self::with(End::Fatal(format!("{error:#}"))),
            Self::from,
        )
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::with(End::Fatal(format!(
            "cannot run a command or write its log: {error}; check the room and rights in .small-cache/"
        )))
    }
}

impl From<CallError> for Stop {
    fn from(failure: CallError) -> Self {
        match failure {
            CallError::Away(why) => Self::with(End::ModelsAway(why)),
            CallError::Refused(why) => Self::with(End::Fatal(why)),
            CallError::Spent(why) => Self::with(End::Hopeless(why)),
            CallError::Interrupted => Self::with(End::Interrupted(failure.to_string())),
            CallError::TimedOut { .. } => {
                Self::failed("the attempt ran out of time; `timeout` sets the limit")
            }
            other => Self::failed(other.to_string()),
        }
    }
}

/// For a prompt that the attempt can do without: a failure is `None`, unless it would end any other call too.
pub(crate) fn unless_ending<T>(result: Result<T, CallError>) -> Result<Option<T>, Stop> {
    match result.map_err(Stop::from) {
        Err(stop) if matches!(*stop.0, End::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}
