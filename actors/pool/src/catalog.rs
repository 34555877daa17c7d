//! The models of a run, the servers that they live on, and what those say about them.

use anyhow::{Result, bail};
use smallcode_llm::{Api, CallError, CallFormat, Endpoint, ModelProfile, Offer, Survey};
use smallcode_marrow::program::Model;
use smallcode_protocol::wording::{did_you_mean, some_of};

const USUAL_PORTS: [u16; 5] = [11434, 1234, 8080, 9931, 8000];
const UNKNOWN_WINDOW: usize = 8192;
/// A model this small that writes more than this has started to repeat itself.
const TINY_PARAMETERS: u64 = 400_000_000;
const TINY_OUTPUT: usize = 320;

/// A run's servers and the models on them.
#[derive(Debug, Default)]
pub struct ModelCatalog {
    pub servers: Vec<Server>,
    pub members: Vec<ServedModel>,
}

/// A model server.
#[derive(Debug)]
pub struct Server {
    pub name: String,
    pub command: Option<String>,
    base: String,
}

/// One model on one server.
#[derive(Debug)]
pub struct ServedModel {
    pub server: usize,
    pub declared: Model,
}

/// What a server said, for the members that live on it.
#[derive(Debug)]
pub struct Examined {
    pub kind: &'static str,
    pub slots: usize,
    pub endpoints: Vec<(usize, Endpoint)>,
    /// The size of its largest member, if it says.
    pub parameters: Option<u64>,
}

/// All that a server said: `profiles` go with the endpoints, in their order.
#[derive(Debug)]
pub struct ServerReport {
    pub examined: Examined,
    pub profiles: Vec<ModelProfile>,
}

impl ServedModel {
    pub fn name(&self) -> &str {
        self.declared.name.as_ref().unwrap_or(&self.declared.label)
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.declared.label.eq_ignore_ascii_case(name) || self.name().eq_ignore_ascii_case(name)
    }

    fn endpoint(&self, base: &str, survey: &Survey) -> Result<(Endpoint, Offer), CallError> {
        let model = &self.declared;
        let Some(offer) = model
            .name
            .as_ref()
            .map_or_else(|| survey.best(), |name| survey.find(name))
        else {
            let names: Vec<_> = survey
                .offers
                .iter()
                .map(|offer| offer.name.as_str())
                .collect();
            let lacks = model
                .name
                .as_ref()
                .map_or("no local chat model".into(), |name| {
                    format!("no model `{name}`")
                });
            let near = did_you_mean(self.name(), names.iter().copied());
            return Err(CallError::Refused(format!(
                "it has {lacks}; it offers {}{near}",
                some_of(&names, 20)
            )));
        };
        let endpoint = Endpoint {
            api: survey.api,
            base: base.into(),
            key: model.api_key.clone(),
            model: offer.name.clone(),
            window: model
                .context_window
                .or(offer.window)
                .unwrap_or(UNKNOWN_WINDOW),
            max_output: model.max_output.or(offer
                .parameters
                .filter(|count| *count < TINY_PARAMETERS)
                .map(|_| TINY_OUTPUT)),
            temperature: model.temperature.or(offer.temperature()),
            format: model.tools.unwrap_or(if offer.tools == Some(false) {
                CallFormat::Blocks
            } else {
                CallFormat::Native
            }),
        };
        Ok((endpoint, offer))
    }
}

impl ModelCatalog {
    /// Declarations without an endpoint are left out.
    pub fn new(models: impl IntoIterator<Item = Model>) -> Result<Self> {
        let mut catalog = Self::default();
        for declared in models {
            let Some(base) = declared.endpoint.clone() else {
                continue;
            };
            let name = smallcode_llm::server_name(&base);
            let server = catalog
                .servers
                .iter()
                .position(|server| server.name == name)
                .unwrap_or_else(|| {
                    catalog.servers.push(Server {
                        name: name.clone(),
                        command: None,
                        base,
                    });
                    catalog.servers.len() - 1
                });
            match (&mut catalog.servers[server].command, &declared.command) {
                (Some(one), Some(other)) if one != other => {
                    bail!("two commands would start {name}; keep one")
                }
                (command @ None, given) => command.clone_from(given),
                _ => {}
            }
            catalog.members.push(ServedModel { server, declared });
        }
        Ok(catalog)
    }

    pub async fn examine(&self, at: usize) -> Result<Examined, CallError> {
        Ok(self.report(at, false).await?.examined)
    }

    /// A server that `has_listed` models before, and now lists none, is a proxy whose backend is away.
    pub async fn report(&self, at: usize, has_listed: bool) -> Result<ServerReport, CallError> {
        let Server { name, base, .. } = &self.servers[at];
        let members = || {
            self.members
                .iter()
                .enumerate()
                .filter(|(_, member)| member.server == at)
        };
        let examining = async {
            let key = members().find_map(|(_, member)| member.declared.api_key.as_ref());
            let survey = smallcode_llm::survey(base, key).await?;
            if has_listed && survey.offers.is_empty() {
                return Err(CallError::Unreachable("it lists no models any more".into()));
            }
            let slots = self.declared_slots(at).or(survey.slots).unwrap_or(1);
            let mut examined = Examined {
                kind: survey.kind,
                slots,
                endpoints: Vec::new(),
                parameters: None,
            };
            let mut profiles = Vec::new();
            for (position, member) in members() {
                let (endpoint, offer) = member.endpoint(base, &survey)?;
                examined.endpoints.push((position, endpoint));
                examined.parameters = examined.parameters.max(offer.parameters);
                // Ollama loads a model with the window that is asked for, so there is nothing more to learn.
                let is_settled =
                    survey.api == Api::Ollama && member.declared.context_window.is_some();
                profiles.push(if is_settled {
                    offer.profile().loaded()
                } else {
                    offer.profile()
                });
            }
            Ok(ServerReport { examined, profiles })
        };
        examining.await.map_err(|failure| match failure {
            CallError::Refused(why) => refusal(name, &why),
            other => other,
        })
    }

    pub(crate) fn declared_slots(&self, server: usize) -> Option<usize> {
        self.members
            .iter()
            .filter(|member| member.server == server)
            .find_map(|member| member.declared.slots)
    }

    pub async fn examine_all(&self) -> Vec<Result<Examined, CallError>> {
        futures_util::future::join_all((0..self.servers.len()).map(|server| self.examine(server)))
            .await
    }
}

pub(crate) fn refusal(server: &str, why: &str) -> CallError {
    CallError::Refused(format!("{server}: {why}"))
}

/// The best local coding model of each server that listens on a usual loopback port, or on `ports`.
pub async fn discover(ports: Option<Vec<u16>>) -> Vec<Model> {
    let look = async |port: u16| {
        let base = format!("http://127.0.0.1:{port}/v1");
        let offer = smallcode_llm::survey(&base, None).await.ok()?.best()?;
        Some(Model {
            label: offer.name.clone(),
            name: Some(offer.name),
            endpoint: Some(base),
            ..Model::default()
        })
    };
    let ports = ports.unwrap_or(USUAL_PORTS.into());
    futures_util::future::join_all(ports.into_iter().map(look))
        .await
        .into_iter()
        .flatten()
        .collect()
}
