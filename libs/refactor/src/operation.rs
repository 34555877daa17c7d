//! The operations, and how they are read from a model's words: each is one call, written as in Python.

use smallcode_languages::{Parameters, is_test, language_of};
use smallcode_protocol::pattern::Pattern;
use smallcode_syntax::{Source, descendants};
use tree_sitter::Node;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Of a definition, or of a file.
    Rename {
        old: String,
        new: String,
        keeps_public: bool,
        only: Extent,
    },
    Move {
        names: Vec<String>,
        to: String,
        keeps_public: bool,
    },
    MoveAll {
        from: String,
        to: String,
    },
    Parameters {
        function: String,
        alteration: Alteration,
    },
    AddImport {
        file: String,
        module: String,
    },
    /// What no operation can do, in words.
    Edit(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    Add(NewParameter),
    Remove(String),
    Rename(String, String),
    Reorder(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewParameter {
    pub name: String,
    pub kind: Option<String>,
    pub default: Option<String>,
    /// What the chosen callers pass.
    pub passed: Option<String>,
    pub callers: Extent,
}

/// Some of a project's files.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    All,
    Tests,
    AllButTests,
    Globs(Vec<String>),
}

impl Extent {
    fn read(words: &[String]) -> Self {
        match words
            .iter()
            .map(|word| word.to_lowercase().replace(['_', ' '], "-"))
            .collect::<Vec<_>>()
            .join(" ")
            .as_str()
        {
            "" | "all" => Self::All,
            "tests" | "test" => Self::Tests,
            "non-tests" | "non-test" => Self::AllButTests,
            _ => Self::Globs(words.into()),
        }
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        match self {
            Self::All => true,
            Self::Tests => is_test(path),
            Self::AllButTests => !is_test(path),
            Self::Globs(globs) => globs.iter().any(|glob| {
                path.ends_with(&format!("/{glob}"))
                    || Pattern::new(glob).is_ok_and(|pattern| pattern.covers(path))
            }),
        }
    }
}

impl Alteration {
    /// Whether a call that stays as it is still works.
    pub(crate) fn spares_callers(&self, rules: &Parameters) -> bool {
        match self {
            Self::Add(new) => new.default.is_some() && rules.has_defaults,
            Self::Rename(..) => true,
            Self::Remove(_) | Self::Reorder(_) => false,
        }
    }
}

struct Call<'a> {
    source: &'a Source,
    name: &'a str,
    arguments: Vec<Node<'a>>,
}

