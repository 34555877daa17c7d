//! What all of the page's handlers have in common.

use super::shared_report::SharedReport;
use crate::project::Project;
use anyhow::Result;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;

/// What the page's handlers share.
#[derive(Clone)]
pub(super) struct PageServer {
    pub(super) project: Arc<Project>,
    pub(super) report: SharedReport,
    pub(super) token: String,
    pub(super) port: u16,
}

pub(super) fn reply<T: serde::Serialize>(result: Result<T>) -> Response {
    result
        .map(Json)
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}")))
        .into_response()
}
