//! The user's repository, and the files in it that commands read.

use crate::output;
use crate::settings::Settings;
use anyhow::{Context, Result, anyhow, bail, ensure};
use smallcode_git::Repository;
use smallcode_protocol::board::Board;
use smallcode_protocol::graph::Graph;
use smallcode_protocol::layout::{Layout, home, if_found};
use smallcode_protocol::small::{Artifact, Status, entry::read_events};
use smallcode_protocol::typed::read_typed;
use smallcode_protocol::wording::{did_you_mean, some_of};
use std::path::{Path, PathBuf};

pub(crate) const GRAPH_FILE: &str = "tasks.yml";

/// The user's repository, with its layout and its settings.
pub(crate) struct Project {
    pub(crate) repository: Repository,
    pub(crate) layout: Layout,
    pub(crate) settings: Settings,
}

/// A task as the plan in `.small/` has it.
#[derive(Clone)]
pub(crate) struct PlannedTask {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) needs: Vec<String>,
    pub(crate) verify: Vec<String>,
    pub(crate) status: Status,
}

impl PlannedTask {
    /// For a task that only the ledger or the branch knows.
    pub(crate) fn unplanned(id: &str, status: Status) -> Self {
        Self {
            id: id.into(),
            title: "(not in the latest graph)".into(),
            needs: Vec::new(),
            verify: Vec::new(),
            status,
        }
    }
}

/// The repository's root or, for commands that need none, the current folder.
pub(crate) fn root() -> Result<PathBuf> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    Ok(Repository::discover(&here).map_or(here, |repository| repository.root))
}

pub(crate) fn unknown_task<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> anyhow::Error {
    let known: Vec<_> = known.into_iter().collect();
    anyhow!(
        "no task has the id `{typed}`; there are {}{}",
        some_of(&known, 8),
        did_you_mean(typed, known.clone())
    )
}

