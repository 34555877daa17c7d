//! The page: it needs no build step and no network, and is written to a file or served.

mod actions;
mod document;
mod dossier;
mod handlers;
mod overview;
mod report;
mod run_notes;
mod server;
mod shared_report;

pub(crate) use document::static_page;
pub(crate) use server::{linger, review, serve};
pub(crate) use shared_report::SharedReport;

pub(crate) use run_notes::RunNotes;
