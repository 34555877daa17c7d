//! The served page. It listens on loopback, and answers only those who have its address and come from its own origin.

use super::actions;
use super::document::document;
use super::dossier::Dossier;
use super::handlers::{PageServer, reply};
use super::shared_report::SharedReport;
use crate::project::Project;
use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use serde::Deserialize;
use serde_json::Value;
use smallcode_blocking::blocking;
use smallcode_protocol::naming::digest;
use std::sync::Arc;
use std::time::Duration;

const DETAIL_BYTES: usize = 2 << 20;
const MAX_BODY_BYTES: usize = 16 << 20;
/// Longer than the page's pause between two looks.
const LINGER: Duration = Duration::from_millis(1500);

/// The fields of a request from the page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PageRequest {
    token: String,
    task: String,
    version: Option<u64>,
    /// With it, only what has changed is sent: the number of the latest call that the page has.
    call: Option<u64>,
}

/// Another site can make a browser send requests here, and can point a name of its own at loopback.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let header = |name| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header(header::HOST).filter(|host| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| *host == format!("{name}:{port}"))
    });
    host.is_some_and(|host| {
        header(header::ORIGIN).is_none_or(|origin| origin == format!("http://{host}"))
    })
}

async fn guard(
    State(server): State<PageServer>,
    Query(asked): Query<PageRequest>,
    request: Request,
    next: middleware::Next,
) -> Response {
    // Comparing digests takes the same time however much of the token is right.
    if !is_own(request.headers(), server.port) || digest(asked.token) != digest(server.token) {
        return (
            StatusCode::FORBIDDEN,
            "Open the address that smallcode-orch printed.",
        )
            .into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Null when nothing has changed since the version that the page has.
async fn overview(State(server): State<PageServer>, Query(asked): Query<PageRequest>) -> Response {
    let look = move || {
        let shown = &mut *server.report.lock();
        shown.refresh(&server.project)?;
        let since = asked.call.and(asked.version).unwrap_or(0);
        let is_news = asked.version != Some(shown.overview.version);
        Ok(is_news.then(|| {
            shown
                .overview
                .since(since, &shown.report, asked.call.unwrap_or(0))
        }))
    };
    reply(blocking(look).await)
}

async fn task(State(server): State<PageServer>, Query(asked): Query<PageRequest>) -> Response {
    let look = move || {
        let mut shown = server.report.lock();
        shown.refresh(&server.project)?;
        let dossier = Dossier::new(&asked.task, &shown.report, &shown.overview);
        drop(shown);
        let mut diff_bytes = DETAIL_BYTES;
        dossier.read(&server.project, DETAIL_BYTES, &mut diff_bytes)
    };
    reply(blocking(look).await)
}

/// Serves a run's page until the process ends.
pub(crate) async fn serve(project: Arc<Project>) -> Result<SharedReport> {
    let (report, address) = listen(project, true).await?;
    say!("The live page: {address}");
    Ok(report)
}

/// Serves the page until Ctrl-C.
pub(crate) async fn review(project: Project) -> Result<()> {
    project.plan()?;
    let project = Arc::new(project);
    let (report, address) = listen(project.clone(), false).await?;
    // Taking a night apart into its fixes takes a moment, which the page should not wait for.
    blocking(move || report.lock().refresh(&project)).await?;
    say!("The review: {address}\nCtrl-C ends it.");
    Ok(tokio::signal::ctrl_c().await?)
}

async fn listen(project: Arc<Project>, is_fed: bool) -> Result<(SharedReport, String)> {
    let report = SharedReport::read(&project, is_fed)?;
    let port = project
        .settings
        .read("SMALLCODE_UI_PORT", "a port number", |text| {
            text.parse::<u16>().ok()
        })?
        .unwrap_or(0);
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .context("cannot listen for the page; choose another SMALLCODE_UI_PORT")?;
    let mut token = [0; 16];
    getrandom::fill(&mut token)
        .map_err(|error| anyhow::anyhow!("cannot make a token for the page: {error}"))?;
    let token = hex::encode(token);
    let port = listener.local_addr()?.port();
    let address = format!("http://127.0.0.1:{port}/?token={token}");
    let server = PageServer {
        project,
        report: report.clone(),
        token,
        port,
    };
    let routes = Router::new()
        .route("/", get(async || Html(document(&Value::Null))))
        .route("/overview", get(overview))
        .route("/task", get(task))
        .route("/answer", post(actions::answer))
        .route("/apply", post(actions::apply))
        .route("/accept", post(actions::accept))
        .route(
            "/notes",
            get(actions::read_notes).post(actions::write_notes),
        )
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(server.clone(), guard));
    tokio::spawn(axum::serve(listener, routes.with_state(server)).into_future());
    Ok((report, address))
}

/// Lets an open page see how the run ended.
pub(crate) async fn linger() {
    tokio::time::sleep(LINGER).await;
}
