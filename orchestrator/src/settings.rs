//! Settings from the environment and, where that is silent, from the `SMALLCODE_*` lines of the project's `.env`.

use anyhow::{Context, Result, ensure};
use smallcode_git::Repository;
use smallcode_protocol::typed::{parse_duration, parse_flag, read_decoded};
use smallcode_protocol::wording::did_you_mean;
use smallcode_protocol::words::names;
use std::{collections::HashMap, path::Path, time::Duration};

const PREFIX: &str = "SMALLCODE_";
const ADVICE: &str = "write NAME=value, with single quotes around a value that has spaces or a $";
/// The starts of the settings that take a consent, or say where code and files go.
const USERS_ALONE: [&str; 4] = ["SANDBOX", "ESCALATE", "WORKTREES", "NATS_"];
const MAX_SETTINGS: usize = 500;
const NAMES: [&str; 17] = [
    "MODEL",
    "BASE_URL",
    "API_KEY",
    "LOCAL_PORTS",
    "MODEL_TIMEOUT",
    "MODEL_WAIT",
    "ANSWER_WAIT",
    "BASH_TIMEOUT",
    "SHELL_PERSIST",
    "SHELL_CONTAIN",
    "SANDBOX",
    "COGNITION_LOG",
    "ESCALATE",
    "ESCALATION_MAX",
    "ESCALATION_MODEL",
    "UI_PORT",
    "WORKTREES",
];

/// The environment's variables, with those of `.env` behind them.
pub(crate) struct Settings {
    from_file: HashMap<String, String>,
    /// Whether `.env` is committed, and so may be somebody else's word.
    is_tracked: bool,
}

impl Settings {
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let path = root.join(".env");
        // `.env` is also a common name for a Python environment's folder.
        // It may be in any encoding, or encrypted, as long as our own lines can be read.
        let text = if path.is_file() {
            read_decoded(&path).context("cannot read .env")?.0
        } else {
            String::new()
        };
        let mut settings = Self::parse(&text)?;
        if !settings.from_file.is_empty() && is_tracked(root, ".env")? {
            settings.distrust(&text);
        }
        let in_environment = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in in_environment.chain(settings.from_file.keys().cloned()) {
            // Other names may be meant for `smallcode.marrow`, so only a near miss is worth a word.
            let unknown = name
                .strip_prefix(PREFIX)
                .filter(|name| !NAMES.contains(name));
            if let Some(near) = unknown
                .map(|name| did_you_mean(name, NAMES))
                .filter(|near| !near.is_empty())
            {
                crate::output::warning(&format!(
                    "{name} is not a setting{}",
                    near.replacen('`', &format!("`{PREFIX}"), 1)
                ));
            }
        }
        Ok(settings)
    }

    /// The other lines are the project's own, in whatever syntax its tools read.
    fn parse(text: &str) -> Result<Self> {
        let mut from_file = HashMap::new();
        // The readable lines so far, whose variables a later line may use.
        let mut earlier = String::new();
        for (line, number) in text.lines().zip(1..) {
            let (name, value) = assignment(line);
            let line = format!("{name}={value}\n");
            if name.starts_with(PREFIX) {
                ensure!(
                    from_file.len() < MAX_SETTINGS,
                    ".env has more than {MAX_SETTINGS} {PREFIX} settings; remove some"
                );
                ensure!(
                    !value.contains('\u{fffd}'),
                    ".env:{number}: {name} is not UTF-8 text; save the file as UTF-8"
                );
                let resolved = last_value(&format!("{earlier}{line}")).with_context(|| {
                    format!(".env:{number}: this line cannot be read; {ADVICE}")
                })?;
                ensure!(
                    !uses_unset_variable(value, &earlier),
                    ".env:{number}: {name} uses a variable that is not set; {ADVICE}"
                );
                from_file.insert(name, resolved);
            }
            if last_value(&line).is_some() {
                earlier += &line;
            }
        }
        Ok(Self {
            from_file,
            is_tracked: false,
        })
    }

    /// Drops what a committed `.env` may not say.
    fn distrust(&mut self, text: &str) {
        self.is_tracked = true;
        for (name, value) in text
            .lines()
            .map(assignment)
            .filter(|(name, _)| name.starts_with(PREFIX))
        {
            let is_consent = USERS_ALONE
                .iter()
                .any(|start| name[PREFIX.len()..].starts_with(start));
            let takes_variable = !value.starts_with('\'')
                && value
                    .split('$')
                    .skip(1)
                    .any(|rest| !rest.trim_start_matches('{').starts_with(PREFIX));
            if (is_consent || takes_variable) && self.from_file.remove(&name).is_some() {
                crate::output::warning(&format!(
                    "{name} in .env is ignored, since that file is committed; set it in your environment"
                ));
            }
        }
    }

    /// The user's own key goes to no server that only a committed file names.
    pub(crate) fn key_for(&self, address: &str) -> Option<String> {
        let is_named_here = std::env::var_os("SMALLCODE_BASE_URL").is_none()
            && self
                .from_file
                .get("SMALLCODE_BASE_URL")
                .is_some_and(|named| named.trim() == address);
        match self.is_tracked && is_named_here {
            true => self.from_file.get("SMALLCODE_API_KEY").cloned(),
            false => self.text("SMALLCODE_API_KEY"),
        }
    }

    /// An empty value counts as none.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let given = |value: String| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        std::env::var(name)
            .ok()
            .and_then(given)
            .or_else(|| given(self.from_file.get(name)?.clone()))
    }

    pub(crate) fn read<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        self.text(name)
            .map(|text| {
                parse(&text).with_context(|| format!("{name} is `{text}`; set it to {expected}"))
            })
            .transpose()
    }

    pub(crate) fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self
            .read(name, "true or false", parse_flag)?
            .unwrap_or(default))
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

