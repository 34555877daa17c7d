//! One task of a graph.

use super::placeholders::{command_for, has_placeholder};
use crate::doubt::{Doubt, DoubtKind, DoubtPolicy};
use crate::naming::{digest, slug};
use crate::pattern::Pattern;
use crate::small::{Artifact, Status, acceptable};
use serde::Serialize;
use serde_json::json;
use std::{sync::Arc, time::Duration};

/// For what tasks copy from `defaults` or from their chore.
pub(super) const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_ID_BYTES: usize = 200;

/// One unit of work.
#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub steps: Vec<String>,
    pub acceptance: Vec<String>,
    pub dependencies: Vec<String>,
    /// `None` allows every file; an empty list allows none.
    pub files: Option<Vec<String>>,
    pub protect: Vec<String>,
    pub verify: Vec<String>,
    pub run: Vec<String>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub skill: Option<String>,
    pub exclusive: Vec<String>,
    pub race: Option<u32>,
    pub attempts: u32,
    pub timeout: Duration,
    pub recheck: bool,
    pub status: Status,
    /// Globs of files that the model is shown.
    pub read: Vec<String>,
    /// Commands that run after the model's change, and before its checks.
    pub fix: Vec<String>,
    pub hidden: Option<HiddenCheck>,
    pub doubts: DoubtPolicy,
    /// The doubts that are no objection to its work.
    pub expect: Vec<DoubtKind>,
    /// Whether a `verify` that passes already completes the task, if the graph says.
    pub skips_if_green: Option<bool>,
    /// It makes the task a chore.
    pub each: Option<Arc<ItemSource>>,
    /// The checker whose diagnostics it mends. A chore's items have it too.
    pub mend: Option<String>,
    /// Commands that apply the checker's safe fixes, for a checker that does not print them.
    pub autofix: Vec<String>,
    /// Globs of the files that it writes tests for. A chore's items have them too.
    pub cover: Vec<String>,
    /// `None` unless the task is one of a chore's.
    pub item: Option<Item>,
}

impl Default for Task {
    fn default() -> Self {
        Self {
            id: String::new(),
            title: String::new(),
            description: None,
            steps: Vec::new(),
            acceptance: Vec::new(),
            dependencies: Vec::new(),
            files: None,
            protect: Vec::new(),
            verify: Vec::new(),
            run: Vec::new(),
            model: None,
            tier: None,
            skill: None,
            exclusive: Vec::new(),
            race: None,
            attempts: 3,
            timeout: Duration::from_secs(20 * 60),
            recheck: true,
            status: Status::Pending,
            read: Vec::new(),
            fix: Vec::new(),
            hidden: None,
            doubts: DoubtPolicy::default(),
            expect: Vec::new(),
            skips_if_green: None,
            each: None,
            mend: None,
            cover: Vec::new(),
            autofix: Vec::new(),
            item: None,
        }
    }
}

impl Task {
    /// What makes this the same task as in an earlier run. It is stored, so its recipe must never change.
    pub fn fingerprint(&self) -> String {
        let fields = json!([
            self.title,
            self.description,
            self.steps,
            self.acceptance,
            self.run,
            self.files,
            self.verify
        ]);
        digest(fields.to_string())[..16].to_owned()
    }

    /// Whether its check must still pass on later commits. A chore's checks are its items'.
    pub fn is_rechecked(&self) -> bool {
        self.recheck && self.each.is_none()
    }

    /// Those of its `files` that are plain paths.
    pub fn declared_files(&self) -> Vec<String> {
        let typed = self
            .files
            .iter()
            .flatten()
            .filter(|typed| !typed.ends_with('/'));
        let patterns = typed.filter_map(|typed| Pattern::new(typed).ok());
        patterns
            .filter_map(|pattern| pattern.literal().map(Into::into))
            .collect()
    }

    /// The file, when the task may change one and no other.
    pub fn only_file(&self) -> Option<String> {
        match self.files.as_deref() {
            Some([_]) => self.declared_files().pop(),
            _ => None,
        }
    }

