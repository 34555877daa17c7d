//! Follows clues to definitions: from the task's words, from the output's frames, and from a failing test's calls.

use super::clues::{self, Mention, words};
use super::excerpt::{Excerpt, stem};
use super::sources::Sources;
use super::suspects::{Reason, Tally, definitions};
use super::terms;
use anyhow::Result;
use smallcode_checks::{CheckReport, selected_tests};
use smallcode_languages::Methods;
use smallcode_languages::is_test;
use smallcode_languages::language_of;
use smallcode_output::causes;
use smallcode_output::{Place, paths, places};
use smallcode_retriever::is_generic;
use smallcode_syntax::File;
use smallcode_syntax::{Kind, Role};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const NAMED: f32 = 10.0;
/// For a plain word of the task that is also a function's name.
const WORDED: f32 = 1.5;
const IN_FRAME: f32 = 4.0;
const IN_INNERMOST_FRAME: f32 = 7.0;
const IN_ERROR: f32 = 3.0;
const CALLED: f32 = 3.0;
const ON_FAILING_LINE: f32 = 2.5;
const IN_TEST_NAME: f32 = 4.0;
/// What a definition hands on to those that it uses.
const HANDED_ON: f32 = 0.6;
const SHARES_TERMS: f32 = 3.5;
const CALL_DEPTH: usize = 4;
const FOLLOWED_PER_DEPTH: usize = 8;
/// How much of a test, around its failing line, says what it is about.
const TEST_BYTES: usize = 600;
const MAX_TESTS: usize = 3;

/// The search for the place of one task's work.
pub(super) struct Trace<'a> {
    pub(super) sources: Sources<'a>,
    pub(super) tally: Tally<'a>,
    /// The failing tests, in the order of the output.
    pub(super) tests: Vec<Excerpt>,
    /// Named lines that lie in no definition.
    pub(super) places: Vec<Excerpt>,
}

/// How some code uses a name.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_called: bool,
    is_plain: bool,
    /// It is not only a method of string literals, as in `"".join`.
    may_be_function: bool,
    is_on_named_line: bool,
}

/// The names that an excerpt takes from elsewhere.
fn usages(excerpt: &Excerpt) -> BTreeMap<String, Usage> {
    let mut usages = BTreeMap::<String, Usage>::new();
    let Some(source) = &excerpt.file.source else {
        return usages;
    };
    let names = source.names_in(
        &(source.line(*excerpt.lines.start()).start..source.line(*excerpt.lines.end()).end),
    );
    let is_local =
        |name: &&smallcode_syntax::Name| name.role == Role::Bound && excerpt.item.is_some();
    let local: BTreeSet<_> = names
        .iter()
        .filter(is_local)
        .map(|name| source.slice(&name.range))
        .collect();
    for name in names.iter().filter(|name| name.role != Role::Bound) {
        let text = source.slice(&name.range);
        if name.role == Role::Member || !local.contains(text) {
            let usage = usages.entry(text.into()).or_default();
            usage.is_called |= source.text[name.range.end..].starts_with(['(', '!', '{']);
            let receiver = source.text[..name.range.start].strip_suffix('.');
            usage.is_plain |= receiver.is_none();
            usage.may_be_function |= !receiver.is_some_and(|text| text.ends_with(['"', '\'', '`']));
            usage.is_on_named_line |= excerpt
                .named_lines
                .contains(&source.line_of(name.range.start));
        }
    }
    usages
}

/// How likely it is that `user` means this one of a name's definitions.
fn affinity(user: &File, usage: Usage, file: &File, item: usize) -> f32 {
    let folder = |path: &str| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let family = |path: &str| language_of(path).map(|language| language.family);
    let needs_receiver =
        language_of(&file.path).is_some_and(|language| language.methods == Methods::NameReceiver);
    let is_near = user.path == file.path
        || user.path.contains(stem(&file.path))
        || folder(&user.path) == folder(&file.path);
    let place = if is_near {
        1.0
    } else if user.text.contains(stem(&file.path)) {
        0.9
    } else {
        0.7
    };
    let owner = match &file.items()[item].owner {
        Some(owner) if !user.text.contains(owner) => 0.7,
        Some(_) if usage.is_plain && needs_receiver => 0.3,
        None if !usage.may_be_function => 0.0,
        _ => 1.0,
    };
    if family(&user.path) == family(&file.path) {
        place * owner
    } else {
        place * owner * 0.3
    }
}

