//! A small model server on candle, for people who have no other: Llama and Qwen, from safetensors or GGUF, on the CPU.

mod chat;
mod generate;
mod hub;
mod model;
#[cfg(test)]
mod oracle;
mod server;
mod vocabulary;
mod weights;

pub use hub::obtain;
pub use server::serve;
