//! Faults on demand, so that tests can kill any actor or the process at a chosen step. Release builds have none.
//!
//! `SMALLCODE_FAULT` lists `point:N` (panic at the Nth visit), `point:%N` (at every Nth) or `point:abort`.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

static FAULTS: LazyLock<Vec<(String, String, AtomicU64)>> = LazyLock::new(|| {
    let listed = std::env::var("SMALLCODE_FAULT").unwrap_or_default();
    listed
        .split(',')
        .filter_map(|fault| fault.split_once(':'))
        .map(|(point, when)| (point.into(), when.into(), 0.into()))
        .collect()
});

pub fn point(name: &str) {
    if !cfg!(debug_assertions) {
        return;
    }
    for (_, when, visits) in FAULTS.iter().filter(|(point, ..)| point == name) {
        let visit = visits.fetch_add(1, Ordering::Relaxed) + 1;
        let due = match when.strip_prefix('%') {
            _ if when == "abort" => std::process::abort(),
            Some(period) => period
                .parse()
                .is_ok_and(|period| visit.is_multiple_of(period)),
            None => when.parse() == Ok(visit),
        };
        assert!(!due, "injected fault in {name}");
    }
}
