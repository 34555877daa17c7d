//! Puts commits where nodes can get them: one whole, and the others as what they add to it.

use super::job::Pack;
use anyhow::Result;
use parking_lot::Mutex;
use smallcode_blocking::blocking;
use smallcode_git::Repository;
use smallcode_nodes::Broker;
use smallcode_protocol::commit::CommitId;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A tip whose pack is larger becomes a checkpoint, so that packs do not grow with the branch.
const CHECKPOINT_FROM: u64 = 256 << 10;
const MAX_CHECKPOINTS: usize = 32;
const UPLOADS_REMEMBERED: Duration = Duration::from_secs(600);

/// The code of one run, as nodes get it.
pub(crate) struct Code {
    repository: Repository,
    run: String,
    /// Each is packed as what it adds to the one before.
    checkpoints: Mutex<Vec<CommitId>>,
    /// When each object was last uploaded. It is held during an upload, so that none is made twice at once.
    uploaded: tokio::sync::Mutex<HashMap<String, Instant>>,
}

impl Code {
    pub(crate) fn new(repository: Repository, run: String) -> Self {
        Self {
            repository,
            run,
            checkpoints: Mutex::default(),
            uploaded: Default::default(),
        }
    }

    /// What a node that has nothing needs for this commit. Nothing is uploaded until a node lacks it.
    pub(crate) fn packs(&self, commit: CommitId) -> Vec<Pack> {
        let mut checkpoints = self.checkpoints.lock();
        if checkpoints.is_empty() {
            checkpoints.push(commit);
        }
        let chain = checkpoints
            .iter()
            .copied()
            .take_while(|earlier| *earlier != commit)
            .chain([commit]);
        let pack = |(depth, commit): (usize, CommitId)| Pack {
            commit,
            object: format!("{}-{depth}-{commit}", self.run),
        };
        chain.enumerate().map(pack).collect()
    }

    /// Uploads the packs from position `first` on, except those that went up after a node was `asked` to look.
    pub(crate) async fn upload(
        &self,
        broker: &Broker,
        packs: &[Pack],
        first: usize,
        (asked, is_tip): (Instant, bool),
    ) -> Result<()> {
        let mut uploaded = self.uploaded.lock().await;
        uploaded.retain(|_, at| at.elapsed() < UPLOADS_REMEMBERED);
        for (depth, pack) in packs.iter().enumerate().skip(first) {
            if uploaded.get(&pack.object).is_some_and(|at| *at > asked) {
                continue;
            }
            let commit = pack.commit;
            let known = packs[..depth].last().map(|earlier| earlier.commit);
            let file = tempfile::NamedTempFile::new_in(self.repository.create_worktree_folder()?)?;
            let repository = self.repository.clone();
            let path = file.path().to_owned();
            blocking(move || repository.write_pack(commit, known, &path)).await?;
            broker.upload(&pack.object, file.path()).await?;
            uploaded.insert(pack.object.clone(), Instant::now());
            let is_large = file.as_file().metadata()?.len() > CHECKPOINT_FROM;
            let mut checkpoints = self.checkpoints.lock();
            if is_tip && is_large && depth == checkpoints.len() && depth < MAX_CHECKPOINTS {
                checkpoints.push(commit);
            }
        }
        Ok(())
    }
}
