//! A clock that stands still while the process is paused, so that a pause uses up no deadline.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{self, Duration};

const TICK: Duration = Duration::from_millis(250);
/// A longer time between two readings was a pause.
const LONGEST_STEP: Duration = Duration::from_millis(750);

/// When it was last read, and what it said.
static CLOCK: LazyLock<Mutex<(time::Instant, Duration)>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(TICK);
            Instant::now();
        }
    });
    Mutex::new((time::Instant::now(), Duration::ZERO))
});

#[derive(Clone, Copy, Debug)]
pub struct Instant(Duration);

/// The deadline came first.
#[derive(Debug)]
pub struct Elapsed;

impl Instant {
    pub fn now() -> Self {
        let (read_at, awake) = &mut *CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let now = time::Instant::now();
        *awake += (now - *read_at).min(LONGEST_STEP);
        *read_at = now;
        Self(*awake)
    }

    pub fn elapsed(self) -> Duration {
        Self::now().since(self)
    }

    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    let started = Instant::now();
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(limit.saturating_sub(started.elapsed()), &mut work).await {
            Ok(done) => return Ok(done),
            Err(_) if started.elapsed() >= limit => return Err(Elapsed),
            Err(_) => {}
        }
    }
}
