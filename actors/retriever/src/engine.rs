//! Answers a query over one view, from the ranking and the exact matches.

use crate::exact::Exact;
use crate::file_weight::file_weight;
use crate::index::Index;
use crate::rank::rank;
use crate::view::View;
use anyhow::{Result, ensure};
use serde::Serialize;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::{layout::Layout, text::one_line};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::{Duration, Instant};

/// The files that a run indexes in memory before it writes them to disk.
const IN_MEMORY: usize = 512;
const LONGEST_LINE: usize = 400;
/// A phrase is looked for in this many of the snippets that have all its words.
const PHRASE_CANDIDATES: usize = 1000;
const PAIR: f32 = 0.15;
/// More than any ranked score.
const EXACT: f32 = 10.0;

/// A snippet that a search found.
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub path: String,
    pub start_line: usize,
    pub end_line: usize,
    pub score: f32,
    pub text: String,
    /// It matches enough of the query to be shown unasked.
    #[serde(skip)]
    pub relevant: bool,
}

/// An index, and the files that it is asked about.
pub(crate) struct Engine {
    pub(crate) index: Index,
    pub(crate) view: View,
}

/// Searches the files on disk under the layout's root. `without` names [`SIGNALS`](crate::SIGNALS).
pub fn search_folder(
    layout: &Layout,
    query: &str,
    limit: usize,
    without: &[String],
) -> Result<Vec<Hit>> {
    let stems = !without.iter().any(|signal| signal == "stemming");
    let mut engine = Engine {
        index: Index::new(layout.clone(), stems),
        view: View::of_folder(&layout.root),
    };
    engine
        .index
        .cover(&engine.view, engine.view.files.keys().copied().collect(), 0);
    engine.search(query, limit, Duration::MAX, without)
}

impl Engine {
    pub(crate) fn of_repository(layout: &Layout) -> Result<Self> {
        Ok(Self {
            index: Index::new(layout.clone(), true),
            view: View::of_repository(&layout.root)?,
        })
    }

    pub(crate) fn look_at(&mut self, commit: CommitId) -> Result<()> {
        let added = self.view.move_to(commit)?;
        self.index.cover(&self.view, added, IN_MEMORY);
        Ok(())
    }

    /// `scan_for` bounds the reading of files that the index does not point to.
    pub(crate) fn search(
        &mut self,
        query: &str,
        limit: usize,
        scan_for: Duration,
        without: &[String],
    ) -> Result<Vec<Hit>> {
        let query = query.trim();
        let view = &self.view;
        let exact = Exact::read(query)?;
        let ranked = rank(&mut self.index, view, query, without)?;
        let may_be_anywhere =
            exact.needs_scan || (ranked.is_empty() && (1..40).contains(&query.len()));
        let may_be_phrase = may_be_anywhere || (2..=20).contains(&query.split(' ').count());
        let likely = ranked
            .iter()
            .filter(|one| may_be_phrase && one.has_every_term)
            .map(|one| one.place.key);
        let likely = BTreeSet::from_iter(likely.take(PHRASE_CANDIDATES));
        let started = Instant::now();
        let others = view
            .files
            .iter()
            .take_while(|_| may_be_anywhere && started.elapsed() < scan_for);
        let others = others
            .filter(|(key, _)| !likely.contains(key))
            .map(|(_, file)| file);
        let matches = exact.scan(
            view,
            likely.iter().map(|key| &view.files[key]).chain(others),
        );
        let is_partial = exact.is_explicit && !scan_for.is_zero() && started.elapsed() >= scan_for;
        ensure!(
            !(is_partial && matches.is_empty()),
            "there are too many files to read for that; search for whole words"
        );
        let lines = |one: &crate::rank::Ranked| one.place.start as usize..one.place.end as usize;
        let ranked = ranked.iter().map(|one| {
            (
                (&view.files[&one.place.key].path, lines(one)),
                (&view.files[&one.place.key], one.score, one.relevant),
            )
        });
        let mut found: HashMap<_, _> = ranked.collect();
        let mut matched = HashMap::new();
        // Two plain words side by side are often chance. More are a quotation.
        let weight = if exact.needs_scan || query.split(' ').count() != 2 {
            EXACT
        } else {
            PAIR
        };
        for (file, matching) in matches {
            let snippets = crate::chunk::cut(&file.path, &view.text(file))
                .into_iter()
                .map(|(range, _)| range)
                .collect::<Vec<_>>();
            let holds_match = |range: &Range<usize>| {
                matching
                    .get(matching.partition_point(|line| *line < range.start))
                    .is_some_and(|line| *line < range.end)
            };
            for (earlier, range) in snippets.into_iter().filter(holds_match).enumerate() {
                let ranked = found
                    .get(&(&file.path, range.clone()))
                    .map_or(0.0, |(_, score, _)| *score);
                let bonus =
                    weight * file_weight(&file.path, query) * (1.0 + 1.0 / (1 + earlier) as f32);
                matched.insert((&file.path, range), (file, ranked + bonus, true));
            }
        }
        if exact.is_explicit {
            found.clear();
        }
        found.extend(matched);
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable_by(|(one, ours), (other, theirs)| {
            theirs
                .1
                .total_cmp(&ours.1)
                .then_with(|| (one.0, one.1.start).cmp(&(other.0, other.1.start)))
        });
        let mut texts = HashMap::new();
        let hits = found
            .into_iter()
            .take(limit)
            .map(|((path, lines), (file, score, relevant))| {
                // A long file often holds many of the hits.
                let text = texts.entry(path).or_insert_with(|| view.text(file));
                let is_image = |line: &&str| {
                    path.ends_with(".ipynb") && line.trim_start().starts_with("\"image/")
                };
                let shown = text
                    .lines()
                    .skip(lines.start)
                    .take(lines.len())
                    .filter(|line| !is_image(line));
                let shown: Vec<_> = shown
                    .map(|line| {
                        if line.len() > LONGEST_LINE {
                            one_line(line, LONGEST_LINE)
                        } else {
                            line.into()
                        }
                    })
                    .collect();
                Hit {
                    path: path.clone(),
                    start_line: lines.start + 1,
                    end_line: lines.end,
                    score,
                    text: shown.join("\n"),
                    relevant,
                }
            });
        Ok(hits.collect())
    }
}

