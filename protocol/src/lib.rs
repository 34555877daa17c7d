//! Plain data shared by every actor: SMALL artifacts and their rules, the task graph, and run events.

pub mod answer;
pub mod attempt;
pub mod board;
pub mod commit;
pub mod contain;
pub mod covering;
pub mod doubt;
pub mod event;
pub mod experience;
pub mod fence;
pub mod files;
pub mod graph;
pub mod layout;
pub mod listing;
pub mod mending;
pub mod naming;
pub mod rung;

pub mod pattern;
mod record;
pub mod redact;
mod shell;
pub mod small;
pub mod text;

pub mod typed;
mod usage;
pub mod wording;
pub mod words;
pub mod yaml;
