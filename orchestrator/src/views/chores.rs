//! A chore's items, counted.

use serde::Serialize;
use smallcode_protocol::covering::Covering;
use smallcode_protocol::mending::Tally;
use smallcode_protocol::{
    board::Board, board::Record, graph::Graph, small::Status, wording::counted,
};
use std::fmt;

/// How many of a chore's items stand where.
#[derive(Default, Serialize)]
pub(crate) struct ChoreCounts {
    pub(crate) total: usize,
    pub(crate) landed: usize,
    /// Of those that landed.
    pub(crate) doubted: usize,
    pub(crate) skipped: usize,
    pub(crate) blocked: usize,
    /// Of those that are blocked.
    pub(crate) held: usize,
    pub(crate) cancelled: usize,
    pub(crate) open: usize,
    #[serde(skip)]
    pub(crate) diagnostics: Option<Tally>,
    #[serde(skip)]
    pub(crate) covering: Option<Covering>,
}

/// `2 of 5 tasks completed`. A file with one diagnostic left is not completed, so a night of `mend` counts diagnostics.
pub(super) fn progress(work: &[(Status, &Record)]) -> String {
    let tallies = work.iter().map(|(_, record)| record.diagnostics());
    if let Some(tally) = tallies.sum::<Option<Tally>>()
        && tally.found > 0
    {
        let mended = tally.found - tally.held - tally.left;
        return format!("{mended} of {} mended", counted(tally.found, "diagnostic"));
    }
    let completed = work
        .iter()
        .filter(|(status, _)| *status == Status::Completed);
    format!(
        "{} of {} completed",
        completed.count(),
        counted(work.len(), "task")
    )
}

impl ChoreCounts {
    /// Without the items that the graph has cancelled.
    pub(super) fn in_run(graph: &Graph, board: &Board, chore: &str) -> Self {
        let items = graph
            .items(chore)
            .filter(|(_, item)| item.status != Status::Cancelled);
        let records = items.map(|(_, item)| board.record(&item.id));
        records.map(|record| (record.status, record)).collect()
    }
}

impl<'a> FromIterator<(Status, &'a Record)> for ChoreCounts {
    fn from_iter<T: IntoIterator<Item = (Status, &'a Record)>>(items: T) -> Self {
        let mut counts = Self::default();
        let mut tallies = Vec::new();
        for (status, record) in items {
            tallies.extend(
                record
                    .diagnostics()
                    .filter(|_| status != Status::Cancelled || record.status == status),
            );
            if let Some(covering) = &record.covering {
                counts.covering.get_or_insert_default().add(covering);
            }
            counts.total += 1;
            counts.doubted += usize::from(status == Status::Completed && !record.doubts.is_empty());
            counts.held += usize::from(status == Status::Blocked && record.is_held());
            *match status {
                Status::Completed if record.commit.is_none() => &mut counts.skipped,
                Status::Completed => &mut counts.landed,
                Status::Blocked => &mut counts.blocked,
                Status::Cancelled => &mut counts.cancelled,
                Status::Pending | Status::InProgress => &mut counts.open,
            } += 1;
        }
        counts.diagnostics = (!tallies.is_empty()).then(|| tallies.into_iter().sum());
        counts
    }
}

impl fmt::Display for ChoreCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let landed = if self.doubted == 0 {
            "landed".into()
        } else {
            format!("landed ({} in doubt)", self.doubted)
        };
        let parts = [
            (self.landed, &*landed),
            (self.skipped, "needed nothing"),
            (self.held, "held"),
            (self.blocked - self.held, "blocked"),
            (self.cancelled, "cancelled"),
            (self.open, "to do"),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        write!(
            f,
            "{}{}{}",
            counted(self.total, "item"),
            if parts.is_empty() { "" } else { ": " },
            parts.join(", ")
        )?;
        self.covering
            .iter()
            .try_for_each(|covering| write!(f, "; {covering}"))?;
        self.diagnostics
            .iter()
            .try_for_each(|tally| write!(f, "; {tally}"))
    }
}
