//! What the attempts of one run tell each other about diagnostics, so that none repeats what has failed.

use crate::finding::Finding;
use crate::fix::Fix;
use parking_lot::Mutex;
use smallcode_protocol::mending::FixSource;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Default)]
pub struct Lessons(Mutex<Known>);

#[derive(Default)]
struct Known {
    failed_fixes: HashSet<u64>,
    /// The findings for whose fix a model has been asked to write calls.
    probed: HashSet<u64>,
    /// How often a model has been asked about each finding.
    questions: HashMap<u64, u32>,
    /// For each rule, the questions since a model last mended it.
    droughts: HashMap<String, u32>,
    explanations: HashMap<String, String>,
    /// For each finding, how a call or a test has shown a fix of it to be wrong.
    refutations: HashMap<u64, String>,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn key(finding: &Finding) -> u64 {
    digest((
        &finding.diagnostic.path,
        &finding.identity,
        &finding.line_text,
    ))
}

fn key_of_fix(fix: &Fix) -> u64 {
    let texts: Vec<_> = fix
        .edits
        .iter()
        .map(|edit| (edit.range.len(), &edit.text))
        .collect();
    digest((key(&fix.finding), texts))
}

impl Lessons {
    pub fn note_failed(&self, fix: &Fix) {
        self.0.lock().failed_fixes.insert(key_of_fix(fix));
    }

    pub fn has_failed(&self, fix: &Fix) -> bool {
        self.0.lock().failed_fixes.contains(&key_of_fix(fix))
    }

    pub fn note_probed(&self, fix: &Fix) {
        self.0.lock().probed.insert(key(&fix.finding));
    }

    pub fn was_probed(&self, fix: &Fix) -> bool {
        self.0.lock().probed.contains(&key(&fix.finding))
    }

    pub fn note_question(&self, finding: &Finding) {
        let mut known = self.0.lock();
        *known.questions.entry(key(finding)).or_default() += 1;
        *known
            .droughts
            .entry(finding.diagnostic.rule.clone())
            .or_default() += 1;
    }

    /// The checker has accepted the fix. Its line may have a twin, which deserves its own questions.
    pub fn note_mended(&self, fix: &Fix) {
        if fix.source == FixSource::Model {
            let mut known = self.0.lock();
            known.droughts.remove(&fix.finding.diagnostic.rule);
            known.questions.remove(&key(&fix.finding));
        }
    }

    pub fn note_refuted(&self, finding: &Finding, how: String) {
        self.0.lock().refutations.insert(key(finding), how);
    }

    pub fn refutation(&self, finding: &Finding) -> Option<String> {
        self.0.lock().refutations.get(&key(finding)).cloned()
    }

    pub fn questions_about(&self, finding: &Finding) -> u32 {
        self.0
            .lock()
            .questions
            .get(&key(finding))
            .copied()
            .unwrap_or(0)
    }

    pub fn drought_of(&self, rule: &str) -> u32 {
        self.0.lock().droughts.get(rule).copied().unwrap_or(0)
    }

    pub fn explanation(&self, rule: &str) -> Option<String> {
        self.0.lock().explanations.get(rule).cloned()
    }

    pub fn note_explanation(&self, rule: &str, text: String) {
        self.0.lock().explanations.insert(rule.into(), text);
    }
}
