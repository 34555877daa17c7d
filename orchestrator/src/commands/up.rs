//! `up`: wires the actors and the views together, and runs them to the end.

use super::preflight::{Prepared, prepare};
use crate::cli::Up;
use crate::models::{self, LastResort};
use crate::output::{self, warning};
use crate::project::Project;
use crate::telemetry::Telemetry;
use crate::views::{Views, cognition, summary::Summary};
use anyhow::{Context, Result};
use smallcode_escalation::EscalationActor;
use smallcode_integrator::{Integrator, IntegratorActor, Yard};
use smallcode_ledger::{Charter, Ledger, LedgerActor, Lock};
use smallcode_mailbox::Events;
use smallcode_marrow::{semconv, wire::Endpoint};
use smallcode_pool::PoolActor;
use smallcode_protocol::event::{Event, Exit};
use smallcode_retriever::{Retriever, RetrieverActor};
use smallcode_scheduler::{Finish, Options, SchedulerActor};
use smallcode_shell::{Runner, Sandbox, sandbox_works};
use smallcode_supervisor::Supervisor;
use smallcode_worker::Crew;
use std::sync::Arc;
use std::time::Instant;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

const MAX_WORKERS: usize = 256;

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
    let (graph, graph_file, open) = (prepared.graph.clone(), prepared.graph_file.clone(), prepared.open.clone());
    let mut views = Views::new(&project, &graph, &open, finished.clone());
    (views.json, views.cognition, views.metrics) =
        (flags.json, cognition::is_wanted(&project.settings)?, telemetry.metrics());
    let supervisor = wire(&project, &flags, prepared, provider, &events, finished.clone())?;
    if flags.ui {
        views.story = Some(crate::web::serve(project.clone(), graph.cards()).await?);
    }
    stop_on_signals(finished)?;
    let viewer = std::thread::spawn(move || views.show(&stream));
    let ended = supervisor.run(async { finish.recv().await.unwrap_or((Exit::Interrupted, None)) }).await;
    events.close();
    let viewed = viewer
        .join()
        .map_err(|_| anyhow::anyhow!("the terminal view failed; `smallcode-orch status` shows the result"));
    let (ended, usage) = (ended?, viewed?);
    if let Some(reason) = &ended.reason {
        output::error(reason);
    }
    if let Some(snapshot) = &ended.snapshot {
        let has_work = project.repository.unaccepted(&graph.branch(), snapshot.board.head.as_deref())?.is_some();
        let seconds = started.elapsed().as_secs_f64();
        let summary = Summary {
            graph: &graph,
            graph_file: &graph_file,
            board: &snapshot.board,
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

fn wire(
    project: &Project,
    flags: &Up,
    prepared: Prepared,
    provider: Option<Endpoint>,
    events: &Events,
    finished: mpsc::Sender<Finish>,
) -> Result<Supervisor> {
    let Prepared { graph, graph_file, only, redo, skills, program, routing, examined, .. } = prepared;
    let Project { layout, settings, repository } = project;
    let ledger = Ledger::default();
    let recorder = ledger.clone();
    let runtime = models::runtime(program, settings, move |call| recorder.note(Event::ModelCall(call)))?;
    let (recorder, viewer) = (ledger.clone(), events.clone());
    let report =
        move |event| if matches!(event, Event::Load { .. }) { viewer.emit(event) } else { recorder.note(event) };
    let pool = models::pool(routing, runtime.clone(), settings, report)?;
    examined
        .iter()
        .enumerate()
        .for_each(|(server, found)| found.iter().for_each(|found| pool.assume_slots(server, found.slots)));
    let cap = settings.read("SMALLCODE_ESCALATION_MAX", "a whole number", |text| text.parse().ok())?.unwrap_or(5);
    let escalation = EscalationActor::new(provider, cap, runtime, ledger.clone());

    let sandboxed = settings.flag("SMALLCODE_SANDBOX", true)?;
    if sandboxed && !sandbox_works() {
        warning(
            "this system offers no sandbox (it needs Linux 5.19 or later, with Landlock), so what models write runs with all your rights",
        );
    }
    let sandbox = Sandbox::new(&graph.sandbox, &layout.root, &repository.yard()?, sandboxed)
        .context("cannot set up the sandbox")?;
    let jobs =
        flags.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from).max(4), usize::from);
    let runner = Arc::new(Runner::new(sandbox, layout.clone(), jobs));
    let shell = smallcode_shell::Settings {
        timeout: settings.seconds("SMALLCODE_BASH_TIMEOUT", 600)?,
        persist: settings.flag("SMALLCODE_SHELL_PERSIST", true)?,
        contain: settings.flag("SMALLCODE_SHELL_CONTAIN", true)?,
    };
    let patience =
        settings.seconds("SMALLCODE_ANSWER_WAIT", if flags.ui || output::is_attended() { 600 } else { 0 })?;
    let options = Options {
        only,
        redo,
        assume_merged: flags.assume_merged,
        workers: flags.workers.map_or(MAX_WORKERS, usize::from),
        jobs,
        race: flags.race.unwrap_or(1),
        patience: Some(patience).filter(|patience| !patience.is_zero()),
    };
    let yard = Arc::new(Yard::new(repository.clone(), graph.clone(), runner.clone(), ledger.clone())?);
    let charter = Charter {
        layout: layout.clone(),
        graph: graph.clone(),
        graph_file: graph_file.clone(),
        lock: Arc::new(Lock::acquire(layout)?),
    };
    let crew = Arc::new(Crew {
        layout: layout.clone(),
        graph,
        graph_file,
        skills,
        shell,
        sandbox: runner.sandbox.clone(),
        events: events.clone(),
        ledger: ledger.clone(),
        pool: pool.clone(),
        escalation: escalation.handle.clone(),
        retriever: Retriever::default(),
        integrator: Integrator::default(),
    });
    Ok(Supervisor {
        pool: PoolActor { handle: pool, layout: layout.clone() },
        escalation,
        retriever: RetrieverActor { handle: crew.retriever.clone(), layout: layout.clone() },
        integrator: IntegratorActor { handle: crew.integrator.clone(), yard },
        ledger: LedgerActor { handle: ledger, charter, events: events.clone() },
        scheduler: SchedulerActor {
            span: semconv::run(&crew.graph.name),
            crew,
            options,
            begun: Arc::default(),
            finished,
        },
    })
}

/// The first signal stops the run with a handoff. The second ends the process, which the ledger survives.
fn stop_on_signals(finished: mpsc::Sender<Finish>) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // A write beyond a file size limit should fail like any other, and not kill.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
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

/// Each worker holds pipes, packs and a connection, and the usual soft limit is 1,024 or less.
fn allow_many_files() {
    const WANTED: libc::rlim_t = 10_240;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls only use the struct that they are given. If either fails, the limit stays as it is.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < WANTED {
            limit.rlim_cur = WANTED.min(limit.rlim_max);
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
