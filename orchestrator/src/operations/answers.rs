//! Leaves a person's words for the ledger, which is running now or will be.

use crate::project::Project;
use anyhow::{Result, ensure};
use smallcode_ledger::{Lock, inbox};
use smallcode_protocol::{answer::chosen_number, board::Board, small::Status, wording::shell_word};

/// The board as it will be once the ledger has taken the answers that wait.
pub(crate) fn board_with_answers(project: &Project) -> Result<Board> {
    let mut board = project.board()?;
    apply_waiting(project, &mut board)?;
    Ok(board)
}

pub(crate) fn apply_waiting(project: &Project, board: &mut Board) -> Result<()> {
    for answer in inbox::waiting(&project.layout)?
        .into_iter()
        .filter_map(|(_, answer)| answer.ok())
    {
        answer
            .events(board)
            .iter()
            .for_each(|event| board.apply(event));
    }
    Ok(())
}

fn in_latest_graph(project: &Project, task: &str) -> Result<Status> {
    let status = project.task(task)?.status;
    let is_planned = project.plan()?.iter().any(|planned| planned.id == task);
    ensure!(
        is_planned,
        "{task} is not in the latest graph; run `smallcode-orch up` on its own graph first"
    );
    ensure!(
        status != Status::Cancelled,
        "{task} is cancelled, so no model would hear it"
    );
    Ok(status)
}

/// Returns when the words will be heard.
pub(crate) fn post_answer(project: &Project, task: &str, text: &str) -> Result<String> {
    in_latest_graph(project, task)?;
    let board = board_with_answers(project)?;
    ensure!(
        board.status(task) != Status::Completed,
        "{task} is completed; to send its work back, run `smallcode-orch revise {} TEXT`",
        shell_word(task)
    );
    let offered = board
        .question(task)
        .map_or(0, |question| question.approaches.len());
    ensure!(
        chosen_number(text).is_none_or(|number| offered == 0 || (1..=offered).contains(&number)),
        "{task} offers approaches 1 to {offered}; pick one, or answer `none`"
    );
    inbox::post(&project.layout, task, text)?;
    Ok(
        match (Lock::is_held(&project.layout)?, board.status(task)) {
            (false, _) => "Noted. The next `up` goes on with it.",
            (true, Status::InProgress) => {
                "Noted. The model hears it at its next turn, unless its work lands first."
            }
            (true, _) => "Noted. The running `up` goes on with it.",
        }
        .into(),
    )
}

/// Returns when the task will be done again.
pub(crate) fn post_revision(project: &Project, task: &str, text: &str) -> Result<String> {
    in_latest_graph(project, task)?;
    let board = board_with_answers(project)?;
    let record = board.record(task);
    ensure!(
        record.listing.is_none(),
        "{task} is a chore; name one of its items"
    );
    ensure!(
        record.status == Status::Completed || record.commit.is_some() || record.held.is_some(),
        "{task} has not landed; to give it a hint, run `smallcode-orch answer {} TEXT`",
        shell_word(task)
    );
    let stays = if record.commit.is_some() {
        " Until then, its work stays on the branch."
    } else {
        ""
    };
    let is_command = record
        .held
        .as_ref()
        .or(record.landed.as_ref())
        .is_some_and(|landed| {
            landed.commit.is_some() && landed.model.is_none() && landed.mending.is_none()
        });
    ensure!(
        !is_command,
        "{task} is a command, which takes no words; change its `run`"
    );
    ensure!(!text.trim().is_empty(), "say what should change");
    inbox::post_revision(&project.layout, task, text)?;
    let which = if Lock::is_held(&project.layout)? {
        "running"
    } else {
        "next"
    };
    Ok(format!(
        "Sent back. The {which} `up` shows the model its diff and your words.{stays}"
    ))
}
