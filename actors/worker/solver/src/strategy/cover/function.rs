//! Finds the faults in one function that the tests miss, and calls that catch them.

use super::probing::Prober;
use super::question::{Request, ask_for_calls};
use crate::context::Context;
use crate::lab::WorktreeLab;
use crate::stop::Stop;
use crate::strategy::asker::Asker;
use smallcode_cover::{Bench, Case, Ending, Seen, documented_cases, faults_in};
use smallcode_doubts::{Outcome, Suite, Version};
use smallcode_mutation::{Fault, Mutation};
use smallcode_protocol::attempt::End;
use smallcode_syntax::Item;
use std::collections::BTreeSet;

const MOST_QUESTIONS: usize = 3;
/// The questions end after so many that have caught nothing new.
const MOST_MISSES: usize = 2;

/// A call, its result, and the faults that change that.
pub(super) struct Catch {
    pub(super) case: Case,
    pub(super) seen: Seen,
    pub(super) faults: BTreeSet<usize>,
}

#[derive(Default)]
pub(super) struct Hunt {
    /// How many faults the tests catch already.
    pub(super) caught: usize,
    pub(super) missed: Vec<Mutation>,
    /// Those of them that do not compile.
    pub(super) stillborn: BTreeSet<usize>,
    pub(super) catches: Vec<Catch>,
    pub(super) suspects: Vec<String>,
    pub(super) questions: usize,
    tried: Vec<Case>,
    contradicts_docs: bool,
}

impl Hunt {
    /// Learns which faults the suite misses. Where it misses a planted failure, it never runs the function.
    pub(super) async fn begin(
        lab: &WorktreeLab<'_>,
        suite: &Suite,
        bench: &Bench,
        function: &Item,
    ) -> Result<Self, Stop> {
        let mut hunt = Self::default();
        let mut is_reached = true;
        for (at, fault) in faults_in(&bench.source, function).into_iter().enumerate() {
            let mut outcome = Outcome::Missed;
            if is_reached {
                let variant = vec![(
                    bench.path.clone(),
                    Version::Text(fault.apply(&bench.source)),
                )];
                outcome = suite.outcome(&suite.run(lab, variant).await?, fault.fault);
                is_reached = at > 0 || fault.fault != Fault::Planted || outcome != Outcome::Missed;
            }
            match outcome {
                Outcome::Noticed => hunt.caught += 1,
                Outcome::Missed => hunt.missed.push(fault),
                Outcome::Stillborn => {}
            }
        }
        Ok(hunt)
    }

    fn open(&self) -> Vec<usize> {
        let is_open = |at: &usize| {
            !self.stillborn.contains(at)
                && !self.catches.iter().any(|catch| catch.faults.contains(at))
        };
        (0..self.missed.len()).filter(is_open).collect()
    }

    pub(super) async fn pursue(
        &mut self,
        cx: &mut Context<'_>,
        asker: &mut Asker,
        prober: &mut Prober<'_>,
        bench: &Bench,
        function: &Item,
    ) -> Result<(), Stop> {
        if self.missed.is_empty() {
            return Ok(());
        }
        if let Some(why) = prober.obstacle().await? {
            return Err(Stop::with(End::Hopeless(why)));
        }
        self.try_calls(prober, bench, documented_cases(&bench.source, function))
            .await?;
        let mut aimed_lines = Vec::new();
        let mut misses = 0;
        while self.questions < MOST_QUESTIONS && misses < MOST_MISSES && !self.contradicts_docs {
            let open = self.open();
            let line_of = |at: &usize| bench.source.line_of(self.missed[*at].range.start);
            let fresh: Vec<_> = open
                .iter()
                .filter(|at| !aimed_lines.contains(&line_of(at)))
                .collect();
            // The line with the most faults left is likeliest to be one that no call has reached.
            let Some(&&aim) = fresh.iter().rev().max_by_key(|at| {
                fresh
                    .iter()
                    .filter(|other| line_of(other) == line_of(at))
                    .count()
            }) else {
                break;
            };
            let is_first = self.tried.is_empty();
            aimed_lines.extend((!is_first).then(|| line_of(&aim)));
            let count = if is_first {
                (1 + open.len() / 3).clamp(2, 4)
            } else {
                2
            };
            let aim = (!is_first).then(|| &self.missed[aim]);
            let request = Request {
                bench,
                source: &bench.source,
                function,
                aim,
                tried: &self.tried,
                count,
            };
            let cases = ask_for_calls(cx, asker, &request).await?;
            self.questions += 1;
            cx.attempt
                .show(format!("trying faults in {}", function.name));
            self.try_calls(prober, bench, cases).await?;
            if self.open().len() == open.len() {
                misses += if open.len() <= 2 { MOST_MISSES } else { 1 };
            }
        }
        if self.contradicts_docs {
            self.catches.clear();
        }
        Ok(())
    }

    async fn try_calls(
        &mut self,
        prober: &Prober<'_>,
        bench: &Bench,
        cases: Vec<Case>,
    ) -> Result<(), Stop> {
        self.tried.extend(cases.iter().cloned());
        let mut new = Vec::new();
        for (case, seen) in prober.steady(cases, &bench.source.text).await? {
            let bare = |text: &str| {
                text.replace('"', "'")
                    .split_whitespace()
                    .collect::<String>()
            };
            let is_literal = matches!(seen.ending, Ending::Value | Ending::Listed)
                && !seen.text.contains('{')
                && seen.text != "None";
            if let Some(said) = case
                .documented
                .as_ref()
                .filter(|said| is_literal && !said.contains('(') && bare(said) != bare(&seen.text))
            {
                self.suspects.push(format!(
                    "`{}` gives {}, and its docstring says {said}",
                    case.call, seen.text
                ));
                self.contradicts_docs = true;
            } else if seen.ending == Ending::Crashes
                && case.is_ordinary()
                && self.suspects.is_empty()
            {
                self.suspects.push(format!(
                    "`{}` fails with {}",
                    case.code().replace('\n', "; "),
                    seen.text
                ));
            } else if seen.can_be_asserted() {
                new.push(Catch {
                    case,
                    seen,
                    faults: BTreeSet::new(),
                });
            }
        }
        let cases: Vec<_> = new.iter().map(|catch| catch.case.clone()).collect();
        // Every fault is tried, since a new call may make an earlier one needless.
        for (at, fault) in self.missed.iter().enumerate().filter(|_| !cases.is_empty()) {
            if self.stillborn.contains(&at) {
                continue;
            }
            let faulty = prober.observe(&cases, &fault.apply(&bench.source)).await?;
            if faulty[0].ending == Ending::Unreached {
                self.stillborn.insert(at);
            }
            for (catch, _) in new
                .iter_mut()
                .zip(faulty)
                .filter(|(catch, faulty)| catch.seen.objects_to(faulty))
            {
                catch.faults.insert(at);
            }
        }
        self.catches.extend(new);
        Ok(())
    }
}
