//! Builds the tree from libyaml's events, resolving aliases and merge keys within fixed limits.

use super::{Kind, Node, Type, scalar::type_of_plain};
use libyaml_safer::{Event, EventData, MappingStyle, Mark, Parser, ScalarStyle, SequenceStyle};
use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Chain, Read};

const MAX_DEPTH: usize = 64;
/// What anchors and aliases may add to a document, in bytes of memory.
const MAX_EXPANSION: usize = 64 << 20;

/// A mistake in a YAML text.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    pub line: usize,
    pub problem: String,
}

/// The first document, and the line on which a second one with content starts.
pub fn parse(text: &str) -> Result<(Node, Option<usize>), Error> {
    let mut loader = Loader::new(text, None);
    let root = loader.document()?;
    let second = match loader.document() {
        Ok(node) => (!node.is_null()).then_some(node.line),
        Err(error) => Some(error.line),
    };
    Ok((root, second))
}

/// The first document of a SMALL artifact. The items of the top-level list `key` go to `each` and are not kept.
pub fn parse_streaming(text: &str, key: &str, each: &mut dyn FnMut(Node)) -> Result<Node, Error> {
    let mut root = Loader::new(text, Some((key, each))).document()?;
    // A list that came through an alias or a merge key was built whole.
    if let Kind::Map { pairs, .. } = &mut root.kind
        && let Some((
            _,
            Node {
                kind: Kind::List { items, .. },
                ..
            },
        )) = pairs.iter_mut().find(|(name, _)| name.text() == Some(key))
    {
        items.drain(..).for_each(each);
    }
    Ok(root)
}

/// A top-level key, and who is handed its list's items as they are read.
type Stream<'a> = (&'a str, &'a mut dyn FnMut(Node));

/// Builds nodes from the parser's events.
struct Loader<'a> {
    text: &'a str,
    /// The length of the byte order mark, which the parser does not see.
    offset: usize,
    /// Where the latest event ended, from 0.
    line: usize,
    parser: Parser<BufReader<Chain<&'a [u8], &'static [u8]>>>,
    stream: Option<Stream<'a>>,
    anchors: HashMap<String, Node>,
    expansion: usize,
    ended: bool,
}

impl<'a> Loader<'a> {
    fn new(text: &'a str, stream: Option<Stream<'a>>) -> Self {
        let body = text.trim_start_matches('\u{feff}');
        let mut parser = Parser::new();
        // The scanner panics when a block scalar runs into the end of its input.
        let ending: &[u8] = if body.ends_with('\n') { b"" } else { b"\n" };
        // The parser turns all that it is offered at once into `char`s, which take four times the room.
        parser.set_input(BufReader::new(body.as_bytes().chain(ending)));
        Self {
            text,
            offset: text.len() - body.len(),
            parser,
            stream,
            anchors: HashMap::new(),
            expansion: 0,
            ended: false,
            line: 0,
        }
    }

    fn next(&mut self) -> Result<Event, Error> {
        let parsed = crate::contain::contained(|| self.parser.parse());
        let parsed = parsed.ok_or_else(|| Error {
            line: self.line + 1,
            problem: "the text from here on is not YAML".into(),
        })?;
        parsed
            .inspect(|event| self.line = event.end_mark.line as usize)
            .map_err(|error| {
                let unreadable = || {
                    self.text
                        .find(|c: char| c.is_control() && !"\t\r\n\u{85}".contains(c))
                };
                let line = match error.problem_mark() {
                    Some(mark) => mark.line as usize,
                    None => self.text[..unreadable().unwrap_or(0)].matches('\n').count(),
                };
                let problem = format!(
                    "{} {}",
                    error.problem(),
                    error.context().unwrap_or_default()
                );
                Error {
                    line: line + 1,
                    problem: problem.trim().to_owned(),
                }
            })
    }

    fn at(&self, start: Mark, end: Mark, kind: Kind) -> Node {
        let byte = |mark: Mark| (mark.index as usize + self.offset).min(self.text.len());
        Node {
            line: start.line as usize + 1,
            column: start.column as usize + 1,
            span: byte(start)..byte(end),
            kind,
        }
    }

