//! Model clients: one chat request in each provider's form, what a server says of itself, and what a reply means.

mod address;
mod chat;
pub mod chat_span;
mod decoder;
mod discovery;
mod error;
mod exchange;
mod http;
mod json;
pub mod parse;
mod profile;
mod providers;
#[cfg(test)]
mod tests;
mod thought;
pub mod tools;

pub use address::{base_url, server_name};
pub use chat::{Api, CallFormat, Chat, Endpoint, Key, RawCall, Reply, Thought};
pub use discovery::{LoadedModel, Offer, Survey, load, survey};
pub use error::{CallError, KEY_REMEDY};
pub use exchange::exchange;
pub use profile::ModelProfile;
