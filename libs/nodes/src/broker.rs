//! The connection to a NATS server.

use crate::address::{Address, Credentials};
use anyhow::{Result, anyhow};
use async_nats::{
    Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, RequestErrorKind, ServerError,
};
use std::time::Duration;
use tokio::sync::watch;

const PATIENCE: Duration = Duration::from_secs(5);
pub(crate) const RECONNECT_EVERY: Duration = Duration::from_secs(1);

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum NoBroker {
    /// It may come.
    #[error("{0}")]
    Unreachable(String),
    /// Trying again would not help.
    #[error("{0}")]
    Refused(String),
}

/// A connection, which comes back by itself when it is cut.
#[derive(Clone)]
pub struct Broker {
    pub(crate) client: Client,
    server: String,
    /// What the server has said against us since.
    objection: watch::Receiver<Option<String>>,
}

fn options(address: &Address) -> Result<ConnectOptions, NoBroker> {
    let options = match address.credentials.clone() {
        None => ConnectOptions::new(),
        Some(Credentials::Seed(seed)) => ConnectOptions::with_nkey(seed),
        Some(Credentials::Password { user, password }) => {
            ConnectOptions::with_user_and_password(user, password)
        }
        Some(Credentials::Jwt(text)) => {
            ConnectOptions::with_credentials(&text).map_err(|error| {
                NoBroker::Refused(format!(
                    "SMALLCODE_NATS_CREDS is damaged ({error}); copy it again"
                ))
            })?
        }
    };
    let options = address.authority.iter().fold(options, |options, file| {
        options.add_root_certificates(file.clone())
    });
    Ok(options
        .require_tls(address.needs_tls)
        .ignore_discovered_servers()
        .connection_timeout(PATIENCE)
        .request_timeout(Some(PATIENCE))
        .ping_interval(PATIENCE)
        .reconnect_delay_callback(|tries| {
            if tries > 1 {
                RECONNECT_EVERY
            } else {
                Duration::ZERO
            }
        }))
}

fn explain(server: &str, error: &ConnectError) -> NoBroker {
    match error.kind() {
        ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
            NoBroker::Refused(format!(
                "the broker at {server} refused the credentials; check SMALLCODE_NATS_CREDS"
            ))
        }
        ConnectErrorKind::Dns | ConnectErrorKind::TimedOut => NoBroker::Unreachable(format!(
            "the broker at {server} cannot be reached ({error})"
        )),
        ConnectErrorKind::Io if !is_tls_failure(error) => NoBroker::Unreachable(format!(
            "the broker at {server} cannot be reached ({error})"
        )),
        _ => NoBroker::Refused(format!(
            "there is no TLS connection to the broker at {server} ({error}); turn TLS on there, and name its certificate in SMALLCODE_NATS_CA"
        )),
    }
}

/// A failed handshake comes as an I/O error.
fn is_tls_failure(error: &ConnectError) -> bool {
    let cause =
        std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::InvalidData)
}

fn objection_in(event: Event) -> Option<String> {
    match event {
        Event::ServerError(ServerError::Other(said)) if said.contains("Permissions Violation") => {
            Some(said)
        }
        Event::ServerError(ServerError::AuthorizationViolation) => {
            Some("authorization violation".into())
        }
        Event::ClientError(said) => {
            Some(said.to_string()).filter(|said| said.contains("authorization violation"))
        }
        _ => None,
    }
}

impl Broker {
    pub(crate) async fn connect(address: &Address, inbox: &str) -> Result<Self, NoBroker> {
        let server = address.server.clone();
        let (objecting, objection) = watch::channel(None);
        let options = options(address)?
            .custom_inbox_prefix(inbox)
            .event_callback(move |event| {
                if let Some(said) = objection_in(event) {
                    objecting.send_replace(Some(said));
                }
                std::future::ready(())
            });
        let client = options
            .connect(format!("nats://{server}"))
            .await
            .map_err(|error| explain(&server, &error))?;
        let broker = Self {
            client,
            server,
            objection,
        };
        if broker.is_open() && !address.is_loopback {
            return Err(NoBroker::Refused(format!(
                "the broker at {} asks nobody for credentials, so anybody could run commands on its nodes; give it users, as deploy/nats.conf does",
                broker.server
            )));
        }
        Ok(broker)
    }

    /// Whether it lets anybody in.
    pub fn is_open(&self) -> bool {
        !self.client.server_info().auth_required
    }

    /// Ends when the server forbids something.
    pub(crate) async fn objection(&self) -> NoBroker {
        let mut objection = self.objection.clone();
        let said = objection
            .wait_for(Option::is_some)
            .await
            .map(|said| said.clone().unwrap_or_default());
        NoBroker::Refused(format!(
            "the broker at {} does not allow this ({}); `up` and `node` each need their own credentials in SMALLCODE_NATS_CREDS",
            self.server,
            said.unwrap_or_else(|_| "it closed the connection".into())
        ))
    }

    /// Makes sure that all said so far was allowed, and that `subject` is too. Nobody may listen on it.
    pub(crate) async fn confirm(&self, subject: String) -> Result<(), NoBroker> {
        tokio::select! {
            biased;
            refusal = self.objection() => Err(refusal),
            asked = self.client.request(subject, Default::default()) => match asked {
                Err(error) if error.kind() != RequestErrorKind::NoResponders => Err(self.unreachable(anyhow!(error))),
                _ => Ok(()),
            },
        }
    }

    pub(crate) fn unreachable(&self, cause: anyhow::Error) -> NoBroker {
        NoBroker::Unreachable(format!(
            "the broker at {} does not answer ({cause:#})",
            self.server
        ))
    }
}
