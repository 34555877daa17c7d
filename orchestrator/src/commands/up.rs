//! `up`: runs the actors and the views to the end.

use super::{preflight::prepare, steering::RequestTaker, wiring::wire};
use crate::broker;
use crate::cli::RunFlags;
use crate::deadline;
use crate::models::LastResort;
use crate::operations::start::{LOG, Started, start};
use crate::output::{self, warning};
use crate::project::Project;
use crate::telemetry::Telemetry;
use crate::views::{Terminal, Views, cognition, summary::Summary};
use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use smallcode_git::Diffstat;
use smallcode_mailbox::{Events, Steering};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::{event::Exit, naming::slug};
use smallcode_scheduler::Finish;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub(super) async fn up(
    project: Project,
    graph: Option<PathBuf>,
    flags: RunFlags,
    last_resort: LastResort,
) -> Result<u8> {
    let deadline = flags
        .until
        .as_deref()
        .map(|typed| deadline::deadline(typed, &ZonedDateTime::now()))
        .transpose()?;
    if flags.detach && !flags.detached {
        return tokio::task::block_in_place(|| detach(&project));
    }
    let prepared = prepare(&project, graph.as_deref(), &flags, last_resort).await?;
    let has_put_off_models = prepared.has_put_off_models;
    if flags.dry_run {
        super::dry_run::dry_run(&prepared, project.repository.open()?.head()?, flags.json);
        return Ok(0);
    }
    // A large graph's YAML has taken many times the room of its tasks.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::allocator::trim();
    let project = Arc::new(project);
    let started = Instant::now();
    let provider = smallcode_escalation::provider(&|name| project.settings.text(name));
    let escalates = flags.escalate || project.settings.flag("SMALLCODE_ESCALATE", false)?;
    let could_escalate = !escalates && matches!(provider, Ok(Some(_)));
    let provider = if escalates {
        provider.map_err(anyhow::Error::msg)?
    } else {
        None
    };
    if escalates && provider.is_none() {
        warning(
            "nothing can be escalated without a key; set ANTHROPIC_API_KEY, OPENAI_API_KEY or DEEPSEEK_API_KEY",
        );
    }
    let dispatcher = broker::dispatcher(&project, flags.broker.nats.as_deref()).await?;
    allow_many_files();
    let telemetry = Telemetry::start()?;
    let (events, stream) = Events::channel();
    let (finished, finish) = mpsc::channel(1);
    let steering = Steering::new(prepared.graph.clone());
    let mut terminal = Terminal::new(prepared.only.clone(), &prepared.board, steering.clone())
        .verbose(flags.verbose);
    terminal.has_put_off_models = has_put_off_models;
    let mut views = Views::new(&project, terminal, finished.clone());
    views.json = flags.json;
    views.cognition = cognition::is_wanted(&project.settings)?;
    views.metrics = telemetry.metrics();
    let supervisor = wire(
        &project,
        &flags,
        prepared,
        provider,
        &events,
        steering,
        finished.clone(),
    )?;
    let services = supervisor.scheduler.services.clone();
    if let Some(dispatcher) = &dispatcher {
        services.workspaces.use_nodes(broker::node_checks(
            &project,
            dispatcher.clone(),
            &services.steering.graph(),
        )?);
    }
    follow_origin(&project, &services.steering.graph().branch())?;
    crate::web::RunNotes::write(
        &project.layout,
        &flags.models.flags,
        deadline.as_ref().map(|at| at.timestamp().as_millisecond()),
    )?;
    if flags.ui {
        views.report = Some(crate::web::serve(project.clone()).await?);
    }
    stop_on_signals(finished)?;
    let awake = tokio::spawn(crate::wakefulness::stay_awake());
    let requests =
        tokio::spawn(RequestTaker::new(project.clone(), supervisor.scheduler.clone()).run());

    let viewer = std::thread::spawn(move || views.show(&stream));
    let ended = supervisor.run(ending(finish, deadline)).await;
    requests.abort();
    awake.abort();
    if let Some(dispatcher) = dispatcher {
        dispatcher.leave().await;
    }
    events.close();
    let usage = viewer.join().unwrap_or_else(|_| {
        warning("the terminal view failed; `smallcode-orch status` shows the result");
        Default::default()
    });
    let mut ended = ended?;
    let graph = services.steering.graph();
    if let Some(reason) = &ended.reason {
        output::error(reason);
    }
    if let Some(snapshot) = &mut ended.snapshot {
        let work = work_to_review(&project, &graph.branch(), snapshot.board.head).unwrap_or_else(
            |error| {
                warning(&format!("{error:#}"));
                None
            },
        );
        let seconds = started.elapsed().as_secs_f64();
        project
            .square_doubts(&mut snapshot.board)
            .unwrap_or_else(|error| warning(&format!("{error:#}")));
        let mut tallies = snapshot
            .board
            .tasks
            .values()
            .filter_map(|record| record.diagnostics());
        if has_put_off_models && ended.exit == Exit::Blocked && tallies.any(|tally| tally.left > 0)
        {
            telemetry.finish().await;
            say!(
                "The tools have done what they can, and the rest needs a model. `smallcode-orch status` shows what has landed."
            );

            return Err(run_again_with_a_model());
        }
        let summary = Summary {
            graph: &graph,
            graph_file: &services.graph_file,
            models: &flags.models.flags,
            board: &snapshot.board,
            exit: ended.exit,
            work,
            could_escalate,
            seconds,
            usage,
        };
        telemetry.finish().await;
        if flags.ui {
            crate::web::linger().await;
        }
        if flags.json {
            say!("{summary}")
        } else {
            output::result_or_nothing(&summary.to_string())
        }
    } else {
        telemetry.finish().await;
    }
    Ok(ended.exit.code())
}

