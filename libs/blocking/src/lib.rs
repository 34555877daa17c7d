//! Ways to wait: for file and git work, off the async runtime's threads, and up to a deadline.

pub mod awake;

use std::panic::resume_unwind;

/// A panic in the work is the caller's own.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| error.try_into_panic())
    {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and this task is about to be dropped.
        Err(Err(_)) => std::future::pending().await,
    }
}
