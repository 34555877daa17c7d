//! Says whether rewrites are untested: a task's work as a whole, or each of many fixes.

use super::marks::{Reach, reach};
use super::site::{Site, sites, variant};
use super::suite::{Suite, has_run_plant};
use super::survey::{Extent, Standing, survey};
use crate::inquiry::{Inquiry, Lab, skipped_note};
use crate::rewrites::Rewrite;
use crate::surroundings;
use anyhow::Result;
use smallcode_protocol::doubt::{Doubt, DoubtKind};

/// It is asked only where no test went from red to green.
pub(crate) async fn untested(
    inquiry: &Inquiry<'_, impl Lab>,
    rewrites: &[Rewrite<'_>],
) -> Result<Option<Doubt>> {
    if let Some(doubt) = surroundings::doubt(inquiry)
        && (inquiry.mends_diagnostics() || Suite::find(inquiry).await?.sound.tests.count() > 0)
    {
        return Ok(Some(doubt));
    }
    let mut sites = sites(rewrites);
    sites.retain(|site| site.statement.plant().is_some() || !site.mutants().is_empty());
    let Some(first) = sites.first() else {
        return Ok(None);
    };
    if is_own_test(inquiry, &sites).await? {
        return Ok(None);
    }
    let suite = Suite::find(inquiry).await?;
    if suite.sound.tests.count() == 0 && !inquiry.mends_diagnostics() {
        return Ok(None);
    }
    if suite.commands.is_empty() {
        return Ok(Some(without_tests(first)));
    }
    // The gate will say what is wrong with work that fails the graph's `check`.
    if suite.sound.failed_otherwise {
        return Ok(None);
    }
    let standings = survey(
        inquiry.lab,
        &suite,
        &sites,
        Extent::FirstMiss,
        inquiry.task.timeout,
    )
    .await?;
    let missed = standings
        .iter()
        .find(|standing| matches!(standing, Standing::Missed(_)));
    let standing = missed.or(standings
        .iter()
        .find(|standing| **standing == Standing::Noticed));
    Ok(doubt(&suite, first, standing.unwrap_or(&Standing::Untried)))
}

/// Each doubt with its file, and the bytes there that it is about.
pub(crate) async fn untested_places(
    inquiry: &Inquiry<'_, impl Lab>,
    rewrites: &[Rewrite<'_>],
) -> Result<Vec<(String, Vec<usize>, Doubt)>> {
    let sites = sites(rewrites);
    if sites.is_empty() {
        return Ok(Vec::new());
    }
    let suite = Suite::find(inquiry).await?;
    let doubts: Vec<_> = if suite.commands.is_empty() {
        sites.iter().map(|site| Some(without_tests(site))).collect()
    } else {
        let standings = survey(
            inquiry.lab,
            &suite,
            &sites,
            Extent::EverySite,
            inquiry.task.timeout,
        )
        .await?;
        sites
            .iter()
            .zip(&standings)
            .map(|(site, standing)| doubt(&suite, site, standing))
            .collect()
    };
    let placed = |(site, doubt): (Site, Option<Doubt>)| {
        Some((site.rewrite.file.path.clone(), site.changed, doubt?))
    };
    Ok(sites.into_iter().zip(doubts).filter_map(placed).collect())
}

/// The changed lines that no test runs, where some test has gone from red to green.
pub(crate) async fn unrun_places(
    inquiry: &Inquiry<'_, impl Lab>,
    rewrites: &[Rewrite<'_>],
) -> Result<Vec<String>> {
    let mut sites = sites(rewrites);
    sites.retain(|site| !site.is_on_the_way);
    // That test has run the only one.
    if sites.len() < 2 || inquiry.after.tests.count() == 0 {
        return Ok(Vec::new());
    }
    let reaches = reach(inquiry.lab, &Suite::find(inquiry).await?, &sites).await?;
    let is_unrun =
        |(_, tests): &(&Site, Option<Reach>)| tests.as_ref().is_some_and(Reach::is_empty);
    let unrun = sites.iter().zip(reaches).filter(is_unrun);
    Ok(unrun.map(|(site, _)| site.place()).collect())
}

fn without_tests(site: &Site) -> Doubt {
    Doubt::new(
        DoubtKind::Untested,
        format!("the graph runs no tests, so none runs {}", site.place()),
    )
}

fn doubt(suite: &Suite, site: &Site, standing: &Standing) -> Option<Doubt> {
    let evidence = match standing {
        Standing::Noticed => return None,
        Standing::Missed(evidence) => evidence.clone(),
        Standing::Untried => format!("no test could be run with a fault at {}", site.place()),
    };
    Some(Doubt::new(
        DoubtKind::Untested,
        evidence + &skipped_note(&suite.sound),
    ))
}

/// A `verify` that starts no runner is a test all the same if it runs the code, and then it has gone from red to green.
async fn is_own_test(inquiry: &Inquiry<'_, impl Lab>, sites: &[Site<'_>]) -> Result<bool> {
    let may_be = inquiry.was_red()
        && !inquiry.mends_diagnostics()
        && !inquiry.after.tests.is_reported
        && !inquiry.graph_check.is_empty();
    let mut plants = sites.iter().filter(|site| may_be && !site.is_on_the_way);
    let Some((site, plant)) = plants.find_map(|site| Some((site, site.statement.plant()?))) else {
        return Ok(false);
    };
    Ok(has_run_plant(
        &inquiry.check(variant([(site, &plant)])).await?,
    ))
}
