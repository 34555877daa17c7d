//! How much a model is shown, and how much it may write and try. The figures suit models of 1 to 8 billion parameters.

use smallcode_protocol::experience::ModelExperience;
use std::time::Duration;

/// Code runs to a little more than this.
const BYTES_PER_TOKEN: usize = 3;
/// A thought gets what the model writes in this time, within these bounds in tokens.
const THOUGHT_SECONDS: f64 = 60.0;
const LEAST_THOUGHT: usize = 256;
const LONGEST_THOUGHT: usize = 2048;

/// The limits for one model. Sizes are in bytes unless their names say tokens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) shown: Shown,
    pub(crate) turns: Turns,
    pub(crate) samples: Samples,
    pub(crate) thought_tokens: usize,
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
    pub(crate) explanation: usize,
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
}

/// How many short questions are asked, and how long their answers may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Samples {
    /// In a task's first attempt, whose conversation needs most of its time.
    pub(crate) at_first: Allowance,
    pub(crate) in_full: Allowance,
    pub(crate) with_thought: Allowance,
    /// After a large change has passed, in search of a smaller one or a second opinion.
    pub(crate) after_a_pass: Allowance,
    /// About one diagnostic, in each attempt.
    pub(crate) per_diagnostic: u32,
    /// About one rule in a row, in each attempt, before it is left for later.
    pub(crate) per_rule: u32,
    /// About one file, before what has been mended lands.
    pub(crate) per_landing: usize,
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
    pub(crate) fn new(window: usize, model: &ModelExperience) -> Self {
        let speed = model.speed.tokens_per_second();
        let thought = speed.map_or(LONGEST_THOUGHT, |speed| (speed * THOUGHT_SECONDS) as usize);
        let thought_tokens = thought
            .clamp(LEAST_THOUGHT, LONGEST_THOUGHT)
            .min(window / 4);
        // Where every turn reads it all again, a long conversation costs the square of its length.
        let window = if model.rereads_prompts() {
            window.min(8192) / 2
        } else {
            window
        };
        Self {
            thought_tokens,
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
                surroundings: 700,
                explanation: 700,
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
                at_first: Allowance {
                    samples: 64,
                    tokens: 1200,
                },
                in_full: Allowance {
                    samples: 96,
                    tokens: 4000,
                },
                with_thought: Allowance {
                    samples: 2,
                    tokens: 4000,
                },
                after_a_pass: Allowance {
                    samples: 6,
                    tokens: 150,
                },
                per_diagnostic: 2,
                per_rule: 6,
                per_landing: 16,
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
