//! `progress.small.yml`: appends whose cost does not grow, and recovery from tears and from other writers.

use crate::entries::{NAME, Survey, after, entries_of, line, reunite, survey};
use crate::other_writers::{Version, patiently};
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use smallcode_protocol::event::{Event, Stamped};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::small::{Artifact, entry};
use smallcode_protocol::yaml::Node;
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, Write};

/// The progress file, open for appending.
pub(crate) struct Progress {
    layout: Layout,
    /// A private copy of the file as we last knew it, from which lost entries come back.
    copy: File,
    /// `None` if there is no file, or another tool wrote during our append.
    version: Option<Version>,
    survey: Survey,
}

impl Progress {
    /// Shows each entry to `each`. Also returns what to tell the user, if a torn tail was set aside.
    pub(crate) fn open(
        layout: &Layout,
        each: &mut dyn FnMut(&Node),
    ) -> Result<(Self, Option<String>)> {
        let path = layout.artifact(Artifact::Progress);
        let bytes = if_found(fs::read(&path)).context(NAME)?.unwrap_or_default();
        let (whole, torn) = entry::split_torn(&bytes);
        let text = std::str::from_utf8(whole)
            .with_context(|| format!("{NAME} is not UTF-8; restore it from git"))?;
        let survey = survey(text, each)?;
        let mut warning = None;
        if !torn.is_empty() {
            let aside = format!("torn-{}.txt", Timestamp::now().as_millisecond());
            layout.replace(&layout.cache().join(&aside), torn)?;
            OpenOptions::new()
                .write(true)
                .open(&path)?
                .set_len(whole.len() as u64)?;
            warning = Some(format!(
                "the last entry of {NAME} was cut short; its remains are in .small-cache/{aside}"
            ));
        }
        let copy = layout.create_cache()?.join("progress.copy");
        let file = OpenOptions::new()
            .create(true)
            .read(true)
            .append(true)
            .open(&copy)?;
        fs::remove_file(copy)?;
        let mut progress = Self {
            layout: layout.clone(),
            copy: file,
            version: None,
            survey,
        };
        progress.adopt(text, Version::of(&path)?)?;
        Ok((progress, warning))
    }

    fn adopt(&mut self, text: &str, version: Option<Version>) -> Result<()> {
        self.version = version;
        self.copy.set_len(0)?;
        Ok(self.copy.write_all(text.as_bytes())?)
    }

    fn known(&mut self) -> Result<Vec<Value>> {
        let mut text = String::new();
        self.copy.rewind()?;
        self.copy.read_to_string(&mut text)?;
        entries_of(&text)
    }

    fn rewrite(&mut self, entries: &[Value]) -> Result<()> {
        let lines: String = entries.iter().map(|entry| line(2, entry)).collect();
        let text = format!(
            "{}entries:{}\n{lines}",
            Artifact::Progress.header(),
            if entries.is_empty() { " []" } else { "" }
        );
        let path = self.layout.artifact(Artifact::Progress);
        self.layout.replace(&path, text.as_bytes()).context(NAME)?;
        self.survey = survey(&text, &mut |_| {})?;
        self.adopt(&text, Version::of(&path)?)
    }

    /// If another tool wrote the file, keeps its entries and puts back any of ours that it lost.
    pub(crate) fn reconcile(&mut self) -> Result<()> {
        let path = self.layout.artifact(Artifact::Progress);
        if Version::of(&path)? == self.version {
            return Ok(());
        }
        let read = |allow_empty: bool| {
            let version = Version::of(&path)?;
            let text = if_found(fs::read_to_string(&path))
                .context(NAME)?
                .unwrap_or_default();
            anyhow::ensure!(
                allow_empty || (!text.is_empty() && Version::of(&path)? == version),
                "still being written"
            );
            Ok((entries_of(&text)?, text, version))
        };
        let (theirs, text, version) = patiently(|| read(false)).or_else(|_| read(true))?;
        match reunite(self.known()?, theirs) {
            Some(all) => self.rewrite(&all),
            None => {
                self.survey = survey(&text, &mut |_| {})?;
                self.adopt(&text, version)
            }
        }
    }

    pub(crate) fn append(
        &mut self,
        events: Vec<Event>,
        replay_id: &str,
        sync: bool,
    ) -> Result<Vec<Stamped>> {
        self.reconcile()?;
        let latest = &mut self.survey.latest;
        let stamp = |event| Stamped {
            at: *latest.insert(after(*latest, Timestamp::now())),
            event,
        };
        let stamped: Vec<_> = events.into_iter().map(stamp).collect();
        let entries = stamped
            .iter()
            .map(|stamped| entry::encode(stamped, replay_id));
        match self.survey.indent {
            Some(indent) => self.add_lines(
                &entries
                    .map(|entry| line(indent, &entry))
                    .collect::<String>(),
                sync,
            )?,
            None => {
                let all: Vec<_> = self.known()?.into_iter().chain(entries).collect();
                self.rewrite(&all)?;
            }
        }
        Ok(stamped)
    }

