//! Asks a model which operations a task's sentence means.

use crate::context::Context;
use crate::lab::MAX_FILE_BYTES;
use crate::operating::{FAMILIES, Made, make};
use crate::prose::{paragraphs, statement};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt};
use smallcode_languages::language_of;
use smallcode_protocol::attempt::Message;
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::words::{mentions, names};
use smallcode_refactor::{Alteration, Extent, NewParameter};
use smallcode_refactor::{Operation, Project, names_for, read_operations};

const QUESTIONS: usize = 3;
const KIND_TOKENS: usize = 6;
const NAME_TOKENS: usize = 12;
const ANSWER_TOKENS: usize = 250;
/// A longer task is more than a few operations.
const LONGEST_TASK: usize = 1500;

const KINDS: &str =
    "Say which kind of change each task mainly asks for: rename, move, parameter or logic.

Task: Fold misc.py into core.py.
Kind: move
Task: Give send_mail an urgent flag, off by default, and have its callers turn it on.
Kind: parameter
Task: total should also count the empty rows.
Kind: logic
Task: load_cart should be called read_cart.
Kind: rename
Task: Take the argument verbose away from draw.
Kind: parameter
Task: Make read_list accept tabs.
Kind: logic";

/// What the model writes after `begun`, or in its own way.
async fn complete(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    message: String,
    begun: &str,
    max_tokens: usize,
    is_first: bool,
) -> Result<String, Stop> {
    let prompt = Prompt {
        message,
        beginning: Some(Beginning {
            words: begun,
            stops: ["\n```", "\n\n", "\n#"].map(Into::into).into(),
            is_continued_by: |words| !words.is_empty() && words.matches("```").count() < 2,
        }),
        max_tokens,
        rung: Rung::Operations,
        is_first,
        place: "operations".into(),
    };
    let opening = begun.rsplit('\n').next().unwrap_or_default();
    Ok(match asker.ask_either_way(cx, prompt).await? {
        Heard::Rest { code, .. } => format!("{opening}{code}"),
        Heard::Own(reply) => reply.text.split("```").nth(1).unwrap_or(&reply.text).into(),
        Heard::Refusal | Heard::Unreadable => String::new(),
    })
}

/// `None` if the task names nothing of the project, or the model finds no operations that can be made.
pub(super) async fn ask(cx: &mut Context<'_>, kind: WorkKind) -> Result<Option<Made>, Stop> {
    let task = statement(&cx.attempt.job.task);
    if task.len() > LONGEST_TASK {
        return Ok(None);
    }
    let (start, words) = (cx.start.commit, task.clone());
    let listed = cx
        .base
        .workspace
        .git(move |git| {
            let is_code = |path: &str| language_of(path).is_some();
            let code = git.texts_where(start, MAX_FILE_BYTES, is_code)?;
            Ok(names_for(&Project::new(code), &words))
        })
        .await?;
    if listed.is_empty() {
        return Ok(None);
    }
    cx.attempt.climb(kind, Rung::Operations);
    let mut asker = Asker::default();
    let said = complete(
        cx,
        &mut asker,
        format!("{KINDS}\nTask: {task}"),
        "Kind:",
        KIND_TOKENS,
        true,
    )
    .await?
    .to_lowercase();
    let first_line = said.trim().lines().next().unwrap_or_default();
    let families: Vec<_> = FAMILIES
        .iter()
        .filter(|family| mentions(first_line, family.word))
        .collect();
    let Some(first) = families.first() else {
        return Ok(None);
    };
    let examples = families.iter().flat_map(|family| family.examples);
    let examples = paragraphs(
        examples.map(|(task, answer)| Some(format!("Task: {task}\n```python\n{answer}\n```"))),
    );
    let mut refusal = None;
    for number in 0..QUESTIONS {
        let request = paragraphs([
            Some("Write the last task as operations, as the examples do. An operation also updates every import, call and test by itself.".into()),
            Some(examples.clone()),
            Some(format!("The project has:\n{listed}")),
            refusal.clone(),
            Some(format!("Task: {task}")),
        ]);
        // A parameter that the function does not have yet can only be added.
        let opening = if first.start.is_empty() && may_be_new_parameter(&listed, &task) {
            "add"
        } else {
            first.start
        };
        let answer = complete(
            cx,
            &mut asker,
            request,
            &format!("```python\n{opening}"),
            ANSWER_TOKENS,
            number == 0,
        )
        .await?;
        let why = match read_operations(&answer) {
            Ok(operations)
                if operations
                    .iter()
                    .all(|one| matches!(one, Operation::Edit(_))) =>
            {
                "it has no operation".into()
            }
            Ok(mut operations) => {
                settle_details(cx, &mut asker, &task, &mut operations).await?;
                match make(cx, start, operations, Some(task.clone())).await? {
                    Ok(made) if made.is_evident => return Ok(Some(made)),
                    Ok(mut made) => {
                        let question = format!(
                            "Task: {task}\nChange: {}\n\nDoes the task ask for this very change? Answer yes or no.",
                            made.summary
                        );
                        let said = complete(cx, &mut asker, question, "Answer:", KIND_TOKENS, true)
                            .await?;
                        // Its yes is too cheap to land work on.
                        made.open
                            .push("the task does not plainly name this change".into());
                        return Ok(mentions(&said.to_lowercase(), "yes").then_some(made));
                    }
                    Err(why) => why,
                }
            }
            Err(why) => why,
        };
        let told = format!("An earlier answer was refused, because {why}.");
        cx.attempt.host.transcribe(&[Message::user(&told)])?;
        refusal = Some(told);
    }
    Ok(None)
}

/// A small model tells these better when each is all that it is asked.
async fn settle_details(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    task: &str,
    operations: &mut [Operation],
) -> Result<(), Stop> {
    for operation in operations {
        match operation {
            // A task that wants the old name kept tends to come back to it. Where that and the answer disagree, ask.
            Operation::Rename {
                old,
                new,
                keeps_public,
                ..
            } if *keeps_public != (names(task).filter(|name| name == old).count() > 1) => {
                let question = format!(
                    "Task: {task}\n\nAfter this task, which name do the package's users call, `{old}` or `{new}`?"
                );
                let said = complete(cx, asker, question, "Answer: `", NAME_TOKENS, true).await?;
                *keeps_public = names(&said).find(|name| name == old || name == new) == Some(old);
            }
            Operation::Parameters {
                alteration:
                    Alteration::Add(NewParameter {
                        name,
                        default: Some(_),
                        passed: Some(value),
                        callers: callers @ Extent::All,
                        ..
                    }),
                ..
            } => {
                let question = format!(
                    "Task: {task}\n\nWhich calls must pass {name}={value}? Answer \"all\", \"only tests\" or \"all except tests\"."
                );
                let said = complete(cx, asker, question, "Answer: \"", KIND_TOKENS, true)
                    .await?
                    .to_lowercase();
                if said.contains("except tests") {
                    *callers = Extent::AllButTests;
                } else if said.contains("only tests") {
                    *callers = Extent::Tests;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether the task mentions none of the parameters that the listed functions have.
fn may_be_new_parameter(listed: &str, task: &str) -> bool {
    let lists = listed
        .lines()
        .filter_map(|line| Some(line.split_once('(')?.1.split_once(')')?.0));
    !lists
        .flat_map(names)
        .any(|parameter| parameter.len() > 1 && mentions(task, parameter))
}
