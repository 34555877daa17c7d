//! One module for each command. Each returns its exit code.

mod chore;
mod clean;
mod demo;
mod diff;
mod doctor;
mod dry_run;
mod init;
mod marrow;
mod node;
mod plan;
mod preflight;
mod report;
mod search;
mod status;
mod steering;
mod trial;
mod up;
mod verify;
mod wiring;

use crate::cli::{Cli, Command, Mend, Up};
use crate::models::LastResort;
use crate::operations::chores::Chore;
use crate::operations::{accept, add, answers, history, keep, reject};
use crate::output;
use crate::project::Project;
use anyhow::Result;
use clap::CommandFactory;
use tokio::task::block_in_place;

pub(crate) async fn run(command: Command) -> Result<u8> {
    match command {
        Command::Up(Up { graph, flags }) => {
            return up::up(Project::open()?, graph, flags, LastResort::WorkModel).await;
        }
        Command::Mend(Mend {
            checker,
            graph,
            flags,
        }) => return chore::run(Project::open()?, Chore::Mend(checker), graph, flags).await,
        Command::Cover(crate::cli::Cover {
            globs,
            graph,
            flags,
        }) => return chore::run(Project::open()?, Chore::Cover(globs), graph, flags).await,
        Command::Demo { models, ui } => return demo::demo(models, ui).await,
        Command::Verify { strict, history } => return verify::verify(strict, history),
        Command::Doctor {
            graph,
            models,
            checks,
            broker,
        } => {
            return doctor::doctor(graph, &models.flags, &broker, checks).await;
        }
        Command::Node(flags) => return node::node(flags).await,
        Command::Marrow(command) => return marrow::marrow(command).await,
        Command::Plan(arguments) => return plan::plan(&Project::open()?, arguments).await,
        Command::Init => init::init(&Project::open()?)?,
        Command::Add(task) => {
            let (id, file, uptake) = block_in_place(|| add::add(&Project::open()?, task))?;
            say!("Added {id} to {file}. {uptake}");
        }
        Command::Reload => block_in_place(|| steering::reload(&Project::open()?))?,
        Command::Stop => block_in_place(|| steering::stop(&Project::open()?))?,
        Command::Status { chore, json } => {
            status::status(&Project::open()?, chore.as_deref(), json)?
        }
        Command::Review { terminal: true } => crate::review::walk(&Project::open()?).await?,
        Command::Review { .. } => crate::web::review(Project::open()?).await?,
        Command::Report { markdown, output } => {
            report::report(&Project::open()?, markdown, output)?
        }
        Command::Log { task, attempt } => {
            out!("{}", history::history(&Project::open()?, &task, attempt)?)
        }
        Command::Diff { task, branch } => {
            block_in_place(|| diff::diff(&Project::open()?, task.as_deref(), branch.as_deref()))?
        }
        Command::Accept { branch, squash } => {
            let project = Project::open()?;
            crate::review::ensure_no_objection_waits(&project)?;
            say!(
                "{}",
                accept::accept(&project, branch.as_deref(), squash, None).await?
            );
        }
        Command::Answer { task, text } => {
            say!("{}", answers::post_answer(&Project::open()?, &task, &text)?)
        }
        Command::Revise { task, text } => say!(
            "{}",
            answers::post_revision(&Project::open()?, &task, &text)?
        ),
        Command::Keep { tasks, doubts } => {
            say!("{}", keep::keep(&Project::open()?, &tasks, &doubts).await?)
        }
        Command::Reject { task, why, cascade } => {
            say!(
                "{}",
                reject::reject(&Project::open()?, &task, &why.unwrap_or_default(), cascade).await?
            );
        }
        Command::Mcp { models } => crate::mcp::serve(Project::open()?, models.flags).await?,
        Command::Search {
            query,
            json,
            limit,
            without,
        } => search::search(&query, json, limit, &without)?,
        Command::Clean { logs } => clean::clean(&Project::open()?, logs)?,
        Command::Schema => output::raw(smallcode_protocol::graph::SCHEMA.as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            // The generators take a double underscore for a level of subcommands.
            let mut command = Cli::command().mut_subcommands(|command| {
                if command.is_hide_set() {
                    command.name("serve-embedded")
                } else {
                    command
                }
            });
            clap_complete::generate(shell, &mut command, "smallcode-orch", &mut script);
            output::raw(&script);
        }
        #[cfg(feature = "embedded")]
        Command::Serve { path, name, port } => smallcode_embedded::serve(path, name, port).await?,
    }
    Ok(0)
}
