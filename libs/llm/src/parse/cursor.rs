//! A position in a reply that only moves forward, which keeps every parser linear.

/// A position in a text that is being parsed.
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(rest: &'a str) -> Self {
        Self { rest }
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    pub(super) fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    pub(super) fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()))
    }

    /// Skips white space, and tells whether the text comes next.
    pub(super) fn sees(&mut self, text: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.starts_with(text)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.sees(text).then(|| self.take(text.len())).is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    pub(super) fn name(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.take_while(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    }

    /// The text before the closer. Without one, the whole rest is used up.
    pub(super) fn until(&mut self, closer: &str) -> Option<&'a str> {
        self.until_followed(closer, &[""])
    }

    /// The text before the first closer that one of `followers` comes after; an earlier closer is data.
    pub(super) fn until_followed(&mut self, closer: &str, followers: &[&str]) -> Option<&'a str> {
        let followed = |at: &usize| {
            let after = self.rest[at + closer.len()..].trim_start();
            followers.iter().any(|follower| after.starts_with(follower))
        };
        let Some(at) = self
            .rest
            .match_indices(closer)
            .map(|(at, _)| at)
            .find(followed)
        else {
            self.rest = "";
            return None;
        };
        Some(&self.take(at + closer.len())[..at])
    }
}
