//! The types of a prompt's parameters and replies: reading, checking, and their JSON schemas.

use serde_json::{Value, json};

/// The type of a parameter or of a reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    String,
    Int,
    Uint,
    Float,
    Bool,
    Json,
    ToolCalls,
    List(Box<Type>),
    Object(Vec<(String, Type)>),
}

impl Type {
    /// Reads a command-line argument or a reply as this type.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        let value = match self {
            Self::String | Self::ToolCalls => return Ok(text.into()),
            Self::Bool => smallcode_protocol::typed::parse_flag(text.trim().trim_end_matches('.'))
                .map(Value::from),
            Self::Int | Self::Uint | Self::Float => {
                serde_json::from_str(text.trim().trim_end_matches('.')).ok()
            }
            Self::Json | Self::List(_) | Self::Object(_) => smallcode_llm::parse::first_json(text),
        };
        let value = value.ok_or_else(|| format!("it is not {}", self.describe()))?;
        self.check(&value, "it").map(|()| value)
    }

    fn check(&self, value: &Value, name: &str) -> Result<(), String> {
        match (self, value) {
            (Self::List(item), Value::Array(items)) => items
                .iter()
                .try_for_each(|one| item.check(one, &format!("each item of {name}"))),
            (Self::Object(fields), Value::Object(_)) => fields
                .iter()
                .try_for_each(|(key, kind)| kind.check(&value[key], &format!("`{key}`"))),
            (Self::Json, _)
            | (Self::String, Value::String(_))
            | (Self::Bool, Value::Bool(_))
            | (Self::Float, Value::Number(_)) => Ok(()),
            (Self::Int, _) if value.is_i64() => Ok(()),
            (Self::Uint, _) if value.is_u64() => Ok(()),
            _ => Err(format!("{name} must be {}", self.describe())),
        }
    }

    fn describe(&self) -> &'static str {
        match self {
            Self::String | Self::ToolCalls => "a string",
            Self::Int => "a whole number",
            Self::Uint => "a whole number from 0 up",
            Self::Float => "a number",
            Self::Bool => "true or false",
            Self::Json => "JSON",
            Self::List(_) => "a JSON list",
            Self::Object(_) => "a JSON object",
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Float)
    }

    pub(crate) fn schema(&self) -> Value {
        match self {
            Self::String | Self::ToolCalls => json!({"type": "string"}),
            Self::Int | Self::Uint => json!({"type": "integer"}),
            Self::Float => json!({"type": "number"}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Json => json!({}),
            Self::List(item) => json!({"type": "array", "items": item.schema()}),
            Self::Object(fields) => json!({
                "type": "object",
                "properties": fields.iter().map(|(key, kind)| (key, kind.schema())).collect::<Value>(),
                "required": fields.iter().map(|(key, _)| key).collect::<Vec<_>>(),
                "additionalProperties": false,
            }),
        }
    }
}