    fn document(&mut self) -> Result<Node, Error> {
        while !self.ended {
            let event = self.next()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::StreamEnd => self.ended = true,
                _ => {
                    let root = self.node(event, 0, false)?;
                    self.next()?;
                    return Ok(root);
                }
            }
        }
        Ok(Node {
            line: 1,
            column: 1,
            span: 0..0,
            kind: Kind::Scalar(String::new(), Type::Null),
        })
    }

    fn node(&mut self, event: Event, depth: usize, streamed: bool) -> Result<Node, Error> {
        let start = event.start_mark;
        let mut end = event.end_mark;
        let fail = |problem: String| Error {
            line: start.line as usize + 1,
            problem,
        };
        if depth > MAX_DEPTH {
            return Err(fail(format!(
                "values are nested deeper than the limit of {MAX_DEPTH}"
            )));
        }
        let (anchor, kind) = match event.data {
            EventData::Alias { anchor } => {
                let found = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| fail(format!("no anchor is named `{anchor}`")))?;
                let kind = found.kind.clone();
                self.expand(&kind, depth).map_err(fail)?;
                (None, kind)
            }
            EventData::Scalar {
                anchor,
                tag,
                value,
                style,
                ..
            } => {
                let source = self.text.get(
                    self.at(start, end, Kind::Scalar(String::new(), Type::Null))
                        .span,
                );
                // libyaml knows JSON's `\/`, and the reference CLI does not.
                if self.stream.is_some()
                    && style == ScalarStyle::DoubleQuoted
                    && source
                        .is_some_and(|s| s.contains("\\/") && s.replace("\\\\", "").contains("\\/"))
                {
                    return Err(fail("`\\/` is not a YAML escape; write `/`".into()));
                }
                let kind = match tag
                    .as_deref()
                    .map(|tag| tag.trim_start_matches("tag:yaml.org,2002:"))
                {
                    None if style == ScalarStyle::Plain => type_of_plain(&value),
                    Some("int" | "float" | "bool" | "null" | "timestamp") => type_of_plain(&value),
                    _ => Type::String,
                };
                // In a graph, a `!` before a plain value is the shell's, and no tag.
                let is_negated =
                    self.stream.is_none() && tag.is_some_and(|tag| tag.starts_with('!'));
                let mut value = match source
                    .filter(|_| is_negated && anchor.is_none() && !value.contains('\n'))
                {
                    Some(typed) => typed
                        .split_whitespace()
                        .next()
                        .map_or(value.clone(), |tag| {
                            if typed.contains('\n') {
                                format!("{tag} {value}")
                            } else {
                                typed.into()
                            }
                        }),
                    None => value,
                };
                value.shrink_to_fit();
                (anchor, Kind::Scalar(value, kind))
            }
            EventData::SequenceStart { tag: Some(tag), .. }
            | EventData::MappingStart { tag: Some(tag), .. }
                if tag == "!" && self.stream.is_none() =>
            {
                return Err(fail(
                    "YAML would drop this `!`; put the whole command in quotes".into(),
                ));
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth, false, &mut end)? {
                    match &mut self.stream {
                        Some((_, each)) if streamed => each(item),
                        _ => items.push(item),
                    }
                }
                items.shrink_to_fit();
                (
                    anchor,
                    Kind::List {
                        items,
                        flow: style == SequenceStyle::Flow,
                    },
                )
            }
            EventData::MappingStart { anchor, style, .. } => {
                let mut pairs = Vec::new();
                while let Some(key) = self.child(depth, false, &mut end)? {
                    let streamed = depth == 0
                        && self
                            .stream
                            .as_ref()
                            .is_some_and(|(name, _)| key.text() == Some(name));
                    let value = self
                        .child(depth, streamed, &mut end)?
                        .ok_or_else(|| fail("a key has no value".into()))?;
                    pairs.push((key, value));
                }
                pairs.shrink_to_fit();
                (
                    anchor,
                    Kind::Map {
                        pairs: merged(pairs)?,
                        flow: style == MappingStyle::Flow,
                    },
                )
            }
            _ => return Err(fail("a value is missing".into())),
        };
        let node = self.at(start, end, kind);
        if let Some(anchor) = anchor {
            self.expand(&node.kind, depth).map_err(fail)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// The next member of a collection, or `None` at its end, which is then stored in `end`.
    fn child(
        &mut self,
        depth: usize,
        streamed: bool,
        end: &mut Mark,
    ) -> Result<Option<Node>, Error> {
        let event = self.next()?;
        if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
            *end = event.end_mark;
            return Ok(None);
        }
        self.node(event, depth + 1, streamed).map(Some)
    }

    fn expand(&mut self, kind: &Kind, depth: usize) -> Result<(), String> {
        self.expansion += size_of::<Node>();
        match kind {
            _ if self.expansion > MAX_EXPANSION || depth > MAX_DEPTH => {
                return Err(format!(
                    "aliases expand beyond the limits of 64 MiB and {MAX_DEPTH} levels"
                ));
            }
            Kind::Scalar(text, _) => self.expansion += text.len(),
            Kind::List { items, .. } => items
                .iter()
                .try_for_each(|item| self.expand(&item.kind, depth + 1))?,
            Kind::Map { pairs, .. } => {
                pairs
                    .iter()
                    .flat_map(|(k, v)| [k, v])
                    .try_for_each(|node| self.expand(&node.kind, depth + 1))?;
            }
        }
        Ok(())
    }
}

