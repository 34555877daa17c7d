//! `plan`: the strongest model turns a goal into a graph, which is repaired until it is valid.

use crate::draft::Draft;
use crate::project::{GRAPH_FILE, Project};
use crate::telemetry::Telemetry;
use crate::{models, output};
use anyhow::{Context, Result, ensure};
use ractor::Actor;
use smallcode_llm::CallError;
use smallcode_marrow::Caller;
use smallcode_marrow::program::Target;
use smallcode_pool::{Examined, Pool};
use smallcode_protocol::toolchain::project_commands;

use smallcode_protocol::text::{clip, one_line};
use smallcode_protocol::wording::{counted, shell_word};
use smallcode_retriever::{Retriever, RetrieverActor};

use std::path::PathBuf;

const ROUNDS: usize = 4;
const MAX_CONTEXT_BYTES: usize = 16_000;

/// The router's top tier, else the largest model that says its size.
fn strongest(pool: &Pool, examined: &[Option<Examined>]) -> Target {
    let largest =
        examined.iter().flatten().filter(|server| server.parameters.is_some()).max_by_key(|server| server.parameters);
    let member = largest
        .filter(|server| server.endpoints.len() == 1)
        .map(|server| &pool.routing.roster.members[server.endpoints[0].0]);
    pool.routing.strongest().or(member.map(|member| Target::Model(member.declared.label.clone()))).unwrap_or_default()
}

async fn context(project: &Project, goal: &str, budget: usize) -> Result<String> {
    let retriever = Retriever::default();
    let head = project.repository.head()?;
    Actor::spawn(None, RetrieverActor { handle: retriever.clone(), layout: project.layout.clone() }, ()).await?;
    let mut parts = vec![format!("The repository:\n{}", retriever.map(&head, budget / 3).await?)];
    parts.extend(retriever.recall(goal).await?);
    parts.extend(retriever.search(&head, goal, 6).await?.iter().map(|hit| clip(&hit.to_string(), budget / 10)));
    Ok(parts.join("\n\n"))
}

async fn write_graph(project: &Project, goal: &str, flags: &[String]) -> Result<Result<String, CallError>> {
    let program = models::program(&project.layout.root, &project.settings)?;
    let (pool, examined) = models::pool_alone(&project.layout, &project.settings, program, flags).await?;
    let target = strongest(&pool, &examined);
    let mut session = pool.session(Caller::default(), 0);
    let toolchain = project_commands(&project.layout.root);
    let endpoint = match session.acquire(&target).await {
        Ok(endpoint) => endpoint,
        Err(failure) => return Ok(Err(failure)),
    };
    let context = context(project, goal, endpoint.window.min(MAX_CONTEXT_BYTES)).await?;
    let test = toolchain.as_ref().map_or("no command is known; choose one", |found| &found.test);
    let mut feedback = String::new();
    let mut mistakes = String::new();
    for round in 1..=ROUNDS {
        say!(
            "Asking {} for a plan{}…",
            endpoint.model,
            if round == 1 { String::new() } else { format!(" again: {}", one_line(&mistakes, 200)) }
        );
        let arguments = [("goal", goal), ("context", &context), ("test_command", test), ("mistakes", &feedback)]
            .map(|(name, text)| (name, text.into()));
        let reply = match pool.runtime.ask("plan_goal", &arguments, &target, &mut session).await {
            Ok(reply) => reply,
            Err(failure) => return Ok(Err(failure)),
        };
        let draft = serde_json::from_value::<Draft>(reply.clone()).map_err(|error| error.to_string());
        let setup = toolchain.as_ref().and_then(|found| found.setup.clone());
        match draft.and_then(|draft| draft.finish(goal, setup)) {
            Ok(text) => return Ok(Ok(text)),
            Err(found) => mistakes = found,
        }
        feedback = format!(
            "Your last plan was:\n{}\nCorrect these mistakes:\n{}",
            clip(&reply.to_string(), endpoint.window / 2),
            clip(&mistakes, 1500)
        );
    }
    Ok(Err(CallError::Invalid(format!(
        "after {ROUNDS} tries the plan still has mistakes; try a stronger model, or a smaller goal\n{mistakes}"
    ))))
}

pub(super) async fn plan(
    project: &Project,
    goal: &str,
    output: Option<PathBuf>,
    force: bool,
    flags: &[String],
) -> Result<u8> {
    ensure!(!goal.trim().is_empty(), "the goal is empty; say what should be built");
    let path = output.unwrap_or_else(|| project.layout.root.join(GRAPH_FILE));
    let force = force || super::init::is_template(project, &path);
    ensure!(
        force || path.symlink_metadata().is_err(),
        "{} exists; pass --force to replace it, or -o FILE to write elsewhere",
        project.relative(&path)
    );
    let telemetry = Telemetry::start()?;
    let written = write_graph(project, goal.trim(), flags).await;
    telemetry.finish().await;
    let text = match written? {
        Ok(text) => {
            format!("# A model wrote this. `verify` commands are run as they stand, so read them first.\n{text}")
        }
        Err(failure) => return Ok(super::marrow::report_failure(&failure)),
    };
    output::result(&text);
    let file = std::fs::File::options().write(true).create(true).truncate(true).create_new(!force).open(&path);
    file.and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    let (graph, file) = project.graph(Some(&path))?;
    say!(
        "Wrote {} to {file}. Read it, then run `smallcode-orch up {}`.",
        counted(graph.tasks.len(), "task"),
        shell_word(&file)
    );
    Ok(0)
}
