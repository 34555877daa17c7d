//! `answer`: leaves a person's words for the ledger, which is running now or will be.

use crate::project::Project;
use anyhow::{Result, ensure};
use smallcode_ledger::inbox;
use smallcode_protocol::small::Status;
use smallcode_protocol::text::shell_word;

pub(crate) fn post(project: &Project, task: &str, text: &str) -> Result<()> {
    let (_, status) = project.task(task)?;
    ensure!(
        status != Status::Completed,
        "{task} is completed; to do it again, run `smallcode-orch up --redo {}`",
        shell_word(task)
    );
    let mut board = project.board()?;
    inbox::waiting(&project.layout)?.iter().for_each(|(_, answer)| board.apply(answer));
    let offered = board
        .tasks
        .get(task)
        .and_then(|record| record.question.as_ref())
        .map_or(0, |question| question.approaches.len());
    let is_offered = |number: usize| offered == 0 || (1..=offered).contains(&number);
    ensure!(
        smallcode_protocol::board::chosen_number(text).is_none_or(is_offered),
        "{task} offers approaches 1 to {offered}; pick one, or answer `none`"
    );
    inbox::post(&project.layout, task, text)
}

pub(super) fn answer(project: &Project, task: &str, text: &str) -> Result<()> {
    post(project, task, text)?;
    say!("Noted. A running `up` goes on with it now, and otherwise the next one does.");
    Ok(())
}
