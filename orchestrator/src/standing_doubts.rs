//! Says which of the recorded doubts still stand, now that later commits have come.

use anyhow::Result;
use similar::{DiffOp, TextDiff};
use smallcode_git::Database;
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::commit::{CommitId, ShortId};
use smallcode_protocol::doubt::Doubt;

const MAX_FILE_BYTES: usize = 2 << 20;

pub(crate) fn square(git: &Database, board: &mut Board) -> Result<()> {
    let branch = board.branch.as_ref().map(|branch| git.branch(branch));
    let tip = branch.transpose()?.flatten();
    for record in board.tasks.values_mut() {
        follow_later_commits(git, record, tip)?;
        // Of work that this ledger never saw land, only the commit tells.
        let adopted = record.commit.filter(|_| record.landed.is_none());
        if let Some(commit) = adopted.and_then(|commit| git.cited(commit)) {
            let doubts = git.doubts(commit)?.into_iter();
            record.doubts = doubts.map(|doubt| (adopted, doubt)).collect();
        }
    }
    Ok(())
}

/// A task that was done again keeps a doubt about an earlier commit while the branch, or else HEAD, has that code.
fn follow_later_commits(git: &Database, record: &mut Record, tip: Option<CommitId>) -> Result<()> {
    let latest = record
        .landed
        .as_ref()
        .map_or(record.commit, |landed| landed.commit);
    let cited = |commit: Option<ShortId>| git.cited(commit?);
    for (commit, doubt) in std::mem::take(&mut record.doubts) {
        if commit.is_none() || commit == latest {
            record.doubts.push((commit, doubt));
            continue;
        }
        let tip = tip.map_or_else(|| git.head(), Ok)?;
        let Some(earlier) = cited(commit).filter(|one| git.holds(tip, *one).unwrap_or(true)) else {
            continue;
        };
        // The doubts about a chore's file are placed by its fixes.
        let standing = match cited(latest).filter(|_| record.diagnostics().is_none()) {
            Some(latest) => carried_over(git, doubt, earlier, latest)?,
            None => Some(doubt),
        };
        record.doubts.extend(standing.map(|doubt| (commit, doubt)));
    }
    Ok(())
}

/// `None` if the line that it cites has been rewritten, since the new line was questioned in its turn.
fn carried_over(
    git: &Database,
    mut doubt: Doubt,
    from: CommitId,
    to: CommitId,
) -> Result<Option<Doubt>> {
    for change in git.changes(from, to)? {
        let path = change.name();
        let Some(line) = doubt.line_in(&path) else {
            continue;
        };
        let text = |commit| {
            let bytes = git.file(commit, &change.path, MAX_FILE_BYTES)?;
            anyhow::Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        };
        let Some(moved) = line_now(&text(from)?, &text(to)?, line) else {
            return Ok(None);
        };
        let place = |line| format!("{path}:{line}");
        doubt.evidence = doubt.evidence.replacen(&place(line), &place(moved), 1);
    }
    Ok(Some(doubt))
}

fn line_now(old: &str, new: &str, line: usize) -> Option<usize> {
    let at = line.checked_sub(1)?;
    let diff = TextDiff::from_lines(old, new);
    match diff.ops().iter().find(|one| one.old_range().contains(&at)) {
        Some(DiffOp::Equal {
            old_index,
            new_index,
            ..
        }) => Some(line - old_index + new_index),
        Some(_) => None,
        None => Some(line),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_is_followed_unless_it_is_rewritten() {
        let now = |line| super::line_now("a\nb\nc\n", "new\na\nB\nc\n", line);
        assert_eq!([1, 2, 3].map(now), [Some(2), None, Some(4)]);
    }
}
