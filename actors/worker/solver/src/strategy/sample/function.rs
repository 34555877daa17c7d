//! A function that a model is asked to go on writing from some point, and how its words complete it.

use smallcode_languages::Blocks;
use smallcode_protocol::words::is_name_char;
use smallcode_syntax::{Item, Source};
use std::ops::Range;

/// Lines that hold nothing to get wrong.
const BARE_WORDS: [&str; 7] = ["else", "try", "finally", "pass", "do", "loop", "end"];

/// A function with a body of its own lines.
#[derive(Clone, Copy)]
pub(super) struct Function<'a> {
    source: &'a Source,
    item: &'a Item,
    /// Where its header and its docstring end.
    opening_end: usize,
}

/// The start of a reply that is written for the model, and how to read the rest.
pub(super) struct Opening {
    /// What the model is given as its own words.
    pub(super) begun: String,
    pub(super) stops: Vec<String>,
    /// What stands today where the model is to write.
    pub(super) hidden: String,
    /// The function's text before and after the part that the model writes. No `after` means all the rest.
    before: String,
    after: Option<String>,
    indentation: String,
    has_braces: bool,
}

impl<'a> Function<'a> {
    pub(super) fn new(source: &'a Source, item: &'a Item) -> Option<Self> {
        let body = item.body.as_ref()?;
        let opening_end = match &item.docstring {
            Some(docstring) => docstring.end,
            None if source.language.blocks == Blocks::Indentation => {
                let after = item.parameters.as_ref()?.end;
                let colon = source.text[after..body.start]
                    .lines()
                    .next()?
                    .split('#')
                    .next()?
                    .rfind(':');
                after + colon.or(source.text[after..body.start].rfind(':'))? + 1
            }
            None => source
                .slice(body)
                .starts_with('{')
                .then_some(body.start + 1)?,
        };
        Some(Self {
            source,
            item,
            opening_end,
        })
    }

    fn text(&self, range: Range<usize>) -> String {
        self.source.slice(&range).replace('\r', "")
    }

