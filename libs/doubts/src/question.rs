//! Puts each question to work that has passed, the cheap ones first.

use crate::change::ChangedFile;
use crate::departures::Departures;
use crate::inquiry::{Inquiry, Lab, skipped_note};
use crate::new_tests::{self, NewTests};
use crate::rewrites::rewrites;
use crate::{
    bypass, judges, losses, probes, shortcuts, suite, suppression, tests_run, unneeded, untested,
};
use anyhow::Result;
use smallcode_protocol::doubt::{Doubt, DoubtKind};

/// What questioning has found.
#[derive(Clone, Default)]
pub struct Doubts {
    pub all: Vec<Doubt>,
    /// No doubt by itself, but a reason to prefer other work.
    pub leaves_failures: bool,
    /// No doubt either. The review marks these lines.
    pub unrun: Vec<String>,
}

impl Doubts {
    fn add(&mut self, doubts: impl IntoIterator<Item = Doubt>) {
        for doubt in doubts {
            if !self.has(doubt.kind) {
                self.all.push(doubt);
            }
        }
    }

    pub fn has(&self, kind: DoubtKind) -> bool {
        self.all.iter().any(|doubt| doubt.kind == kind)
    }
}

pub async fn question(inquiry: &Inquiry<'_, impl Lab>) -> Result<Doubts> {
    let Inquiry {
        task,
        files,
        before,
        after,
        ..
    } = inquiry;
    let mut doubts = Doubts::default();
    doubts.add(unverified(inquiry));
    if files.is_empty() {
        return Ok(doubts);
    }
    let departures = Departures::new(inquiry);
    let new_tests = new_tests::question(inquiry).await?;
    let is_proven =
        matches!(new_tests, NewTests::Prove) || task.debugs() || has_turned_green(inquiry);
    if let NewTests::Empty(doubt) = new_tests {
        doubts.add([doubt]);
    }
    if !task.verify.is_empty() && !inquiry.was_red() && !is_proven {
        doubts.add([Doubt::new(
            DoubtKind::GreenBefore,
            format!("it passed on {:.7}", inquiry.base),
        )]);
    }
    doubts.add(judges::judged_by_base(inquiry, &departures).await?);
    doubts.add(judges::weakened_tests(inquiry, &departures));
    doubts.add(tests_run::compare(before, after, &departures));
    doubts.add(probes::luck(inquiry).await?);
    doubts.add(losses::added_secret(files));
    // A `run` task's change is the user's own doing.
    if task.needs_model() {
        question_code(inquiry, &departures, is_proven, &mut doubts).await?;
    }
    Ok(doubts)
}

/// A test that could not even be compiled was red too.
fn has_turned_green(inquiry: &Inquiry<impl Lab>) -> bool {
    let Inquiry { before, after, .. } = inquiry;
    let did_not_compile =
        !inquiry.failing_tests.is_empty() && after.tests.count() > before.tests.count();
    inquiry.was_red() && (before.tests.failed > 0 || did_not_compile)
}

fn unverified(Inquiry { task, after, .. }: &Inquiry<impl Lab>) -> Option<Doubt> {
    if task.checks().is_empty() {
        return Some(Doubt::new(DoubtKind::Unverified, "it has no `verify`"));
    }
    after.tests.ran_none().then(|| {
        Doubt::new(
            DoubtKind::Unverified,
            format!("its runner found none to run{}", skipped_note(after)),
        )
    })
}

/// `is_proven` says that some test went from red to green for the work.
async fn question_code(
    inquiry: &Inquiry<'_, impl Lab>,
    departures: &Departures,
    is_proven: bool,
    doubts: &mut Doubts,
) -> Result<()> {
    let Inquiry {
        files, statement, ..
    } = inquiry;
    doubts.add(departures.doubt());
    doubts.add(losses::lost_files(inquiry));
    doubts.add(losses::lost_docs(files));
    doubts.add(losses::edited_generated(files));
    doubts.add(shortcuts::special_case(
        files,
        inquiry.failing_tests,
        statement,
    ));
    doubts.add(shortcuts::stub(files, statement));
    doubts.add(shortcuts::catch_all(files));
    if !is_proven {
        doubts.add(shortcuts::vague_types(files));
    }
    if !doubts.has(DoubtKind::Flaky) {
        doubts.add(suppression::suppressed(inquiry).await?);
    }
    // Every further question is asked even of work that is in doubt already, since `keep --doubt` trusts the list.
    let mut suite = inquiry.graph_check.to_vec();
    if files
        .iter()
        .any(|file| file.written().any(|new| !new.is_test))
    {
        let wider = suite::run(inquiry).await?;
        doubts.leaves_failures = wider.leaves_failures;
        doubts.add(wider.doubt);
        suite.extend(wider.widest);
    }
    doubts.add(probes::cannot_fail(inquiry).await?);
    let rewrites = rewrites(files, departures);

    if inquiry.was_red() && (is_proven || inquiry.mends_diagnostics()) {
        doubts.add(unneeded::unneeded_edit(inquiry, &rewrites, &suite).await?);
    }
    if has_turned_green(inquiry) && !inquiry.files.iter().any(ChangedFile::changes_tests) {
        doubts.add(bypass::bypass(inquiry, &rewrites));
    }
    if is_proven {
        doubts.unrun = untested::unrun_places(inquiry, &rewrites).await?;
    } else {
        doubts.add(untested::untested(inquiry, &rewrites).await?);
    }
    Ok(())
}
