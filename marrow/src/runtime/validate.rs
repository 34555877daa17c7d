//! Judges a reply by its prompt's type and constraints.

use super::arguments::{Arguments, argument};
use crate::program::{Bound, Constraint, Prompt, Rule, Type};
use serde_json::Value;
use smallcode_llm::Reply;
use smallcode_llm::parse::without_thinking;

pub(super) fn validate(
    prompt: &Prompt,
    arguments: &Arguments,
    reply: &Reply,
) -> Result<Value, String> {
    let text = without_thinking(&reply.text);
    if prompt.unvalidated {
        return Ok(prompt.returns.read(text).unwrap_or_else(|_| text.into()));
    }
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let picks_a_word = prompt
        .constraints
        .iter()
        .any(|constraint| matches!(constraint.rule, Rule::OneOf { .. }));
    if reply.is_cut() && prompt.returns == Type::String && !picks_a_word {
        return Err("it was cut off by the token limit".into());
    }
    let mut value = prompt.returns.read(text)?;
    prompt
        .constraints
        .iter()
        .try_for_each(|constraint| apply(constraint, arguments, &mut value))?;
    Ok(value)
}

fn apply(
    Constraint { path, rule }: &Constraint,
    arguments: &Arguments,
    output: &mut Value,
) -> Result<(), String> {
    let name = if path.is_empty() {
        "it".to_owned()
    } else {
        format!("`{}`", path.join("."))
    };
    let pointer = |path: &[String]| path.iter().flat_map(|step| ["/", step]).collect::<String>();
    match rule {
        Rule::OneOf { words, open } => {
            let wrong = || format!("{name} must be one of {}", words.join(", "));
            let value = output.pointer_mut(&pointer(path)).ok_or_else(wrong)?;
            *value = pick(value.as_str().unwrap_or_default(), words, *open)
                .ok_or_else(wrong)?
                .into();
            Ok(())
        }
        Rule::Compare { operator, bound } => {
            let length = || match output.pointer(&pointer(
                path.split_last().filter(|(last, _)| *last == "length")?.1,
            ))? {
                Value::String(text) => Some(text.trim().chars().count() as f64),
                other => Some(other.as_array()?.len() as f64),
            };
            let found = output
                .pointer(&pointer(path))
                .and_then(Value::as_f64)
                .or_else(length)
                .ok_or(format!("{name} is missing"))?;
            let bound = match bound {
                Bound::Number(number) => *number,
                Bound::Parameter(name) => argument(arguments, name)
                    .and_then(Value::as_f64)
                    .unwrap_or_default(),
            };
            let holds = match *operator {
                "<" => found < bound,
                "<=" => found <= bound,
                ">" => found > bound,
                ">=" => found >= bound,
                "==" => found == bound,
                _ => found != bound,
            };
            if holds {
                Ok(())
            } else {
                Err(format!("{name} must be {operator} {bound}, and is {found}"))
            }
        }
    }
}

/// The listed word that the reply is, or the only one that it mentions; with an open list, any single word.
fn pick(reply: &str, words: &[String], open: bool) -> Option<String> {
    let apart = |c: char| !c.is_alphanumeric() && c != '_' && c != '-';
    let said = reply.trim_matches(apart).to_lowercase();
    let mentioned: Vec<_> = words
        .iter()
        .filter(|word| said.split(apart).any(|one| one == word.to_lowercase()))
        .collect();
    let exact = words.iter().find(|word| word.to_lowercase() == said);
    let listed = exact
        .or(mentioned.first().copied().filter(|_| mentioned.len() == 1))
        .cloned();
    listed.or((open && !said.is_empty() && !said.contains(apart)).then_some(said))
}
