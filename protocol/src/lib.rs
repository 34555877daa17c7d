//! Plain data shared by every actor: SMALL artifacts and their rules, the task graph, and run events.

pub mod answer;
pub mod attempt;
pub mod board;
pub mod contain;
pub mod event;
pub mod fence;
pub mod graph;
pub mod layout;
pub mod naming;
pub mod redact;
pub mod small;
pub mod text;
pub mod typed;
pub mod wording;
pub mod yaml;
