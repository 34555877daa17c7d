//! Which of many tests are worth keeping.

use std::collections::BTreeSet;

/// The positions of tests that together catch all that any does, and of which each catches a fault that no other does.
pub fn fewest_that_catch(catches: &[BTreeSet<usize>]) -> Vec<usize> {
    let mut kept: Vec<_> = (0..catches.len()).collect();
    // The weakest goes first, and of two that are alike the later.
    kept.sort_by_key(|at| (catches[*at].len(), std::cmp::Reverse(*at)));
    for at in kept.clone() {
        let others_catch = |fault| {
            kept.iter()
                .any(|other| *other != at && catches[*other].contains(fault))
        };
        if catches[at].iter().all(others_catch) {
            kept.retain(|other| *other != at);
        }
    }
    kept.sort_unstable();
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_test_stays_only_for_a_fault_of_its_own() {
        let catches = [vec![1], vec![1, 2], vec![], vec![3], vec![3], vec![2, 3]]
            .map(|faults| faults.into_iter().collect());
        assert_eq!(super::fewest_that_catch(&catches), [1, 5]);
    }
}
