//! Checks `prompt`: its parameters, template, types and constraints.

use super::diagnostics::Span;
use super::parser::{Declaration, Field, Form, Value};
use super::values::{Checker, items};
use crate::program::{Bound, Cache, Constraint, OnInvalid, Piece, Prompt, Retry, Rule, Type};
use smallcode_llm::CallFormat;
use smallcode_protocol::wording::did_you_mean;

const FIELDS: &[&str] = &[
    "model",
    "router",
    "system",
    "template",
    "returns",
    "timeout",
    "max_output",
    "temperature",
    "cache",
    "retry",
    "constraints",
    "validate",
    "on_invalid",
];

impl Checker<'_> {
    pub(super) fn prompt(&mut self, declaration: &Declaration) -> Prompt {
        let name = &declaration.name;
        let built_in = self.base.prompt(&name.text);
        // The product reads the reply, so an override keeps the texts and the type that it does not restate.
        let mut prompt = built_in.cloned().map_or_else(
            Prompt::default,
            |Prompt {
                 system,
                 template,
                 returns,
                 parameters,
                 ..
             }| Prompt {
                system,
                template,
                returns,
                parameters,
                ..Prompt::default()
            },
        );
        prompt.name = name.text.clone();
        for Field { key, value } in &declaration.parameters {
            let kind = self.kind(value).unwrap_or_default();
            match (
                built_in,
                prompt
                    .parameters
                    .iter()
                    .any(|(known, _)| *known == key.text),
            ) {
                (None, false) => prompt.parameters.push((key.text.clone(), kind)),
                (None, true) => self
                    .diagnostics
                    .error(&key.span, "another parameter has this name"),
                (Some(_), true) => {}
                (Some(_), false) => {
                    let given = prompt
                        .parameters
                        .iter()
                        .map(|(name, _)| name.as_str())
                        .collect::<Vec<_>>()
                        .join(", ");
                    self.diagnostics.error(
                        &key.span,
                        format!(
                            "`{}` is never given `{}`, only {given}",
                            name.text, key.text
                        ),
                    );
                }
            }
        }
        let mut fields = self.fields(&declaration.fields, FIELDS, &["idempotent"]);
        // Constraints are checked against the return type, wherever that stands.
        fields.sort_by_key(|(name, _)| *name == "constraints");
        for (field, value) in fields {
            self.prompt_field(field, value, &mut prompt);
            if field == "returns"
                && built_in.map_or(
                    prompt.returns == Type::ToolCalls && name.text != "agent",
                    |own| own.returns != prompt.returns,
                )
            {
                self.diagnostics.error(
                    &value.span,
                    "this prompt cannot return that type; leave `returns` out",
                );
            }
            if prompt.returns == Type::ToolCalls
                && matches!(
                    field,
                    "cache" | "constraints" | "validate" | "on_invalid" | "retry"
                )
            {
                self.diagnostics.warn(
                    &value.span,
                    format!(
                        "`{field}` has no effect on `agent`: the worker reads and retries its turns"
                    ),
                );
            }
        }
        if prompt.model.is_some() && prompt.router.is_some() {
            self.diagnostics
                .error(&name.span, "give `model` or `router`, not both");
        }
        prompt
    }

    fn prompt_field(&mut self, field: &str, value: &Value, prompt: &mut Prompt) {
        match field {
            "model" => prompt.model = self.named("model", value),
            "router" => prompt.router = self.named("router", value),
            "system" if matches!(value.form, Form::Object(_)) => {
                let formats = [CallFormat::Native, CallFormat::Schema, CallFormat::Blocks]
                    .map(CallFormat::name);
                for (format, text) in self.object(value, &formats) {
                    prompt.system[formats
                        .iter()
                        .position(|known| *known == format)
                        .unwrap_or(0)] = self.text(text);
                }
            }
            "system" => prompt.system = [self.text(value), None, None],
            "template" => prompt.template = self.template(value, prompt).or(prompt.template.take()),
            "returns" => prompt.returns = self.kind(value).unwrap_or_default(),
            "timeout" => prompt.timeout = self.duration(value),
            "max_output" => prompt.max_output = self.count(value, 100_000_000),
            "temperature" => prompt.temperature = self.number(value, 0.0..=2.0),
            "cache" => prompt.cache = self.cache(value, prompt),
            "retry" => prompt.retry = self.retry(value),
            "constraints" => {
                prompt.constraints = items(value)
                    .iter()
                    .filter_map(|one| self.constraint(one, prompt))
                    .collect()
            }
            "validate" => {
                prompt.unvalidated = self.choice(value, &["schema_only", "none"]) == Some("none")
            }
            _ => {
                prompt.on_invalid =
                    match self.choice(value, &["fail", "retry", "retry_with_repair_prompt"]) {
                        Some("fail") => OnInvalid::Fail,
                        Some("retry") => OnInvalid::Retry,
                        _ => OnInvalid::Repair,
                    };
            }
        }
    }

    fn kind(&mut self, value: &Value) -> Option<Type> {
        Some(match &value.form {
            Form::List(items) if items.len() == 1 => Type::List(self.kind(&items[0])?.into()),
            Form::Object(fields) => Type::Object(
                fields
                    .iter()
                    .filter_map(|field| Some((field.key.text.clone(), self.kind(&field.value)?)))
                    .collect(),
            ),
            _ => match self.choice(
                value,
                &[
                    "string",
                    "int",
                    "uint",
                    "float",
                    "bool",
                    "json",
                    "tool_calls",
                ],
            )? {
                "int" => Type::Int,
                "uint" => Type::Uint,
                "float" => Type::Float,
                "bool" => Type::Bool,
                "json" => Type::Json,
                "tool_calls" => Type::ToolCalls,
                _ => Type::String,
            },
        })
    }

    fn parameter<'p>(
        &mut self,
        name: &str,
        span: &Span,
        prompt: &'p Prompt,
    ) -> Option<&'p (String, Type)> {
        prompt
            .parameters
            .iter()
            .find(|(known, _)| known == name)
            .or_else(|| {
                let hint = did_you_mean(
                    name,
                    prompt.parameters.iter().map(|(known, _)| known.as_str()),
                );
                self.wrong(span, format!("the prompt has no parameter `{name}`{hint}"))
            })
    }

    fn template(&mut self, value: &Value, prompt: &Prompt) -> Option<Vec<Piece>> {
        let text = self.text(value)?;
        if text.starts_with("extension_point:") {
            self.diagnostics.warn(
                &value.span,
                "an `extension_point` template is not run; the built-in or a plain one stands in",
            );
            return None;
        }
        let mut parts = text.split("{{");
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().into())];
        for part in parts {
            let is_name = |name: &str| {
                !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            };
            match part
                .split_once("}}")
                .filter(|(name, _)| is_name(name.trim()))
            {
                Some((name, rest)) => {
                    pieces.extend(
                        self.parameter(name.trim(), &value.span, prompt)
                            .map(|(name, _)| Piece::Parameter(name.clone())),
                    );
                    pieces.push(Piece::Text(rest.into()));
                }
                None => pieces.push(Piece::Text(format!("{{{{{part}"))),
            }
        }
        Some(pieces)
    }

    fn cache(&mut self, whole: &Value, prompt: &Prompt) -> Option<Cache> {
        let fields = self.object(whole, &["key", "ttl"]);
        let field = |name| {
            fields
                .iter()
                .find(|field| field.0 == name)
                .map(|field| field.1)
        };
        let key = match field("key") {
            None => prompt
                .parameters
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
            Some(Value {
                form: Form::Call(function, arguments),
                ..
            }) if function == "hash" && !arguments.is_empty() => {
                let name = |argument: &Value| match &argument.form {
                    Form::Path(name) => self
                        .parameter(name, &argument.span, prompt)
                        .map(|(name, _)| name.clone()),
                    _ => self.wrong(&argument.span, "expected a parameter"),
                };
                arguments.iter().filter_map(name).collect()
            }
            Some(other) => return self.wrong(&other.span, "expected `hash(parameter, ...)`"),
        };
        let ttl = field("ttl")
            .or_else(|| self.wrong(&whole.span, "a cache needs a `ttl`, such as `ttl: 10m`"))?;
        Some(Cache {
            key,
            ttl: self.duration(ttl)?,
        })
    }

    fn retry(&mut self, value: &Value) -> Retry {
        let mut retry = Retry::default();
        for (name, value) in self.object(value, &["max_attempts", "backoff", "interval"]) {
            match name {
                "max_attempts" => retry.max_attempts = self.count(value, 100).unwrap_or(1) as u32,
                "backoff" => {
                    retry.exponential =
                        self.choice(value, &["fixed", "exponential"]) == Some("exponential")
                }
                _ => retry.interval = self.duration(value).unwrap_or_default(),
            }
        }
        retry
    }

    fn constraint(&mut self, value: &Value, prompt: &Prompt) -> Option<Constraint> {
        let form = "write a constraint as `output in [...]` or `output.length <= 100`";
        let Form::Binary(left, operator, right) = &value.form else {
            return self.wrong(&value.span, form);
        };
        let path: Vec<String> = match &left.form {
            Form::Path(path) if path.split('.').next() == Some("output") => {
                path.split('.').skip(1).map(Into::into).collect()
            }
            _ => return self.wrong(&left.span, form),
        };
        let mut kind = &prompt.returns;
        for step in &path {
            kind = match kind {
                Type::Json => kind,
                Type::String | Type::List(_) if step == "length" => &Type::Uint,
                Type::Object(fields)
                    if let Some((_, kind)) = fields.iter().find(|(name, _)| name == step) =>
                {
                    kind
                }
                _ => {
                    return self.wrong(
                        &left.span,
                        format!("what the prompt returns has no `{step}`"),
                    );
                }
            };
        }
        let rule = match (*operator, &right.form) {
            ("in", Form::List(items)) if matches!(kind, Type::String | Type::Json) => {
                let (open, words): (Vec<_>, Vec<_>) = items
                    .iter()
                    .partition(|item| matches!(item.form, Form::Ellipsis));
                Rule::OneOf {
                    words: words
                        .into_iter()
                        .filter_map(|word| self.text(word))
                        .collect(),
                    open: !open.is_empty(),
                }
            }
            ("in" | "per" | ":", _) => {
                return self.wrong(
                    &value.span,
                    "`in` needs a string on its left and a list on its right",
                );
            }
            _ if !kind.is_number() && *kind != Type::Json => {
                return self.wrong(&left.span, "this is not a number; add `.length`");
            }
            (_, Form::Path(name)) => match self.parameter(name, &right.span, prompt)? {
                (name, kind) if kind.is_number() => Rule::Compare {
                    operator,
                    bound: Bound::Parameter(name.clone()),
                },
                _ => return self.wrong(&right.span, "this parameter is not a number"),
            },
            _ => Rule::Compare {
                operator,
                bound: Bound::Number(self.number(right, 0.0..=1e15)?),
            },
        };
        Some(Constraint { path, rule })
    }
}
