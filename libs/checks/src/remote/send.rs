//! Has a check run on the nodes, and confirms a failure there as far as they can.

use super::code::Code;
use super::job::{CheckRun, Job, Outcome, Project};
use super::trust::{Confirmation, Standing, Trust, Verdict};
use crate::check::{Check, CheckContext};
use crate::hidden;
use anyhow::{Result, bail};
use parking_lot::Mutex;
use smallcode_blocking::blocking;
use smallcode_git::Repository;
use smallcode_sandbox::portable_variables;
use smallcode_spans as spans;
use std::collections::HashSet;

use smallcode_nodes::{Delivery, Dispatcher, Node, Slot, Wish};
use smallcode_output::causes;
use smallcode_protocol::event::Phase;
use smallcode_protocol::{graph::Graph, naming::digest, text::one_line};
use std::sync::Arc;
use std::time::Instant;

/// A job that loses this many nodes may be what kills them.
const MAX_LOSSES: usize = 3;
const MAX_UPLOADS: usize = 3;
const NO_NODE: &str = "no node takes checks, so they run here until one does";

/// A run's way to its nodes.
pub struct NodeChecks {
    dispatcher: Arc<Dispatcher>,
    repository: Repository,
    project: Project,
    code: Code,
    sends_hidden: bool,
    trust: Mutex<Trust>,
    /// The checks that have asked git for history.
    staying: Mutex<HashSet<Vec<String>>>,
    warnings: Mutex<Warnings>,
}

/// What the user is yet to be told, and what they were told last of why checks run here.
#[derive(Default)]
struct Warnings {
    untold: Vec<String>,
    why_here: Option<String>,
}

/// A check as one node ran it.
pub(crate) struct NodeRun {
    pub(crate) node: Node,
    pub(crate) run: CheckRun,
}

/// What the nodes say of a check.
pub(crate) enum Opinion {
    /// The last run counts. One before it has failed too.
    Settled(Vec<NodeRun>),
    /// The check must run here. If a node has failed it, that is yet to be confirmed.
    Open(Option<NodeRun>),
}

impl NodeRun {
    fn verdict(&self) -> Verdict {
        Verdict::of(self.run.failed(), self.run.failed_setup.is_some())
    }
}