impl Call<'_> {
    /// The argument of this name, or else the one at this place.
    fn argument(&self, place: usize, name: &str) -> Option<Node<'_>> {
        let is_named = |node: &&Node| {
            node.child_by_field_name("name")
                .is_some_and(|key| self.source.written(key) == name)
        };
        let named = self
            .arguments
            .iter()
            .find(is_named)
            .and_then(|node| node.child_by_field_name("value"));
        named.or(self
            .arguments
            .get(place)
            .copied()
            .filter(|node| node.kind() != "keyword_argument"))
    }

    fn texts(&self, place: usize, name: &str) -> Vec<String> {
        let Some(node) = self.argument(place, name) else {
            return Vec::new();
        };
        let nodes = if matches!(node.kind(), "list" | "tuple") {
            node.named_children(&mut node.walk()).collect()
        } else {
            vec![node]
        };
        nodes
            .into_iter()
            .map(|node| {
                self.source
                    .written(node)
                    .trim_matches(['"', '\''])
                    .trim()
                    .into()
            })
            .collect()
    }

    fn text(&self, place: usize, name: &str) -> Result<String, String> {
        self.texts(place, name)
            .into_iter()
            .next()
            .filter(|text| !text.is_empty())
            .ok_or(format!("`{}` lacks its `{name}`", self.name))
    }

    /// Code, which a model may or may not have put in quotes.
    fn value(&self, place: usize, name: &str) -> Option<String> {
        let written = self.source.written(self.argument(place, name)?);
        let inside = written
            .get(1..written.len().saturating_sub(1))
            .filter(|_| written.starts_with(['"', '\'']));
        let is_code = |inside: &&str| {
            ["true", "false", "none", "null", "nil"].contains(&inside.to_lowercase().as_str())
                || (inside.len() > 1 && inside.starts_with(['"', '\'']))
        };
        Some(inside.filter(is_code).unwrap_or(written).into())
    }

    fn keeps_public(&self) -> bool {
        // A model varies the name.
        let is_wish =
            |written: &str| written.starts_with("keep") && written.to_lowercase().ends_with("true");
        self.arguments
            .iter()
            .any(|argument| is_wish(self.source.written(*argument)))
    }

    /// `None` for a call that is none of ours.
    fn operation(&self) -> Result<Option<Operation>, String> {
        let parameters = |alteration| {
            Ok(Operation::Parameters {
                function: self.text(0, "function")?,
                alteration,
            })
        };
        let operation = match self.name {
            "rename" => Ok(Operation::Rename {
                old: self.text(0, "old")?,
                new: self.text(1, "new")?,
                keeps_public: self.keeps_public(),
                only: Extent::read(&self.texts(usize::MAX, "only")),
            }),
            "move" => Ok(Operation::Move {
                names: self.texts(0, "names"),
                to: self.text(1, "to")?,
                keeps_public: self.keeps_public(),
            }),
            "move_all"
                if self
                    .argument(0, "file")
                    .is_some_and(|first| first.kind() == "list") =>
            {
                Ok(Operation::Move {
                    names: self.texts(0, "names"),
                    to: self.text(1, "to")?,
                    keeps_public: false,
                })
            }
            "move_all" => Ok(Operation::MoveAll {
                from: self.text(0, "file")?,
                to: self.text(1, "to")?,
            }),
            "add_parameter" => parameters(Alteration::Add(NewParameter {
                name: self.text(1, "name")?,
                kind: self.texts(usize::MAX, "type").pop(),
                default: self.value(2, "default"),
                passed: self.value(3, "callers_pass"),
                callers: Extent::read(&self.texts(4, "callers")),
            })),
            "remove_parameter" => parameters(Alteration::Remove(self.text(1, "name")?)),
            "rename_parameter" => parameters(Alteration::Rename(
                self.text(1, "old")?,
                self.text(2, "new")?,
            )),
            "reorder_parameters" => parameters(Alteration::Reorder(self.texts(1, "order"))),
            // Without a file, it is for that of the operation beside it.
            "add_import" if self.arguments.len() == 1 => Ok(Operation::AddImport {
                file: String::new(),
                module: self.text(0, "module")?,
            }),
            "add_import" => Ok(Operation::AddImport {
                file: self.text(0, "file")?,
                module: self.text(1, "module")?,
            }),
            "edit" => Ok(Operation::Edit(self.texts(0, "what").concat())),
            _ => return Ok(None),
        };
        operation.map(Some)
    }
}

/// The operations in a text, without repeats. An error says what is wrong with one.
pub fn read_operations(text: &str) -> Result<Vec<Operation>, String> {
    let Some(source) =
        language_of("operations.py").and_then(|python| Source::parse(python, text.into()))
    else {
        return Ok(Vec::new());
    };
    let mut operations = Vec::new();
    for node in descendants(source.root(), |node| node.kind() == "call")
        .filter(|node| node.kind() == "call" && !node.has_error())
    {
        let Some((function, list)) = node
            .child_by_field_name("function")
            .zip(node.child_by_field_name("arguments"))
        else {
            continue;
        };
        let arguments = list
            .named_children(&mut list.walk())
            .filter(|node| !node.is_extra())
            .collect();
        let operation = Call {
            source: &source,
            name: source.written(function),
            arguments,
        }
        .operation()?;
        operations.extend(operation.filter(|operation| !operations.contains(operation)));
    }
    Ok(operations)
}