fn work_to_review(
    project: &Project,
    branch: &str,
    head: Option<ShortId>,
) -> Result<Option<Diffstat>> {
    let git = project.repository.open()?;
    let tip = project.repository.unaccepted(branch, head)?;
    tip.map(|tip| git.diffstat_to(tip)).transpose()
}

/// A new process has nothing of this run's locks, signals and servers. It returns only if that cannot be started.
fn run_again_with_a_model() -> anyhow::Error {
    let failure = std::env::current_exe().map_or_else(
        |error| error,
        |program| {
            std::process::Command::new(program)
                .args(std::env::args_os().skip(1))
                .arg("--needs-model")
                .exec()
        },
    );
    anyhow::Error::new(failure).context("cannot start again; name a model with --model NAME@URL")
}

fn detach(project: &Project) -> Result<u8> {
    let Started {
        pid,
        exit_code,
        printed,
    } = start(project, std::env::args_os().skip(1))?;
    printed.lines().for_each(|line| say!("{line}"));
    if exit_code.is_none() {
        say!(
            "The run goes on in the background (pid {pid}), and logs to {LOG}. Follow it with `smallcode-orch status`, and end it with `smallcode-orch stop`."
        );
    }
    Ok(exit_code.unwrap_or(0))
}

/// The channel closes with it, by which others know that the run is ending.
async fn ending(mut finish: mpsc::Receiver<Finish>, deadline: Option<ZonedDateTime>) -> Finish {
    let time_is_up = async {
        let Some(deadline) = deadline else {
            return std::future::pending().await;
        };
        say!("The run ends by {}.", deadline.strftime("%a %H:%M %Z"));
        deadline::reached(&deadline).await;
        say!("The time that --until gave is up.");
    };
    let finish = tokio::select! { finish = finish.recv() => finish, () = time_is_up => None };
    finish.unwrap_or((Exit::Interrupted, None))
}

/// A fresh clone goes on from the pushed branch. One that has had the branch here, and deleted it, starts afresh.
fn follow_origin(project: &Project, branch: &str) -> Result<()> {
    let mark = project.layout.cache().join("branches").join(slug(branch));
    if mark.exists() {
        return Ok(());
    }
    let git = project.repository.open()?;
    if let (None, Some(pushed)) = (git.branch(branch)?, git.origins_branch(branch)) {
        project.repository.move_branch(&git, branch, None, pushed)?;
        say!("Going on from origin/{branch}.");
    }
    project
        .layout
        .replace(&mark, branch.as_bytes())
        .context("cannot write to .small-cache/")
}

/// The first signal stops the run with a handoff. The second ends the process, which the ledger survives.
fn stop_on_signals(finished: mpsc::Sender<Finish>) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // A write beyond a file size limit should fail like any other, and not kill.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    if !ignores_hangup() {
        let mut hangup = signal(SignalKind::hangup())?;
        let finished = finished.clone();
        // A closing terminal may send it twice, so it never ends the process at once.
        tokio::spawn(async move {
            hangup.recv().await;
            drop(finished.try_send((Exit::Interrupted, None)));
        });
    }
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            // A full channel already holds an ending.
            drop(finished.try_send((Exit::Interrupted, None)));
        }
        std::process::exit(Exit::Interrupted.code().into());
    });
    Ok(())
}

/// As under `nohup`.
fn ignores_hangup() -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and without a new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Each worker holds pipes, packs and a connection, and the usual soft limit is 1,024 or less.
pub(super) fn allow_many_files() {
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let allowed = maximum.unwrap_or(WANTED).min(WANTED);
    if current.is_some_and(|current| current < allowed)
        && let Err(error) = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(allowed),
                maximum,
            },
        )
    {
        warning(&format!(
            "cannot raise the limit on open files ({error}); if they run out, lower --workers"
        ));
    }
}
