//! Whether a task changes a function's signature, and who calls that function.

use super::background::or_warn;
use super::excerpt::Excerpt;
use super::suspects::Suspect;
use crate::attempt::Attempt;
use crate::lab::MAX_FILE_BYTES;
use crate::prose::statement;
use smallcode_checks::Workspace;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::words::{is_name_char, names};
use smallcode_refactor::Project;
use smallcode_syntax::{Kind, descendants};

const FUNCTIONS_FOLLOWED: usize = 2;

/// Whether the task's words, or a failing test, call the function in a way that its header does not allow.
pub(crate) fn changes_signature(function: &Excerpt, statement: &str, tests: &[Excerpt]) -> bool {
    let Some((source, item)) = function.definition() else {
        return false;
    };
    let parameters: Vec<_> = source.parameters(item).collect();
    let list = item
        .parameters
        .as_ref()
        .map_or("", |list| source.slice(list));
    if list.contains("...") || list.contains("*args") || list.contains("**") {
        return false;
    }
    let is_name =
        |word: &&str| word.chars().all(is_name_char) && word.starts_with(char::is_lowercase);
    let is_spelt_otherwise = statement
        .split(&format!("{}(", item.name))
        .skip(1)
        .any(|rest| {
            let written: Vec<_> = rest
                .split(')')
                .next()
                .unwrap_or_default()
                .split(',')
                .collect();
            let firsts = written
                .iter()
                .filter_map(|one| one.split([':', '=']).next())
                .map(str::trim);
            written.len() > parameters.len()
                && firsts
                    .filter(is_name)
                    .any(|name| !parameters.contains(&name))
        });
    let misfits = |test: &Excerpt| {
        let Some(source) = &test.file.source else {
            return false;
        };
        descendants(source.root(), |_| false).any(|call| {
            let callee = call
                .child_by_field_name("function")
                .filter(|_| test.lines.contains(&(call.start_position().row + 1)));
            let is_its = callee
                .is_some_and(|callee| names(source.written(callee)).last() == Some(&item.name));
            let Some(arguments) = call
                .child_by_field_name("arguments")
                .filter(|list| is_its && list.kind() != "generator_expression")
            else {
                return false;
            };
            let arguments: Vec<_> = arguments
                .named_children(&mut arguments.walk())
                .filter(|one| !one.is_extra())
                .collect();
            let keywords = arguments
                .iter()
                .filter(|one| one.kind() == "keyword_argument");
            let mut keywords = keywords.filter_map(|one| one.child_by_field_name("name"));
            arguments.len() > parameters.len()
                || keywords.any(|name| !parameters.contains(&source.written(name)))
        })
    };
    is_spelt_otherwise || tests.iter().any(misfits)
}

/// Those of the functions that the task names. A failing test that fits a header shows that it stays.
pub(super) async fn callers(
    attempt: &Attempt,
    workspace: &Workspace,
    commit: CommitId,
    suspects: &[Suspect],
    tests: &[Excerpt],
) -> anyhow::Result<Vec<String>> {
    let task = &attempt.job.task;
    let statement = statement(task);
    let may_change = |suspect: &&Suspect| {
        suspect.is_named
            && suspect.is_editable
            && (tests.is_empty() || changes_signature(&suspect.excerpt, &statement, tests))
    };
    let named = |suspect: &Suspect| {
        let (_, item) = suspect
            .excerpt
            .definition()
            .filter(|(_, item)| item.kind == Kind::Function)?;
        Some((
            item.name.clone(),
            format!(
                "{}::{}",
                suspect.excerpt.file.path,
                smallcode_cover::full_name(item)
            ),
        ))
    };
    let functions: Vec<_> = suspects
        .iter()
        .filter(may_change)
        .filter_map(named)
        .take(FUNCTIONS_FOLLOWED)
        .collect();
    let mut callers = Vec::new();
    for (name, exact) in functions {
        let resolving = workspace.git(move |git| {
            Ok(smallcode_refactor::callers(
                &Project::new(git.texts(commit, MAX_FILE_BYTES)?),
                &exact,
            ))
        });
        callers.extend(match resolving.await? {
            Some(resolved) => resolved,
            // In a language whose scopes are not followed, the name is matched as text.
            None => {
                or_warn(
                    attempt,
                    attempt.host.retriever().graph_search(commit, &name).await,
                )
                .callers
            }
        });
    }
    Ok(callers)
}
