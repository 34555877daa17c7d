//! Tries the faults of many sites, in as few runs as can tell them apart.

use super::marks::{Reach, reach};
use super::site::{Site, variant};
use super::suite::{Outcome, Suite};
use crate::inquiry::Lab;
use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_mutation::{Fault, Mutation};
use smallcode_output::TestOutcome;
use std::collections::HashSet;
use std::time::Duration;

/// With fewer, a run that only learns which tests reach them saves nothing.
const SITES_WORTH_MARKS: usize = 4;

/// What is known of a site.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Standing {
    /// No test has run with a fault in it.
    #[default]
    Untried,
    Noticed,
    /// With the evidence.
    Missed(String),
}

/// How much is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    FirstMiss,
    EverySite,
}

struct Probe {
    site: usize,
    mutation: Mutation,
    /// It is tried only if no other fault of its site could be.
    is_last_resort: bool,
}

struct Survey<'a> {
    suite: &'a Suite,
    sites: &'a [Site<'a>],
    reaches: Vec<Option<Reach>>,
    standings: Vec<Standing>,
}

pub(super) async fn survey(
    lab: &impl Lab,
    suite: &Suite,
    sites: &[Site<'_>],
    extent: Extent,
    mut time_left: Duration,
) -> Result<Vec<Standing>> {
    let reaches = match sites.len() {
        SITES_WORTH_MARKS.. => reach(lab, suite, sites).await?,
        count => vec![None; count],
    };
    let mut survey = Survey {
        suite,
        sites,
        reaches,
        standings: vec![Standing::Untried; sites.len()],
    };
    let mut waiting = survey.probes(extent);
    // Halves of a batch that could not be told apart.
    let mut halves: Vec<Vec<Probe>> = Vec::new();
    loop {
        let has_miss = survey
            .standings
            .iter()
            .any(|standing| matches!(standing, Standing::Missed(_)));
        waiting.retain(|probe| survey.needs(probe));
        if (has_miss && extent == Extent::FirstMiss) || (waiting.is_empty() && halves.is_empty()) {
            return Ok(survey.standings);
        }
        let mut batch = halves
            .pop()
            .unwrap_or_else(|| survey.next_batch(&mut waiting));
        if time_left.is_zero() {
            for probe in batch {
                let place = sites[probe.site].place();
                survey.standings[probe.site] =
                    Standing::Missed(format!("the task's `timeout` left no time to try {place}"));
            }
            continue;
        }
        let changes = batch
            .iter()
            .map(|probe| (&sites[probe.site], &probe.mutation));
        let report = suite.run(lab, variant(changes)).await?;
        time_left = time_left.saturating_sub(report.results.took);
        match survey.outcomes(&batch, &report) {
            Some(outcomes) => batch
                .iter()
                .zip(outcomes)
                .for_each(|(probe, outcome)| survey.note(probe, outcome)),
            None => halves.extend([batch.split_off(batch.len() / 2), batch]),
        }
    }
}

impl Survey<'_> {
    /// Planted failures first, then each site's likeliest fault, then its next.
    fn probes(&mut self, extent: Extent) -> Vec<Probe> {
        let mut ranked = Vec::new();
        for (at, site) in self.sites.iter().enumerate() {
            let probe = |mutation, is_last_resort| Probe {
                site: at,
                mutation,
                is_last_resort,
            };
            let plant = site.statement.plant();
            match &self.reaches[at] {
                Some(reach) if reach.is_empty() => {
                    self.standings[at] = Standing::Missed(format!("no test runs {}", site.place()))
                }
                Some(_) => ranked.extend(plant.map(|plant| (usize::MAX, probe(plant, true)))),
                None if site.is_on_the_way && extent == Extent::FirstMiss => {}
                None => ranked.extend(plant.map(|plant| (0, probe(plant, false)))),
            }
            ranked.extend(
                (1..).zip(
                    site.mutants()
                        .into_iter()
                        .map(|mutant| probe(mutant, false)),
                ),
            );
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, probe)| probe).collect()
    }

    fn needs(&self, probe: &Probe) -> bool {
        match self.standings[probe.site] {
            Standing::Untried => true,
            Standing::Noticed => !probe.is_last_resort,
            Standing::Missed(_) => false,
        }
    }

    /// Its tests, if they all have names.
    fn tests_of(&self, probe: &Probe) -> Option<&Reach> {
        self.reaches[probe.site]
            .as_ref()
            .filter(|reach| !reach.contains(""))
    }

    /// Faults that no test meets two of, so that a failing test says which it has noticed.
    fn next_batch(&self, waiting: &mut Vec<Probe>) -> Vec<Probe> {
        let first = waiting.remove(0);
        let Some(tests) = self.tests_of(&first) else {
            return vec![first];
        };
        let mut taken: HashSet<_> = tests.iter().collect();
        let mut functions = HashSet::from([std::ptr::from_ref(self.sites[first.site].rewrite)]);
        let is_apart = |probe: &mut Probe| {
            let tests = self
                .tests_of(probe)
                .filter(|tests| !tests.iter().any(|test| taken.contains(test)));
            let tests = tests.filter(|_| functions.insert(self.sites[probe.site].rewrite));
            tests.inspect(|tests| taken.extend(tests.iter())).is_some()
        };
        let mut batch: Vec<_> = waiting.extract_if(.., is_apart).collect();
        batch.insert(0, first);
        batch
    }

    /// `None` if the run does not say what became of each.
    fn outcomes(&self, batch: &[Probe], report: &CheckReport) -> Option<Vec<Outcome>> {
        if let [only] = batch {
            return Some(vec![self.suite.outcome(report, only.mutation.fault)]);
        }
        let sound = &self.suite.sound.tests;
        let failed: Vec<_> = report
            .tests
            .with(TestOutcome::Failed)
            .filter(|test| !sound.has_failed(test))
            .collect();
        let meets = |probe: &Probe, test: &str| {
            self.tests_of(probe)
                .is_some_and(|tests| tests.contains(test))
        };
        let is_whole = !report.timed_out()
            && report.tests.count() >= sound.count()
            && report.tests.tells_failures_apart();
        let is_explained = failed
            .iter()
            .all(|test| batch.iter().any(|probe| meets(probe, test)));
        let outcome = |probe| {
            if failed.iter().any(|test| meets(probe, test)) {
                Outcome::Noticed
            } else {
                Outcome::Missed
            }
        };
        (is_whole && is_explained).then(|| batch.iter().map(outcome).collect())
    }

    fn note(
        &mut self,
        Probe {
            site: at, mutation, ..
        }: &Probe,
        outcome: Outcome,
    ) {
        let site = &self.sites[*at];
        let place = site.place_of(mutation.range.start);
        self.standings[*at] = match outcome {
            _ if matches!(self.standings[*at], Standing::Missed(_)) => return,
            Outcome::Stillborn => return,
            Outcome::Noticed => Standing::Noticed,
            Outcome::Missed if mutation.fault == Fault::Planted && self.reaches[*at].is_none() => {
                Standing::Missed(format!("no test runs {place}"))
            }
            Outcome::Missed => Standing::Missed(format!(
                "at {place}, they pass with {}",
                mutation.describe(site.rewrite.source)
            )),
        };
    }
}
