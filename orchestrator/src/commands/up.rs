//! `up`: runs the actors and the views to the end.

use super::{preflight::prepare, wiring::wire};
use crate::cli::Up;
use crate::models::LastResort;
use crate::output::{self, warning};
use crate::project::Project;
use crate::telemetry::Telemetry;
use crate::views::{Views, cognition, summary::Summary};
use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use smallcode_mailbox::Events;
use smallcode_protocol::event::Exit;
use smallcode_scheduler::Finish;
use std::sync::Arc;
use std::time::Instant;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub(super) async fn up(project: Project, flags: Up, last_resort: LastResort) -> Result<u8> {
    let prepared = prepare(&project, &flags, last_resort).await?;
    if flags.dry_run {
        super::dry_run::dry_run(&prepared, flags.json);
        return Ok(0);
    }
    let (project, started) = (Arc::new(project), Instant::now());
    let provider = smallcode_escalation::provider(&|name| project.settings.text(name));
    let escalates = flags.escalate || project.settings.flag("SMALLCODE_ESCALATE", false)?;
    let could_escalate = !escalates && matches!(provider, Ok(Some(_)));
    let provider = if escalates { provider.map_err(anyhow::Error::msg)? } else { None };
    if escalates && provider.is_none() {
        warning("nothing can be escalated without a key; set ANTHROPIC_API_KEY, OPENAI_API_KEY or DEEPSEEK_API_KEY");
    }
    allow_many_files();
    let telemetry = Telemetry::start()?;
    let (events, stream) = Events::channel();
    let (finished, mut finish) = mpsc::channel(1);
    let graph = prepared.graph.clone();
    let graph_file = prepared.graph_file.clone();
    let open = prepared.open.clone();
    let mut views = Views::new(&project, &graph, &open, finished.clone());
    (views.json, views.cognition, views.metrics) =
        (flags.json, cognition::is_wanted(&project.settings)?, telemetry.metrics());
    let supervisor = wire(&project, &flags, prepared, provider, &events, finished.clone())?;
    if flags.ui {
        views.report = Some(crate::web::serve(project.clone(), graph.cards()).await?);
    }
    stop_on_signals(finished)?;
    let details = events.details().clone();
    let viewer = std::thread::spawn(move || views.show(&stream, &details));
    let ended = supervisor.run(async { finish.recv().await.unwrap_or((Exit::Interrupted, None)) }).await;
    events.close();
    let usage = viewer.join().unwrap_or_else(|_| {
        warning("the terminal view failed; `smallcode-orch status` shows the result");
        Default::default()
    });
    let ended = ended?;
    if let Some(reason) = &ended.reason {
        output::error(reason);
    }
    if let Some(snapshot) = &ended.snapshot {
        let unaccepted = project.repository.unaccepted(&graph.branch(), snapshot.board.head.as_deref());
        let has_work = unaccepted.inspect_err(|error| warning(&format!("{error:#}"))).is_ok_and(|tip| tip.is_some());
        let seconds = started.elapsed().as_secs_f64();
        // The ledger's own board does not hold the evidence of doubts.
        let has_doubts = snapshot.board.tasks.values().any(|record| !record.findings.is_empty());
        let reread =
            has_doubts.then(|| project.board().inspect_err(|error| warning(&format!("{error:#}"))).ok()).flatten();
        let summary = Summary {
            graph: &graph,
            graph_file: &graph_file,
            board: reread.as_ref().unwrap_or(&snapshot.board),
            exit: ended.exit,
            has_work,
            could_escalate,
            seconds,
            usage,
        };
        telemetry.finish().await;
        if flags.ui {
            crate::web::linger().await;
        }
        if flags.json { say!("{summary}") } else { output::result_or_nothing(&summary.to_string()) }
    } else {
        telemetry.finish().await;
    }
    Ok(ended.exit.code())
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
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Each worker holds pipes, packs and a connection, and the usual soft limit is 1,024 or less.
fn allow_many_files() {
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let allowed = maximum.unwrap_or(WANTED).min(WANTED);
    if current.is_some_and(|current| current < allowed)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum })
    {
        warning(&format!("cannot raise the limit on open files ({error}); if they run out, lower --workers"));
    }
}
