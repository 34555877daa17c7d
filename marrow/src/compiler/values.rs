//! Checks single values against what their field needs.

use super::diagnostics::{Diagnostics, Span};
use super::parser::{Declaration, Field, Form, Value};
use crate::program::Program;
use smallcode_protocol::typed::parse_duration;
use smallcode_protocol::wording::did_you_mean;
use std::{ops::RangeInclusive, time::Duration};

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Turns parsed values into typed ones, and collects the mistakes.
pub(super) struct Checker<'a> {
    pub(super) diagnostics: Diagnostics,
    pub(super) variable: &'a dyn Fn(&str) -> Option<String>,
    pub(super) declarations: &'a [Declaration],
    /// What the file is compiled over.
    pub(super) base: &'a Program,
}

impl Checker<'_> {
    pub(super) fn wrong<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.diagnostics.error(span, message);
        None
    }

    /// The known fields under their proper names. `inert` ones are part of the language, and do nothing here.
    pub(super) fn fields<'f>(
        &mut self,
        fields: &'f [Field],
        known: &[&'static str],
        inert: &[&str],
    ) -> Vec<(&'static str, &'f Value)> {
        let mut found: Vec<(&str, &Value)> = Vec::new();
        for Field { key, value } in fields {
            let typed = key.text.to_lowercase();
            match known
                .iter()
                .find(|name| name.replace('_', "") == typed.replace('_', ""))
            {
                Some(name) if *name != "tier" && found.iter().any(|(taken, _)| taken == name) => {
                    self.diagnostics
                        .error(&key.span, format!("`{name}` is given twice; keep one"));
                }
                Some(name) => found.push((name, value)),
                None if inert.contains(&typed.as_str()) => {
                    self.diagnostics.warn(
                        &key.span,
                        format!("`{typed}` is not run by smallcode-orch, and has no effect"),
                    );
                }
                None => {
                    let hint = did_you_mean(&typed, known.iter().copied());
                    let hint = if hint.is_empty() {
                        format!("; use one of {}", known.join(", "))
                    } else {
                        hint
                    };
                    self.diagnostics.error(
                        &key.span,
                        format!("there is no field `{}` here{hint}", key.text),
                    );
                }
            }
        }
        found
    }

    pub(super) fn object<'f>(
        &mut self,
        value: &'f Value,
        known: &[&'static str],
    ) -> Vec<(&'static str, &'f Value)> {
        match &value.form {
            Form::Object(fields) => self.fields(fields, known, &[]),
            _ => self
                .wrong(&value.span, format!("expected `{{ {}: ... }}`", known[0]))
                .unwrap_or_default(),
        }
    }

    /// A string with its variables filled in; `None` if that leaves it empty.
    pub(super) fn text(&mut self, value: &Value) -> Option<String> {
        let Form::Text(source) = &value.form else {
            return self.wrong(&value.span, "expected text in quotes");
        };
        let mut text = String::new();
        let mut rest = source.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text.extend([before, "${"]);
                rest = after;
                continue;
            }
            let Some((inside, after)) = after.split_once('}') else {
                return self.wrong(
                    &value.span,
                    "`${` is never closed; write `$${` for the characters themselves",
                );
            };
            let (name, default) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, default)| (name, Some(default)));
            let filled = (self.variable)(name)
                .filter(|found| !found.is_empty())
                .or(default.map(str::to_owned));
            if filled.is_none() {
                self.diagnostics.warn(
                    &value.span,
                    format!(
                        "the variable {name} is not set; set it, or write `${{{name}:-default}}`"
                    ),
                );
            }
            text.extend([before, filled.as_deref().unwrap_or_default()]);
            rest = after;
        }
        text.push_str(rest);
        (!text.is_empty()).then_some(text)
    }

    /// A bare number or word, or one in quotes, which may come from a variable.
    fn scalar(&mut self, value: &Value) -> Option<String> {
        match &value.form {
            Form::Number(text) | Form::Path(text) => Some(text.clone()),
            Form::Text(_) => self.text(value),
            _ => self.wrong(&value.span, "expected a single value"),
        }
    }

    pub(super) fn choice(
        &mut self,
        value: &Value,
        choices: &[&'static str],
    ) -> Option<&'static str> {
        let word = self.scalar(value)?;
        choices
            .iter()
            .find(|choice| choice.eq_ignore_ascii_case(&word))
            .copied()
            .or_else(|| {
                self.wrong(
                    &value.span,
                    format!(
                        "expected one of {}{}",
                        choices.join(", "),
                        did_you_mean(&word, choices.iter().copied())
                    ),
                )
            })
    }

    pub(super) fn number(&mut self, value: &Value, range: RangeInclusive<f64>) -> Option<f64> {
        let number = self
            .scalar(value)?
            .replace('_', "")
            .parse()
            .ok()
            .filter(|number| range.contains(number));
        number.or_else(|| {
            self.wrong(
                &value.span,
                format!(
                    "expected a number from {} to {}",
                    range.start(),
                    range.end()
                ),
            )
        })
    }

    pub(super) fn count(&mut self, value: &Value, most: usize) -> Option<usize> {
        let count = self
            .scalar(value)?
            .replace('_', "")
            .parse()
            .ok()
            .filter(|count| (1..=most).contains(count));
        count.or_else(|| {
            self.wrong(
                &value.span,
                format!("expected a whole number from 1 to {most}"),
            )
        })
    }

    pub(super) fn duration(&mut self, value: &Value) -> Option<Duration> {
        let text = self.scalar(value)?;
        let duration = parse_duration(&text)
            .filter(|duration| *duration <= LONGEST && text.ends_with(char::is_alphabetic));
        duration.or_else(|| {
            self.wrong(
                &value.span,
                "expected a duration with a unit, such as 100ms, 3s, 10m or 1h",
            )
        })
    }

    /// The name of a model, router or prompt that is declared here or built in.
    pub(super) fn reference(&mut self, keyword: &str, name: &str, span: &Span) -> Option<String> {
        let here = self
            .declarations
            .iter()
            .filter(|one| one.keyword == keyword)
            .map(|one| one.name.text.as_str());
        let known = here.chain(
            self.base
                .listing
                .iter()
                .filter_map(|one| one.key.strip_prefix(keyword))
                .map(str::trim),
        );
        if known.clone().any(|known| known == name) {
            return Some(name.to_owned());
        }
        self.wrong(
            span,
            format!(
                "no {keyword} is named `{name}`{}",
                did_you_mean(name, known)
            ),
        )
    }

    pub(super) fn named(&mut self, keyword: &str, value: &Value) -> Option<String> {
        let name = self.scalar(value)?;
        self.reference(keyword, &name, &value.span)
    }
}

/// A list's items, or one value in place of a list.
pub(super) fn items(value: &Value) -> &[Value] {
    match &value.form {
        Form::List(items) => items,
        _ => std::slice::from_ref(value),
    }
}
