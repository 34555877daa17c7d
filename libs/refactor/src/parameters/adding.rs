//! Adds a parameter, written as its language wants it.

use super::sites::{Call, Header, is_variadic};
use crate::change::Change;
use crate::operation::NewParameter;
use crate::rename::ensure_name;
use crate::scope::Qualifier;
use smallcode_languages::Parameters;

/// A model may write a constant as another language does.
fn in_language(rules: &Parameters, value: &str) -> String {
    let is_text = value.len() > 3
        && value.starts_with('\'')
        && value.ends_with('\'')
        && !value.contains(['"', '\\']);
    match value.to_lowercase().as_str() {
        "true" => rules.constants[0].into(),
        "false" => rules.constants[1].into(),
        "none" | "null" | "nil" => rules.constants[2].into(),
        _ if is_text && rules.needs_type => format!("\"{}\"", &value[1..value.len() - 1]),
        _ => value.into(),
    }
}

fn type_for(rules: &Parameters, new: &NewParameter) -> Option<String> {
    let kinds = [
        ["bool", "boolean"],
        ["int", "integer"],
        ["float", "number"],
        ["str", "string"],
    ];
    let named = |written: &String| {
        kinds
            .iter()
            .position(|names| names.contains(&written.as_str()))
            .map_or(written.clone(), |at| rules.types[at].into())
    };
    let value = in_language(
        rules,
        new.default
            .as_ref()
            .or(new.passed.as_ref())
            .map_or("", String::as_str),
    );
    let kind = match () {
        () if rules.constants[..2].contains(&value.as_str()) => Some(0),
        () if value.parse::<i64>().is_ok() => Some(1),
        () if value.parse::<f64>().is_ok() => Some(2),
        () => {
            (value.starts_with('"') || (value.starts_with('\'') && !rules.needs_type)).then_some(3)
        }
    };
    new.kind
        .as_ref()
        .map(named)
        .or(kind.map(|at| rules.types[at].into()))
}

pub(super) fn add(
    change: &mut Change,
    headers: &[Header],
    calls: &[Call],
    new: &NewParameter,
) -> Result<(), String> {
    ensure_name(&new.name)?;
    let name = &new.name;
    let mut place = 0;
    for header in headers {
        let rules = &header.module.source.language.parameters;
        let texts = header.list.texts();
        if header.module.occurrences(name).any(|one| {
            header.function.byte_range().contains(&one.range.start)
                && header.module.qualifier(&one.range) == Qualifier::Nothing
                && header.module.is_plain(one)
        }) {
            return Err(format!(
                "`{name}` means something else already, at {}",
                header.module.place(header.function.start_byte())
            ));
        }
        let default = new
            .default
            .as_ref()
            .filter(|_| rules.has_defaults)
            .map(|value| in_language(rules, value));
        let is_annotated = !rules.has_keywords
            || texts.iter().any(|text| text.contains(':'))
            || header.function.child_by_field_name("return_type").is_some();
        let kind = rules
            .before_type
            .filter(|_| is_annotated)
            .zip(type_for(rules, new));
        if rules.needs_type && kind.is_none() {
            return Err(format!("`{name}` needs a `type`"));
        }
        let has_body = header.function.child_by_field_name("body").is_some();
        let optional = if default.is_some() && !has_body {
            "?"
        } else {
            ""
        };
        let sign = if kind.is_none() && rules.has_keywords {
            "="
        } else {
            " = "
        };
        let kind = kind
            .map(|(before, kind)| format!("{before}{kind}"))
            .unwrap_or_default();
        let ending = default
            .as_ref()
            .filter(|_| has_body)
            .map(|value| format!("{sign}{value}"))
            .unwrap_or_default();
        let comes_after = |text: &&str| match rules.has_keywords {
            true => {
                text.starts_with("**")
                    || (default.is_none() && (text.contains('=') || text.starts_with('*')))
            }
            false => {
                is_variadic(text)
                    || (default.is_none() && (text.contains("?:") || text.contains(" = ")))
            }
        };
        let at = texts.iter().position(comes_after).unwrap_or(texts.len());
        header
            .list
            .insert(change, at, &format!("{name}{optional}{kind}{ending}"));
        place = at - header.receivers;
    }
    for call in calls {
        let rules = call.rules();
        let passed = new
            .passed
            .as_ref()
            .filter(|_| new.callers.covers(&call.module.path));
        let position = place + call.receivers;
        let is_displacing = call.positional().is_some_and(|count| count > position)
            && (!rules.has_keywords || new.default.is_none());
        let Some(value) = passed.or(new
            .default
            .as_ref()
            .filter(|_| !rules.has_defaults || is_displacing))
        else {
            if new.default.is_none() {
                return Err(format!(
                    "`{name}` needs a `default`, or a value for callers to pass"
                ));
            }
            continue;
        };
        let value = in_language(rules, value);
        if rules.has_keywords && !is_displacing {
            let texts = call.list.texts();
            call.list.insert(
                change,
                texts
                    .iter()
                    .position(|text| text.starts_with("**"))
                    .unwrap_or(texts.len()),
                &format!("{name}={value}"),
            );
            continue;
        }
        let count = call.positional().ok_or(format!(
            "the call at {} spreads its arguments",
            call.place()
        ))?;
        if count < position && !rules.has_defaults {
            return Err(format!(
                "the call at {} does not list its arguments",
                call.place()
            ));
        }
        call.list.insert(
            change,
            position.min(count),
            &format!(
                "{}{value}",
                "undefined, ".repeat(position.saturating_sub(count))
            ),
        );
    }
    Ok(())
}
