//! Earlier names and paths, which programs written against a release still use.

pub use crate::SlotInfo as Place;
pub use smallcode_llm::CallFormat as Way;
pub use smallcode_llm::spans as semconv;

pub mod reply {
    pub use smallcode_llm::parse::{Reading, read_blocks, read_calls, unfenced};
    pub use smallcode_llm::tools;
}

pub mod wire {
    pub use smallcode_llm::CallError as Failure;
    pub use smallcode_llm::{Api, Chat, Endpoint, Key, Offer, RawCall, Reply, Survey, base_url, server_name, survey};
}
