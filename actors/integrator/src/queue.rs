//! Which work the gate tries next: all that waits, or half of a batch that failed.

use std::collections::VecDeque;

/// More than the scheduler usually lets wait: work that is left behind must be checked against one more batch.
const MAX_BATCH: usize = 256;

/// The work that waits to land.
pub(crate) struct Queue<T> {
    waiting: VecDeque<T>,
    /// The next one is last.
    halves: Vec<Vec<T>>,
}

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            halves: Vec::new(),
        }
    }

    pub(crate) fn join(&mut self, work: T) {
        self.waiting.push_back(work);
    }

    /// For work that lost a merge to other work, which is not landing after all.
    pub(crate) fn rejoin(&mut self, work: T) {
        self.waiting.push_front(work);
    }

    pub(crate) fn is_splitting(&self) -> bool {
        !self.halves.is_empty()
    }

    pub(crate) fn next_batch(&mut self) -> Vec<T> {
        self.halves.pop().unwrap_or_else(|| {
            self.waiting
                .drain(..self.waiting.len().min(MAX_BATCH))
                .collect()
        })
    }

    /// Takes back work that failed together, or returns the culprit once it is alone.
    pub(crate) fn suspect(&mut self, mut suspects: Vec<T>) -> Option<T> {
        if suspects.len() <= 1 {
            return suspects.pop();
        }
        self.halves
            .extend([suspects.split_off(suspects.len() / 2), suspects]);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_culprit_among_sixteen_is_found_in_nine_trials_and_the_rest_land_in_order() {
        let (mut queue, mut landed, mut culprits, mut trials) =
            (Queue::new(), Vec::new(), Vec::new(), 0);
        (0..16).for_each(|work| queue.join(work));
        while let Some(batch) = Some(queue.next_batch()).filter(|batch| !batch.is_empty()) {
            trials += 1;
            if batch.contains(&5) {
                culprits.extend(queue.suspect(batch))
            } else {
                landed.extend(batch)
            }
        }
        assert_eq!(
            (trials, culprits, landed),
            (9, vec![5], (0..16).filter(|work| *work != 5).collect())
        );
    }
}
