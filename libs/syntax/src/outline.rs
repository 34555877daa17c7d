//! Where definitions start, judged line by line. It is a hundred times cheaper than parsing, and knows any language.

const MODIFIERS: &[&str] = &[
    "pub",
    "export",
    "default",
    "async",
    "unsafe",
    "extern",
    "public",
    "private",
    "protected",
    "internal",
    "static",
    "final",
    "abstract",
    "declare",
    "inline",
    "virtual",
    "override",
    "data",
    "sealed",
    "local",
    "typedef",
];
const KEYWORDS: &[&str] = &[
    "fn",
    "def",
    "func",
    "function",
    "function*",
    "fun",
    "sub",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "impl",
    "module",
    "namespace",
    "record",
    "union",
    "object",
    "macro_rules!",
];
const STATEMENTS: &[&str] = &[
    "if", "else", "for", "while", "switch", "catch", "return", "match", "do", "try", "new",
    "await", "case", "let", "throw", "with", "loop", "function", "func", "go", "defer",
];

/// A line that starts a definition or a section.
#[derive(Debug, PartialEq)]
pub struct Heading<'a> {
    /// From 0.
    pub line: usize,
    pub name: &'a str,
    /// False for an `impl` block and for a prose heading, which only mention a name.
    pub defines: bool,
}

pub fn outline<'a>(path: &str, text: &'a str) -> Vec<Heading<'a>> {
    let prose = matches!(
        smallcode_languages::extension(path),
        "md" | "mdx" | "rst" | "txt" | "po" | "html" | "css" | "json"
    );
    let heading = |(line, whole): (usize, &'a str)| {
        let text = whole.trim_start();
        let (name, defines) = if prose {
            (
                whole
                    .strip_prefix('#')?
                    .trim_start_matches('#')
                    .strip_prefix(' ')
                    .filter(|_| path.contains(".md"))?,
                false,
            )
        } else {
            defined(text.trim_end(), text.len() == whole.len())?
        };
        Some(Heading {
            line,
            name,
            defines,
        })
    };
    text.lines().enumerate().filter_map(heading).collect()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn identifier(text: &str) -> Option<&str> {
    let name = &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())];
    name.starts_with(|c: char| !c.is_numeric()).then_some(name)
}

fn defined(mut line: &str, top_level: bool) -> Option<(&str, bool)> {
    if line.len() > 300 || !line.starts_with(is_word) {
        return None;
    }
    while let Some((word, rest)) = line.split_once(' ') {
        if !(MODIFIERS.contains(&word)
            || word.starts_with("pub(")
            || (word == "const" && rest.starts_with("fn ")))
        {
            break;
        }
        line = rest;
    }
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    if first == "impl" || first.starts_with("impl<") {
        let subject = line
            .rsplit(" for ")
            .next()
            .filter(|subject| *subject != line)
            .or(line.split_once("> ").map(|(_, s)| s));
        return Some((identifier(subject.unwrap_or(rest))?, false));
    }
    if KEYWORDS.contains(&first) {
        // A Go method names its receiver first.
        let rest = if first == "func" && rest.starts_with('(') {
            rest.split_once(") ")?.1
        } else {
            rest
        };
        let name = identifier(rest)?;
        let after = rest[name.len()..].trim_start();
        let is_code = !after.starts_with(is_word)
            || after.ends_with(['{', '}', ';'])
            || after.starts_with("extends");
        return is_code.then_some((name, true));
    }
    if matches!(first, "const" | "var" | "let") && (top_level || line.ends_with("=> {")) {
        return Some((identifier(rest)?, true));
    }
    if top_level && rest.starts_with("= ") && identifier(first) == Some(first) {
        return Some((first, true));
    }
    // A C-like function or a method: words, a name, an argument list, and then a body.
    let (head, _) = line.split_once('(')?;
    let name = head
        .rsplit(|c| !is_word(c))
        .next()
        .filter(|name| !name.is_empty())?;
    let opens_body =
        line.ends_with('{') || (top_level && line.ends_with(')') && head.contains(' '));
    let is_statement = STATEMENTS.contains(&identifier(line)?)
        || head.contains(['=', '.'])
        || line.contains("=>")
        || line.contains("function");
    (opens_body && !is_statement && line.contains(')')).then_some((name, true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_found_and_statements_are_not() {
        let text = "pub(crate) async fn a() {\nclass B(C):\n    def c(self):\nfunc (s *S) D() error {\nexport const e = () => {\n\
                    static int f(void)\n  public List<X> g(int x) {\nimpl<T> Drop for H<T> {\n\
                    if (x) {\n    foo(bar);\n    type of the thing is\n  items.map(function (x) {";
        assert_eq!(
            outline("x.c", text)
                .iter()
                .map(|heading| heading.name)
                .collect::<String>(),
            "aBcDefgH"
        );
    }
}
