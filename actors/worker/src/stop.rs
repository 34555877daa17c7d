//! Whatever ends an attempt early, sorted into the outcome that the scheduler acts on.

use smallcode_mailbox::Gone;
use smallcode_marrow::wire;
use smallcode_protocol::attempt::{End, Failure};
use smallcode_shell::Ran;

pub(crate) struct Stop(pub(crate) Box<End>);

pub(crate) type Step<T> = Result<T, Stop>;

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
    Failure { reason, detail, diff: String::new(), carried: None }
}

pub(crate) fn failure_of(ran: &Ran) -> Failure {
    failure(ran.headline(), smallcode_protocol::text::clip(ran.output.trim(), DETAIL_BYTES))
}

impl From<Gone> for Stop {
    fn from(gone: Gone) -> Self {
        Self::with(End::Interrupted(gone.to_string()))
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        error.downcast::<Gone>().map_or_else(|error| Self::with(End::Fatal(format!("{error:#}"))), Self::from)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::with(End::Fatal(format!("cannot run a command or write its log: {error}")))
    }
}

impl From<wire::Failure> for Stop {
    fn from(failure: wire::Failure) -> Self {
        match failure {
            wire::Failure::Away(why) => Self::with(End::ModelsAway(why)),
            wire::Failure::Refused(why) => Self::with(End::Fatal(why)),
            wire::Failure::Spent(why) => Self::with(End::Hopeless(why)),
            wire::Failure::Interrupted => Self::with(End::Interrupted(failure.to_string())),
            wire::Failure::TimedOut { .. } => Self::failed("the attempt ran out of time; `timeout` sets the limit"),
            other => Self::failed(other.to_string()),
        }
    }
}
