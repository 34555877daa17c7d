//! What a call did in a run. A probe writes a line before each call and one after it: number, ending, text and state.

use smallcode_protocol::text::one_line;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The run never came to it.
    Unreached,
    /// It began, and then the run hung or died.
    Begun,
    /// The text is the value, as code.
    Value,
    /// The same, of all that an iterator gave.
    Listed,
    /// The same, once it was awaited.
    Awaited,
    /// The text is how the value prints, as a string literal.
    Shown,
    /// The project raised the error on purpose. The text is its type.
    Raises,
    /// The function failed in a way that it did not mean to.
    Crashes,
    /// The call is wrong.
    Misused,
    /// The result is an object that no test could write down. Its fields are in the state.
    Object,
    /// Nothing can be said of its result.
    Useless,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub ending: Ending,
    pub text: String,
    /// What else could be seen: an error's message, what it printed, and its objects after it. No test asserts this.
    pub state: String,
}

/// No reader wants a longer expected value.
const LONGEST_VALUE: usize = 300;
const STATE_BYTES: usize = 120;

impl Seen {
    pub fn can_be_asserted(&self) -> bool {
        !matches!(
            self.ending,
            Ending::Unreached
                | Ending::Begun
                | Ending::Crashes
                | Ending::Misused
                | Ending::Object
                | Ending::Useless
        ) && self.text.len() <= LONGEST_VALUE
    }

    /// Whether a test that expects `self` fails on `other`.
    pub fn objects_to(&self, other: &Self) -> bool {
        other.ending != Ending::Unreached
            && (self.ending, &self.text) != (other.ending, &other.text)
    }

    /// `gave 1, and then 2`
    pub fn difference_to(&self, later: &Self) -> String {
        let (was, is) = (self.describe(), later.describe());
        if was != is {
            return format!("gave {was}, and then {is}");
        }
        let [was, is] = [self, later].map(|seen| one_line(&seen.state, STATE_BYTES));
        format!("left {was}, and then {is}")
    }

    /// `[1, 2]`, or `an error, ValueError`
    fn describe(&self) -> String {
        match self.ending {
            Ending::Raises | Ending::Crashes | Ending::Misused => format!(
                "an error, {} {}",
                self.text,
                one_line(&self.state, STATE_BYTES)
            ),
            Ending::Unreached | Ending::Begun => "no result".into(),
            _ => self.text.replace('\x1f', ", "),
        }
    }
}

/// One for each of `count` cases.
pub fn read_seen(record: &str, count: usize) -> Vec<Seen> {
    let mut all = vec![
        Seen {
            ending: Ending::Unreached,
            text: String::new(),
            state: String::new()
        };
        count
    ];
    for line in record.lines() {
        let mut fields = line.splitn(4, '\t');
        let mut next = || fields.next().unwrap_or_default();
        let Some(seen) = next().parse().ok().and_then(|at: usize| all.get_mut(at)) else {
            continue;
        };
        let ending = match next() {
            "begun" => Ending::Begun,
            "value" => Ending::Value,
            "listed" => Ending::Listed,
            "awaited" => Ending::Awaited,
            "shown" => Ending::Shown,
            "raises" => Ending::Raises,
            "crashes" => Ending::Crashes,
            "misused" => Ending::Misused,
            "object" => Ending::Object,
            _ => Ending::Useless,
        };
        *seen = Seen {
            ending,
            text: next().into(),
            state: next().into(),
        };
    }
    all
}
