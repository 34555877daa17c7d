//! The live page. It listens on loopback, and answers only those who have its address and come from its own origin.

use super::{ReportData, page};
use crate::answers::post_answer;
use crate::project::Project;
use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::Value;
use smallcode_mailbox::blocking;
use smallcode_protocol::event::{Stamped, TaskSummary};
use smallcode_protocol::naming::digest;
use std::sync::Arc;
use std::time::Duration;

const DETAIL_BYTES: usize = 2 << 20;
const MAX_BODY_BYTES: usize = 64 << 10;
/// Longer than the page's pause between two looks.
const LINGER: Duration = Duration::from_millis(1500);

/// The report, as the views and the page's server share it.
#[derive(Clone)]
pub(crate) struct SharedReport(Arc<Mutex<ReportData>>);

impl SharedReport {
    fn lock(&self) -> MutexGuard<'_, ReportData> {
        self.0.lock()
    }

    pub(crate) fn apply(&self, stamped: &Stamped, extra: &smallcode_protocol::doubt::Extra) {
        self.lock().apply(stamped, extra);
    }
}

/// What the page's handlers share.
#[derive(Clone)]
struct PageServer {
    project: Arc<Project>,
    report: SharedReport,
    token: String,
    port: u16,
}

/// The fields of a request from the page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    token: String,
    task: String,
    text: String,
    version: Option<u64>,
}

/// Another site can make a browser send requests here, and can point a name of its own at loopback.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST)
        .filter(|host| ["127.0.0.1", "localhost"].iter().any(|name| *host == format!("{name}:{port}")));
    host.is_some_and(|host| header(header::ORIGIN).is_none_or(|origin| origin == format!("http://{host}")))
}

async fn guard(
    State(site): State<PageServer>,
    Query(asked): Query<Asked>,
    request: Request,
    next: middleware::Next,
) -> Response {
    // Comparing digests takes the same time however much of the token is right.
    if !is_own(request.headers(), site.port) || digest(asked.token) != digest(site.token) {
        return (StatusCode::FORBIDDEN, "Open the address that `smallcode-orch up --ui` printed.").into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Null when nothing has changed since the version that the page has.
async fn overview(State(site): State<PageServer>, Query(asked): Query<Asked>) -> Json<Value> {
    let look = move || {
        let report = site.report.lock();
        if asked.version == Some(report.version) { Value::Null } else { report.overview() }
    };
    Json(blocking(look).await)
}

fn reply(result: Result<Value>) -> Response {
    result.map(Json).map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}"))).into_response()
}

async fn task(State(site): State<PageServer>, Query(asked): Query<Asked>) -> Response {
    let dossier = site.report.lock().dossier(&asked.task);
    reply(blocking(move || dossier.read(&site.project, DETAIL_BYTES)).await)
}

async fn answer(State(site): State<PageServer>, Json(asked): Json<Asked>) -> Response {
    reply(blocking(move || post_answer(&site.project, &asked.task, &asked.text).map(|()| Value::Null)).await)
}

/// Serves until the process ends.
pub(crate) async fn serve(project: Arc<Project>, cards: Vec<TaskSummary>) -> Result<SharedReport> {
    let report = SharedReport(Arc::new(Mutex::new(ReportData::read(&project, cards)?)));
    let port =
        project.settings.read("SMALLCODE_UI_PORT", "a port number", |text| text.parse::<u16>().ok())?.unwrap_or(0);
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .context("cannot listen for --ui; choose another SMALLCODE_UI_PORT")?;
    let mut token = [0; 16];
    getrandom::fill(&mut token).map_err(|error| anyhow::anyhow!("cannot make a token for the page: {error}"))?;
    let site =
        PageServer { project, report: report.clone(), token: hex::encode(token), port: listener.local_addr()?.port() };
    say!("The live page: http://127.0.0.1:{}/?token={}", site.port, site.token);
    let routes = Router::new()
        .route("/", get(async || Html(page(&Value::Null))))
        .route("/overview", get(overview))
        .route("/task", get(task))
        .route("/answer", post(answer))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), guard));
    tokio::spawn(axum::serve(listener, routes.with_state(site)).into_future());
    Ok(report)
}

/// Lets an open page see how the run ended.
pub(crate) async fn linger() {
    tokio::time::sleep(LINGER).await;
}
