//! Settings from the environment and, where that is silent, from the `SMALLCODE_*` lines of the project's `.env`.

use anyhow::{Context, Result, anyhow};
use smallcode_protocol::layout::if_found;
use smallcode_protocol::text::{parse_duration, parse_flag, read_typed};
use std::{collections::HashMap, path::Path, time::Duration};

const PREFIX: &str = "SMALLCODE_";

pub(crate) struct Settings {
    from_file: HashMap<String, String>,
}

impl Settings {
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let path = root.join(".env");
        // `.env` is also a common name for a Python environment's folder.
        let text = if path.is_file() { if_found(read_typed(&path)).context("cannot read .env")? } else { None };
        Self::parse(&text.unwrap_or_default())
    }

    /// The other lines are the project's own, in whatever syntax its tools read.
    fn parse(text: &str) -> Result<Self> {
        let mut from_file = HashMap::new();
        for (line, number) in text.lines().zip(1..) {
            let line = line.trim().trim_start_matches("export ").trim_start();
            if !line.to_uppercase().starts_with(PREFIX) {
                continue;
            }
            let mistake = || {
                anyhow!(
                    ".env:{number}: this line cannot be read; write NAME=value, with quotes around a value that has spaces"
                )
            };
            let (name, value) = line.split_once('=').ok_or_else(mistake)?;
            let line = format!("{}={}", name.trim().to_uppercase(), value.trim());
            from_file
                .extend([dotenvy::from_read_iter(line.as_bytes()).next().and_then(Result::ok).ok_or_else(mistake)?]);
        }
        Ok(Self { from_file })
    }

    /// An empty value counts as none.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let given = |value: String| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        std::env::var(name).ok().and_then(given).or_else(|| given(self.from_file.get(name)?.clone()))
    }

    pub(crate) fn read<T>(&self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(name)
            .map(|text| parse(&text).with_context(|| format!("{name} is `{text}`; set it to {expected}")))
            .transpose()
    }

    pub(crate) fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.read(name, "true or false", parse_flag)?.unwrap_or(default))
    }

    pub(crate) fn seconds(&self, name: &str, default: u64) -> Result<Duration> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let may_be_zero = name.ends_with("_WAIT");
        let parse = |text: &str| parse_duration(text).filter(|time| may_be_zero || !time.is_zero());
        Ok(self
            .read(name, "a number of seconds, such as 300", parse)?
            .unwrap_or(Duration::from_secs(default))
            .min(YEAR))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_lines_are_read_and_a_bad_one_is_pointed_at() {
        let settings = Settings::parse("OTHER=it's odd\nexport smallcode_x = 'a b' # note\nSMALLCODE_Y=5m\n").unwrap();
        assert_eq!((settings.text("SMALLCODE_X"), settings.text("OTHER")), (Some("a b".into()), None));
        assert_eq!(settings.seconds("SMALLCODE_Y", 1).unwrap(), Duration::from_secs(300));
        assert!(settings.flag("SMALLCODE_Y", true).unwrap_err().to_string().contains("true or false"));
        assert!(Settings::parse("\nSMALLCODE_X: 1").is_err_and(|error| error.to_string().starts_with(".env:2:")));
    }
}
