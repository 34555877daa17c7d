//! The command line.

use clap::{Args, Parser, Subcommand, value_parser};
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes: 0 every task is completed, 1 some are blocked, 2 bad input or set-up, \
3 an answer is missing, 4 the models stayed away, 130 interrupted.";

/// Runs a graph of coding tasks across small local models, and lands only work whose checks pass.
#[derive(Parser)]
#[command(name = "smallcode-orch", version, after_help = "New here? `smallcode-orch demo` shows a whole run.")]
pub(crate) struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) directory: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

/// The binary's commands.
#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run an example project in a new temporary folder
    Demo {
        #[command(flatten)]
        models: Models,
        /// Serve a live page on loopback
        #[arg(long)]
        ui: bool,
    },
    /// Write a commented tasks.yml and a .small/ for this repository
    Init,
    /// Have the strongest model turn a goal into a task graph; runs nothing
    Plan {
        goal: String,
        /// Where to write the graph [default: tasks.yml]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        models: Models,
    },
    /// Run or resume a task graph
    #[command(after_help = EXIT_CODES)]
    Up(Up),
    /// Show each task's status; works during a run
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Write the run's report as one HTML file
    Report {
        /// Where to write it, or - for stdout [default: .small-cache/report.html]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Show a task's checks and transcripts
    Log {
        task: String,
        /// Show only this attempt's transcript
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// Show what landed, or one task's change (a blocked task's best one)
    Diff { task: Option<String> },
    /// Answer a waiting task, or give a blocked one a hint
    Answer {
        task: String,
        /// An approach's number, `none`, or free text
        #[arg(required = true, allow_hyphen_values = true)]
        text: String,
    },
    /// Merge the work branch into your checkout
    Accept {
        /// Make one commit of all the work
        #[arg(long)]
        squash: bool,
    },
    /// Search the code; needs no model
    Search {
        /// Words, a name, "exact text" or /a regex/
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
        /// The most snippets to print
        #[arg(long, default_value_t = 10, value_name = "N")]
        limit: usize,
        /// Leave a ranking signal out, to measure its worth
        #[arg(long, hide = true, value_parser = smallcode_retriever::SIGNALS)]
        without: Vec<String>,
    },
    /// Check .small/ against the SMALL protocol
    Verify {
        /// Apply the strict rules too
        #[arg(long)]
        strict: bool,
        /// Also check that progress only grew across commits, and that the commits it cites exist
        #[arg(long)]
        history: bool,
    },
    /// Check, show or run MarrowScript
    #[command(subcommand)]
    Marrow(Marrow),
    /// Check git, the sandbox, model servers, keys and the collector
    Doctor {
        /// Also run `setup`, `check` and each `verify` on HEAD
        #[arg(long)]
        checks: bool,
        #[command(flatten)]
        models: Models,
    },
    /// Remove this repository's worktrees and search index
    Clean {
        /// Also remove transcripts, check output and blocked tasks' diffs
        #[arg(long)]
        logs: bool,
    },
    /// Print the JSON Schema of task graphs, for editors
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The embedded model's server, which the pool starts
    #[cfg(feature = "embedded")]
    #[command(name = "__serve", hide = true)]
    Serve { path: PathBuf, name: String, port: u16 },
}

/// The commands for MarrowScript.
#[derive(Subcommand)]
pub(crate) enum Marrow {
    /// Compile a file, and report every mistake
    Check { file: PathBuf },
    /// Print the declarations in effect
    Show,
    /// Run one prompt, and print its value
    Run {
        prompt: String,
        /// A parameter's value; repeats
        #[arg(long = "arg", value_name = "NAME=VALUE")]
        arguments: Vec<String>,
        #[command(flatten)]
        models: Models,
    },
}

/// The flags that choose models.
#[derive(Args, Default)]
pub(crate) struct Models {
    /// A model and its server, as NAME@URL or NAME@embedded; repeats
    #[arg(long = "model", value_name = "NAME@URL")]
    pub(crate) flags: Vec<String>,
}

/// The flags of `up`.
#[derive(Args, Default)]
pub(crate) struct Up {
    /// The task graph [default: tasks.yml, else .small/plan.small.yml]
    pub(crate) graph: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) models: Models,
    /// The most attempts at once [default: enough to keep every slot busy]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) workers: Option<u16>,
    /// The most checks and commands at once [default: the number of cores, at least 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) jobs: Option<u16>,
    /// Run only this task and what it needs; repeats
    #[arg(long, value_name = "ID")]
    pub(crate) only: Vec<String>,
    /// Run a completed task again; repeats
    #[arg(long, value_name = "ID")]
    pub(crate) redo: Vec<String>,
    /// Take completed work that is on neither the branch nor HEAD as merged
    #[arg(long)]
    pub(crate) assume_merged: bool,
    /// Run up to N attempts at each task side by side, on free slots
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=64))]
    pub(crate) race: Option<u32>,
    /// Send a task that local models cannot do to a cloud model
    #[arg(long)]
    pub(crate) escalate: bool,
    /// Show the order, the critical path and the models; write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Print the run's events on stdout, as JSON Lines
    #[arg(long)]
    pub(crate) json: bool,
    /// Serve a live page on loopback
    #[arg(long)]
    pub(crate) ui: bool,
}