impl Project {
    pub(crate) fn open() -> Result<Self> {
        Self::at(&std::env::current_dir().context("cannot tell the current folder")?)
    }

    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let mut repository = Repository::discover(folder)?;
        let settings = Settings::load(&repository.root)?;
        if let Some(typed) = settings.text("SMALLCODE_WORKTREES") {
            let in_home = typed
                .strip_prefix("~/")
                .and_then(|below| Some(home()?.join(below)));
            let folder = in_home.unwrap_or_else(|| typed.as_str().into());
            ensure!(
                folder.is_absolute() && !folder.starts_with(&repository.root),
                "SMALLCODE_WORKTREES is `{typed}`; set it to a full path outside the repository"
            );
            repository = repository.with_worktrees_in(folder);
        }
        Ok(Self {
            layout: Layout::new(&repository.root),
            settings,
            repository,
        })
    }

    /// A path from the root, where it is under it.
    pub(crate) fn relative(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let root = self
            .layout
            .root
            .canonicalize()
            .unwrap_or_else(|_| self.layout.root.clone());
        path.strip_prefix(root)
            .unwrap_or(&path)
            .display()
            .to_string()
    }

    pub(crate) fn default_graph(&self) -> Option<PathBuf> {
        let root = &self.layout.root;
        [
            root.join(GRAPH_FILE),
            root.join("tasks.yaml"),
            self.layout.artifact(Artifact::Plan),
        ]
        .into_iter()
        .find(|path| path.exists())
    }

    /// The latest run's graph, if the default one is only its mirror in `.small/`.
    pub(crate) fn mirrored_graph(&self) -> Result<Option<PathBuf>> {
        if self.default_graph() != Some(self.layout.artifact(Artifact::Plan)) {
            return Ok(None);
        }
        Ok(self
            .board()?
            .graph
            .map(|file| self.layout.root.join(file))
            .filter(|path| path.exists()))
    }

    /// Its paths and commands would count from the root, which its author may not expect.
    fn ensure_no_nearer_graph(&self) -> Result<()> {
        let here = std::env::current_dir().context("cannot tell the current folder")?;
        let folders = here.ancestors().take_while(|folder| {
            folder
                .parent()
                .is_some_and(|up| up.starts_with(&self.layout.root))
        });
        let mut graphs =
            folders.flat_map(|folder| [GRAPH_FILE, "tasks.yaml"].map(|name| folder.join(name)));
        match graphs
            .find(|path| path.exists())
            .map(|path| self.relative(&path))
        {
            Some(graph) => bail!(
                "{graph} is not in the repository's root, where commands run and paths start; to run it all the same: smallcode-orch up {graph}"
            ),
            None => Ok(()),
        }
    }

    /// The graph, and its path from the root.
    pub(crate) fn graph(&self, named: Option<&Path>) -> Result<(Graph, String)> {
        let path = match named {
            // From a subfolder, `up tasks.yml` still means the one that there is.
            Some(path) if !path.exists() && self.layout.root.join(path).exists() => {
                self.layout.root.join(path)
            }
            Some(path) => path.into(),
            None => {
                self.ensure_no_nearer_graph()?;
                let remedy = "write one with `smallcode-orch init` or `smallcode-orch plan GOAL`";
                self.default_graph()
                    .with_context(|| format!("there is no tasks.yml; {remedy}"))?
            }
        };
        let file = self.relative(&path);
        let graph = Graph::parse(
            &file,
            &read_typed(&path).with_context(|| format!("cannot read {file}"))?,
        )
        .map_err(|mistakes| anyhow!("{mistakes}"))?;
        graph.warnings.iter().for_each(|warning| {
            output::warning(&format!("{file}:{}: {}", warning.line, warning.message))
        });
        Ok((graph, file))
    }

    pub(crate) fn board(&self) -> Result<Board> {
        let mut board = Board::default();
        read_events(&self.layout, &mut |stamped| board.apply(&stamped.event))?;
        self.square_doubts(&mut board)?;
        Ok(board)
    }

    /// Brings the doubts into line with the commits.
    pub(crate) fn square_doubts(&self, board: &mut Board) -> Result<()> {
        crate::standing_doubts::square(&self.repository.open()?, board)
    }

    /// The tasks of the latest run, with the plan's statuses.
    pub(crate) fn plan(&self) -> Result<Vec<PlannedTask>> {
        let Some(text) = if_found(std::fs::read_to_string(
            self.layout.artifact(Artifact::Plan),
        ))
        .context("cannot read .small/plan.small.yml")?
        else {
            bail!("nothing has run in this repository yet; start with `smallcode-orch up`");
        };

        let task = |node: &smallcode_protocol::yaml::Node| {
            let text = |key| node.text_of(key).unwrap_or_default().trim().to_owned();
            let needs = ["dependencies", "depends_on", "needs"]
                .into_iter()
                .flat_map(|key| node.texts_of(key))
                .collect();
            let verify = node
                .text_of("verify")
                .map_or_else(|| node.texts_of("verify"), |command| vec![command.into()]);
            let status = Status::parse(&text("status")).unwrap_or_default();
            PlannedTask {
                id: text("id"),
                title: text("title"),
                needs,
                verify,
                status,
            }
        };
        let mut tasks = Vec::new();
        smallcode_protocol::yaml::parse_streaming(&text, "tasks", &mut |node| {
            tasks.push(task(&node))
        })
        .map_err(|error| anyhow!(".small/plan.small.yml, {error}"))?;
        Ok(tasks)
    }

    /// A task of the latest run or, failing that, of an earlier one.
    pub(crate) fn task(&self, id: &str) -> Result<PlannedTask> {
        let plan = self.plan()?;
        if let Some(task) = plan.iter().find(|task| task.id == id) {
            return Ok(task.clone());
        }
        let earlier = self
            .board()?
            .tasks
            .get(id)
            .map(|record| PlannedTask::unplanned(id, record.status));
        earlier.ok_or_else(|| unknown_task(id, plan.iter().map(|task| task.id.as_str())))
    }
}
