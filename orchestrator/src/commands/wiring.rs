//! Makes each actor of a run from the settings, and gives it the handles of the others.

use super::preflight::Prepared;
use crate::cli::RunFlags;
use crate::model_pool;
use crate::output;
use crate::project::Project;
use anyhow::Result;
use smallcode_checks::Workspaces;
use smallcode_escalation::EscalationActor;
use smallcode_integrator::{Integrator, IntegratorActor, Resources};
use smallcode_ledger::{Ledger, LedgerActor, LedgerConfig, Lock};
use smallcode_llm::Endpoint;
use smallcode_mailbox::{Events, Steering};
use smallcode_pool::PoolActor;
use smallcode_protocol::event::Event;
use smallcode_retriever::{Retriever, RetrieverActor};
use smallcode_sandbox::Runner;
use smallcode_scheduler::{Finish, Options, SchedulerActor};
use smallcode_supervisor::Supervisor;
use smallcode_worker::Services;
use std::sync::Arc;
use tokio::sync::mpsc;

const MAX_WORKERS: usize = 256;

pub(super) fn wire(
    project: &Project,
    flags: &RunFlags,
    prepared: Prepared,
    provider: Option<Endpoint>,
    events: &Events,
    steering: Steering,
    finished: mpsc::Sender<Finish>,
) -> Result<Supervisor> {
    let Prepared {
        graph,
        graph_file,
        only,
        redo,
        skills,
        program,
        routing,
        examined,
        ..
    } = prepared;
    let Project {
        layout,
        settings,
        repository,
    } = project;
    let ledger = Ledger::default();
    let recorder = ledger.clone();
    let runtime = model_pool::runtime(program, settings, move |call| {
        recorder.note(Event::ModelCall(call))
    })?;
    let recorder = ledger.clone();
    let viewer = events.clone();
    let report = move |event| {
        if matches!(event, Event::Load { .. }) {
            viewer.emit(event)
        } else {
            recorder.note(event)
        }
    };
    let pool = model_pool::pool(routing, runtime.clone(), settings, report)?;
    examined.iter().enumerate().for_each(|(server, found)| {
        found
            .iter()
            .for_each(|found| pool.assume_slots(server, found.slots))
    });
    let cap = settings
        .read("SMALLCODE_ESCALATION_MAX", "a whole number", |text| {
            text.parse().ok()
        })?
        .unwrap_or(5);
    let escalation = EscalationActor::new(
        provider,
        cap,
        runtime,
        ledger.clone(),
        model_pool::wait(settings)?,
    );

    let jobs = flags.jobs.map_or_else(
        || {
            std::thread::available_parallelism()
                .map_or(1, usize::from)
                .max(4)
        },
        usize::from,
    );
    let runner = Arc::new(Runner::new(
        crate::sandbox::sandbox(project, &graph, &graph_file)?,
        layout.clone(),
        jobs,
    ));
    let shell = smallcode_sandbox::ShellSettings {
        timeout: settings.seconds("SMALLCODE_BASH_TIMEOUT", 600)?,
        persist: settings.flag("SMALLCODE_SHELL_PERSIST", true)?,
        contain: settings.flag("SMALLCODE_SHELL_CONTAIN", true)?,
    };
    let patience = settings.seconds(
        "SMALLCODE_ANSWER_WAIT",
        if flags.ui || output::is_attended() {
            600
        } else {
            0
        },
    )?;

    let options = Options {
        only,
        redo,
        assume_merged: flags.assume_merged,
        workers: flags.workers.map_or(MAX_WORKERS, usize::from),
        jobs,
        race: flags.race.unwrap_or(1),
        patience: Some(patience).filter(|patience| !patience.is_zero()),
        retries: flags.until.is_some(),
        awaits_hints: flags.ui,
    };
    let recorder = ledger.clone();
    let workspaces = Workspaces::new(
        repository.clone(),
        graph.clone(),
        runner.clone(),
        move |event| recorder.note(event),
    )?;
    let workspaces = Arc::new(workspaces);
    let resources = Arc::new(Resources {
        repository: repository.clone(),
        steering: steering.clone(),
        ledger: ledger.clone(),
        workspaces: workspaces.clone(),
    });
    let config = LedgerConfig {
        layout: layout.clone(),
        graph: graph.clone(),
        graph_file: graph_file.clone(),
        lock: Arc::new(Lock::acquire(layout)?),
    };
    let services = Arc::new(Services {
        layout: layout.clone(),
        steering: steering.clone(),
        workspaces,
        graph_file,
        skills,
        shell,
        sandbox: runner.sandbox.clone(),
        events: events.clone(),
        ledger: ledger.clone(),
        pool: pool.clone(),
        escalation: escalation.handle.clone(),
        retriever: Retriever::default(),
        lessons: Default::default(),
        integrator: Integrator::default(),
    });
    Ok(Supervisor {
        pool: PoolActor {
            handle: pool,
            layout: layout.clone(),
        },
        escalation,
        retriever: RetrieverActor {
            handle: services.retriever.clone(),
            layout: layout.clone(),
        },
        integrator: IntegratorActor {
            handle: services.integrator.clone(),
            resources,
        },
        ledger: LedgerActor {
            handle: ledger,
            config,
            steering,
            events: events.clone(),
        },
        scheduler: SchedulerActor {
            span: crate::telemetry::run_span(&services.steering.graph().name),
            services,
            options,
            begun: Arc::default(),
            finished,
        },
    })
}
