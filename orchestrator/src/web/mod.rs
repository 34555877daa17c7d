//! The page: it needs no build step and no network, and is written to a file or served.

mod document;
mod dossier;
mod overview;
mod report;
mod server;

pub(crate) use document::static_page;
pub(crate) use server::{SharedReport, linger, review, serve};
