//! The morning's review, as the page and the terminal share it: work in pieces, grouped by kind, and verdicts on those.

mod diff;
mod fixes;
mod notes;
mod pieces;
mod sifting;
mod terminal;
mod verdicts;

pub(crate) use diff::files_between;
pub(crate) use notes::{Notes, Verdict};
pub(crate) use pieces::{
    Group, Piece, Place, grouped, held_commits, landed_commits, pieces_of, read_pieces,
};
pub(crate) use terminal::walk;
pub(crate) use verdicts::{apply, ensure_no_objection_waits};
