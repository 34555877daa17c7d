//! Earlier names and paths, which programs written against a release still use.

pub use crate::{ModelCatalog as Roster, PoolSession as Seat};

use crate::{Pool, PoolSession};
use smallcode_llm::{CallError, Endpoint};
use smallcode_marrow::{Caller, program::Target};

impl Pool {
    #[deprecated = "use `session`"]
    pub fn seat(&self, caller: Caller, priority: u64) -> PoolSession {
        self.session(caller, priority)
    }
}

impl PoolSession {
    #[deprecated = "use `acquire`"]
    pub async fn sit(&mut self, target: &Target) -> Result<Endpoint, CallError> {
        self.acquire(target).await
    }

    #[deprecated = "use `release`"]
    pub fn stand(&mut self) {
        self.release();
    }
}