impl std::fmt::Display for Hit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}:{}-{}\n{}",
            self.path,
            self.start_line,
            self.end_line,
            self.text.trim_end()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    fn project() -> (tempfile::TempDir, Layout) {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in [
            (
                "net.py",
                "def computeRetryBackoff(attempt):\n    return 2 ** attempt\n",
            ),
            (
                "client.py",
                "def fetch(url):\n    return computeRetryBackoff(1) + computeRetryBackoff(2)\n",
            ),
            (
                "test_net.py",
                "def test_backoff():\n    assert computeRetryBackoff(1) == 2  # retry backoff\n",
            ),
            ("ignored.py", "def computeRetryBackoff(): pass\n"),
            ("blob.bin", "computeRetryBackoff\0"),
            (".gitignore", "ignored.py\n"),
        ] {
            fs::write(folder.path().join(path), text).unwrap();
        }
        let layout = Layout::new(folder.path());
        (folder, layout)
    }

    fn paths(layout: &Layout, query: &str) -> Vec<String> {
        search_folder(layout, query, 10, &[])
            .unwrap()
            .into_iter()
            .map(|hit| hit.path)
            .collect()
    }

    #[test]
    fn the_definition_comes_first_and_the_test_last() {
        assert_eq!(
            paths(&project().1, "computeRetryBackoff"),
            ["net.py", "client.py", "test_net.py"]
        );
    }

    #[test]
    fn a_misspelled_name_is_found() {
        assert!(paths(&project().1, "computretrybakoff").contains(&"net.py".into()));
    }

    #[test]
    fn strings_and_patterns_match_to_the_letter() {
        let (_folder, layout) = project();
        assert_eq!(paths(&layout, "\"2 ** att\""), ["net.py"]);
        assert_eq!(paths(&layout, r"/^def \w+\(url/"), ["client.py"]);
        assert_eq!(paths(&layout, r"\(1\) ==.*")[0], "test_net.py");
        assert!(search_folder(&layout, "/(/", 1, &[]).is_err());
    }

    #[test]
    fn edits_are_seen_and_a_damaged_index_is_rebuilt() {
        let (folder, layout) = project();
        assert!(paths(&layout, "walrus").is_empty());
        fs::write(folder.path().join("net.py"), "walrus = 1\n").unwrap();
        assert_eq!(paths(&layout, "walrus"), ["net.py"]);
        assert!(!paths(&layout, "backoff").contains(&"net.py".into()));
        for file in fs::read_dir(layout.cache().join("index-1"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            if file
                .extension()
                .is_some_and(|extension| extension == "term")
            {
                fs::write(file, "damaged").unwrap();
            }
        }
        assert_eq!(paths(&layout, "walrus"), ["net.py"]);
    }
}