    fn indentation(&self) -> &'a str {
        self.source.indentation_at(self.item.code.start)
    }

    fn has_braces(&self) -> bool {
        self.source.language.blocks == Blocks::Braces
    }

    /// All that says what it should do, without its body.
    pub(super) fn description(&self) -> String {
        let closing = if self.has_braces() {
            format!("\n{}}}", self.indentation())
        } else {
            String::new()
        };
        format!(
            "{}{}{closing}",
            self.indentation(),
            self.text(self.item.whole().start..self.opening_end)
        )
    }

    /// The header, with the docstring cut to its first sentence. Without one, small models write their own at length.
    fn short_opening(&self) -> String {
        let Some(docstring) = &self.item.docstring else {
            return self.text(self.item.code.start..self.opening_end);
        };
        format!(
            "{}\"\"\"{}\"\"\"",
            self.text(self.item.code.start..docstring.start),
            self.source.summary(docstring)
        )
    }

    /// `kept` of the body stays, `words` follow it, and the model writes up to `until`, or else to the end.
    fn opening(&self, kept: usize, words: &str, until: Option<usize>) -> Opening {
        let indentation = self.indentation();
        let body = self.text(self.opening_end..kept) + words;
        let mut stops = vec!["\n```".to_owned()];
        match until {
            Some(_) => stops = vec!["\n".into()],
            None if self.has_braces() => stops.push(format!("\n{indentation}}}")),
            // Blank lines are no stop, since a model may begin the body with some.
            None => stops.extend(
                ["def ", "class ", "#", "print(", "assert "]
                    .map(|start| format!("\n{indentation}{start}")),
            ),
        }
        Opening {
            begun: format!(
                "```{}\n{indentation}{}{body}",
                self.source.language.tag,
                self.short_opening()
            ),
            stops,
            hidden: self.text(kept..until.unwrap_or(self.item.code.end)),
            before: format!(
                "{indentation}{}{body}",
                self.text(self.item.code.start..self.opening_end)
            ),
            after: until.map(|until| self.text(until..self.item.code.end)),
            indentation: indentation.into(),
            has_braces: self.has_braces(),
        }
    }

    /// For a whole new body.
    pub(super) fn body_opening(&self) -> Opening {
        self.opening(self.opening_end, "", None)
    }

    /// For a body of one expression.
    pub(super) fn return_opening(&self) -> Opening {
        let step = self.source.indentation_step().unwrap_or("    ");
        self.opening(
            self.opening_end,
            &format!("\n{}{step}return", self.indentation()),
            None,
        )
    }

    /// For one of [`lines`](Self::lines). The model sees the lines above it, its first word and `given` more bytes, and
    /// so cannot copy it.
    pub(super) fn line_opening(&self, line: usize, given: usize) -> Option<Opening> {
        let rest = self.rest_of_line(line)?;
        // An answer for the last line may run over several.
        let is_last = self.source.text[rest.end..self.item.code.end]
            .trim_matches(|c: char| c.is_whitespace() || c == '}')
            .is_empty();
        let is_outermost = self.source.indentation_at(rest.start).len()
            <= self.indentation().len() + self.source.indentation_step().map_or(4, str::len);
        Some(self.opening(
            self.source.text.ceil_char_boundary(rest.start + given),
            "",
            Some(rest.end).filter(|_| !(is_last && is_outermost)),
        ))
    }

    /// The lines of its body that could be wrong.
    pub(super) fn lines(&self) -> Vec<usize> {
        let lines =
            self.source.line_of(self.opening_end) + 1..=self.source.line_of(self.item.code.end);
        lines
            .filter(|line| self.rest_of_line(*line).is_some())
            .collect()
    }

    /// What follows the line's first word, or its `name =`.
    fn rest_of_line(&self, line: usize) -> Option<Range<usize>> {
        let range = self.source.line(line);
        let text = self.source.slice(&range).trim_end();
        let code = text.trim_start_matches(|c: char| c.is_whitespace() || c == '}');
        let start = range.start + text.len() - code.len();
        let is_text = self
            .source
            .comments
            .iter()
            .chain(&self.source.long_strings)
            .any(|part| part.contains(&start));
        let word = code
            .split(|c| !is_name_char(c))
            .next()
            .filter(|word| !word.is_empty() && !is_text)?;
        let assigned = code.split_once("= ").filter(|(target, _)| {
            target.ends_with([' ', ':'])
                && !target.contains('(')
                && target.split_whitespace().count() <= 3
        });
        let is_statement = ["if", "elif", "while", "return", "for"].contains(&word);
        let kept = assigned
            .filter(|_| !is_statement)
            .map_or(word.len(), |(target, _)| target.len() + 1);
        let is_bare = code[kept..]
            .trim_matches([':', ' ', '{', ';', ','])
            .is_empty()
            && BARE_WORDS.contains(&word);
        (!is_bare && kept < code.len())
            .then(|| start + kept..(range.start + text.len()).min(self.item.code.end))
    }
}

impl Opening {
    /// The function with the model's words in it. `None` if they break off.
    pub(super) fn complete(&self, words: &str, is_cut: bool) -> Option<String> {
        let words = words.replace('\r', "");
        let (written, after) = match &self.after {
            Some(after) => {
                let is_whole = !is_cut || words.contains('\n');
                let line = words.lines().next().filter(|_| is_whole)?;
                (line.trim_end().to_owned(), after.clone())
            }
            None => {
                let end = self
                    .end_of_body(&words)
                    .or((!is_cut).then_some(words.len()))?;
                let closing = if self.has_braces {
                    format!("\n{}}}", self.indentation)
                } else {
                    String::new()
                };
                (self.spaced_as_before(words[..end].trim_end()), closing)
            }
        };
        let block = format!("{}{written}{after}\n", self.before);
        (!written.trim().is_empty()).then_some(block)
    }

