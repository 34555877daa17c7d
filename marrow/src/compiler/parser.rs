//! Tokens to declarations. After a mistake it goes on at the next line, so that one run finds them all.

use super::diagnostics::{Diagnostics, Span};
use super::lexer::{Kind, Token};
use smallcode_protocol::wording::did_you_mean;

const KEYWORDS: [&str; 5] = ["model", "router", "prompt", "policy", "system"];
/// Declarations of MarrowScript's application framework, which has no counterpart here.
const NOT_RUN: [&str; 10] = [
    "extension_point",
    "entity",
    "capability",
    "flow",
    "contract",
    "category",
    "channel",
    "store",
    "event",
    "evaluation",
];
const OPERATORS: [&str; 8] = ["in", "per", "<=", ">=", "==", "!=", "<", ">"];
const MAX_DEPTH: usize = 32;
const MAX_DECLARATIONS: usize = 1000;

/// A word, and where it stands.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) span: Span,
}

/// A parsed declaration of any kind.
#[derive(Debug)]
pub(super) struct Declaration {
    pub(super) keyword: &'static str,
    pub(super) name: Name,
    pub(super) parameters: Vec<Field>,
    pub(super) fields: Vec<Field>,
    pub(super) span: Span,
}

/// A key and its value.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) key: Name,
    pub(super) value: Value,
}

/// A value, and where it stands.
#[derive(Debug)]
pub(super) struct Value {
    pub(super) form: Form,
    pub(super) span: Span,
}

