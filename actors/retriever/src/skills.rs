//! Users' own skills: Markdown that is put before the model when a task names it.

use crate::memory::front_matter;
use anyhow::{Context, Result, bail, ensure};
use smallcode_protocol::layout::{Layout, if_found, user_config};
use smallcode_protocol::typed::read_typed;
use smallcode_protocol::wording::{did_you_mean, some_of};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

const ENFORCED: [&str; 2] = ["brainstorming", "debugging"];
const MAX_SKILL_BYTES: usize = 32 << 10;

/// The text of each named skill. An enforced one needs none, and may have one.
pub fn load_skills<'a>(
    layout: &Layout,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<HashMap<String, String>> {
    let mut found: BTreeMap<String, PathBuf> = BTreeMap::new();
    // Later folders win.
    let shared = [".agents/skills", ".claude/skills"].map(|folder| layout.root.join(folder));
    for folder in user_config()
        .map(|config| config.join("skills"))
        .into_iter()
        .chain(shared)
        .chain([layout.skills()])
    {
        for entry in if_found(folder.read_dir())?.into_iter().flatten() {
            let (path, name) = entry.map(|entry| {
                (
                    entry.path(),
                    entry.file_name().to_string_lossy().to_lowercase(),
                )
            })?;
            match name.strip_suffix(".md") {
                Some(name) => found.extend([(name.into(), path)]),
                None => found
                    .extend(Some((name, path.join("SKILL.md"))).filter(|(_, path)| path.is_file())),
            }
        }
    }
    let mut skills = HashMap::new();
    for name in names.into_iter().collect::<std::collections::BTreeSet<_>>() {
        let Some(path) = found.get(&name.to_lowercase()) else {
            let known: Vec<_> = ENFORCED
                .into_iter()
                .chain(found.keys().map(String::as_str))
                .collect();
            if ENFORCED.contains(&name) {
                continue;
            }
            bail!(
                "no skill is named `{name}`; write .smallcode/skills/{name}.md, or use {}{}",
                some_of(&known, 10),
                did_you_mean(name, known.clone())
            );
        };
        let text = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            text.len() <= MAX_SKILL_BYTES,
            "{} is longer than the limit of 32 KiB; shorten it",
            path.display()
        );
        skills.insert(name.into(), front_matter(&text).1.into());
    }
    Ok(skills)
}
