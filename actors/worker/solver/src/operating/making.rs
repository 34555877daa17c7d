//! Makes operations on a commit, and checks them against the task.

use crate::context::Context;
use crate::lab::MAX_FILE_BYTES;
use crate::stop::Stop;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::wording::some_of;
use smallcode_refactor::{
    Alteration, Operation, Project, absent_names, apply, grounded, read_operations,
};

/// The commit with the operations in it.
pub(crate) struct Made {
    pub(crate) commit: CommitId,
    /// What they did, in sentences.
    pub(crate) summary: String,
    /// What is left for a model to write.
    pub(crate) edits: Vec<String>,
    /// What only a person can settle.
    pub(crate) open: Vec<String>,
    /// Whether the task's names alone show that it means these operations.
    pub(crate) is_evident: bool,
}

/// The inner error says why they were refused. With a `task`, each must be something that its words name.
pub(crate) async fn make(
    cx: &Context<'_>,
    onto: CommitId,
    operations: Vec<Operation>,
    task: Option<String>,
) -> Result<Result<Made, String>, Stop> {
    let fence = cx.judge.fence.clone();
    let making = cx.base.workspace.git(move |git| {
        let mut project = Project::new(git.texts(onto, MAX_FILE_BYTES)?);
        let task = task.as_deref();
        let operations = match task.map_or(Ok(operations.clone()), |task| {
            grounded(&project, task, operations)
        }) {
            Ok(operations) => operations,
            Err(why) => return Ok(Err(why)),
        };
        let is_evident =
            task.is_none_or(|task| smallcode_refactor::are_evident(&project, task, &operations));
        let mut absent = absent_names(&project, task.unwrap_or_default());
        let outcome = match apply(&mut project, &operations) {
            Ok(outcome) if outcome.files.is_empty() => {
                return Ok(Err("they change nothing".into()));
            }
            Ok(outcome) => outcome,
            Err(why) => return Ok(Err(why)),
        };
        for path in outcome.files.keys() {
            if let Some(why) = fence.objection(path, git.has_path(onto, path.as_ref())?) {
                return Ok(Err(format!("{path} would change, and {why}")));
            }
        }
        absent.retain(|name| !project.has_word(name));

        let edits = operations.into_iter().filter_map(|one| match one {
            Operation::Edit(what) => Some(what),
            // Unless the task is about its value, it is about what the parameter does.
            Operation::Parameters {
                function,
                alteration: Alteration::Add(new),
            } if task.is_some_and(|task| !smallcode_refactor::has_given_value(task, &new)) => {
                Some(format!("`{function}` does not use `{}` yet", new.name))
            }
            _ => None,
        });
        let absent = absent
            .iter()
            .map(|name| format!("nothing is called `{name}` yet"));
        let uncertain = (!outcome.uncertain.is_empty())
            .then(|| format!("these may be uses too: {}", some_of(&outcome.uncertain, 8)));
        let sentence =
            |summary: &String| format!("{}{}.", summary[..1].to_uppercase(), &summary[1..]);
        Ok(Ok(Made {
            summary: outcome
                .summaries
                .iter()
                .map(sentence)
                .collect::<Vec<_>>()
                .join(" "),
            edits: edits.chain(absent).collect(),
            open: Vec::from_iter(uncertain),
            is_evident,
            commit: git.with_files(onto, &Vec::from_iter(outcome.files))?,
        }))
    });
    Ok(making.await?)
}

/// The `refactor` tool. Either result is for the model.
pub(crate) async fn operate(
    cx: &mut Context<'_>,
    text: &str,
) -> Result<Result<String, String>, Stop> {
    let operations = match read_operations(text) {
        Ok(operations) if operations.is_empty() => {
            let examples = super::families::FAMILIES
                .iter()
                .flat_map(|family| family.examples);
            let examples: Vec<_> = examples.map(|(_, answer)| *answer).collect();
            return Ok(Err(format!(
                "Write one call on each line, like these:\n{}",
                examples.join("\n")
            )));
        }
        Ok(operations) => operations,
        Err(why) => return Ok(Err(why)),
    };
    let before = cx.base.snapshot().await?.commit;
    let made = match make(cx, before, operations, None).await? {
        Ok(made) => made,
        Err(why) => return Ok(Err(format!("Nothing was changed: {why}."))),
    };
    let trusted = cx.judge.trusted.unwrap_or(cx.base.commit);
    if cx
        .base
        .workspace
        .git(move |git| git.changes(trusted, before))
        .await?
        .is_empty()
    {
        cx.judge.trusted = Some(made.commit);
    }
    cx.base.workspace.restore(made.commit).await?;
    cx.editor.ask(smallcode_editor::FileRequest::Forget).await?;
    Ok(Ok([vec![made.summary], made.open].concat().join(" ")))
}
