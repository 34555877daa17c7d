//! `read_repo`: a map of the repository, in as much detail as fits.

use crate::view::View;
use smallcode_protocol::text::clip;
use smallcode_protocol::wording::{counted, some_of};
use std::collections::BTreeMap;

/// A file with its definitions takes about this many bytes.
const BYTES_PER_OUTLINE: usize = 40;

pub(crate) fn map(view: &View, limit: usize) -> String {
    let files = view.by_path();
    if files.len() * BYTES_PER_OUTLINE <= limit {
        let outlined = files.iter().map(|file| {
            let text = view.text(file);
            let headings = smallcode_syntax::outline(&file.path, &text);
            let names: Vec<_> = headings
                .iter()
                .filter(|heading| heading.defines)
                .map(|heading| heading.name)
                .collect();
            if names.is_empty() {
                format!("{}\n", file.path)
            } else {
                format!("{}: {}\n", file.path, some_of(&names, 8))
            }
        });
        if let Some(fitting) = Some(outlined.collect::<String>()).filter(|text| text.len() <= limit)
        {
            return fitting;
        }
    }
    let by_folder = |depth: usize, shown: usize| {
        let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for file in &files {
            let cut = file
                .path
                .match_indices('/')
                .take(depth)
                .last()
                .map_or(0, |(at, _)| at + 1);
            folders
                .entry(&file.path[..cut])
                .or_default()
                .push(&file.path[cut..]);
        }
        let line = |(folder, names): (&str, Vec<&str>)| {
            let listed = if shown == 0 {
                counted(names.len(), "file")
            } else {
                some_of(&names, shown)
            };
            format!(
                "{} {listed}\n",
                if folder.is_empty() { "./" } else { folder }
            )
        };
        folders.into_iter().map(line).collect::<String>()
    };
    let mut coarser = [(9, 60), (9, 12), (3, 6), (2, 6), (2, 0), (1, 6)]
        .into_iter()
        .map(|(depth, shown)| by_folder(depth, shown));
    coarser
        .find(|text| text.len() <= limit)
        .unwrap_or_else(|| clip(&by_folder(1, 0), limit))
}
