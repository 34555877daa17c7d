//! Leaves a person's words for the ledger, which is running now or will be.

use crate::project::Project;
use anyhow::{Result, ensure};
use smallcode_ledger::inbox;
use smallcode_protocol::{answer::chosen_number, board::Board, small::Status, wording::shell_word};

/// The board as it will be once the ledger has taken the answers that wait.
pub(crate) fn board_with_answers(project: &Project) -> Result<Board> {
    let mut board = project.board()?;
    for answer in inbox::waiting(&project.layout)?.into_iter().filter_map(|(_, answer)| answer.ok()) {
        board.apply(&answer.event(&board));
    }
    Ok(board)
}

pub(crate) fn post_answer(project: &Project, task: &str, text: &str) -> Result<()> {
    let (_, status) = project.task(task)?;
    ensure!(
        status != Status::Completed,
        "{task} is completed; to do it again, run `smallcode-orch up --redo {}`",
        shell_word(task)
    );
    let offered = board_with_answers(project)?.question(task).map_or(0, |question| question.approaches.len());
    ensure!(
        chosen_number(text).is_none_or(|number| offered == 0 || (1..=offered).contains(&number)),
        "{task} offers approaches 1 to {offered}; pick one, or answer `none`"
    );
    inbox::post(&project.layout, task, text)
}
