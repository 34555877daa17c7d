//! A Jupyter notebook as the text of its cells.

use serde::Serialize;
use serde_json::{Serializer, Value, ser::PrettyFormatter};
use smallcode_output::shorten;
use smallcode_protocol::text::printable;

const OUTPUT_BYTES: usize = 400;

/// A parsed notebook.
pub struct Notebook {
    json: Value,
    indentation: String,
}

/// The format stores a text whole, or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn output_text(output: &Value) -> String {
    let mut kinds = output["data"]
        .as_object()
        .into_iter()
        .flat_map(|data| data.keys());
    if kinds.any(|kind| kind.starts_with("image/")) {
        return "[an image]".into();
    }
    let parts = [
        &output["text"],
        &output["data"]["text/plain"],
        &output["ename"],
        &output["evalue"],
    ]
    .map(joined);
    shorten(printable(&parts.join(" ")).trim(), OUTPUT_BYTES)
}

/// Markdown can hold a whole image as a link.
fn without_images(markdown: &str) -> String {
    let mut parts = markdown.split(";base64,");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| {
        part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c))
    });
    std::iter::once(first)
        .chain(rest)
        .collect::<Vec<_>>()
        .join(";base64,…")
}

impl Notebook {
    /// `None` for any other file.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let text = Some(text).filter(|_| path.ends_with(".ipynb"))?;
        let json = serde_json::from_str::<Value>(text)
            .ok()
            .filter(|json| json["cells"].is_array())?;
        let indentation = text
            .lines()
            .nth(1)
            .map_or(" ", |line| &line[..line.len() - line.trim_start().len()]);
        Some(Self {
            json,
            indentation: indentation.into(),
        })
    }

    fn cells(&self) -> impl Iterator<Item = &Value> {
        self.json["cells"].as_array().into_iter().flatten()
    }

    pub fn sources(&self) -> Vec<String> {
        self.cells().map(|cell| joined(&cell["source"])).collect()
    }

    /// Each cell's source and the start of what it printed.
    pub fn view(&self) -> String {
        let mut view = String::new();
        for (number, cell) in (1..).zip(self.cells()) {
            let source = without_images(&joined(&cell["source"]));
            view += &format!(
                "# %% cell {number}, {}\n{}\n",
                joined(&cell["cell_type"]),
                source.trim_end()
            );
            for output in cell["outputs"].as_array().into_iter().flatten() {
                view.extend(
                    output_text(output)
                        .lines()
                        .map(|line| format!("#> {line}\n")),
                );
            }
        }
        view
    }

    /// The notebook's text with another source in one of [`sources`](Self::sources).
    pub fn with_source(mut self, cell: usize, source: &str) -> serde_json::Result<String> {
        self.json["cells"][cell]["source"] = source.split_inclusive('\n').collect();
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indentation.as_bytes());
        self.json
            .serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned() + "\n")
    }
}