/// Refuses duplicate keys, and replaces `<<` with the pairs that it brings.
fn merged(mut pairs: Vec<(Node, Node)>) -> Result<Vec<(Node, Node)>, Error> {
    let mut seen = HashSet::with_capacity(pairs.len());
    for (key, _) in &pairs {
        let Kind::Scalar(name, _) = &key.kind else {
            return Err(Error {
                line: key.line,
                problem: "a key must be plain text".into(),
            });
        };
        if !seen.insert(name) {
            return Err(Error {
                line: key.line,
                problem: format!("the key `{name}` appears twice"),
            });
        }
    }
    let Some(at) = pairs.iter().position(|(key, _)| key.text() == Some("<<")) else {
        return Ok(pairs);
    };
    let mut seen: HashSet<String> = seen.into_iter().cloned().collect();
    let (key, sources) = pairs.remove(at);
    for source in sources.items().unwrap_or(std::slice::from_ref(&sources)) {
        let brought = source.pairs().ok_or(Error {
            line: key.line,
            problem: "`<<` needs a mapping".into(),
        })?;
        pairs.extend(
            brought
                .iter()
                .filter(|(key, _)| seen.insert(key.text().unwrap_or_default().into()))
                .cloned(),
        );
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn spans_are_bytes_after_a_mark_and_accents() {
        let text = "\u{feff}é: ü\r\nstatus: pending\r\n";
        let (root, _) = parse(text).unwrap();
        assert_eq!(&text[root.get("status").unwrap().span.clone()], "pending");
    }

    #[test]
    fn a_character_may_lie_across_two_buffers() {
        for shift in 0..4 {
            let long = "x".repeat(shift) + &"🙂".repeat(10_000);
            let text = format!("a: {long}\nb: end\n");
            let (root, _) = parse(&text).unwrap();
            assert_eq!(root.text_of("a"), Some(&*long));
            assert_eq!(&text[root.get("b").unwrap().span.clone()], "end");
        }
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let (root, _) = parse("- &a {x: 1, y: 2}\n- {<<: *a, x: 3}").unwrap();
        assert_eq!(
            root.items().unwrap()[1].to_json(),
            serde_json::json!({"x": 3, "y": 2})
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..ProptestConfig::default() })]

        #[test]
        fn errors_point_into_the_text(text in r#"[-a:|>&*!<%u\[\]{},"'#\\ \t\r\n.?é0]{0,30}"#) {
            if let Err(error) = parse(&text) {
                prop_assert!(error.line <= text.matches(['\n', '\r']).count() + 3);
            }
        }

        #[test]
        fn any_string_survives_flow_style(text in "(?s).{0,20}") {
            let (root, _) = parse(&super::super::flow(&serde_json::json!({"k": text}))).unwrap();
            prop_assert_eq!(root.get("k").unwrap().string(), Some(text.as_str()));
        }
    }
}
