//! `doctor`: looks at everything that a run relies on, and gives a remedy for each problem.

use crate::broker;
use crate::cli::Broker;
use crate::marrow_file;
use crate::models::{self, HOW_TO_NAME_ONE, LastResort};
use crate::operations::items::{list_items, warn_of_empty_chores};
use crate::project::{Project, root};
use crate::settings::Settings;
use anyhow::{Context, Result, bail, ensure};
use smallcode_git::DiskFull;
use smallcode_llm::CallError;
use smallcode_nodes::{Address, Dispatcher};
use smallcode_pool::Examined;
use smallcode_protocol::experience::Experience;
use smallcode_protocol::layout::free_space;
use smallcode_protocol::small::{Verdict, verify};
use smallcode_protocol::wording::counted;
use smallcode_sandbox::Backend;
use std::path::{Path, PathBuf};
use std::time::Duration;

const SMALL_WINDOW: usize = 8192;
const SMALL_MODEL: u64 = 6_000_000_000;
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

/// What `doctor` has found wrong so far.
#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn add(&mut self, subject: &str, found: Result<String>) {
        self.problems += usize::from(found.is_err());
        match found {
            Ok(fact) => out!("ok       {subject}: {fact}"),
            Err(problem) => out!("problem  {subject}: {problem:#}"),
        }
    }
}

pub(super) fn describe_server(found: &Examined) -> String {
    let models = found.endpoints.iter().map(|(_, model)| {
        format!(
            "{} (window of {} tokens, asked by `{}`)",
            model.model,
            model.window,
            model.format.name()
        )
    });
    format!(
        "{}, {}, {}",
        found.kind,
        counted(found.slots, "slot"),
        models.collect::<Vec<_>>().join(", ")
    )
}

pub(super) fn version_of(program: &str) -> Result<String> {
    let output = std::process::Command::new(program)
        .arg("--version")
        .output()
        .with_context(|| format!("{program} is not on the PATH; install it"))?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .unwrap_or_default()
        .into())
}

fn sandbox(findings: &mut Findings, project: &Project) {
    let backend = project
        .repository
        .create_worktree_folder()
        .and_then(|folder| crate::sandbox::backend(&project.settings, &folder));
    let limits = backend.as_ref().ok().and_then(Backend::limits);
    findings.add("sandbox", backend.map(|backend| backend.describe().into()));
    limits.inspect(|limits| out!("note     {limits}"));
}

fn workspace(project: &Project) -> Result<String> {
    match verify(&project.layout, true) {
        _ if !project.layout.small().exists() => Ok("none yet; `up` creates it".into()),
        Verdict::Valid => Ok("valid".into()),
        _ => bail!("it is not valid; `smallcode-orch verify --strict` says why"),
    }
}

fn graph(project: &Project, path: Option<&Path>) -> Result<String> {
    let (mut graph, file) = project.graph(path)?;
    project.repository.ensure_not_checked_out(&graph.branch())?;
    crate::sandbox::hidden_files(project, &graph)?;
    let tasks = counted(graph.tasks.len(), "task");
    list_items(project, &mut graph)?;
    warn_of_empty_chores(&graph);
    Ok(format!("{file} has {tasks}"))
}

fn worktrees(project: &Project) -> Result<String> {
    let folder = project.repository.create_worktree_folder()?;
    if let Some(full) = DiskFull::behind("", &[&folder, &project.layout.root]) {
        bail!(full);
    }
    ensure!(
        !project.repository.lacks_lfs()?,
        "they would hold Git LFS pointers; run `git lfs install`"
    );
    let free =
        free_space(&folder).map(|free| format!(", with {} free", indicatif::HumanBytes(free)));
    Ok(format!(
        "in {}{}",
        folder.display(),
        free.unwrap_or_default()
    ))
}

async fn servers(findings: &mut Findings, settings: &Settings, flags: &[String]) -> Result<()> {
    let catalog = models::catalog(
        flags,
        settings,
        &marrow_file::program(&root()?, settings)?,
        LastResort::Nothing,
    )
    .await?;
    ensure!(
        !catalog.servers.is_empty(),
        "no server is named or running, so `up` would offer the slow embedded model; {HOW_TO_NAME_ONE}"
    );
    let reports = (0..catalog.servers.len()).map(|server| catalog.report(server, false));
    for (server, report) in catalog
        .servers
        .iter()
        .zip(futures_util::future::join_all(reports).await)
    {
        let is_unloaded = report
            .iter()
            .flat_map(|report| &report.profiles)
            .any(|profile| profile.is_unloaded());
        let examined = report.map(|report| report.examined);
        let found = match &examined {
            Ok(found) => Ok(describe_server(found)),
            Err(CallError::Unreachable(_)) if server.command.is_some() => {
                Ok("not running; `up` starts it".into())
            }
            Err(CallError::Refused(why)) => Err(anyhow::anyhow!("{why}")),
            Err(failure) => Err(anyhow::anyhow!(
                "{failure}; start it, or correct its address"
            )),
        };
        findings.add(&server.name, found);
        if is_unloaded {
            out!(
                "note     it loads models on demand, so `up` learns the real window and slots once it has loaded one"
            );
        } else if examined
            .iter()
            .flat_map(|found| &found.endpoints)
            .any(|(_, model)| model.window < SMALL_WINDOW)
        {
            out!(
                "note     a window under {SMALL_WINDOW} tokens is tight; raise the server's, or `context_window` in smallcode.marrow"
            );
        }
        if examined.is_ok_and(|found| found.parameters.is_some_and(|count| count < SMALL_MODEL)) {
            out!("note     real work needs a model of about 8B parameters or more");
        }
    }
    Ok(())
}

