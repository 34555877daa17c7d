//! The served page. It listens on loopback, and answers only those who have its address and come from its own origin.

use super::document::document;
use super::dossier::Dossier;
use super::overview::Overview;
use super::report::ReportData;
use crate::operations::{accept, answers, reject};
use crate::project::Project;
use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use smallcode_ledger::Lock;
use smallcode_mailbox::blocking;
use smallcode_protocol::naming::digest;
use smallcode_protocol::{commit::CommitId, event::Stamped, extra::Extra, small::Artifact};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::sync::OnceCell;

const DETAIL_BYTES: usize = 2 << 20;
const ACTIONS_REMEMBERED: usize = 256;
const MAX_BODY_BYTES: usize = 64 << 10;
/// Longer than the page's pause between two looks.
const LINGER: Duration = Duration::from_millis(1500);

/// The report, as the views and the page's server share it.
#[derive(Clone)]
pub(crate) struct SharedReport(Arc<Mutex<Shown>>);

/// What is shown, and what that was made from.
struct Shown {
    report: ReportData,
    overview: Overview,
    sources: Option<Sources>,
    /// Whether a run in this process feeds it events. If not, the ledger is read again when it changes.
    is_fed: bool,
}

/// It differs whenever the overview could.
#[derive(PartialEq)]
struct Sources {
    events: u64,
    /// Of progress, the plan and the inbox.
    written: [Option<SystemTime>; 3],
    commits: [Option<CommitId>; 2],
    is_running: bool,
}

impl SharedReport {
    pub(crate) fn apply(&self, stamped: &Stamped, extra: &Extra) {
        self.0.lock().report.apply(stamped, extra);
    }
}

impl Shown {
    fn refresh(&mut self, project: &Project) -> Result<()> {
        let (layout, git) = (&project.layout, project.repository.open()?);
        let files =
            [layout.artifact(Artifact::Progress), layout.artifact(Artifact::Plan), layout.cache().join("inbox")];
        let written = files.map(|path| path.metadata().and_then(|file| file.modified()).ok());
        if !self.is_fed && self.sources.as_ref().is_none_or(|sources| sources.written[0] != written[0]) {
            self.report = ReportData::read(project)?;
        }
        let tip = self.report.board.branch.as_ref().map(|branch| git.branch(branch)).transpose()?.flatten();
        let commits = [Some(git.head()?), tip];
        let sources = Some(Sources { events: self.report.count, written, commits, is_running: Lock::is_held(layout)? });
        if sources != self.sources {
            self.overview.refresh(project, &self.report)?;
            self.sources = sources;
        }
        Ok(())
    }
}

/// What an action said, or why it failed.
type Outcome = Result<String, String>;

/// The latest actions, by their keys.
type Actions = VecDeque<(String, Arc<OnceCell<Outcome>>)>;

/// What the page's handlers share.
#[derive(Clone)]
struct PageServer {
    project: Arc<Project>,
    report: SharedReport,
    actions: Arc<Mutex<Actions>>,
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
    /// With it, only what has changed is sent: the number of the latest call that the page has.
    call: Option<u64>,
    /// The same for each click that means the same action.
    key: String,
    cascade: bool,
    /// The branch's tip, as it was reviewed.
    tip: Option<String>,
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
        return (StatusCode::FORBIDDEN, "Open the address that smallcode-orch printed.").into_response();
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

fn reply<T: serde::Serialize>(result: Result<T, String>) -> Response {
    result.map(Json).map_err(|why| (StatusCode::BAD_REQUEST, why)).into_response()
}

fn in_words<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}

/// Null when nothing has changed since the version that the page has.
async fn overview(State(site): State<PageServer>, Query(asked): Query<Asked>) -> Response {
    let look = move || {
        let shown = &mut *site.report.0.lock();
        shown.refresh(&site.project)?;
        let since = asked.call.and(asked.version).unwrap_or(0);
        let is_news = asked.version != Some(shown.overview.version);
        Ok(is_news.then(|| shown.overview.since(since, &shown.report, asked.call.unwrap_or(0))))
    };
    reply(in_words(blocking(look).await))
}

