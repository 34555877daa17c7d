//! Confines with macOS's Seatbelt, through `sandbox-exec`.

use crate::policy::{Access, DEVICES, Network, Policy};
use std::ffi::OsString;
use std::path::Path;

/// Of two rules that match, the later one counts.
const START: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data file-ioctl (subpath "/dev/fd") (literal "/dev/ptmx") (regex #"^/dev/ttys[0-9]+$"))
"#;
const OPEN_NETWORK: &str = r#"(allow system-socket)
(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// What comes before the command. Paths go as parameters, so that none needs quoting.
pub(crate) fn wrapper(policy: &Policy) -> Vec<OsString> {
    let mut rules: Vec<(&Path, &str)> = DEVICES
        .map(|device| (Path::new(device), "allow file-read* file-write-data"))
        .into();
    rules.extend(
        policy
            .covered
            .iter()
            .map(|path| (path.as_path(), "deny file-read-data")),
    );
    rules.extend(policy.places.iter().map(|place| {
        let rule = if place.access == Access::Write {
            "allow file-read* file-write*"
        } else {
            "allow file-read*"
        };
        (place.source.as_path(), rule)
    }));
    rules.sort_by_key(|(path, _)| path.components().count());

    let mut profile = START.to_owned();
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    for (number, (path, rule)) in rules.into_iter().enumerate() {
        profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
        words.push(format!("-DP{number}={}", path.display()).into());
    }
    if policy.network == Network::Open {
        profile += OPEN_NETWORK;
    }
    words.extend(["-p".into(), profile.into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Mechanism, Place};

    #[test]
    fn the_profile_denies_by_default_and_inner_paths_have_the_last_word() {
        let place = |path: &str, access| Place {
            source: path.into(),
            at: path.into(),
            access,
        };
        let places = vec![
            place("/opt/me/\"tree\"", Access::Write),
            place("/opt", Access::Read),
        ];
        let policy = Policy {
            mechanism: Mechanism::Seatbelt,
            places,
            covered: vec!["/opt/me".into()],
            network: Network::Unwanted,
            folder: "/".into(),
        };
        let words: Vec<_> = wrapper(&policy)
            .into_iter()
            .map(|word| word.into_string().unwrap())
            .collect();
        let profile = words.last().unwrap();
        let rule_for = |path: &str| {
            let name = words
                .iter()
                .find_map(|word| {
                    word.strip_prefix("-D")?
                        .strip_suffix(path)?
                        .strip_suffix('=')
                })
                .unwrap();
            profile
                .lines()
                .enumerate()
                .find(|(_, line)| line.contains(&format!("\"{name}\"")))
                .unwrap()
        };
        let rules = ["/opt", "/opt/me", "/opt/me/\"tree\""].map(rule_for);
        assert!(
            rules.is_sorted() && profile.contains("(deny default)") && !profile.contains("network")
        );
        let starts = [
            "(allow file-read* (",
            "(deny file-read-data",
            "(allow file-read* file-write*",
        ];
        assert!(
            rules
                .iter()
                .zip(starts)
                .all(|((_, rule), start)| rule.starts_with(start)),
            "{rules:?}"
        );
    }
}
