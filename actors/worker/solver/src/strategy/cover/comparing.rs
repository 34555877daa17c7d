//! Runs calls on a file as it was and as it is, to show that a rewrite does the same, or where it does not.

use super::probing::Prober;
use super::question::{Request, ask_for_calls};
use crate::context::Context;
use crate::lab::WorktreeLab;
use crate::stop::Stop;
use crate::strategy::asker::Asker;
use smallcode_cover::{
    Bench, Case, Ending, Rewritten, Seen, documented_uses, full_name, rewritten,
};
use smallcode_mutation::Mutation;
use smallcode_protocol::text::one_line;
use smallcode_syntax::Source;
use std::collections::{BTreeSet, HashMap};

/// After so many in vain, the model is taken to have no way into the function.
const QUESTIONS_PER_FUNCTION: usize = 3;
const CALLS_PER_QUESTION: usize = 2;
const QUOTED_BYTES: usize = 200;

pub(in crate::strategy) enum Finding {
    /// With the calls.
    Same(String),
    /// With the call, and both results.
    Differs(String),
    Unknown,
}

/// What the rewrites of one file share.
pub(in crate::strategy) struct Comparer<'a> {
    bench: &'a Bench,
    prober: Prober<'a>,
    asker: Asker,
    /// Each with what it does on the old code.
    known: Vec<(Case, Seen)>,
    has_read_docs: bool,
    /// The model's calls, by function.
    written: HashMap<String, Vec<Case>>,
    /// For each function, the questions about it since a rewrite of it was last proven.
    fruitless: HashMap<String, usize>,
    pub(in crate::strategy) questions: usize,
}

/// One rewrite, while it is compared. Cases are positions among the known ones.
struct Comparison<'a> {
    new: &'a Source,
    agreeing: BTreeSet<usize>,
    /// Those that have caught a fault.
    used: BTreeSet<usize>,
}

impl<'a> Comparer<'a> {
    pub(in crate::strategy) fn new(lab: &'a WorktreeLab<'a>, bench: &'a Bench) -> Self {
        Self {
            bench,
            prober: Prober::new(lab, bench),
            asker: Asker::default(),
            known: Vec::new(),
            has_read_docs: false,
            written: HashMap::new(),
            fruitless: HashMap::new(),
            questions: 0,
        }
    }

    /// Without a context, only the file's documented examples and the earlier calls are tried.
    pub(in crate::strategy) async fn compare(
        &mut self,
        new: &Source,
        mut cx: Option<&mut Context<'_>>,
    ) -> Result<Finding, Stop> {
        let old = &self.bench.source;
        let Some(versions) = rewritten(old, new) else {
            return Ok(Finding::Unknown);
        };
        if self.prober.obstacle().await?.is_some() {
            return Ok(Finding::Unknown);
        }
        if !std::mem::replace(&mut self.has_read_docs, true) {
            self.learn(documented_uses(old)).await?;
        }
        let mut comparison = Comparison {
            new,
            agreeing: BTreeSet::new(),
            used: BTreeSet::new(),
        };
        for version in &versions {
            if let Some(finding) = self
                .exercise(&mut comparison, version, cx.as_deref_mut())
                .await?
            {
                return Ok(finding);
            }
        }
        for version in &versions {
            self.fruitless.remove(&full_name(version.function));
        }
        let calls = comparison
            .used
            .iter()
            .map(|at| format!("`{}`", self.known[*at].0.call));
        Ok(Finding::Same(one_line(
            &calls.collect::<Vec<_>>().join(", "),
            QUOTED_BYTES,
        )))
    }

    async fn learn(&mut self, cases: Vec<Case>) -> Result<(), Stop> {
        let mut steady = self.prober.steady(cases, &self.bench.source.text).await?;
        // Nobody relies on how a wrong call fails, and a result that cannot be read always looks the same.
        steady.retain(|(_, seen)| !matches!(seen.ending, Ending::Misused | Ending::Useless));
        self.known.append(&mut steady);
        Ok(())
    }

