//! Asks a model which operations a task's sentence means.

use super::making::{Made, make};
use crate::context::Context;
use crate::lab::MAX_FILE_BYTES;
use crate::prose::{paragraphs, statement};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt};
use smallcode_protocol::attempt::Message;
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::words::mentions;
use smallcode_refactor::{Operation, Project, names_for, read_operations};

const QUESTIONS: usize = 3;
const KIND_TOKENS: usize = 6;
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

/// A small model confuses operations that it is shown together, so it sees those of one kind.
pub(super) struct Family {
    word: &'static str,
    /// How an answer is begun.
    start: &'static str,
    pub(super) examples: &'static [(&'static str, &'static str)],
}

pub(super) const FAMILIES: [Family; 3] = [
    Family {
        word: "rename",
        start: "rename",
        examples: &[
            (
                "load cart should be called read_cart everywhere.",
                r#"rename("load_cart", "read_cart")"#,
            ),
            (
                "Call tally count_up from now on, but keep tally for those who use the package.",
                r#"rename("tally", "count_up", keep_public=True)"#,
            ),
            (
                "Rename misc.py to text.py, and update its users.",
                r#"rename("misc.py", "text.py")"#,
            ),
            (
                "In src/db only, Cart.sum becomes total.",
                r#"rename("Cart.sum", "total", only="src/db")"#,
            ),
        ],
    },
    Family {
        word: "move",
        start: "move",
        examples: &[
            (
                "Split Invoice and tax_of out of shop/orders.py into a new billing.py.",
                r#"move(["Invoice", "tax_of"], "billing.py")"#,
            ),
            (
                "Fold all of misc.py into core.py.",
                r#"move_all("misc.py", "core.py")"#,
            ),
            (
                "parseDate belongs in src/dates.ts.",
                r#"move(["parseDate"], "src/dates.ts")"#,
            ),
        ],
    },
    Family {
        word: "parameter",
        start: "",
        examples: &[
            (
                "Drop the unused verbose of draw, and call its w width.",
                "remove_parameter(\"draw\", \"verbose\")\nrename_parameter(\"draw\", \"w\", \"width\")",
            ),
            (
                "crop should take size before image.",
                r#"reorder_parameters("crop", ["size", "image"])"#,
            ),
            (
                "Import smtplib, and give send_mail a flag, urgent, that is off by default. Callers turn it on, but not those in tests.",
                "add_parameter(\"send_mail\", \"urgent\", default=False, callers_pass=True, callers=\"non-tests\")\nadd_import(\"send_mail\", \"smtplib\")",
            ),
            (
                "Add an optional digits to area, 2 by default, and round the result to it. The tests pass 4.",
                "add_parameter(\"area\", \"digits\", default=2, callers_pass=4, callers=\"tests\")\nedit(\"area rounds its result to digits\")",
            ),
            (
                "Fetch needs a retries int. Every caller passes 3.",
                r#"add_parameter("Fetch", "retries", type="int", callers_pass=3, callers="all")"#,
            ),
        ],
    },
];

/// What the model writes after `begun`, or in its own way.
async fn complete(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    message: String,
    begun: &str,
    max_tokens: usize,
    is_first: bool,
) -> Result<String, Stop> {
    for _ in 0..2 {
        let continues = asker.continues();
        let stops = ["\n```", "\n\n", "\n#"].map(Into::into).into();
        let prompt = Prompt {
            message: message.clone(),
            beginning: continues.then_some(Beginning {
                words: begun,
                stops,
                is_continued_by: |words| !words.is_empty() && words.matches("```").count() < 2,
            }),
            max_tokens: max_tokens
                + if continues {
                    0
                } else {
                    cx.limits.samples.prose_tokens
                },
            rung: Rung::Operations,
            is_first,
            place: "operations".into(),
        };
        match asker.ask(cx, prompt).await? {
            Heard::Rest { code, .. } => {
                return Ok(format!(
                    "{}{code}",
                    begun.rsplit('\n').next().unwrap_or_default()
                ));
            }
            Heard::Own(reply) => {
                return Ok(reply.text.split("```").nth(1).unwrap_or(&reply.text).into());
            }
            Heard::Refusal => {}
            Heard::Unreadable => break,
        }
    }
    Ok(String::new())
}

/// `None` if the task names nothing of the project, or the model finds no operations that can be made.
pub(super) async fn ask(cx: &mut Context<'_>, kind: WorkKind) -> Result<Option<Made>, Stop> {
    let task = statement(&cx.attempt.job.task);
    if task.len() > LONGEST_TASK {
        return Ok(None);
    }
    let (start, words) = (cx.start.commit, task.clone());
    let names = cx
        .base
        .workspace
        .git(move |git| {
            Ok(names_for(
                &Project::new(git.texts(start, MAX_FILE_BYTES)?),
                &words,
            ))
        })
        .await?;
    if names.is_empty() {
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
            Some(format!("The project has:\n{names}")),
            refusal.clone(),
            Some(format!("Task: {task}")),
        ]);
        // A parameter that the function does not have yet can only be added.
        let opening =
            if first.start.is_empty() && number == 0 && may_be_new_parameter(&names, &task) {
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
                settle_public_names(cx, &mut asker, &task, &mut operations).await?;
                match make(cx, start, operations, Some(task.clone())).await? {
                    Ok(made) if made.is_evident => return Ok(Some(made)),
                    Ok(made) => {
                        let question = format!(
                            "Task: {task}\nChange: {}\n\nDoes the task ask for this very change? Answer yes or no.",
                            made.summary
                        );
                        return Ok(says_yes(cx, &mut asker, question).await?.then_some(made));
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

async fn says_yes(cx: &mut Context<'_>, asker: &mut Asker, question: String) -> Result<bool, Stop> {
    let said = complete(cx, asker, question, "Answer:", KIND_TOKENS, true).await?;
    Ok(mentions(&said.to_lowercase(), "yes"))
}

/// A task that comes back to the old name may want it kept, which a small model tells better when that is all it is asked.
async fn settle_public_names(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    task: &str,
    operations: &mut [Operation],
) -> Result<(), Stop> {
    for operation in operations {
        let Operation::Rename {
            old,
            keeps_public: keeps_public @ false,
            ..
        } = operation
        else {
            continue;
        };
        if smallcode_protocol::words::names(task)
            .filter(|name| name == old)
            .count()
            > 1
        {
            let question = format!(
                "Task: {task}\n\nDoes this task say to keep the name `{old}` for some users? Answer yes or no."
            );
            *keeps_public = says_yes(cx, asker, question).await?;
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
        .flat_map(smallcode_protocol::words::names)
        .any(|parameter| parameter.len() > 1 && mentions(task, parameter))
}