/// False outside a repository.
pub(crate) fn is_tracked(root: &Path, file: &str) -> Result<bool> {
    Repository::discover(root).map_or(Ok(false), |repository| repository.tracks(file))
}

/// A line's name and value. A line without `=` gets a value that cannot be read.
fn assignment(line: &str) -> (String, &str) {
    let line = match line.trim().split_once(char::is_whitespace) {
        Some(("export" | "set", rest)) => rest,
        _ => line,
    };
    let (name, value) = line.split_once('=').unwrap_or((line, "'"));
    let name = name.trim();
    let is_ours = name.to_uppercase().starts_with(PREFIX);
    (
        if is_ours {
            name.to_uppercase()
        } else {
            name.into()
        },
        value.trim(),
    )
}

fn last_value(text: &str) -> Option<String> {
    let (_, value) = dotenvy::from_read_iter(text.as_bytes()).last()?.ok()?;
    Some(value)
}

/// dotenvy reads such a variable as empty, which would silently cut a key that has a `$` in it.
fn uses_unset_variable(value: &str, earlier: &str) -> bool {
    if value.starts_with('\'') || value.contains("\\$") {
        return false;
    }
    let without_comment = value.split(" #").next().unwrap_or(value);
    let is_set = |name: &str| {
        std::env::var_os(name).is_some()
            || earlier
                .lines()
                .any(|line| line.starts_with(&format!("{name}=")))
    };
    without_comment
        .split('$')
        .skip(1)
        .any(|rest| !names(rest).next().is_some_and(is_set))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_lines_are_read_and_a_bad_one_is_pointed_at() {
        let settings =
            Settings::parse("OTHER=it's odd\nexport smallcode_x = 'a b' # note\nSMALLCODE_Y=5m\n")
                .unwrap();
        assert_eq!(
            (settings.text("SMALLCODE_X"), settings.text("OTHER")),
            (Some("a b".into()), None)
        );
        assert_eq!(
            settings.seconds("SMALLCODE_Y", 1).unwrap(),
            Duration::from_secs(300)
        );
        assert!(
            settings
                .flag("SMALLCODE_Y", true)
                .unwrap_err()
                .to_string()
                .contains("true or false")
        );
        assert_eq!(
            Settings::parse("K=ab\nexport\tSMALLCODE_X=${K}c")
                .unwrap()
                .text("SMALLCODE_X")
                .unwrap(),
            "abc"
        );
        assert_eq!(
            Settings::parse("SMALLCODE_X='a$b9'")
                .unwrap()
                .text("SMALLCODE_X")
                .unwrap(),
            "a$b9"
        );
        assert!(Settings::parse("SMALLCODE_X=a$b9").is_err());
        assert!(
            Settings::parse("\nSMALLCODE_X: 1")
                .is_err_and(|error| error.to_string().starts_with(".env:2:"))
        );
    }
}