impl Trace<'_> {
    /// Returns the files that the task names.
    pub(super) async fn follow_task(&mut self, statement: &str) -> Result<Vec<Arc<File>>> {
        let mut named = Vec::new();
        for path in paths(statement) {
            named.extend(self.sources.resolve(&path, "").await?);
        }
        for mention in clues::code_names(statement) {
            self.suspect_mention(&mention, Reason::NamedByTask, NAMED)
                .await?;
        }
        self.follow_frames(&places(statement), statement).await?;
        Ok(named)
    }

    pub(super) async fn follow_check(
        &mut self,
        commands: &str,
        report: &CheckReport,
    ) -> Result<()> {
        let output = report.failed().map_or("", |ran| &ran.output);
        let mut scripts = Vec::new();
        for path in paths(commands) {
            scripts.extend(self.sources.file(&path).await?);
        }
        self.follow_frames(&report.clues.places, output).await?;
        for test in report
            .tests
            .first_failures
            .iter()
            .chain(&selected_tests(commands))
        {
            self.find_test(&test.into()).await?;
        }
        for mention in clues::code_names(&causes(output, 4)) {
            self.suspect_mention(&mention, Reason::InOutput, IN_ERROR)
                .await?;
        }
        if self.tests.is_empty() {
            // The command itself, or a script that it runs, is the test.
            for mention in clues::code_names(commands) {
                self.suspect_mention(&mention, Reason::UsedByTest, CALLED + ON_FAILING_LINE)
                    .await?;
            }
            let scripts = scripts
                .iter()
                .filter(|file| is_test(&file.path) || stem(&file.path).contains("check"));
            self.tests.extend(scripts.map(|file| Excerpt {
                lines: 1..=file.text.lines().count(),
                ..Excerpt::around(file, 1)
            }));
        }
        for test in self.tests.clone() {
            self.follow_test(&test).await?;
        }
        Ok(())
    }

    async fn suspect_mention(
        &mut self,
        mention: &Mention,
        reason: Reason,
        weight: f32,
    ) -> Result<()> {
        self.sources.search(&mention.name).await?;
        if let Some(owner) = &mention.owner {
            self.sources.search(owner).await?;
        }
        let mut found = definitions(self.sources.loaded(), mention);
        if let (true, Some(owner)) = (found.is_empty(), &mention.owner) {
            // The member may be the one to add.
            found = definitions(
                self.sources.loaded(),
                &Mention {
                    name: owner.clone(),
                    ..Mention::default()
                },
            );
        }
        for (file, item) in &found {
            self.tally
                .add(file, *item, reason, weight / (found.len() as f32).sqrt());
        }
        Ok(())
    }

    async fn follow_frames(&mut self, frames: &[Place], output: &str) -> Result<()> {
        let mut inside = Vec::new();
        for Place { path, line } in frames {
            let Some(file) = self.sources.resolve(path, output).await? else {
                continue;
            };
            let item = file
                .source
                .as_ref()
                .and_then(|source| source.item_at(*line));
            match item.filter(|item| file.is_test(*item)) {
                Some(item) => self.add_test(&file, item, Some(*line)),
                None if self
                    .tally
                    .add_line(&file, *line, Reason::InOutput, IN_FRAME) =>
                {
                    inside.push((file, *line))
                }
                None if *line > file.text.lines().count() => {}
                None if is_test(&file.path) || stem(&file.path).contains("check") => {
                    self.tests.push(Excerpt::around(&file, *line))
                }
                None => self.places.push(Excerpt::around(&file, *line)),
            }
        }
        self.tests.truncate(MAX_TESTS);

        let innermost = inside
            .last()
            .filter(|(file, _)| {
                language_of(&file.path).is_some_and(|language| language.traces_outermost_first)
            })
            .or(inside.first());
        if let Some((file, line)) = innermost {
            self.tally
                .add_line(file, *line, Reason::InOutput, IN_INNERMOST_FRAME);
        }
        Ok(())
    }

    fn add_test(&mut self, file: &Arc<File>, item: usize, line: Option<usize>) {
        let Some(source) = &file.source else { return };
        let item = source
            .outwards(item)
            .filter(|at| source.items[*at].kind != Kind::Container)
            .last()
            .unwrap_or(item);
        match self
            .tests
            .iter_mut()
            .find(|test| test.file.path == file.path && test.item == Some(item))
        {
            Some(known) => known.named_lines.extend(line),
            None => self.tests.push(Excerpt {
                named_lines: line.into_iter().collect(),
                ..Excerpt::of_item(file, item)
            }),
        }
    }

    async fn find_test(&mut self, mention: &Mention) -> Result<()> {
        let is_known = |test: &Excerpt| {
            test.definition()
                .is_some_and(|(_, item)| item.name == mention.name)
        };
        if self.tests.len() > MAX_TESTS || self.tests.iter().any(is_known) {
            return Ok(());
        }
        match &mention.path {
            Some(path) => drop(self.sources.resolve(path, "").await?),
            None => self.sources.search(&mention.name).await?,
        }
        let files = self.sources.loaded().filter(|file| {
            mention
                .path
                .as_ref()
                .is_none_or(|path| file.path.ends_with(path))
        });
        let items = files.flat_map(|file| (0..file.items().len()).map(move |at| (file, at)));
        let namesakes =
            items.filter(|(file, at)| file.items()[*at].name == mention.name && file.is_test(*at));
        let best = namesakes.min_by_key(|(file, at)| file.items()[*at].owner != mention.owner);
        if let Some((file, item)) = best.map(|(file, item)| (file.clone(), item)) {
            self.add_test(&file, item, None);
        }
        Ok(())
    }

    async fn follow_test(&mut self, test: &Excerpt) -> Result<()> {
        let called = test.definition().map(|(_, item)| {
            format!(
                "{} {}",
                item.owner.as_deref().unwrap_or_default(),
                item.name
            )
        });
        let title = words(&called.unwrap_or_default());
        let file_title = words(stem(&test.file.path)).concat();
        let mut usages = usages(test);
        // What its helpers and fixtures use, it uses.
        for at in (0..test.file.items().len())
            .filter(|at| Some(*at) != test.item && test.file.is_test(*at))
        {
            let helper = &test.file.items()[at];
            let is_set_up = helper.name == "setUp"
                && helper.owner == test.definition().and_then(|(_, item)| item.owner.clone());
            if is_set_up
                || usages
                    .get(&helper.name)
                    .is_some_and(|usage| usage.is_called || helper.kind == Kind::Value)
            {
                for (name, usage) in self::usages(&Excerpt::of_item(&test.file, at)) {
                    usages.entry(name).or_insert(usage);
                }
            }
        }
        let weigh = |name: &str, usage: Usage| {
            let name = words(name).concat();
            let is_run = |length: usize| title.windows(length).any(|run| run.concat() == name);
            let mut weight = if usage.is_called {
                CALLED
            } else {
                CALLED * 0.7
            };
            if usage.is_on_named_line {
                weight += ON_FAILING_LINE;
            }
            if (1..=title.len()).any(is_run) || (name.len() > 4 && title.concat().contains(&name)) {
                weight += IN_TEST_NAME;
            } else if name.len() > 3 && file_title.contains(&name) {
                weight += IN_TEST_NAME / 2.0;
            }
            weight
        };
        self.follow_usages(&test.file, usages, Reason::UsedByTest, weigh)
            .await
    }

    /// Suspects what the best suspects use, and what that uses.
    pub(super) async fn follow_suspects(&mut self) -> Result<()> {
        let mut followed = BTreeSet::new();
        for _ in 0..CALL_DEPTH {
            let suspects = self.tally.unfenced();
            let mut is_new =
                |excerpt: &Excerpt| followed.insert((excerpt.file.path.clone(), excerpt.item));
            let best: Vec<_> = suspects
                .iter()
                .filter(|one| one.score >= CALLED / 2.0 && is_new(&one.excerpt))
                .take(FOLLOWED_PER_DEPTH)
                .collect();
            for suspect in best {
                let weigh = |_: &str, usage: Usage| {
                    suspect.score.min(NAMED) * HANDED_ON * if usage.is_called { 1.0 } else { 0.7 }
                };
                self.follow_usages(
                    &suspect.excerpt.file,
                    usages(&suspect.excerpt),
                    Reason::UsedBySuspect,
                    weigh,
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn follow_usages(
        &mut self,
        user: &File,
        usages: BTreeMap<String, Usage>,
        reason: Reason,
        weigh: impl Fn(&str, Usage) -> f32,
    ) -> Result<()> {
        let mut weighed: Vec<_> = usages
            .into_iter()
            .map(|(name, usage)| (weigh(&name, usage), name, usage))
            .collect();
        weighed.sort_by(|one, other| other.0.total_cmp(&one.0));
        for (weight, name, usage) in weighed {
            let mention = Mention {
                name,
                ..Mention::default()
            };
            let is_assertion = ["assert", "expect", "Error", "Fatal"]
                .iter()
                .any(|start| mention.name.starts_with(start));
            let is_at_hand = definitions(
                self.sources.loaded().filter(|file| file.path == user.path),
                &mention,
            )
            .len()
                == 1;
            if weight >= CALLED * 0.7
                && mention.name.len() > 2
                && !is_assertion
                && !is_at_hand
                && (usage.is_called || reason == Reason::UsedByTest)
            {
                self.sources.search(&mention.name).await?;
            }
            let found = definitions(self.sources.loaded(), &mention);
            let affinities: Vec<_> = found
                .iter()
                .map(|(file, item)| affinity(user, usage, file, *item))
                .collect();
            let best = affinities.iter().copied().fold(0.0, f32::max);
            let rivals = affinities
                .iter()
                .filter(|affinity| **affinity >= best)
                .count() as f32;
            for ((file, item), affinity) in found.iter().zip(affinities) {
                let share = if affinity >= best {
                    affinity
                } else {
                    affinity * 0.6
                };
                self.tally
                    .add(file, *item, reason, weight * share / rivals.sqrt());
            }
        }
        Ok(())
    }

    /// Suspects the definitions that share rare terms with the task, its failure and its test.
    pub(super) fn follow_terms(
        &mut self,
        statement: &str,
        output: &str,
        is_editable: impl Fn(&str) -> bool,
    ) {
        let mut query =
            Vec::from_iter((!is_generic(statement)).then(|| (statement.to_owned(), 1.0)));
        query.push((causes(output, 4), 0.5));
        query.extend(self.tests.first().map(|test| (test.text(TEST_BYTES), 0.3)));
        for found in terms::matches(
            self.sources.loaded().filter(|file| is_editable(&file.path)),
            &query,
        ) {
            self.tally.add(
                &found.file,
                found.item,
                Reason::SharesTerms,
                SHARES_TERMS * found.share,
            );
            self.tally.point_to(&found.file, found.item, found.line);
        }
    }

    /// Suspects, a little, each function at hand whose name is made of the task's words.
    pub(super) fn follow_words(&mut self) {
        for file in self.sources.loaded() {
            for (at, item) in file.items().iter().enumerate() {
                if item.kind != Kind::Value
                    && !file.is_test(at)
                    && self.tally.likeness(&item.name) >= 1.0
                {
                    self.tally.add(file, at, Reason::NamedByTask, WORDED);
                }
            }
        }
    }
}
