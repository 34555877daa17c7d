//! How much a model is shown, and how much it may write and try. The figures suit models of 1 to 8 billion parameters.

use std::time::Duration;

/// Code runs to a little more than this.
const BYTES_PER_TOKEN: usize = 3;

/// The limits for one model. Sizes are in bytes unless their names say tokens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) shown: Shown,
    pub(crate) turns: Turns,
    pub(crate) samples: Samples,
}

/// How much of each thing a message holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    /// Code in a first message. A larger window is better spent on the conversation than on guesses.
    pub(crate) code: usize,
    pub(crate) code_for_planning: usize,
    /// Memory, search hits and AGENTS.md, each.
    pub(crate) background: usize,
    pub(crate) agent_rules_in_blocks: usize,
    /// A diff, or the files under `read` in a sample.
    pub(crate) attachment: usize,
    pub(crate) tool_result: usize,
    pub(crate) check_output: usize,
    /// Less, since the test's source is shown already, and many runners print it again.
    pub(crate) check_output_beside_test: usize,
    pub(crate) earlier_failure: usize,
    /// The smallest models are lost in more than this of a failure.
    pub(crate) feedback_in_blocks: usize,
    pub(crate) cause: usize,
    pub(crate) command: usize,
    /// A file up to this size is asked for whole, which is the easiest thing for the smallest models.
    pub(crate) whole_file: usize,
    /// The largest function or statement that a sample is asked to write.
    pub(crate) sampled_code: usize,
    pub(crate) test_in_sample: usize,
    /// Imports, or the fields of a method's type.
    pub(crate) declarations: usize,
    pub(crate) agent_rules_in_sample: usize,
    /// The definition around a statement that a diagnostic names.
    pub(crate) surroundings: usize,
    pub(crate) diagnostic: usize,
}

/// When a conversation ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turns {
    pub(crate) in_all: u32,
    pub(crate) in_a_step: u32,
    /// How often a failing check's output goes back to the model.
    pub(crate) feedback: usize,
    /// How often the estimate of the window shrinks when a server counts more tokens than we did.
    pub(crate) overflows: u32,
    pub(crate) silent: u32,
    pub(crate) failed_edits: u32,
    /// Of one call with one result, among the calls that are `remembered`.
    pub(crate) repeats: usize,
    pub(crate) remembered: usize,
    /// Of one call whose result differs each time.
    pub(crate) in_a_row: usize,
}

/// When the short questions end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) samples: usize,
    pub(crate) tokens: u64,
    /// Replies in a row that hold no code.
    pub(crate) without_code: u32,
}

/// How many short questions are asked, and how long their answers may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Samples {
    pub(crate) in_full: Allowance,
    /// Where a conversation follows, which needs most of the attempt's time.
    pub(crate) at_first: Allowance,
    /// Rewrites of diagnostics in a row that are not kept, before the attempt ends.
    pub(crate) misses: usize,
    /// The same, before the next diagnostic has its turn.
    pub(crate) misses_per_diagnostic: usize,
    /// Of the samples that are due together, only this many of the nearest are checked.
    pub(crate) checked_at_once: usize,
    /// Many samples loop for ever, so their checks get this, and a few times what the base took.
    pub(crate) least_deadline: Duration,
    pub(crate) new_body_tokens: usize,
    pub(crate) expression_tokens: usize,
    /// Beyond the size of the code, for a reply that is begun for the model and for one that is not.
    pub(crate) spare_tokens: usize,
    pub(crate) prose_tokens: usize,
    /// A question's first answer is the model's likeliest. Later ones must differ.
    pub(crate) later_temperature: f64,
}

pub(crate) fn tokens_in(bytes: usize) -> usize {
    bytes / BYTES_PER_TOKEN
}

impl Limits {
    /// `window` is in tokens. As a number of bytes, it is therefore about a third of the window.
    pub(crate) fn for_window(window: usize) -> Self {
        Self {
            shown: Shown {
                code: window.min(32_000),
                code_for_planning: window.min(16_000),
                background: (window / 4).min(6000),
                agent_rules_in_blocks: window / 8,
                attachment: window / 3,
                tool_result: (window * 3 / 5).min(16_000),
                check_output: (window / 4).min(3000),
                check_output_beside_test: (window / 10).min(3000),
                earlier_failure: (window / 8).min(1500),
                feedback_in_blocks: 600,
                cause: 300,
                command: 600,
                whole_file: 600,
                sampled_code: window * 2 / 3,
                test_in_sample: 600,
                declarations: 500,
                agent_rules_in_sample: 400,
                surroundings: 1200,
                diagnostic: 400,
            },
            turns: Turns {
                in_all: 100,
                in_a_step: 20,
                feedback: 3,
                overflows: 3,
                silent: 3,
                failed_edits: 5,
                repeats: 4,
                remembered: 10,
                in_a_row: 7,
            },
            samples: Samples {
                in_full: Allowance {
                    samples: 64,
                    tokens: 4000,
                    without_code: 3,
                },
                at_first: Allowance {
                    samples: 24,
                    tokens: 1200,
                    without_code: 1,
                },
                misses: 16,
                misses_per_diagnostic: 4,
                checked_at_once: 8,
                least_deadline: Duration::from_secs(5),
                new_body_tokens: 100,
                expression_tokens: 40,
                spare_tokens: 24,
                prose_tokens: 300,
                later_temperature: 0.8,
            },
        }
    }
}
