//! Asks a server what it offers: models, context size, slots, tool support and sampling settings.

pub(crate) mod llama_server;
pub(crate) mod lm_studio;
pub(crate) mod offer;
pub(crate) mod ollama;
mod pages;
pub(crate) mod survey;

pub use offer::{LoadedModel, Offer, Survey};
pub use survey::{load, survey};
