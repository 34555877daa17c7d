//! The `smallcode-orch` binary: arguments, wiring, views and telemetry.

#[macro_use]
mod output;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod broker;
mod cli;
mod commands;
mod deadline;
mod help;
mod marrow_file;
mod mcp;
mod model_pool;
mod models;
mod operations;
mod planning;
mod project;
mod review;
mod sandbox;
mod settings;
mod standing_doubts;
mod telemetry;
mod transcripts;
mod trust;
mod views;
mod wakefulness;
mod web;

use anyhow::Context;
use smallcode_protocol::event::Exit;
use smallcode_sandbox::keeper;

fn main() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments
        .next()
        .is_some_and(|first| first == keeper::ARGUMENT)
    {
        keeper::main(arguments);
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::tune();
    let code = run(help::parse()).unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Exit::BadInput.code()
    });
    // Nothing is left to wait for, and an index may still be being built.
    std::process::exit(code.into());
}

fn run(cli: cli::Cli) -> anyhow::Result<u8> {
    let flags = cli.command.run_flags();
    // In either case the process that started it has entered the folder already.
    if flags.is_some_and(|flags| flags.needs_model) {
    } else if flags.is_some_and(|flags| flags.detached) {
        rustix::process::setsid().context("cannot leave the terminal's session")?;
    } else if let Some(folder) = &cli.directory {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot enter {}", folder.display()))?;
    }
    trust::IS_GIVEN.store(cli.trust, std::sync::atomic::Ordering::Relaxed);
    let threads = std::thread::available_parallelism()
        .map_or(2, usize::from)
        .clamp(2, 8);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()?;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    runtime.spawn(allocator::keep_trimmed());
    let code = runtime.block_on(commands::run(cli.command));
    runtime.shutdown_background();
    code
}