impl NodeChecks {
    /// `machine` names this one. Hidden checks stay on it unless `sends_hidden`.
    pub fn new(
        dispatcher: Arc<Dispatcher>,
        (repository, machine): (&Repository, &str),
        graph: &Graph,
        sends_hidden: bool,
    ) -> Self {
        Self {
            project: Project::new(
                digest(format!("{machine}:{}", repository.root.display())),
                graph,
            ),
            code: Code::new(repository.clone(), dispatcher.run().into()),
            repository: repository.clone(),
            dispatcher,
            sends_hidden,
            trust: Mutex::default(),
            staying: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub(crate) fn slots(&self) -> usize {
        self.dispatcher.slots()
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut warnings = self.dispatcher.take_news();
        warnings.append(&mut self.warnings.lock().untold);
        warnings
    }

    fn warn_once(&self, why_here: String) {
        let mut warnings = self.warnings.lock();
        if warnings.why_here.replace(why_here.clone()).as_ref() != Some(&why_here) {
            warnings.untold.push(why_here);
        }
    }

    /// `tree` is that of the context's commit.
    pub(crate) async fn ask(
        &self,
        check: &Check,
        context: CheckContext<'_>,
        tree: &str,
        load_here: impl Fn() -> f64,
    ) -> Result<Opinion> {
        let Some(mut job) = self.job(check, context).await? else {
            return Ok(Opinion::Open(None));
        };
        // The gate waits its turn too. If it went first, it would land tasks one by one, and check the others again for each.
        let Some(first) = self.run(&mut job, Wish::default(), context, tree).await else {
            if self.slots() == 0 {
                self.warn_once(NO_NODE.into());
            }
            return Ok(Opinion::Open(None));
        };
        let confirmation = self
            .trust
            .lock()
            .hear(&first.node.id, &check.commands, first.verdict());
        let Confirmation::Among(others) = confirmation else {
            return Ok(Opinion::Settled(vec![first]));
        };
        // This machine's word is worth more, so a node is asked only if that is sooner.
        if load_here() < self.dispatcher.load().max(1.0) {
            return Ok(Opinion::Open(Some(first)));
        }
        let second = self.run(&mut job, Wish::among(others), context, tree).await;
        let Some(second) = second.filter(|second| second.verdict() != Verdict::CannotRun) else {
            return Ok(Opinion::Open(Some(first)));
        };
        self.trust
            .lock()
            .hear(&second.node.id, &check.commands, second.verdict());
        let first = self.upheld(first, check, context.phase, second.verdict());
        Ok(Opinion::Settled(
            first.into_iter().chain([second]).collect(),
        ))
    }

    /// The node's failure, if the verdict from elsewhere bears it out. Otherwise the user hears of it.
    pub(crate) fn upheld(
        &self,
        failure: NodeRun,
        check: &Check,
        phase: Phase,
        elsewhere: Verdict,
    ) -> Option<NodeRun> {
        let standing =
            self.trust
                .lock()
                .compare(&failure.node.id, phase, failure.verdict(), elsewhere);
        let what = match failure.run.failed().filter(|_| check.hidden.is_none()) {
            Some(ran) => format!(
                "{} ({})",
                ran.headline(),
                one_line(&causes(&ran.output, 2), 200)
            )
            .replace(" ()", ""),
            None => "a hidden check failed".into(),
        };
        match standing {
            Standing::Right => return Some(failure),
            Standing::Unfit => self
                .dispatcher
                .set_aside(&failure.node, &format!("only there, {what}")),
            Standing::Wrong => self
                .warnings
                .lock()
                .untold
                .push(format!("only on node {}, {what}", failure.node.name)),
        }
        None
    }

    /// `None` for a check that stays here.
    async fn job(&self, check: &Check, context: CheckContext<'_>) -> Result<Option<Job>> {
        let hidden = match check.hidden.clone() {
            None => Some(Vec::new()),
            Some(_) if !self.sends_hidden => None,
            Some(globs) => {
                let root = self.repository.root.clone();
                let files = blocking(move || hidden::bundle(&root, &globs)).await?;
                if files.is_none() {
                    self.warn_once(
                        "a hidden check with over 256 KiB of files runs here, and on no node"
                            .into(),
                    );
                }
                files
            }
        };
        let Some(hidden) = hidden.filter(|_| !self.staying.lock().contains(&check.commands)) else {
            return Ok(None);
        };
        Ok(Some(Job {
            project: self.project.clone(),
            commit: context.commit,
            packs: self.code.packs(context.commit),
            commands: check.commands.clone(),
            variables: portable_variables(),
            keeps_going: check.keeps_going,
            timeout: context
                .task
                .map_or(self.project.graph().timeout, |task| task.timeout),
            exclusive: context
                .task
                .map_or(Vec::new(), |task| task.exclusive.clone()),
            phase: context.phase,
            hidden,
            traceparent: String::new(),
        }))
    }

    /// Goes on to another node when one is lost or in trouble.
    async fn run(
        &self,
        job: &mut Job,
        wish: Wish,
        context: CheckContext<'_>,
        tree: &str,
    ) -> Option<NodeRun> {
        for _ in 0..MAX_LOSSES {
            let slot = self.dispatcher.slot(wish.clone()).await?;
            let span = spans::check_on_node(context.parent, context.phase.into(), &slot.node.name);
            job.traceparent = spans::traceparent(&span);
            match self.run_on(&slot, job, tree).await {
                Ok(Some(run)) => {
                    run.failed()
                        .into_iter()
                        .for_each(|_| spans::failed(&span, "check_failed"));
                    self.warnings.lock().why_here.take_if(|why| why == NO_NODE);
                    return Some(NodeRun {
                        node: slot.node.clone(),
                        run,
                    });
                }
                Ok(None) => spans::failed(&span, "node_lost"),
                Err(error) => {
                    spans::failed(&span, "not_sent");
                    self.warn_once(format!(
                        "a check runs here, since it cannot be sent to a node: {error:#}"
                    ));
                    break;
                }
            }
        }
        None
    }

    /// `None` if another node should have the job.
    async fn run_on(&self, slot: &Slot, job: &Job, tree: &str) -> Result<Option<CheckRun>> {
        let mut trouble = "it cannot fetch code from the broker; see its own output".to_owned();
        for _ in 0..=MAX_UPLOADS {
            let asked = Instant::now();
            let result = match slot.run(job, job.limit()).await {
                Delivery::Done(result) => result,
                Delivery::Lost => return Ok(None),
                _ => bail!("it is too large for the broker's messages"),
            };
            trouble = match serde_json::from_str(&result) {
                Ok(Outcome::Lacks(first)) => {
                    self.code
                        .upload(
                            &slot.broker,
                            &job.packs,
                            first,
                            (asked, job.phase == Phase::Base),
                        )
                        .await?;
                    continue;
                }
                Ok(Outcome::Ran(run)) if is_answer_to(&run, job, tree) => return Ok(Some(run)),
                Ok(Outcome::Ran(_)) => "it checked something else than it was asked to".into(),
                Ok(Outcome::NeedsHistory) => {
                    self.staying.lock().insert(job.commands.clone());
                    bail!("it asks git for history, which nodes lack");
                }
                Ok(Outcome::Trouble(said)) => one_line(&said, 400),
                Err(error) => {
                    format!("its result cannot be read ({error}); install the same version on both")
                }
            };
            break;
        }
        self.dispatcher.set_aside(&slot.node, &trouble);
        Ok(None)
    }
}

/// A pass must be that of every command.
fn is_answer_to(run: &CheckRun, job: &Job, tree: &str) -> bool {
    let ran = run.commands.iter().map(|one| &one.ran.command);
    run.tree == tree && (run.failed().is_some() || ran.eq(&job.commands))
}
