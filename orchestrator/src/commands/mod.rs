//! One module for each command. Each returns its exit code.

mod clean;
mod demo;
mod doctor;
mod dry_run;
mod init;
mod log;
mod marrow;
mod plan;
mod preflight;
mod report;
mod sandbox;
mod search;
mod status;
mod trial;
mod up;
mod verify;
mod wiring;
mod work;

use crate::cli::{Cli, Command};
use crate::models::LastResort;
use crate::output;
use crate::project::Project;
use anyhow::Result;
use clap::CommandFactory;
use tokio::task::block_in_place;

pub(crate) async fn run(command: Command) -> Result<u8> {
    match command {
        Command::Up(flags) => return up::up(Project::open()?, flags, LastResort::WorkModel).await,
        Command::Demo { models, ui } => return demo::demo(models, ui).await,
        Command::Verify { strict, history } => return verify::verify(strict, history),
        Command::Doctor { models, checks } => return doctor::doctor(&models.flags, checks).await,
        Command::Marrow(command) => return marrow::marrow(command).await,
        Command::Plan { goal, output, force, models } => {
            return plan::plan(&Project::open()?, &goal, output, force, &models.flags).await;
        }
        Command::Init => init::init(&Project::open()?)?,
        Command::Status { json } => status::status(&Project::open()?, json)?,
        Command::Report { output } => report::report(&Project::open()?, output)?,
        Command::Log { task, attempt } => log::log(&Project::open()?, &task, attempt)?,
        Command::Diff { task } => block_in_place(|| work::diff(&Project::open()?, task.as_deref()))?,
        Command::Accept { squash } => block_in_place(|| work::accept(&Project::open()?, squash))?,
        Command::Answer { task, text } => {
            crate::answers::post_answer(&Project::open()?, &task, &text)?;
            say!("Noted. A running `up` goes on with it now, and otherwise the next one does.");
        }
        Command::Search { query, json, limit, without } => search::search(&query, json, limit, &without)?,
        Command::Clean { logs } => clean::clean(&Project::open()?, logs)?,
        Command::Schema => output::raw(smallcode_protocol::graph::SCHEMA.as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            // The generators take a double underscore for a level of subcommands.
            let mut command = Cli::command().mut_subcommands(|command| {
                if command.is_hide_set() { command.name("serve-embedded") } else { command }
            });
            clap_complete::generate(shell, &mut command, "smallcode-orch", &mut script);
            output::raw(&script);
        }
        #[cfg(feature = "embedded")]
        Command::Serve { path, name, port } => smallcode_embedded::serve(path, name, port).await?,
    }
    Ok(0)
}
