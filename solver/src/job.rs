//! All that an attempt is told.

use serde::{Deserialize, Serialize};
use smallcode_protocol::event::Stage;
use smallcode_protocol::fence::Pattern;
use smallcode_protocol::{
    attempt::Request,
    graph::{Task, TaskOptions},
    small::ProjectRules,
};
use std::sync::Arc;

/// A request, with what the project and its graph add to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    pub request: Request,
    pub(crate) rules: Arc<ProjectRules>,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    /// The text of the task's skill.
    pub skill: Option<String>,
    pub options: TaskOptions,
    /// The graph's `check`.
    pub check: Vec<String>,
    /// The task's own commit, if the user has sent that back.
    pub revises: Option<String>,
    /// What that commit changed.
    #[serde(skip)]
    pub(crate) own_diff: Option<String>,
}

impl Job {
    pub fn new(request: Request, rules: Arc<ProjectRules>, graph_file: String) -> Self {
        Self {
            request,
            rules,
            graph_file,
            skill: None,
            options: TaskOptions::default(),
            check: Vec::new(),
            revises: None,
            own_diff: None,
        }
    }

    /// Whether the attempt goes on from work that the gate has refused.
    pub(crate) fn is_resumed(&self) -> bool {
        self.request.notes.carried.is_some() && self.request.stage != Stage::Escalated
    }

    pub(crate) fn task(&self) -> &Arc<Task> {
        &self.request.task
    }

    /// The task's files that are plain paths.
    pub(crate) fn declared_files(&self) -> Vec<String> {
        let typed = self.task().files.iter().flatten().filter(|typed| !typed.ends_with('/'));
        let patterns = typed.filter_map(|typed| Pattern::new(typed).ok());
        patterns.filter_map(|pattern| pattern.literal().map(Into::into)).collect()
    }

    /// The file, when the task may change one and no other.
    pub(crate) fn only_file(&self) -> Option<String> {
        self.declared_files().pop().filter(|_| self.task().files.as_ref().is_some_and(|files| files.len() == 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_survives_being_sent_as_json() {
        let request = Request {
            task: Arc::new(Task { files: Some(vec!["a.py".into()]), ..Task::default() }),
            attempt: 2,
            stage: Stage::Direct,
            base: "0".repeat(40),
            failures: 1,
            racer: 0,
            priority: 9,
            landed_before: false,
            notes: Default::default(),
        };
        let job = Job { check: vec!["make".into()], ..Job::new(request, Arc::default(), "tasks.yml".into()) };
        let sent: Job = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
        assert_eq!((sent.only_file().as_deref(), &sent.check, sent.request.attempt), (Some("a.py"), &job.check, 2));
    }
}