    fn add_lines(&mut self, lines: &str, sync: bool) -> Result<()> {
        use std::os::unix::fs::FileExt;
        let path = self.layout.artifact(Artifact::Progress);
        let size = self.copy.metadata()?.len();
        let mut last = [0];
        self.copy.read_exact_at(&mut last, size.saturating_sub(1))?;
        let lines = format!("{}{lines}", if last == *b"\n" { "" } else { "\n" });
        let mut file = OpenOptions::new().append(true).open(&path).context(NAME)?;
        if let Err(error) = file.write_all(lines.as_bytes()) {
            // A full disk leaves part of a line. If it cannot be cut off now, the next start does it.
            return Err(error).context(if file.set_len(size).is_ok() {
                NAME
            } else {
                "a torn entry remains in the progress file"
            });
        }
        // Any other size means that someone else wrote too, which the next append then looks into.
        self.version =
            Version::of(&path)?.filter(|version| version.size == size + lines.len() as u64);
        if sync {
            file.sync_data().context(NAME)?;
        }
        Ok(self.copy.write_all(lines.as_bytes())?)
    }

    pub(crate) fn create_if_missing(&mut self) -> Result<()> {
        if Version::of(&self.layout.artifact(Artifact::Progress))?.is_some() {
            return Ok(());
        }
        let known = self.known()?;
        self.rewrite(&known)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn workspace() -> (tempfile::TempDir, Layout) {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::new(folder.path());
        fs::create_dir(layout.small()).unwrap();
        (folder, layout)
    }

    fn append(progress: &mut Progress, text: &str) {
        progress
            .append(
                vec![Event::Warning { text: text.into() }],
                &"a".repeat(64),
                false,
            )
            .unwrap();
    }

    fn texts(layout: &Layout) -> Vec<String> {
        let entries =
            entries_of(&fs::read_to_string(layout.artifact(Artifact::Progress)).unwrap()).unwrap();
        assert!(entries.is_sorted_by(|a, b| a["timestamp"].as_str() < b["timestamp"].as_str()));
        entries
            .iter()
            .map(|entry| {
                entry["evidence"]["text"]
                    .as_str()
                    .or(entry["evidence"].as_str())
                    .unwrap()
                    .into()
            })
            .collect()
    }

    #[test]
    fn entries_of_ours_and_of_another_tool_all_survive_its_rewrite() {
        let (_folder, layout) = workspace();
        let mut progress = Progress::open(&layout, &mut |_| {}).unwrap().0;
        append(&mut progress, "first");
        // Its clock is ahead, it lost our entry, and it put `entries` first.
        let theirs = "entries:\n    - task_id: t\n      timestamp: \"2999-01-01T00:00:00.000000000Z\"\n      evidence: theirs\nowner: agent\n";
        fs::write(layout.artifact(Artifact::Progress), theirs).unwrap();
        append(&mut progress, "last");
        assert_eq!(texts(&layout), ["first", "theirs", "last"]);
        fs::remove_dir_all(layout.small()).unwrap();
        progress.reconcile().unwrap();
        assert_eq!(texts(&layout), ["first", "theirs", "last"]);
    }

    #[test]
    fn a_checkpoint_keeps_the_entries_after_another_tool_wrote_during_an_append() {
        let (_folder, layout) = workspace();
        let mut progress = Progress::open(&layout, &mut |_| {}).unwrap().0;
        append(&mut progress, "first");
        progress.version = None;
        progress.create_if_missing().unwrap();
        assert_eq!(texts(&layout), ["first"]);
    }

    #[test]
    fn an_append_only_adds_bytes() {
        let (_folder, layout) = workspace();
        let before = "# mine\nentries:\n    - task_id: t\n      timestamp: \"2000-01-01T00:00:00.1Z\"\n      evidence: old\n# end";
        fs::write(layout.artifact(Artifact::Progress), before).unwrap();
        append(&mut Progress::open(&layout, &mut |_| {}).unwrap().0, "new");
        assert!(
            fs::read_to_string(layout.artifact(Artifact::Progress))
                .unwrap()
                .starts_with(before)
        );
        assert_eq!(texts(&layout), ["old", "new"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 2, ..ProptestConfig::default() })]

        #[test]
        fn a_cut_at_any_byte_loses_only_the_entry_that_it_tore(said in proptest::collection::vec("[a-z][é\"}{#:\\\\]{4}", 3)) {
            let (_folder, layout) = workspace();
            let path = layout.artifact(Artifact::Progress);
            let mut progress = Progress::open(&layout, &mut |_| {}).unwrap().0;
            let ends: Vec<_> = said.iter().map(|text| {
                append(&mut progress, text);
                fs::metadata(&path).unwrap().len() as usize
            }).collect();
            let whole = fs::read(&path).unwrap();
            // The first entry comes with the file, atomically.
            for cut in ends[0]..=whole.len() {
                fs::write(&path, &whole[..cut]).unwrap();
                let (mut progress, warning) = Progress::open(&layout, &mut |_| {}).unwrap();
                append(&mut progress, "after");
                let kept = ends.iter().filter(|end| **end - 1 <= cut).count();
                prop_assert_eq!(texts(&layout), [&said[..kept], &["after".to_owned()]].concat());
                prop_assert_eq!(warning.is_some(), cut > ends[kept - 1]);
            }
        }
    }
}