    /// The body, with the blank lines that the old one had above its code in place of its own.
    fn spaced_as_before(&self, body: &str) -> String {
        let last_break = |text: &str| text[..text.len() - text.trim_start().len()].rfind('\n');
        let Some(start) = last_break(body) else {
            return body.into();
        };
        let blank = &self.hidden[..last_break(&self.hidden).unwrap_or(0)];
        format!("{blank}{}", &body[start..])
    }

    /// Where the first line starts that is indented no further than the function.
    fn end_of_body(&self, words: &str) -> Option<usize> {
        let is_outside = |line: &str| {
            !line.trim().is_empty()
                && line.len() - line.trim_start().len() <= self.indentation.len()
        };
        words
            .match_indices('\n')
            .map(|(at, _)| at)
            .find(|at| words[at + 1..].lines().next().is_some_and(is_outside))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "class A:\n    def f(self, n):\n        \"\"\"Halves.\n\n        At length.\n        \"\"\"\n        # why\n        half = n // 3\n        return half\n";

    fn with<T>(
        language: &'static smallcode_languages::Language,
        text: &str,
        look: impl Fn(Function) -> T,
    ) -> T {
        let source = Source::parse(language, text.into()).unwrap();
        look(Function::new(&source, source.items.last().unwrap()).unwrap())
    }

    #[test]
    fn one_line_is_asked_for_unseen_and_the_others_stay() {
        assert_eq!(
            with(
                smallcode_languages::language_of("a.py").unwrap(),
                PYTHON,
                |function| function.lines()
            ),
            [8, 9]
        );
        let opening = with(
            smallcode_languages::language_of("a.py").unwrap(),
            PYTHON,
            |function| function.line_opening(8, 0).unwrap(),
        );
        assert_eq!(
            opening.begun,
            "```python\n    def f(self, n):\n        \"\"\"Halves.\"\"\"\n        # why\n        half ="
        );
        let expected = PYTHON.replace("class A:\n", "").replace('3', "2");
        assert_eq!(
            opening.complete(" n // 2\n        more", false),
            Some(expected)
        );
        assert_eq!(opening.complete(" n //", true), None);
    }

    #[test]
    fn no_stop_ends_a_body_that_begins_with_blank_lines() {
        let opening = with(
            smallcode_languages::language_of("a.py").unwrap(),
            PYTHON,
            |function| function.body_opening(),
        );
        let body = "\n\n\n        return n // 2";
        assert!(!opening.stops.iter().any(|stop| body.contains(stop)));
        let completed = opening.complete(body, false).unwrap();
        assert!(completed.ends_with("\"\"\"\n        return n // 2\n"));
    }

    #[test]
    fn more_of_a_line_can_be_given() {
        let opening = with(
            smallcode_languages::language_of("a.py").unwrap(),
            PYTHON,
            |function| function.line_opening(8, 2).unwrap(),
        );
        assert!(opening.begun.ends_with("half = n"));
        assert_eq!(opening.hidden, " // 3");
        let expected = PYTHON.replace("class A:\n", "").replace('3', "2");
        assert_eq!(opening.complete(" // 2", false), Some(expected));
    }

    #[test]
    fn a_body_ends_where_the_model_leaves_the_function() {
        let opening = with(
            smallcode_languages::language_of("a.go").unwrap(),
            "package a\n\nfunc f() int {\n\tpanic(\"todo\")\n}\n",
            |function| function.body_opening(),
        );
        for (words, is_cut) in [
            ("\n\treturn 1", false),
            (" \n\treturn 1", false),
            ("\n\n\n\treturn 1", false),
            ("\n\treturn 1\n}\n\nfunc main() {", true),
        ] {
            assert_eq!(
                opening.complete(words, is_cut).unwrap(),
                "func f() int {\n\treturn 1\n}\n"
            );
        }
        assert_eq!(opening.complete("\n\treturn 1 +", true), None);
    }
}
