//! Makes a button that is pressed twice act once.

use anyhow::Result;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::sync::OnceCell;

const ACTIONS_REMEMBERED: usize = 256;

/// What an action said, or why it failed.
type Outcome = Result<String, String>;

/// An action's key, and its outcome once it has one.
type Action = (String, Arc<OnceCell<Outcome>>);

/// The latest actions from the page.
#[derive(Default)]
pub(super) struct RecentActions(Mutex<VecDeque<Action>>);

pub(super) fn in_words<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}

impl RecentActions {
    /// A second click gets the first one's reply. An action that failed may be tried again.
    pub(super) async fn once(
        &self,
        key: &str,
        action: impl Future<Output = Result<String>> + Send + 'static,
    ) -> Outcome {
        let outcome = {
            let actions = &mut *self.0.lock();
            let is_repeat = |(other, outcome): &&Action| {
                !key.is_empty() && other == key && outcome.get().is_none_or(Result::is_ok)
            };
            let outcome = actions
                .iter()
                .find(is_repeat)
                .map(|(_, outcome)| outcome.clone())
                .unwrap_or_default();
            actions.push_front((key.into(), outcome.clone()));
            actions.truncate(ACTIONS_REMEMBERED);
            outcome
        };
        // It goes on to its end if the page is closed.
        let acting = tokio::spawn(async move {
            outcome
                .get_or_init(async || in_words(action.await))
                .await
                .clone()
        });
        acting.await.unwrap_or_else(|error| Err(error.to_string()))
    }
}
