//! The tools that change files, and code blocks, which stand in for them.

use super::result::{Effect, told};
use crate::context::Context;
use crate::limits::tokens_in;
use crate::prose::statement;
use crate::stop::{Stop, unless_ending};
use smallcode_editor::{Answer, BlockEdit, Editor, FileRequest, Relocation};
use smallcode_llm::{CallFormat, Endpoint, parse::unfenced};
use smallcode_protocol::attempt::Call;
use std::collections::BTreeSet;

/// What a conversation's edits have to remember.
#[derive(Default)]
pub(crate) struct Edits {
    /// Files that are new, and so not protected.
    created: BTreeSet<String>,
    /// Those of them that git ignores.
    pub(crate) ignored: BTreeSet<String>,
    /// The files that a model without tools has seen whole.
    pub(crate) shown_whole: BTreeSet<String>,
}

/// A file's text, which the model has not seen by this. It is empty for one that does not exist.
pub(crate) async fn read_text(editor: &Editor, path: &str) -> Result<String, Stop> {
    let answer = editor
        .ask(FileRequest::Show {
            path: path.into(),
            limit: usize::MAX,
        })
        .await?;
    editor.ask(FileRequest::Forget).await?;
    Ok(if let Answer::Text(text) = answer {
        text
    } else {
        String::new()
    })
}

/// Replaces a file with a text that was made from all of it, which the model need not have seen.
pub(crate) async fn write_text(
    editor: &Editor,
    path: &str,
    content: String,
) -> Result<Answer, Stop> {
    editor
        .ask(FileRequest::Show {
            path: path.into(),
            limit: usize::MAX,
        })
        .await?;
    let answer = editor
        .ask(FileRequest::Write {
            path: path.into(),
            content,
        })
        .await?;
    editor.ask(FileRequest::Forget).await?;
    Ok(answer)
}

impl Edits {
    /// `reply` is all that the model said with the call.
    pub(super) async fn perform(
        &mut self,
        cx: &mut Context<'_>,
        call: &Call,
        reply: &str,
        endpoint: &Endpoint,
    ) -> Result<(String, Effect), Stop> {
        let path = smallcode_editor::path_within(&cx.base.dirs.worktree, call.text("path"));
        let path = path.as_deref().unwrap_or(call.text("path"));
        let in_blocks = endpoint.format == CallFormat::Blocks;
        let existed = cx.base.dirs.worktree.join(path).exists() && !self.created.contains(path);
        let objection = cx.judge.fence.objection(path, existed);
        // A model with tools may need a scratch file, and can undo it. One without never could.
        if let Some(why) =
            objection.filter(|_| in_blocks || (existed && cx.judge.fence.protects(path)))
        {
            return Ok((
                format!("{path} {why}, and was not written."),
                Effect::FailedToEdit,
            ));
        }
        let content = call.text("content");
        let answer = match call.name.as_str() {
            "patch" => patch(cx, call, endpoint).await?,
            _ if in_blocks => self.apply_block(cx, path, content, reply).await?,
            _ => {
                cx.editor
                    .ask(FileRequest::Write {
                        path: call.text("path").into(),
                        content: content.into(),
                    })
                    .await?
            }
        };
        let Answer::Changed {
            path,
            created,
            mut message,
        } = answer
        else {
            return Ok((told(answer), Effect::FailedToEdit));
        };
        if let Some(why) = objection {
            message += &format!(" But {path} {why}: the work cannot land until you undo this.");
        }
        if created {
            let name = path.clone();
            if cx.base.workspace.git(move |git| git.ignores(&name)).await? {
                message += " But git ignores it, so it will not be part of the work.";
                self.ignored.insert(path.clone());
            }
            self.shown_whole.insert(path.clone());
            self.created.insert(path);
        }
        Ok((message, Effect::Edited))
    }

    async fn apply_block(
        &self,
        cx: &Context<'_>,
        path: &str,
        block: &str,
        reply: &str,
    ) -> Result<Answer, Stop> {
        let exists = |path: &str| cx.base.dirs.worktree.join(path).exists();
        // Two names in a diff's headers are a rename only if just the first exists.
        let relocation = Relocation::read(block)
            .filter(|Relocation { from, to }| to.is_none_or(|to| exists(from) && !exists(to)));
        if let Some(Relocation { from, to }) = relocation {
            if let Some(why) = cx.judge.fence.objection(from, !self.created.contains(from)) {
                return Ok(Answer::Refused(format!("{from} {why}, and stays.")));
            }
            let moved = cx
                .editor
                .ask(FileRequest::Move {
                    from: from.into(),
                    to: to.map(|_| path.into()),
                })
                .await?;
            if to.is_none() || !block.contains("\n@@") || !matches!(moved, Answer::Changed { .. }) {
                return Ok(moved);
            }
        }
        let file = read_text(&cx.editor, path).await?;
        let task = statement(&cx.attempt.job.task);
        let mut edit = BlockEdit::new(path, &file, &task);
        edit.was_shown = self.shown_whole.contains(path);
        edit.reply = reply;
        let suspect = cx
            .evidence
            .suspects
            .iter()
            .find(|suspect| suspect.excerpt.file.path == path);
        edit.focus = suspect.and_then(|suspect| suspect.excerpt.first_line_of_code());
        match edit.apply(block) {
            Ok(edited) => write_text(&cx.editor, path, edited.text).await,
            Err(why) => Ok(Answer::Refused(format!(
                "{path} was not changed: {}.",
                why.trim_end_matches('.')
            ))),
        }
    }
}

/// When the patch finds no match, a model may merge it in.
async fn patch(cx: &mut Context<'_>, call: &Call, endpoint: &Endpoint) -> Result<Answer, Stop> {
    let [path, old, new] = ["path", "old_str", "new_str"].map(|name| call.text(name).to_owned());
    let answer = cx
        .editor
        .ask(FileRequest::Patch {
            path: path.clone(),
            old: old.clone(),
            new: new.clone(),
        })
        .await?;
    let Answer::Stale {
        file: Some(file), ..
    } = &answer
    else {
        return Ok(answer);
    };
    // The model must both see the whole file and have room to write it out.
    let tokens = tokens_in(file.len() + old.len() + new.len()) + 100;
    if 2 * tokens >= endpoint.window
        || endpoint
            .max_output
            .is_some_and(|most| tokens_in(file.len()) >= most)
    {
        return Ok(answer);
    }
    let arguments = [
        ("path", &path),
        ("file", file),
        ("old_str", &old),
        ("new_str", &new),
    ];
    let reply = unless_ending(
        cx.attempt
            .ask(
                "semantic_merge",
                &arguments.map(|(name, text)| (name, text.as_str().into())),
            )
            .await,
    )?;
    for rewrite in reply
        .as_ref()
        .and_then(|reply| reply.as_str())
        .map(unfenced)
        .unwrap_or_default()
    {
        let request = FileRequest::Merge {
            path: path.clone(),
            old: old.clone(),
            new: new.clone(),
            rewrite,
        };
        if let merged @ Answer::Changed { .. } = cx.editor.ask(request).await? {
            return Ok(merged);
        }
    }
    Ok(answer)
}