/// How a value is written.
#[derive(Debug)]
pub(super) enum Form {
    Text(String),
    Number(String),
    /// A word, or words joined by dots.
    Path(String),
    Call(String, Vec<Value>),
    List(Vec<Value>),
    Ellipsis,
    Object(Vec<Field>),
    Binary(Box<Value>, &'static str, Box<Value>),
    Tier {
        name: Name,
        fields: Vec<Field>,
        model: Name,
    },
}

pub(super) fn parse(
    tokens: &[Token],
    source: &str,
    diagnostics: &mut Diagnostics,
) -> Vec<Declaration> {
    let mut parser = Parser {
        tokens,
        source,
        at: 0,
        depth: 0,
        diagnostics,
    };
    let mut declarations = Vec::new();
    while parser.at < tokens.len() && declarations.len() <= MAX_DECLARATIONS {
        parser.recovering(|parser| parser.declaration(&mut declarations));
    }
    if let Some(extra) = declarations.get(MAX_DECLARATIONS) {
        parser.diagnostics.error(
            &extra.name.span,
            format!("a file may hold {MAX_DECLARATIONS} declarations at most"),
        );
        declarations.clear();
    }
    declarations
}

/// A parse under way.
struct Parser<'a> {
    tokens: &'a [Token],
    source: &'a str,
    at: usize,
    depth: usize,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens
            .get(self.at + ahead)
            .map_or("", |token| &self.source[token.span.clone()])
    }

    fn span(&self) -> Span {
        self.tokens
            .get(self.at)
            .or(self.tokens.last())
            .map_or(0..0, |token| token.span.clone())
    }

    fn since(&self, start: usize) -> Span {
        start
            ..self.tokens[..self.at]
                .last()
                .map_or(start, |token| token.span.end.max(start))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0).eq_ignore_ascii_case(text);
        self.at += usize::from(found);
        found
    }

    fn fail<T>(&mut self, message: impl Into<String>) -> Option<T> {
        self.diagnostics.error(&self.span(), message);
        None
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        if self.eat(text) {
            Some(())
        } else {
            self.fail(format!("expected `{text}`"))
        }
    }

    fn name(&mut self) -> Option<Name> {
        if self
            .tokens
            .get(self.at)
            .is_none_or(|token| token.kind != Kind::Word)
        {
            return self.fail("expected a name");
        }
        let name = Name {
            text: self.peek(0).into(),
            span: self.span(),
        };
        self.at += 1;
        Some(name)
    }

    /// Runs one step; if it fails, skips to the next line or closing bracket outside what the step opened.
    fn recovering<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH {
            self.fail("values are nested too deeply")
        } else {
            step(self)
        };
        self.depth -= 1;
        if parsed.is_none() {
            let failed_at = std::mem::replace(&mut self.at, start);
            let mut open = 0usize;
            while let Some(token) = self.tokens.get(self.at) {
                let (opens, closes) = (
                    matches!(self.peek(0), "{" | "[" | "("),
                    matches!(self.peek(0), "}" | "]" | ")"),
                );
                if self.at > start
                    && self.at >= failed_at
                    && open == 0
                    && (closes || (token.starts_line && !opens))
                {
                    break;
                }
                open = (open + usize::from(opens)).saturating_sub(usize::from(closes));
                self.at += 1;
            }
        }
        parsed
    }

    /// Items up to and including the closing bracket. Commas between them are optional.
    fn until<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let opener = self.tokens[self.at - 1].span.clone();
        let mut items = Vec::new();
        while !self.eat(closer) {
            if self.at >= self.tokens.len() || matches!(self.peek(0), "}" | "]" | ")") {
                self.diagnostics.error(
                    &opener,
                    format!("this bracket is never closed by `{closer}`"),
                );
                return None;
            }
            if !self.eat(",") && !self.eat(";") {
                items.extend(self.recovering(&mut item));
            }
        }
        Some(items)
    }

    fn declaration(&mut self, declarations: &mut Vec<Declaration>) -> Option<()> {
        let word = self.peek(0).to_lowercase();
        let span = self.span();
        if NOT_RUN.contains(&word.as_str())
            || matches!(word.as_str(), "domain" | "version" | "description")
        {
            self.diagnostics.warn(
                &span,
                format!("`{word}` is not run by smallcode-orch, and has no effect"),
            );
            // Failing without an error skips the construct.
            return None;
        }
        let Some(keyword) = KEYWORDS.into_iter().find(|keyword| self.eat(keyword)) else {
            return self.fail(format!(
                "expected model, router, prompt or policy{}",
                did_you_mean(&word, KEYWORDS)
            ));
        };
        let name = self.name()?;
        let parameters = if keyword == "prompt" && self.eat("(") {
            self.until(")", Self::field)?
        } else {
            Vec::new()
        };
        self.expect("{")?;
        if keyword == "system" {
            return self
                .until("}", |parser| parser.declaration(declarations))
                .map(drop);
        }
        let fields = self.until("}", Self::field)?;
        declarations.push(Declaration {
            keyword,
            name,
            parameters,
            fields,
            span: self.since(span.start),
        });
        Some(())
    }

    fn field(&mut self) -> Option<Field> {
        let key = self.name()?;
        if key.text.eq_ignore_ascii_case("tier") && self.peek(0) != ":" {
            return self.tier(key);
        }
        self.expect(":")?;
        let value = self.value()?;
        if matches!(self.peek(0), "/" | "-" | ":") {
            return self.fail("put this value in quotes");
        }
        Some(Field { key, value })
    }

    fn tier(&mut self, key: Name) -> Option<Field> {
        let name = self.name()?;
        self.expect("{")?;
        let mut fields = Vec::new();
        while !self.eat("->") {
            if self.peek(0) == "}" {
                return self.fail("a tier ends with `-> Model`");
            }
            let key = self.name()?;
            self.expect(":")?;
            fields.push(Field {
                key,
                value: self.simple()?,
            });
            self.eat(",");
        }
        let model = self.name()?;
        self.expect("}")?;
        Some(Field {
            value: Value {
                span: name.span.clone(),
                form: Form::Tier {
                    name,
                    fields,
                    model,
                },
            },
            key,
        })
    }

    fn value(&mut self) -> Option<Value> {
        let left = self.simple()?;
        let scoped =
            matches!(&left.form, Form::Path(word) if word == "per_feature" || word == "per_prompt");
        let Some(operator) = OPERATORS
            .into_iter()
            .chain(scoped.then_some(":"))
            .find(|operator| self.eat(operator))
        else {
            return Some(left);
        };
        let start = left.span.start;
        let right = self.simple()?;
        Some(Value {
            form: Form::Binary(left.into(), operator, right.into()),
            span: self.since(start),
        })
    }

    fn simple(&mut self) -> Option<Value> {
        let start = self.span().start;
        let text = self.peek(0);
        let Some(token) = self.tokens.get(self.at) else {
            return self.fail("expected a value");
        };
        // A name and a colon on a new line are the next field, not this one's value.
        let is_next_field = token.starts_line && self.peek(1) == ":";
        if is_next_field || (token.kind == Kind::Symbol && !matches!(text, "[" | "{" | "...")) {
            return self.fail("expected a value");
        }
        self.at += 1;
        let form = match &token.kind {
            Kind::Text(value) => Form::Text(value.clone()),
            Kind::Number => Form::Number(text.into()),
            Kind::Word if self.eat("(") => Form::Call(text.into(), self.until(")", Self::value)?),
            Kind::Word => {
                let mut path = text.to_owned();
                while self.eat(".") {
                    path.extend([".", &self.name()?.text]);
                }
                Form::Path(path)
            }
            Kind::Symbol if text == "[" => Form::List(self.until("]", Self::value)?),
            Kind::Symbol if text == "{" => Form::Object(self.until("}", Self::field)?),
            Kind::Symbol => Form::Ellipsis,
        };
        Some(Value {
            form,
            span: self.since(start),
        })
    }
}
