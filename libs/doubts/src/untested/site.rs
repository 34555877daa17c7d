//! A statement that the work has changed, and the faults that are tried in it.

use crate::inquiry::{Variant, Version};
use crate::rewrites::Rewrite;
use smallcode_mutation::{Fault, Mutation, Statement};
use smallcode_syntax::{Token, TokenKind};
use std::collections::BTreeMap;

const MUTATIONS_PER_STATEMENT: usize = 3;

pub(super) struct Site<'a> {
    pub(super) rewrite: &'a Rewrite<'a>,
    pub(super) statement: Statement<'a>,
    /// The bytes at which its changed tokens start.
    pub(super) changed: Vec<usize>,
    /// To reach some other site is to have reached this one.
    pub(super) is_on_the_way: bool,
}

pub(super) fn sites<'a>(rewrites: &'a [Rewrite]) -> Vec<Site<'a>> {
    let mut all = Vec::new();
    for rewrite in rewrites {
        let mut statements = BTreeMap::<_, (Statement, Vec<usize>)>::new();
        for start in rewrite.changed.iter().map(|token| token.range.start) {
            if let Some(statement) = Statement::at(rewrite.source, start, &rewrite.code) {
                let key = (statement.range().start, statement.range().end);
                statements
                    .entry(key)
                    .or_insert((statement, Vec::new()))
                    .1
                    .push(start);
            }
        }
        for (statement, changed) in statements.values() {
            let is_header = statement.range().start <= rewrite.code.start && statements.len() > 1;
            let is_before = statements
                .values()
                .any(|(other, _)| statement.is_before_in_block(other));
            all.push(Site {
                rewrite,
                statement: *statement,
                changed: changed.clone(),
                is_on_the_way: is_header || is_before,
            });
        }
    }
    all
}

impl Site<'_> {
    pub(super) fn place_of(&self, byte: usize) -> String {
        format!(
            "{}:{}",
            self.rewrite.file.path,
            self.rewrite.source.line_of(byte)
        )
    }

    pub(super) fn place(&self) -> String {
        self.place_of(
            self.statement
                .plant()
                .map_or(self.statement.range(), |plant| plant.range)
                .start,
        )
    }

    pub(super) fn mutants(&self) -> Vec<Mutation> {
        let mut mutants = likeliest_faults(self.rewrite, &self.statement);
        mutants.extend(novel_operands(self.rewrite, &self.statement));
        mutants
    }
}

/// The work with all these changes in it.
pub(super) fn variant<'a>(
    changes: impl IntoIterator<Item = (&'a Site<'a>, &'a Mutation)>,
) -> Variant {
    let mut files = BTreeMap::new();
    for (site, mutation) in changes {
        let entry = files
            .entry(&site.rewrite.file.path)
            .or_insert((site.rewrite.source, Vec::new()));
        entry.1.push(mutation);
    }
    let files = files.into_iter();
    files
        .map(|(path, (source, mutations))| {
            (
                path.clone(),
                Version::Text(Mutation::apply_all(mutations, source)),
            )
        })
        .collect()
}

/// The mutations that stand for the mistakes which this change could have made.
fn likeliest_faults(rewrite: &Rewrite, statement: &Statement) -> Vec<Mutation> {
    let rank = |mutation: &Mutation| {
        let token = changed_within(rewrite, mutation).next()?;
        Some(match mutation.fault {
            Fault::Operator | Fault::Constant if rewrite.is_novel(token) => 0,
            Fault::SwappedArguments => 1,
            Fault::NegatedCondition => 2,
            _ => 3,
        })
    };
    let mut ranked: Vec<_> = statement
        .mutations()
        .into_iter()
        .filter_map(|mutation| Some((rank(&mutation)?, mutation)))
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    if ranked.is_empty() {
        return Vec::from_iter(statement.removal());
    }
    // Each operator and constant that the work brings in is tried, however many there are.
    let count = ranked
        .iter()
        .filter(|(rank, _)| *rank == 0)
        .count()
        .max(MUTATIONS_PER_STATEMENT);
    ranked
        .into_iter()
        .take(count)
        .map(|(_, mutation)| mutation)
        .collect()
}

/// Each operand that the work brings in must be seen to decide a test.
fn novel_operands(rewrite: &Rewrite, statement: &Statement) -> Vec<Mutation> {
    let mut operands = statement.ignored_operands();
    operands.retain(|one| changed_within(rewrite, one).any(|token| rewrite.is_novel(token)));
    operands
}

fn changed_within<'a>(
    rewrite: &'a Rewrite,
    mutation: &Mutation,
) -> impl Iterator<Item = &'a Token> {
    let is_written = |kind| !matches!(kind, TokenKind::BlockStart | TokenKind::BlockEnd);
    let changed = rewrite.changed.iter();
    changed
        .filter(move |token| is_written(token.kind) && mutation.range.contains(&token.range.start))
}
