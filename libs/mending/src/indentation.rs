//! Moves lines of code to another depth.

pub(crate) fn common_indentation(text: &str) -> &str {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let indentations =
        lines.map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    indentations
        .min_by_key(|indentation| indentation.len())
        .unwrap_or_default()
}

pub(crate) fn dedented(text: &str) -> String {
    indented(text, common_indentation(text), "", "\n")
}

pub(crate) fn indented(text: &str, from: &str, to: &str, ending: &str) -> String {
    let line = |line: &str| match line
        .strip_prefix(from)
        .filter(|rest| !rest.trim().is_empty())
    {
        Some(rest) => format!("{to}{rest}{ending}"),
        None => format!("{}{ending}", line.trim_end()),
    };
    text.lines().map(line).collect()
}
