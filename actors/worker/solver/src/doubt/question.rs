//! Puts each question to work that has passed, as far as its changes give reason to.

use super::change::{ChangedFile, read_changes};
use super::code::{self, Departures};
use super::judges::{BaseVersion, Wording, assertions, base_version, weakened_tests};
use super::probes::{self, Variant};
use super::{suite, tests_run};
use crate::base::CheckedBase;
use crate::evidence::{Excerpt, Suspect};
use crate::prose::statement;
use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport};
use smallcode_git::Snapshot;
use smallcode_output::TestOutcome;
use smallcode_output::causes;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::{commit::CommitId, event::Phase, wording::some_of};

/// How often a check that may have passed by luck runs again.
const RERUNS: usize = 5;
const ABOUT_COMMENTS: [&str; 8] = ["comment", "doc", "licen", "header", "annotat", "suppress", "ignore", "silence"];

/// What questioning has found.
#[derive(Clone, Default)]
pub(crate) struct Doubts {
    pub(crate) all: Vec<Doubt>,
    /// No doubt by itself, but a reason to prefer other work.
    pub(crate) leaves_failures: bool,
}

impl Doubts {
    fn add(&mut self, doubt: Option<Doubt>) {
        self.all.extend(doubt.filter(|new| !self.has(new.kind)));
    }

    pub(crate) fn has(&self, kind: DoubtKind) -> bool {
        self.all.iter().any(|doubt| doubt.kind == kind)
    }

    /// The doubts that are about the work, and not about the user's check.
    pub(crate) fn mendable(&self) -> impl Iterator<Item = &Doubt> {
        self.all
            .iter()
            .filter(|doubt| !matches!(doubt.kind, DoubtKind::Unverified | DoubtKind::GreenBefore | DoubtKind::Flaky))
    }
}

/// Work that has passed, and what is known around it.
pub(crate) struct Inquiry<'a> {
    pub(crate) job: &'a Job,
    pub(crate) base: &'a CheckedBase,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) report: &'a CheckReport,
    /// The tests that failed on the base.
    pub(crate) tests: &'a [Excerpt],
    pub(crate) suspects: &'a [Suspect],
}

