//! Where the broker is, and how to prove who we are to it.

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use smallcode_protocol::typed::read_typed;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use url::Url;

const DEFAULT_PORT: u16 = 4222;

/// What proves a client's identity.
#[derive(Clone, PartialEq)]
pub(crate) enum Credentials {
    /// A `.creds` file's text.
    Jwt(String),
    Seed(String),
    Password {
        user: String,
        password: String,
    },
}

/// A broker's address, with what it takes to connect.
#[derive(Clone)]
pub struct Address {
    /// `host:port`
    pub(crate) server: String,
    pub(crate) is_loopback: bool,
    pub(crate) needs_tls: bool,
    pub(crate) credentials: Option<Credentials>,
    /// Certificates to trust in place of the system's.
    pub(crate) authority: Option<PathBuf>,
}

impl Credentials {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.contains("BEGIN NATS USER JWT") {
            return Some(Self::Jwt(format!("{text}\n")));
        }
        let mut lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let first = lines.next()?;
        match first.split_once(':') {
            Some((user, password)) if lines.next().is_none() => Some(Self::Password {
                user: user.trim().into(),
                password: password.trim().into(),
            }),
            Some(_) => None,
            None => first.starts_with("SU").then(|| Self::Seed(first.into())),
        }
    }

    fn read(file: &Path) -> Result<Self> {
        let name = file.display();
        let text = read_typed(file)
            .with_context(|| format!("cannot read SMALLCODE_NATS_CREDS, {name}"))?;
        Self::parse(&text).with_context(|| {
            format!("{name} holds no credentials; write one line USER:PASSWORD, an NKey seed, or a .creds file")
        })
    }

    fn within(url: &Url) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Some(Self::Password {
            user: decoded(url.username()),
            password: decoded(url.password()?),
        })
    }
}

impl Address {
    /// Whoever can publish a job runs commands on every node, so beyond loopback it takes TLS and credentials.
    pub fn new(
        typed: &str,
        credentials: Option<&Path>,
        authority: Option<PathBuf>,
    ) -> Result<Self> {
        let form = "the broker's address cannot be read; write it as nats://HOST:PORT";
        let typed = typed.trim();
        let url = if typed.contains("://") {
            Url::parse(typed)
        } else {
            Url::parse(&format!("nats://{typed}"))
        };
        let url = url
            .ok()
            .filter(|url| ["nats", "tls"].contains(&url.scheme()))
            .context(form)?;
        let host = url.host_str().context(form)?.to_lowercase();
        let is_loopback = host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: IpAddr| ip.is_loopback());
        let credentials = match credentials {
            Some(file) => Some(Credentials::read(file)?),
            None if is_loopback => Credentials::within(&url),
            None => bail!(
                "{host} is beyond loopback, where a broker needs TLS and credentials; put USER:PASSWORD in a file, and name that in SMALLCODE_NATS_CREDS"
            ),
        };
        if let Some(file) = &authority {
            ensure!(
                file.is_file(),
                "SMALLCODE_NATS_CA names {}, which is not a file",
                file.display()
            );
        }
        Ok(Self {
            server: format!("{host}:{}", url.port().unwrap_or(DEFAULT_PORT)),
            is_loopback,
            needs_tls: !is_loopback || url.scheme() == "tls" || authority.is_some(),
            credentials,
            authority,
        })
    }

    /// `host:port`, which holds no secret.
    pub fn server(&self) -> &str {
        &self.server
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_loopback_it_takes_tls_and_a_credentials_file() {
        for typed in ["127.0.0.1", "nats://localhost:4222", " nats://[::1]:4222/ "] {
            assert!(
                !Address::new(typed, None, None).unwrap().needs_tls,
                "{typed}"
            );
        }
        for typed in [
            "broker.example",
            "nats://me:secret@broker.example",
            "tls://127.0.0.1.example",
        ] {
            let refusal = Address::new(typed, None, None).err().unwrap().to_string();
            assert!(
                refusal.contains("SMALLCODE_NATS_CREDS") && !refusal.contains("secret"),
                "{refusal}"
            );
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}# ours\r\nme:a:b\r\n").unwrap();
        let address = Address::new("nats://broker.example", Some(file.path()), None).unwrap();
        assert!(address.needs_tls && address.server == "broker.example:4222");
        assert!(
            address.credentials
                == Some(Credentials::Password {
                    user: "me".into(),
                    password: "a:b".into()
                })
        );
    }
}
