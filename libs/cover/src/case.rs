//! One call of a function, with what it needs.

use smallcode_protocol::words::names;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// The words of its name.
    pub about: Vec<String>,
    pub setup: Vec<String>,
    pub call: String,
    /// The result that the function's documentation gives.
    pub documented: Option<String>,
}

impl Case {
    pub fn code(&self) -> String {
        self.setup
            .iter()
            .chain([&self.call])
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Whether no argument is empty, nothing, zero or negative, which a function may well not be meant for.
    pub fn is_ordinary(&self) -> bool {
        let code: String = self.code().split_whitespace().collect();
        let is_odd = |part: &str| code.contains(part);
        let has_odd_word =
            names(&code).any(|name| ["None", "null", "nil", "undefined", "0"].contains(&name));
        !has_odd_word
            && !["[]", "{}", "()", "\"\"", "''", "-"]
                .into_iter()
                .any(is_odd)
    }
}