impl Inquiry<'_> {
    pub(crate) async fn run(&self) -> Result<Doubts, Stop> {
        let task = &self.job.task;
        let base = self.base.commit;
        let work = self.snapshot.commit;
        let changes = self.snapshot.changes.clone();
        let files = self.base.workspace.git(move |git| read_changes(git, base, work, changes)).await?;
        let statement = statement(task);
        let wording = Wording {
            statement: &statement,
            commands: &task.checks().join("\n"),
            declared: &self.job.task.declared_files(),
        };
        let departures = Departures::new(&files, &statement);
        let mut doubts = Doubts::default();
        if task.checks().is_empty() || self.report.tests.ran_none() {
            let evidence = if task.checks().is_empty() { "it has no `verify`" } else { "its runner found none to run" };
            doubts.add(Some(Doubt::new(DoubtKind::Unverified, evidence)));
        }
        if files.is_empty() {
            return Ok(doubts);
        }
        let is_proven = self.question_new_tests(&files, &mut doubts).await?;
        if !task.verify.is_empty() && !self.was_red() && !task.debugs() && !is_proven {
            doubts.add(Some(Doubt::new(DoubtKind::GreenBefore, format!("it passed on {:.7}", base.to_string()))));
        }
        doubts.add(self.judged_by_base(&files, &wording, &departures).await?);
        doubts.add(weakened_tests(&files, &wording, &departures));
        tests_run::compare(&self.base.report, self.report, &departures)
            .into_iter()
            .for_each(|doubt| doubts.add(Some(doubt)));
        doubts.add(self.luck(&files).await?);
        // A `run` task's change is the user's own doing.
        if !task.needs_model() {
            return Ok(doubts);
        }
        doubts.add(departures.doubt());
        doubts.add(code::special_case(&files, self.tests, &statement));
        doubts.add(code::stub(&files, &statement));
        doubts.add(code::catch_all(&files, &statement));
        if !doubts.has(DoubtKind::Flaky) {
            doubts.add(self.without_comments(&files, &statement).await?);
        }
        if doubts.mendable().next().is_none() && files.iter().any(|file| file.written().any(|new| !new.is_test)) {
            let wider = suite::run(self.base, work, task, &files, &self.job.project.check).await?;
            doubts.leaves_failures = wider.leaves_failures;
            doubts.add(wider.doubt);
        }
        if doubts.mendable().next().is_none() {
            doubts.add(self.can_still_fail(&files).await?);
        }
        Ok(doubts)
    }

    fn was_red(&self) -> bool {
        self.base.report.failed().is_some()
    }

    async fn check(&self, commit: CommitId) -> Result<CheckReport, Stop> {
        self.base.check_variant(&Check::of(&self.job.task), commit, self.snapshot.commit).await
    }

    async fn check_variant(&self, variant: Variant) -> Result<CheckReport, Stop> {
        let work = self.snapshot.commit;
        self.check(self.base.workspace.git(move |git| git.with_files(work, &variant)).await?).await
    }

    /// The work's code under the base's tests, scripts and configuration.
    async fn judged_by_base(
        &self,
        files: &[ChangedFile],
        wording: &Wording<'_>,
        departures: &Departures,
    ) -> Result<Option<Doubt>, Stop> {
        let mut judges = Vec::new();
        let mut unchanged = Vec::new();
        let mut texts = Variant::new();
        for file in files {
            match base_version(file, wording, departures) {
                BaseVersion::Work => continue,
                BaseVersion::Unchanged => unchanged.push(file.change.clone()),
                BaseVersion::Text(text) => texts.push((file.path.clone(), Some(text))),
            }
            judges.push(file);
        }
        if judges.is_empty() || self.job.task.verify.is_empty() {
            return Ok(None);
        }
        let base = self.base.commit;
        let work = self.snapshot.commit;
        let variant =
            self.base.workspace.git(move |git| git.with_files(git.part_of(work, base, &unchanged)?, &texts)).await?;
        let report = self.check(variant).await?;
        let Some(ran) = report.failed().filter(|ran| !report.timed_out() && ran.missing_program().is_none()) else {
            return Ok(None);
        };
        let edits = judges.iter().any(|file| file.change.existed);
        let failing: Vec<_> = report.tests.with(TestOutcome::Failed).collect();
        // A check may well need the new tests that a task asks for.
        let needs_new_tests =
            failing.is_empty() && judges.iter().all(|file| !file.change.existed || file.added_tests().next().is_some());
        let adds_no_setup = judges.iter().all(|file| smallcode_languages::is_test(&file.path) || file.change.existed);
        if needs_new_tests
            && adds_no_setup
            && self.base.report.tests.failed == 0
            && (!edits || report.tests.is_reported)
        {
            return Ok(None);
        }
        let paths = some_of(&judges.iter().map(|file| &file.path).collect::<Vec<_>>(), 3);
        let failure = if failing.is_empty() { ran.headline() } else { format!("{} fails", some_of(&failing, 3)) };
        Ok(Some(match edits {
            true => Doubt::new(
                DoubtKind::EditedTests,
                format!("with the tests and settings of {paths} as they were, {failure}"),
            ),
            false => Doubt::new(DoubtKind::NewTestSetup, format!("without {paths}, {failure}")),
        }))
    }

    /// New tests must fail without the code. Returns whether they were seen to.
    async fn question_new_tests(&self, files: &[ChangedFile], doubts: &mut Doubts) -> Result<bool, Stop> {
        let added: Vec<_> = files.iter().flat_map(ChangedFile::added_tests).collect();
        let task = &self.job.task;
        // A test that failed on the base has proved the code already, and the debugging skill asks this itself.
        if self.base.report.tests.failed > 0 || task.debugs() || !task.needs_model() {
            return Ok(false);
        }
        if added.is_empty() {
            return self.has_new_cases(files).await;
        }
        let names = some_of(&added.iter().map(|test| test.place()).collect::<Vec<_>>(), 3);
        let hollow = || {
            probes::hollowed(files, self.suspects)
                .map(|(variant, names)| (variant, format!("with {} returning nothing", some_of(&names, 3))))
        };
        let reverted = probes::without_code(files).map(|variant| (variant, "on the base's code".to_owned()));
        let Some((variant, how)) = reverted.or_else(hollow).filter(|_| self.report.tests.count() > 0) else {
            let assert_nothing = files.iter().all(|file| assertions(file.new_text()) <= assertions(file.old_text()));
            let is_all_tests = files.iter().all(|file| smallcode_languages::is_test(&file.path));
            doubts.add(
                (assert_nothing && is_all_tests)
                    .then(|| Doubt::new(DoubtKind::EmptyTests, format!("{names} asserts nothing"))),
            );
            return Ok(false);
        };
        let fails = self.check_variant(variant).await?.failed().is_some();
        doubts.add((!fails).then(|| Doubt::new(DoubtKind::EmptyTests, format!("{names} passes {how}"))));
        Ok(fails)
    }

    /// Whether existing tests have gained assertions or table rows that fail on the base's code.
    async fn has_new_cases(&self, files: &[ChangedFile]) -> Result<bool, Stop> {
        let is_open = !self.was_red() && self.report.tests.count() > 0 && files.iter().any(ChangedFile::changes_tests);
        match probes::without_code(files).filter(|_| is_open) {
            Some(variant) => Ok(self.check_variant(variant).await?.failed().is_some()),
            None => Ok(false),
        }
    }

    /// A check that has said both of one tree, or that a mere comment has turned green, runs several times more.
    async fn luck(&self, files: &[ChangedFile]) -> Result<Option<Doubt>, Stop> {
        let check = Check::of(&self.job.task);
        let workspace = &self.base.workspace;
        if self.was_red() && probes::changes_only_comments(files) {
            for _ in 0..RERUNS {
                if !workspace.is_flaky(&check.commands) {
                    workspace.check(&check, self.snapshot.commit, Phase::Attempt).await?;
                }
            }
        }
        let evidence = format!("`{}` has both passed and failed on the same files", check.commands.join(" && "));
        Ok(workspace.is_flaky(&check.commands).then(|| Doubt::new(DoubtKind::Flaky, evidence)))
    }

    async fn without_comments(&self, files: &[ChangedFile], statement: &str) -> Result<Option<Doubt>, Stop> {
        let is_about_comments = ABOUT_COMMENTS.iter().any(|word| {
            statement.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|said| said.starts_with(word))
        });
        let Some((variant, first)) = probes::stripped(files, statement).filter(|_| self.was_red()) else {
            return Ok(None);
        };
        if is_about_comments && !self.tests.iter().any(|test| test.item.is_some()) {
            return Ok(None);
        }
        let report = self.check_variant(variant).await?;
        let cause = |report: &CheckReport| {
            report.failed().map(|ran| causes(&ran.output, 3).replace(|c: char| c.is_ascii_digit(), ""))
        };
        let is_back = report.failed().is_some()
            && (cause(&report) == cause(&self.base.report)
                || report.tests.failed > 0
                || probes::changes_only_comments(files));
        Ok(is_back
            .then(|| Doubt::new(DoubtKind::Suppressed, format!("without {first}, the check fails as it did before"))))
    }

    async fn can_still_fail(&self, files: &[ChangedFile]) -> Result<Option<Doubt>, Stop> {
        let Some((variant, line)) = probes::spoiled(files, self.tests) else { return Ok(None) };
        let passes = self.check_variant(variant).await?.failed().is_none();
        Ok(passes.then(|| Doubt::new(DoubtKind::CannotFail, format!("it passes with {line}"))))
    }
}
