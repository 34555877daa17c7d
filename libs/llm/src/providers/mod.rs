//! Each provider's form of a request and of a streamed reply.

pub(crate) mod anthropic;
pub(crate) mod ollama;
pub(crate) mod openai;
