//! A command's output in bounded memory: its head, its tail, and the failures that lay between.

use smallcode_output::{LineKind, shorten};
use smallcode_protocol::{redact::redact, text::printable};

const HEAD_BYTES: usize = 32 << 10;
const TAIL_BYTES: usize = 96 << 10;

const SHORTEST_FAILURE: usize = "FAIL".len();
const MIDDLE_BYTES: usize = 32 << 10;
/// What is kept of each stretch of output that has a failure in it.
const FAILURE_BYTES: usize = 4 << 10;
/// Looking for failures in endless output would slow its command down.
const SEARCHED_BYTES: usize = 32 << 20;

/// The output so far.
#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    middle: String,
    tail: Vec<u8>,
    dropped: usize,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() > 2 * TAIL_BYTES {
            let stretch: Vec<_> = self.tail.drain(..self.tail.len() - TAIL_BYTES).collect();
            self.keep_failures(&stretch);
            self.dropped += stretch.len();
        }
    }

    fn keep_failures(&mut self, stretch: &[u8]) {
        if self.middle.len() >= MIDDLE_BYTES || self.dropped >= SEARCHED_BYTES {
            return;
        }
        let text = printable(&String::from_utf8_lossy(stretch));
        let mut lines = text.lines().filter(|line| line.len() >= SHORTEST_FAILURE);
        if lines.any(|line| LineKind::of(line) <= LineKind::Failure) {
            self.middle.extend([&shorten(&text, FAILURE_BYTES), "\n"]);
        }
    }

    /// Printable, and without secrets.
    pub(crate) fn text(self) -> String {
        let gap = if self.dropped == 0 {
            String::new()
        } else {
            format!("\n[… {} bytes left out …]\n", self.dropped)
        };
        let bytes = [
            &self.head,
            gap.as_bytes(),
            self.middle.as_bytes(),
            &self.tail,
        ]
        .concat();
        // A progress bar redraws its line, and a person would see only the last drawing.
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.split('\n').map(|line| {
            line.trim_end_matches('\r')
                .rsplit('\r')
                .next()
                .unwrap_or_default()
        });
        redact(&printable(&lines.collect::<Vec<_>>().join("\n"))).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_the_middle_of_long_output_is_kept() {
        let mut capture = Capture::default();
        for line in 0..40_000 {
            capture.push(if line == 20_000 {
                b"--- FAIL: TestTotal\n"
            } else {
                b"--- PASS: TestOther\n"
            });
        }
        assert!(capture.text().contains("TestTotal"));
    }

    #[test]
    fn endless_output_keeps_its_ends() {
        let mut capture = Capture::default();
        capture.push(b"start\xff");
        (0..300).for_each(|_| capture.push(&[b'y'; 10_000]));
        capture.push(b"end");
        let text = capture.text();
        assert!(
            text.starts_with("start\u{fffd}")
                && text.ends_with("end")
                && text.contains("bytes left out")
                && text.len() < 240_000
        );
    }
}
