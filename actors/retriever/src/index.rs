//! Every version of every file that was searched: most on disk, the latest few in memory.

use crate::chunk::chunks;
use crate::disk::{Disk, Place};
use crate::terms::Analyzer;
use crate::view::{Key, View};
use anyhow::Result;
use smallcode_protocol::layout::Layout;
use std::collections::HashMap;

/// Raised when terms or snippets change, so that an outdated index is not read.
const FORMAT: u32 = 1;

/// The terms of every indexed snippet, on disk and in memory.
pub(crate) struct Index {
    layout: Layout,
    stems: bool,
    /// Opened on first need: a small repository is indexed faster than a file is synced.
    disk: Option<Disk>,
    pub(crate) analyzer: Analyzer,
    pub(crate) places: Vec<Place>,
    /// The number of terms in each indexed file.
    pub(crate) lengths: HashMap<Key, u32>,
    pub(crate) total_length: u64,
    fresh: HashMap<String, Vec<(u32, u32)>>,
    fresh_files: usize,
    /// Each try at the disk discards what memory holds, so one failure ends them.
    is_in_memory_only: bool,
}

impl Index {
    pub(crate) fn new(layout: Layout, stems: bool) -> Self {
        Self {
            layout,
            stems,
            disk: None,
            analyzer: Analyzer::new(stems),
            places: Default::default(),
            lengths: Default::default(),
            total_length: 0,
            fresh: Default::default(),
            fresh_files: 0,
            is_in_memory_only: false,
        }
    }

    /// Indexes what it lacks of `keys`. Up to `in_memory` files stay off the disk.
    pub(crate) fn cover(&mut self, view: &View, keys: Vec<Key>, in_memory: usize) {
        let mut missing = self.lacking(keys.into_iter());
        if !missing.is_empty()
            && !self.is_in_memory_only
            && self.fresh_files + missing.len() > in_memory
        {
            // Where the disk is full, read-only or being written by another process, memory serves.
            if self.persist(view).is_ok() {
                return;
            }
            self.is_in_memory_only = true;
            missing = self.lacking(view.files.keys().copied());
        }
        for key in missing {
            let file = &view.files[&key];
            for chunk in chunks(&mut self.analyzer, &file.path, &view.text(file)) {
                let number = self.places.len() as u32;
                for term in chunk.terms.split_terminator(' ') {
                    match self.fresh.entry(term.into()).or_default() {
                        postings if postings.last().is_none_or(|(last, _)| *last != number) => {
                            postings.push((number, 1))
                        }
                        postings => postings
                            .last_mut()
                            .into_iter()
                            .for_each(|(_, count)| *count += 1),
                    }
                }
                self.add(Place::of(key, &chunk));
            }
            self.fresh_files += 1;
        }
    }

    fn lacking(&self, keys: impl Iterator<Item = Key>) -> Vec<Key> {
        keys.filter(|key| !self.lengths.contains_key(key)).collect()
    }

    fn add(&mut self, place: Place) {
        self.places.push(place);
        if place.key != 0 {
            *self.lengths.entry(place.key).or_default() += place.length;
            self.total_length += u64::from(place.length);
        }
    }

    fn load(&mut self, disk: Disk) -> Result<&mut Disk> {
        disk.places()?.into_iter().for_each(|place| self.add(place));
        Ok(self.disk.insert(disk))
    }

    fn unload(&mut self) -> Option<Disk> {
        std::mem::replace(self, Self::new(self.layout.clone(), self.stems)).disk
    }

    fn persist(&mut self, view: &View) -> Result<()> {
        let folder = self.layout.create_cache()?.join(format!(
            "index-{FORMAT}{}",
            if self.stems { "" } else { "-unstemmed" }
        ));
        let disk = self.unload().map_or_else(|| Disk::open(&folder), Ok)?;
        self.load(disk)?;
        let mut missing = self.lacking(view.files.keys().copied());
        missing.sort_unstable_by_key(|key| &view.files[key].path);
        let Some(disk) = self.disk.as_mut().filter(|_| !missing.is_empty()) else {
            return Ok(());
        };
        // The checkout's files and the branch's are indexed apart, and both are worth keeping.
        let is_bloated = self.lengths.len() > 3 * view.files.len();
        let outdated: Vec<_> = self
            .lengths
            .keys()
            .copied()
            .filter(|key| is_bloated && !view.files.contains_key(key))
            .collect();
        let added = missing.iter().map(|key| {
            let file = &view.files[key];
            (
                *key,
                chunks(&mut self.analyzer, &file.path, &view.text(file)),
            )
        });
        disk.write(&outdated, added)?;
        self.unload()
            .map(|disk| self.load(disk).map(drop))
            .transpose()
            .map(drop)
    }

    /// The snippets in view that hold the term, and how often.
    pub(crate) fn postings(&self, view: &View, term: &str) -> Result<Vec<(u32, u32)>> {
        let mut found = Vec::new();
        let mut keep = |number: u32, count| {
            if self
                .places
                .get(number as usize)
                .is_some_and(|place| view.files.contains_key(&place.key))
            {
                found.push((number, count));
            }
        };
        self.disk
            .iter()
            .try_for_each(|disk| disk.postings(term, &mut keep))?;
        self.fresh
            .get(term)
            .into_iter()
            .flatten()
            .for_each(|(number, count)| keep(*number, *count));
        Ok(found)
    }

    pub(crate) fn vocabulary(&self, each: &mut dyn FnMut(&str)) -> Result<()> {
        self.fresh
            .keys()
            .filter(|term| term.as_str() >= "a")
            .for_each(|term| each(term));
        self.disk.iter().try_for_each(|disk| disk.vocabulary(each))
    }
}
