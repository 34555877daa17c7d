//! Asks a model which operations a task's sentence means.

use super::making::{MAX_FILE_BYTES, Made, make};
use crate::context::Context;
use crate::prose::{paragraphs, statement};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt, continues_block};
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_refactor::{Operation, Project, names_for, read_operations};

const QUESTIONS: usize = 3;
const ANSWER_TOKENS: usize = 250;
/// A longer task is more than a few operations.
const LONGEST_TASK: usize = 1500;

pub(super) const OPERATIONS: &str = r#"rename("old", "new")  # a function, class, variable or file; keep_public=True keeps its exported name
move(["name", "name"], "path/to/file")  # the file may be new
move_all("file", "path/to/file")
add_parameter("function", "name", default=value, callers_pass=value, callers="all")  # or "tests", "non-tests"; type="int"
remove_parameter("function", "name")
rename_parameter("function", "old", "new")
reorder_parameters("function", ["second", "first"])
add_import("file", "module")
edit("what")  # any other change"#;

const EXAMPLES: &str = r#"Task: load cart should be called read_cart everywhere.
```python
rename("load_cart", "read_cart")
```
Task: Give send_mail a flag, urgent, that is off by default. Callers outside the tests turn it on.
```python
add_parameter("send_mail", "urgent", default=False, callers_pass=True, callers="non-tests")
```
Task: Split Invoice and tax_of out of shop/orders.py into billing.py, and update the imports.
```python
move(["Invoice", "tax_of"], "shop/billing.py")
```
Task: Make total() skip empty rows.
```python
edit("total skips empty rows")
```"#;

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
    let mut refusal = None;
    for number in 0..QUESTIONS {
        let request = paragraphs([
            Some(format!(
                "Write the task as the fewest of these operations. Each also updates every import, call, test and mention by itself.\n```python\n{OPERATIONS}\n```"
            )),
            Some(EXAMPLES.into()),
            Some(format!("The project has:\n{names}")),
            refusal.clone(),
            Some(format!("Task: {task}")),
        ]);
        let prompt = Prompt {
            message: request,
            beginning: asker.continues().then(|| Beginning {
                words: "Operations:\n```python",
                stops: vec!["\n```".into()],
                is_continued_by: continues_block,
            }),
            max_tokens: ANSWER_TOKENS,
            rung: Rung::Operations,
            is_first: number == 0,
            place: "operations".into(),
        };
        let answer = match asker.ask(cx, prompt).await? {
            Heard::Rest { code, .. } => code,
            Heard::Own(reply) => reply.text.split("```").nth(1).unwrap_or(&reply.text).into(),
            Heard::Refusal => continue,
            Heard::Unreadable => break,
        };
        let why = match read_operations(&answer) {
            Ok(operations)
                if operations
                    .iter()
                    .all(|one| matches!(one, Operation::Edit(_))) =>
            {
                break;
            }
            Ok(operations) => match make(cx, start, operations, Some(task.clone())).await? {
                Ok(made) => return Ok(Some(made)),
                Err(why) => why,
            },
            Err(why) => why,
        };
        let told = format!(
            "This answer was refused, because {why}:\n```python\n{}\n```",
            answer.trim()
        );
        cx.attempt
            .host
            .transcribe(&[smallcode_protocol::attempt::Message::user(&told)])?;
        refusal = Some(told);
    }
    Ok(None)
}
