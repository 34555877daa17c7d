//! Asks the strongest model for one goal's tasks, and has it repair them until they are valid.

use super::context::context;
use super::draft::{Draft, Setting};
use crate::marrow_file;
use crate::model_pool;
use crate::project::Project;
use anyhow::Result;
use ractor::Actor;
use smallcode_llm::CallError;
use smallcode_marrow::{Caller, program::Target};
use smallcode_pool::{Examined, Pool};
use smallcode_protocol::graph::edit::Fields;
use smallcode_protocol::text::{clip, one_line};
use smallcode_retriever::{Retriever, RetrieverActor};

const ROUNDS: usize = 4;
const MAX_CONTEXT_BYTES: usize = 24_000;

/// The models and the index that planning needs.
pub(crate) struct Planner<'a> {
    project: &'a Project,
    pool: Pool,
    target: Target,
    retriever: Retriever,
    paths: Vec<String>,
    test_command: &'a str,
}

/// The router's top tier, else the largest model that says its size.
fn strongest(pool: &Pool, examined: &[Option<Examined>]) -> Target {
    let largest = examined
        .iter()
        .flatten()
        .filter(|server| server.parameters.is_some())
        .max_by_key(|server| server.parameters);
    let member = largest
        .filter(|server| server.endpoints.len() == 1)
        .map(|server| &pool.routing.catalog.members[server.endpoints[0].0]);
    pool.routing
        .strongest()
        .or(member.map(|member| Target::Model(member.declared.label.clone())))
        .unwrap_or_default()
}

impl<'a> Planner<'a> {
    pub(crate) async fn start(
        project: &'a Project,
        flags: &[String],
        test_command: Option<&'a str>,
    ) -> Result<Self> {
        let paths = project
            .repository
            .open()
            .and_then(|git| git.paths(git.head()?))?;
        let program = marrow_file::program(&project.layout.root, &project.settings)?;
        let (pool, examined) =
            model_pool::pool_alone(&project.layout, &project.settings, program, flags).await?;
        let retriever = Retriever::default();
        Actor::spawn(
            None,
            RetrieverActor {
                handle: retriever.clone(),
                layout: project.layout.clone(),
            },
            (),
        )
        .await?;
        let test_command = test_command.unwrap_or("no command is known; choose one");
        Ok(Self {
            project,
            target: strongest(&pool, &examined),
            pool,
            retriever,
            paths,
            test_command,
        })
    }

    /// The tasks have none of the ids that are `taken`.
    pub(crate) async fn tasks_for(
        &self,
        goal: &str,
        taken: &[String],
    ) -> Result<Result<Vec<Fields>, CallError>> {
        let mut session = self.pool.session(Caller::default(), 0);
        let endpoint = match session.acquire(&self.target).await {
            Ok(endpoint) => endpoint,
            Err(failure) => return Ok(Err(failure)),
        };
        let context = context(
            self.project,
            &self.retriever,
            &self.paths,
            goal,
            endpoint.window.min(MAX_CONTEXT_BYTES),
        )
        .await?;
        let shown_goal = clip(goal, endpoint.window / 2);
        let mut feedback = String::new();
        let mut mistakes = String::new();
        for round in 1..=ROUNDS {
            match round {
                1 => say!("Asking {} to plan: {}", endpoint.model, one_line(goal, 80)),
                _ => say!("Asking again: {}", one_line(&mistakes, 200)),
            }
            let arguments = [
                ("goal", &*shown_goal),
                ("context", &context),
                ("test_command", self.test_command),
                ("mistakes", &feedback),
            ];
            let arguments = arguments.map(|(name, text)| (name, text.into()));
            let reply = match self
                .pool
                .runtime
                .ask("plan_goal", &arguments, &self.target, &mut session)
                .await
            {
                Ok(reply) => reply,
                Err(failure) => return Ok(Err(failure)),
            };
            let draft =
                serde_json::from_value::<Draft>(reply.clone()).map_err(|error| error.to_string());
            match draft.and_then(|draft| {
                draft.finish(&Setting {
                    goal,
                    paths: &self.paths,
                    taken,
                })
            }) {
                Ok(tasks) => return Ok(Ok(tasks)),
                Err(found) => mistakes = found,
            }
            let plan = clip(&reply.to_string(), endpoint.window / 2);
            feedback = format!(
                "Your last plan was:\n{plan}\nCorrect these mistakes:\n{}",
                clip(&mistakes, 1500)
            );
        }
        let why = format!(
            "after {ROUNDS} tries the plan still has mistakes; try a stronger model, or a smaller goal\n{mistakes}"
        );
        Ok(Err(CallError::Invalid(why)))
    }
}
