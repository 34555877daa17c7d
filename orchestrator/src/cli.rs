//! The command line.

use crate::operations::add::NewTask;
use clap::{Args, Parser, Subcommand, value_parser};
use smallcode_protocol::doubt::DoubtKind;
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes: 0 every task is completed, 1 some are blocked, 2 bad input or set-up, \
3 work is held or an answer is missing, 4 the models stayed away, 130 interrupted.";

/// Runs a graph of coding tasks across small local models, and lands only work whose checks pass.
#[derive(Parser)]
#[command(
    name = "smallcode-orch",
    version,
    after_help = "New here? `smallcode-orch demo` shows a whole run."
)]
pub(crate) struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) directory: Option<PathBuf>,
    /// Accept settings from a remote that reach outside the sandbox
    #[arg(long, global = true)]
    pub(crate) trust: bool,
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
    /// Have the strongest model turn a goal, or a list of issues, into tasks; runs nothing
    Plan(Plan),
    /// Append a task to the graph; a running `up` takes it
    Add(NewTask),
    /// Run or resume a task graph
    #[command(after_help = EXIT_CODES)]
    Up(Up),
    /// Mend what a linter, type checker or compiler finds; needs no graph
    #[command(after_help = EXIT_CODES)]
    Mend(Mend),
    /// Write tests for some files, and keep those that catch faults
    Cover(Cover),
    /// Have the running `up` read its graph again
    Reload,
    /// End the running `up` with a handoff
    Stop,
    /// Show each task's status; works during a run
    Status {
        /// Show every item of this chore
        chore: Option<String>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Go through landed and held work on a page: keep it, reject it or send it back
    Review {
        /// Do it here, with the same keys, in place of a page
        #[arg(long)]
        terminal: bool,
    },
    /// Write the run's report as one HTML file
    Report {
        /// Print the text of a pull request instead
        #[arg(long)]
        markdown: bool,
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
    /// Show what landed, or one task's change (landed, held, or a blocked task's best)
    Diff {
        task: Option<String>,
        /// Another graph's branch [default: that of the latest run]
        #[arg(long, value_name = "NAME", conflicts_with = "task")]
        branch: Option<String>,
    },
    /// Answer a waiting task, or give a running or blocked one a hint
    Answer {
        task: String,
        /// An approach's number, `none`, or free text
        #[arg(required = true, allow_hyphen_values = true)]
        text: String,
    },
    /// Land work that is held for its doubts, if it passes the gate
    Keep {
        /// A task, or a chore for all its held items
        #[arg(required_unless_present = "doubts", value_name = "TASK")]
        tasks: Vec<String>,
        /// All work that is held for this doubt and no other; repeats
        #[arg(long = "doubt", value_name = "NAME", value_parser = DoubtKind::parse)]
        doubts: Vec<DoubtKind>,
    },
    /// Take a task's work off the branch, if all else still passes without it
    Reject {
        task: String,
        /// The reason, for the record
        why: Option<String>,
        /// Also take off the work that leans on it
        #[arg(long)]
        cascade: bool,
    },
    /// Send landed or held work back to a model, with its diff and your words
    Revise {
        task: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Check the work branch merged with your checkout, and merge it
    Accept {
        /// Another graph's branch [default: that of the latest run]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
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
    /// Serve other agents over MCP, on stdin and stdout
    Mcp {
        #[command(flatten)]
        models: Models,
    },
    /// Run checks for orchestrators on other machines
    Node(Node),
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
    /// Check git, the sandbox, model servers, keys, nodes and the collector
    Doctor {
        /// The task graph [default: tasks.yml, else that of the latest run]
        graph: Option<PathBuf>,
        /// Also run `setup`, `check` and each `verify` on HEAD
        #[arg(long)]
        checks: bool,
        #[command(flatten)]
        models: Models,
        #[command(flatten)]
        broker: Broker,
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
    Serve {
        path: PathBuf,
        name: String,
        port: u16,
    },
}

impl Command {
    pub(crate) fn run_flags(&self) -> Option<&RunFlags> {
        match self {
            Self::Up(Up { flags, .. })
            | Self::Mend(Mend { flags, .. })
            | Self::Cover(Cover { flags, .. }) => Some(flags),
            _ => None,
        }
    }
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

/// The flag that names a broker.
#[derive(Args, Default)]
pub(crate) struct Broker {
    /// The NATS server through which checks reach nodes [default: SMALLCODE_NATS_URL]
    #[arg(long, value_name = "URL")]
    pub(crate) nats: Option<String>,
}

/// The flags of `node`.
#[derive(Args)]
pub(crate) struct Node {
    #[command(flatten)]
    pub(crate) broker: Broker,
    /// The most checks at once [default: half the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) jobs: Option<u16>,
    /// What the ledger calls this node [default: the machine's name]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// The most that repositories and worktrees may take, in GiB
    #[arg(long, value_name = "GIB", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    pub(crate) disk: u32,
}

/// The arguments of `plan`.
#[derive(Args)]
pub(crate) struct Plan {
    #[arg(required_unless_present = "from")]
    pub(crate) goal: Option<String>,
    /// A list of issues, or - for stdin: Markdown, plain lines, or the JSON of `gh issue list`
    #[arg(long, value_name = "FILE")]
    pub(crate) from: Option<PathBuf>,
    /// Where to write the graph [default: tasks.yml]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Replace the file's tasks if it exists; its settings stay
    #[arg(long)]
    pub(crate) force: bool,
    /// Add to the file's tasks
    #[arg(long, conflicts_with = "force")]
    pub(crate) append: bool,
    #[command(flatten)]
    pub(crate) models: Models,
}

/// The arguments of `up`.
#[derive(Args)]
pub(crate) struct Up {
    /// The task graph [default: tasks.yml, else .small/plan.small.yml]
    pub(crate) graph: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) flags: RunFlags,
}

/// The arguments of `mend`.
#[derive(Args)]
pub(crate) struct Mend {
    /// The checker's command, in quotes: "ruff check src"
    #[arg(value_name = "COMMAND")]
    pub(crate) checker: String,
    /// The graph to add it to [default: tasks.yml]
    #[arg(long, value_name = "FILE")]
    pub(crate) graph: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) flags: RunFlags,
}

/// The arguments of `cover`.
#[derive(Args)]
pub(crate) struct Cover {
    /// The files to write tests for: a folder, a file, or a glob such as "src/**/*.py"
    #[arg(value_name = "GLOB", required = true)]
    pub(crate) globs: Vec<String>,
    /// The graph to add it to [default: tasks.yml]
    #[arg(long, value_name = "FILE")]
    pub(crate) graph: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) flags: RunFlags,
}

/// The flags of every command that runs a graph.
#[derive(Args, Default)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    pub(crate) models: Models,
    #[command(flatten)]
    pub(crate) broker: Broker,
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
    /// Also show each check, and what each model works on
    #[arg(short, long)]
    pub(crate) verbose: bool,
    /// Print the run's events on stdout, as JSON Lines
    #[arg(long)]
    pub(crate) json: bool,
    /// Serve a live page on loopback
    #[arg(long)]
    pub(crate) ui: bool,
    /// Stop at a time of day (07:00) or after a while (6h); time that is left goes to blocked tasks
    #[arg(long, value_name = "TIME")]
    pub(crate) until: Option<String>,
    /// Go on in the background, and log to .small-cache/up.log
    #[arg(long, conflicts_with_all = ["dry_run", "json"])]
    pub(crate) detach: bool,
    /// A run without a model has left work for one
    #[arg(long, hide = true)]
    pub(crate) needs_model: bool,
    /// This is the process in the background
    #[arg(long, hide = true)]
    pub(crate) detached: bool,
}
