//! `reload` and `stop`, and the part of a run that takes such requests.

use crate::operations::control::{self, POLL, Request, Taken};
use crate::operations::{answers::board_with_answers, items::recall};
use crate::output::warning;
use crate::project::Project;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use smallcode_integrator::Reject;
use smallcode_mailbox::Gone;
use smallcode_protocol::event::{Event, Exit};
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::{small::Status, wording::some_of};
use smallcode_scheduler::SchedulerActor;
use std::sync::{Arc, atomic::Ordering};
use std::time::{Duration, SystemTime};
use tokio::task::block_in_place;

/// `add` changes the file and then asks for a reload, which needs no warning.
const WARN_AFTER: Duration = Duration::from_secs(1);

pub(super) fn reload(project: &Project) -> Result<()> {
    let changed = control::ask::<String>(&project.layout, &Request::Reload)?;
    match changed
        .context("nothing is running here; the next `smallcode-orch up` reads the graph anyway")?
    {
        changed if changed.is_empty() => say!("The run has read its graph again."),
        changed => say!(
            "The run has taken the changes to {}.",
            some_of(&changed, 10)
        ),
    }
    Ok(())
}

pub(super) fn stop(project: &Project) -> Result<()> {
    match control::stop(&project.layout)? {
        true => say!("The run has stopped. `smallcode-orch up` resumes it."),
        false => say!("Nothing is running here."),
    }
    Ok(())
}

/// Takes requests for a run, and watches its graph's file.
pub(super) struct RequestTaker {
    project: Arc<Project>,
    scheduler: SchedulerActor,
    /// When the file had last been written, as of the latest reading or warning.
    seen: Option<SystemTime>,
}

impl RequestTaker {
    pub(super) fn new(project: Arc<Project>, scheduler: SchedulerActor) -> Self {
        let mut taker = Self {
            project,
            scheduler,
            seen: None,
        };
        taker.seen = taker.written();
        taker
    }

    /// It runs for as long as the run does.
    pub(super) async fn run(mut self) {
        let complain = |error: anyhow::Error| warning(&format!("{error:#}"));
        control::clear(&self.project.layout).unwrap_or_else(complain);
        let mut last_complaint = String::new();
        loop {
            match control::take(&self.project.layout) {
                Ok(requests) => {
                    for taken in requests {
                        self.take(taken).await;
                    }
                }
                Err(error) if error.to_string() == last_complaint => {}
                Err(error) => {
                    last_complaint = error.to_string();
                    complain(error);
                }
            }
            self.warn_of_changes();
            tokio::time::sleep(POLL).await;
        }
    }

    async fn take(&mut self, taken: Taken) {
        let project = self.project.clone();
        let scheduler = self.scheduler.clone();
        let is_reload = matches!(taken.request, Request::Reload);
        if is_reload {
            self.seen = self.written();
        }
        let replying = tokio::spawn(async move {
            let reply = match perform(&project, &scheduler, &taken.request).await {
                // Whoever asked sees the run end, and does without it.
                Err(error) if error.is::<Gone>() && scheduler.finished.is_closed() => return,
                reply => reply.map_err(|error| format!("{error:#}")),
            };
            taken
                .reply(&project.layout, &reply)
                .unwrap_or_else(|error| warning(&format!("{error:#}")));
        });
        // An older reading of the file must not overtake a newer one.
        if is_reload && replying.await.is_err() {
            warning("the graph could not be read again");
        }
    }

    fn written(&self) -> Option<SystemTime> {
        self.project
            .layout
            .root
            .join(&self.scheduler.services.graph_file)
            .metadata()
            .and_then(|file| file.modified())
            .ok()
    }

    /// The ledger itself keeps writing a graph that is the plan.
    fn warn_of_changes(&mut self) {
        let services = &self.scheduler.services;
        let written = self.written();
        let is_settled = written.is_some_and(|at| at.elapsed().is_ok_and(|age| age > WARN_AFTER));
        if written != self.seen && is_settled && !services.graph_file.starts_with(".small/") {
            self.seen = written;
            let text = format!(
                "{} has changed, and the run goes on as it began; `smallcode-orch reload` has it read the file again",
                services.graph_file
            );
            services.ledger.note(Event::Warning { text });
        }
    }
}

async fn perform(
    project: &Project,
    scheduler: &SchedulerActor,
    request: &Request,
) -> Result<Value> {
    if matches!(request, Request::Stop) {
        // A full channel already holds an ending.
        drop(scheduler.finished.try_send((Exit::Interrupted, None)));
        return Ok(json!([]));
    }
    while !scheduler.begun.load(Ordering::Relaxed) {
        tokio::time::sleep(POLL / 10).await;
    }
    let services = &scheduler.services;
    match request {
        Request::Ping | Request::Stop => Ok(json!([])),
        Request::Keep { tasks } => Ok(json!(services.integrator.keep(tasks.clone()).await?)),
        Request::Reject {
            task,
            why,
            cascades,
        } => {
            let wish = Reject {
                task: task.clone(),
                why: why.clone(),
                cascades: *cascades,
            };
            Ok(json!(services.integrator.reject(wish).await?))
        }
        Request::Reload => {
            let changed = block_in_place(|| read_again(project, scheduler))?;
            services.ledger.caught_up().await?;
            Ok(json!(changed))
        }
    }
}

/// Returns the ids of the tasks that are new, other or cancelled.
fn read_again(project: &Project, scheduler: &SchedulerActor) -> Result<Vec<String>> {
    let services = &scheduler.services;
    let (mut newer, _) = project.graph(Some(&project.layout.root.join(&services.graph_file)))?;
    if newer.is_plan() {
        recall(&board_with_answers(project)?, &mut newer);
    }
    let mut changed = Vec::new();
    services.steering.change_graph(|graph| {
        ensure!(!scheduler.finished.is_closed(), "the run is ending");
        let followed = graph.followed_by(&newer).map_err(|why| anyhow!(why))?;
        let needs_differ = |old: &Task, new: &Task| {
            (&old.model, &old.tier, &old.skill) != (&new.model, &new.tier, &new.skill)
        };
        for (at, task) in followed.tasks.iter().enumerate() {
            let old = graph.tasks.get(at);
            let is_cancelled = task.status == Status::Cancelled;
            if old.is_none_or(|old| {
                old.fingerprint() != task.fingerprint()
                    || (old.status == Status::Cancelled) != is_cancelled
                    || needs_differ(old, task)
            }) {
                ensure_doable(scheduler, &followed, task)
                    .with_context(|| format!("this run cannot do `{}`", task.id))?;
                changed.push(task.id.clone());
            }
        }
        Ok(followed)
    })?;
    Ok(changed)
}

/// Models and skills are settled when a run begins.
fn ensure_doable(scheduler: &SchedulerActor, graph: &Graph, task: &Task) -> Result<()> {
    let services = &scheduler.services;
    let remedy = "`smallcode-orch stop` it, and run `up` again";
    if !task.needs_model() || task.status == Status::Cancelled || graph.chore_of(&task.id).is_some()
    {
        return Ok(());
    }
    ensure!(
        !services.pool.routing.catalog.members.is_empty(),
        "it began without a model; {remedy}"
    );
    ensure!(
        task.skill
            .as_ref()
            .is_none_or(|skill| services.skills.contains_key(skill)),
        "it began without that skill; {remedy}"
    );
    match services
        .pool
        .routing
        .objection(task)
        .or(super::preflight::cannot_reproduce(task))
    {
        Some(objection) => bail!(objection),
        None => Ok(()),
    }
}