/// What each way of asking has yielded, for each model and kind of work.
fn lessons(experience: &Experience) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, model) in &experience.models {
        for (&(kind, rung), yielded) in &model.yields {
            let verdict = if model.pays(kind, rung) {
                ""
            } else {
                "; a later way pays better, so these are mostly left out"
            };
            lines.push(format!(
                "{name}, on {}: {} solved {} of {}, in {} tokens{verdict}",
                kind.describe(),
                rung.describe(),
                yielded.solved,
                yielded.tries,
                yielded.tokens
            ));
        }
        lines.extend(
            model
                .speed
                .tokens_per_second()
                .map(|speed| format!("{name} has written {speed:.0} tokens a second")),
        );
        lines.extend(model.rereads_prompts().then(|| {
            format!("the server of {name} seems to cache no prompt, so it is shown less")
        }));
    }
    lines
}

fn keys(settings: &Settings) -> Result<String> {
    Ok(
        match smallcode_escalation::provider(&|name| settings.text(name))
            .map_err(anyhow::Error::msg)?
        {
            Some(cloud) => format!(
                "a key for {} is set (and was not tried); with --escalate, {} gets what local models cannot do",
                cloud.api.provider(),
                cloud.model
            ),
            None => "no cloud key, so nothing can be escalated".into(),
        },
    )
}

async fn collector() -> Result<String> {
    let Some(endpoint) = crate::telemetry::endpoint("TRACES")? else {
        return Ok("none; set OTEL_EXPORTER_OTLP_ENDPOINT to export".into());
    };
    let address = format!(
        "{}:{}",
        endpoint.host_str().unwrap_or_default(),
        endpoint.port_or_known_default().unwrap_or_default()
    );
    let connected =
        tokio::time::timeout(CONNECT_PATIENCE, tokio::net::TcpStream::connect(&address)).await;
    ensure!(
        matches!(connected, Ok(Ok(_))),
        "nothing listens at {address}; start the collector, or unset OTEL_EXPORTER_OTLP_ENDPOINT"
    );
    Ok(format!("{address} listens"))
}

async fn nodes(address: Address, settings: &Settings) -> Result<String> {
    let server = address.server().to_owned();
    let dispatcher = Dispatcher::start(address, broker::pool(settings)).await?;
    let news = dispatcher.take_news();
    ensure!(
        dispatcher.broker().is_some(),
        "{}; start it, or correct its address",
        news.join("; ")
    );
    news.iter().for_each(|text| out!("note     {text}"));
    if let Ok(project) = Project::open()
        && let Some(why) = broker::obstacle(&project)?
    {
        out!("note     {why}");
    }
    broker::describe_nodes(&dispatcher).with_context(|| {
        format!("none answers at {server}; start one with `smallcode-orch node --nats URL`")
    })
}

pub(super) async fn doctor(
    named: Option<PathBuf>,
    flags: &[String],
    broker: &Broker,
    checks: bool,
) -> Result<u8> {
    let mut findings = Findings::default();
    let settings = Settings::load(&root()?)?;
    findings.add("git", version_of("git"));
    findings.add("bash", version_of("bash"));

    match Project::open().and_then(|project| project.repository.head().map(|_| project)) {
        Err(problem) => findings.add("repository", Err(problem)),
        Ok(project) => {
            sandbox(&mut findings, &project);
            // A ledger that cannot be read is reported below.
            let path = named.or_else(|| project.mirrored_graph().ok().flatten());
            findings.add("graph", graph(&project, path.as_deref()));
            findings.add("worktrees", worktrees(&project));
            findings.add(".small/", workspace(&project));
            // A ledger that cannot be read has just been reported.
            project
                .board()
                .iter()
                .flat_map(|board| lessons(&board.experience))
                .for_each(|line| out!("note     {line}"));
            super::init::suggest_checkers(&project)
                .iter()
                .for_each(|line| out!("note     {line}"));
            if checks
                && let Err(problem) =
                    super::trial::try_checks(&project, path.as_deref(), &mut |subject, found| {
                        findings.add(subject, found)
                    })
                    .await
            {
                findings.add("checks", Err(problem));
            }
        }
    }
    if let Err(problem) = servers(&mut findings, &settings, flags).await {
        findings.add("models", Err(problem));
    }
    findings.add("escalation", keys(&settings));
    match broker::address(broker.nats.as_deref(), &settings) {
        Ok(None) => {}
        Ok(Some(address)) => findings.add("nodes", nodes(address, &settings).await),
        Err(problem) => findings.add("nodes", Err(problem)),
    }
    findings.add("collector", collector().await);
    Ok(u8::from(findings.problems > 0))
}