    /// The doubts that count against its work.
    pub fn objections<'a>(&self, doubts: &'a [Doubt]) -> impl Iterator<Item = &'a Doubt> {
        let is_strict = self.doubts == DoubtPolicy::Refuse;
        doubts.iter().filter(move |doubt| {
            !self.expect.contains(&doubt.kind) && (is_strict || !doubt.kind.is_about_check())
        })
    }

    /// Those of them that another try could end.
    pub fn mendable<'a>(&self, doubts: &'a [Doubt]) -> impl Iterator<Item = &'a Doubt> {
        self.objections(doubts)
            .filter(|doubt| doubt.kind.is_mendable())
    }

    pub fn holds(&self, doubts: &[Doubt]) -> bool {
        self.doubts == DoubtPolicy::Hold && self.objections(doubts).next().is_some()
    }

    /// Whether the work would be held, and only because no test would notice a mistake in it.
    pub fn lacks_only_tests(&self, doubts: &[Doubt]) -> bool {
        let mut objections = self.objections(doubts);
        self.holds(doubts) && objections.all(|doubt| doubt.kind == DoubtKind::Untested)
    }

    pub fn refuses(&self, doubts: &[Doubt]) -> bool {
        self.doubts == DoubtPolicy::Refuse && self.objections(doubts).next().is_some()
    }

    /// The checker and the file, if the task is one file of a `mend` chore.
    pub fn mends(&self) -> Option<(&str, &str)> {
        Some((self.mend.as_ref()?, self.item.as_ref()?.name()))
    }

    /// The file, if the task is one file of a `cover` chore.
    pub fn covers(&self) -> Option<&str> {
        Some(
            self.item
                .as_ref()
                .filter(|_| !self.cover.is_empty())?
                .name(),
        )
    }

    /// Whether its work lands piece by piece, each in an attempt of its own.
    pub fn lands_in_parts(&self) -> bool {
        self.mend.is_some() || !self.cover.is_empty()
    }

    /// Those of its `verify` that are the same for all the items of a chore.
    pub fn shared_checks(&self) -> impl Iterator<Item = &String> {
        self.verify
            .iter()
            .filter(|command| !has_placeholder(command))
    }

    /// Its `autofix` commands for these files.
    pub fn autofix_for(&self, paths: &[String]) -> Vec<String> {
        let mut commands = Vec::new();
        for command in &self.autofix {
            let mut filled: Vec<_> = paths
                .iter()
                .map(|path| command_for(command, path))
                .collect();
            filled.dedup();
            commands.extend(filled);
        }
        commands
    }

    pub fn needs_model(&self) -> bool {
        self.run.is_empty()
    }

    pub fn brainstorms(&self) -> bool {
        self.needs_model() && self.skill.as_deref() == Some("brainstorming")
    }

    pub fn debugs(&self) -> bool {
        self.needs_model() && self.skill.as_deref() == Some("debugging")
    }

    /// The script that a debugging task without `verify` must add.
    pub fn reproduction_script(&self) -> Option<String> {
        (self.debugs() && self.verify.is_empty())
            .then(|| format!("tests/reproduce-{}.sh", slug(&self.id)))
    }

    /// The commands that prove the task.
    pub fn checks(&self) -> Vec<String> {
        self.reproduction_script().map_or_else(
            || self.verify.clone(),
            |script| vec![format!("bash -e {script}")],
        )
    }
}

/// Where a chore's items come from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum ItemSource {
    /// The files that a glob covers.
    Glob(String),
    /// Items as they are typed. One with a `*` is a glob.
    List(Vec<String>),
    /// The lines that commands print.
    Commands(Vec<String>),
    /// The files in which a checker finds something.
    Diagnostics(String),
    /// The files that some globs cover, and that tests can be written for.
    Sources(Vec<String>),
}

impl ItemSource {
    pub fn digest(&self) -> String {
        digest(json!(self).to_string())[..16].to_owned()
    }
}

/// What makes a task one of a chore's.
#[derive(Clone, Debug)]
pub struct Item {
    pub(super) chore: String,
    pub(super) name: String,
    pub(super) presence: Presence,
}

impl Item {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is(&self, path: &str) -> bool {
        self.name == path
    }
}

/// What the chore's latest listing says of an item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    Found,
    /// Completed, and not found again.
    Kept,
    Gone,
}

/// A check that the model never sees.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HiddenCheck {
    pub run: Vec<String>,
    /// Globs of files in the user's checkout, outside git.
    pub files: Vec<String>,
}

/// About how much text a task holds.
pub(super) fn text_bytes(task: &Task) -> usize {
    // A chore's items do not copy its list.
    let size = |task: &Task| {
        format!(
            "{:?}",
            Task {
                each: None,
                ..task.clone()
            }
        )
        .len()
    };
    size(task).saturating_sub(size(&Task::default()))
}

pub(super) fn is_storable_id(id: &str) -> bool {
    id.len() <= MAX_ID_BYTES && !id.contains(['\n', '\t']) && acceptable(id, Artifact::Plan) == id
}