async fn task(State(site): State<PageServer>, Query(asked): Query<Asked>) -> Response {
    let look = move || {
        let mut shown = site.report.0.lock();
        shown.refresh(&site.project)?;
        let dossier = Dossier::new(&asked.task, &shown.report, &shown.overview);
        drop(shown);
        let mut diff_bytes = DETAIL_BYTES;
        dossier.read(&site.project, DETAIL_BYTES, &mut diff_bytes)
    };
    reply(in_words(blocking(look).await))
}

impl PageServer {
    /// A second click gets the first one's reply. An action that failed may be tried again.
    async fn once(&self, key: &str, action: impl Future<Output = Result<String>> + Send + 'static) -> Outcome {
        let outcome = {
            let actions = &mut *self.actions.lock();
            let is_repeat = |(other, outcome): &&(String, Arc<OnceCell<Outcome>>)| {
                !key.is_empty() && other == key && outcome.get().is_none_or(Result::is_ok)
            };
            let outcome = actions.iter().find(is_repeat).map(|(_, outcome)| outcome.clone()).unwrap_or_default();
            actions.push_front((key.into(), outcome.clone()));
            actions.truncate(ACTIONS_REMEMBERED);
            outcome
        };
        // It goes on to its end if the page is closed.
        let acting = tokio::spawn(async move { outcome.get_or_init(async || in_words(action.await)).await.clone() });
        acting.await.unwrap_or_else(|error| Err(error.to_string()))
    }
}

async fn answer(State(site): State<PageServer>, Json(Asked { task, text, key, .. }): Json<Asked>) -> Response {
    let project = site.project.clone();
    reply(site.once(&key, blocking(move || answers::post_answer(&project, &task, &text))).await.map(drop))
}

async fn revise(State(site): State<PageServer>, Json(Asked { task, text, key, .. }): Json<Asked>) -> Response {
    let project = site.project.clone();
    reply(site.once(&key, blocking(move || answers::post_revision(&project, &task, &text))).await)
}

async fn reject(State(site): State<PageServer>, Json(Asked { task, text, key, cascade, .. }): Json<Asked>) -> Response {
    let project = site.project.clone();
    reply(site.once(&key, async move { reject::reject(&project, &task, &text, cascade).await }).await)
}

async fn accept(State(site): State<PageServer>, Json(Asked { tip, key, .. }): Json<Asked>) -> Response {
    let project = site.project.clone();
    reply(
        site.once(&key, blocking(move || Ok(accept::accept(&project, None, false, tip.as_deref())?.to_string()))).await,
    )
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
    let (_, address) = listen(Arc::new(project), false).await?;
    say!("The review: {address}\nCtrl-C ends it.");
    Ok(tokio::signal::ctrl_c().await?)
}

async fn listen(project: Arc<Project>, is_fed: bool) -> Result<(SharedReport, String)> {
    let shown = Shown { report: ReportData::read(&project)?, overview: Overview::default(), sources: None, is_fed };
    let report = SharedReport(Arc::new(Mutex::new(shown)));
    let port =
        project.settings.read("SMALLCODE_UI_PORT", "a port number", |text| text.parse::<u16>().ok())?.unwrap_or(0);
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .context("cannot listen for the page; choose another SMALLCODE_UI_PORT")?;
    let mut token = [0; 16];
    getrandom::fill(&mut token).map_err(|error| anyhow::anyhow!("cannot make a token for the page: {error}"))?;
    let (token, port) = (hex::encode(token), listener.local_addr()?.port());
    let address = format!("http://127.0.0.1:{port}/?token={token}");
    let site = PageServer { project, report: report.clone(), actions: Arc::default(), token, port };
    let routes = Router::new()
        .route("/", get(async || Html(document(&Value::Null))))
        .route("/overview", get(overview))
        .route("/task", get(task))
        .route("/answer", post(answer))
        .route("/revise", post(revise))
        .route("/reject", post(reject))
        .route("/accept", post(accept))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), guard));
    tokio::spawn(axum::serve(listener, routes.with_state(site)).into_future());
    Ok((report, address))
}

/// Lets an open page see how the run ended.
pub(crate) async fn linger() {
    tokio::time::sleep(LINGER).await;
}