    /// `None` once calls that agree have caught each of its faults.
    async fn exercise(
        &mut self,
        comparison: &mut Comparison<'_>,
        version: &Rewritten<'_>,
        mut cx: Option<&mut Context<'_>>,
    ) -> Result<Option<Finding>, Stop> {
        let mut faults = version.faults.iter().peekable();
        let mut witnesses = Vec::new();
        let mut heard = 0;
        loop {
            let unheard = Vec::from_iter(heard..self.known.len());
            heard = self.known.len();
            let fresh = self
                .changed_by(&unheard, &version.plant, version)
                .await?
                .unwrap_or_default();
            if let Some(finding) = self.disagreement(comparison, &fresh).await? {
                return Ok(Some(finding));
            }
            witnesses.extend(&fresh);
            while let Some(fault) = faults.peek().filter(|_| !fresh.is_empty()) {
                match self.changed_by(&witnesses, fault, version).await? {
                    Some(catching) if catching.is_empty() => break,
                    catching => comparison.used.extend(catching.iter().flatten().take(1)),
                }
                faults.next();
            }
            let aim = match (witnesses.first(), faults.peek()) {
                (Some(first), None) => {
                    comparison.used.insert(*first);
                    return Ok(None);
                }
                (Some(_), Some(missed)) => missed,
                (None, _) => &version.plant,
            };
            let fruitless = self
                .fruitless
                .get(&full_name(version.function))
                .unwrap_or(&0);
            let may_ask = *fruitless < QUESTIONS_PER_FUNCTION && self.can_call(version);
            let Some(cx) = cx.as_deref_mut().filter(|_| may_ask) else {
                return Ok(Some(Finding::Unknown));
            };

            self.ask(cx, version, aim).await?;
            // A model whose calls do not even run has no way to use this function.
            if self.known.len() == heard {
                return Ok(Some(Finding::Unknown));
            }
        }
    }

    fn can_call(&self, version: &Rewritten) -> bool {
        let name = full_name(version.function);
        let mut items = self.bench.source.items.iter();
        items.any(|item| full_name(item) == name && self.bench.can_call(item))
    }

    async fn ask(
        &mut self,
        cx: &mut Context<'_>,
        version: &Rewritten<'_>,
        aim: &Mutation,
    ) -> Result<(), Stop> {
        let written = self.written.entry(full_name(version.function)).or_default();
        let request = Request {
            bench: self.bench,
            source: version.source,
            function: version.function,
            aim: Some(aim),
            tried: written,
            count: CALLS_PER_QUESTION,
        };
        let cases = ask_for_calls(cx, &mut self.asker, &request).await?;
        self.questions += 1;
        *self
            .fruitless
            .entry(full_name(version.function))
            .or_default() += 1;
        written.extend(cases.iter().cloned());
        self.learn(cases).await
    }

    async fn results(&self, cases: &[usize], text: &str) -> Result<Vec<Seen>, Stop> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let cases: Vec<_> = cases.iter().map(|at| self.known[*at].0.clone()).collect();
        self.prober.observe(&cases, text).await
    }

    /// Those of the cases that notice the fault. `None` if the code does not even compile with it.
    async fn changed_by(
        &self,
        cases: &[usize],
        fault: &Mutation,
        version: &Rewritten<'_>,
    ) -> Result<Option<Vec<usize>>, Stop> {
        let faulty = self.results(cases, &fault.apply(version.source)).await?;
        if faulty
            .first()
            .is_some_and(|first| first.ending == Ending::Unreached)
        {
            return Ok(None);
        }
        let pairs = cases.iter().copied().zip(faulty);
        let changed = pairs.filter(|(at, faulty)| {
            faulty.ending != Ending::Unreached && *faulty != self.known[*at].1
        });
        Ok(Some(changed.map(|(at, _)| at).collect()))
    }

    /// `None` if the cases do on the new code what they did on the old.
    async fn disagreement(
        &self,
        comparison: &mut Comparison<'_>,
        cases: &[usize],
    ) -> Result<Option<Finding>, Stop> {
        let untried: Vec<_> = cases
            .iter()
            .copied()
            .filter(|at| comparison.agreeing.insert(*at))
            .collect();
        let results = self.results(&untried, &comparison.new.text).await?;
        let mut pairs = untried.iter().map(|at| &self.known[*at]).zip(results);
        let Some(((case, before), after)) = pairs.find(|((_, before), after)| before != after)
        else {
            return Ok(None);
        };
        // The rewrite may have mended that crash, and a run that never began shows nothing.
        if before.ending == Ending::Crashes || after.ending == Ending::Unreached {
            return Ok(Some(Finding::Unknown));
        }
        let call = one_line(&case.code().replace('\n', "; "), QUOTED_BYTES);
        Ok(Some(Finding::Differs(format!(
            "`{call}` {}",
            before.difference_to(&after)
        ))))
    }
}
