//! Finds a `! command` whose failure a script would ignore.

/// A command under `!` that is not the script's last, with its line from 0. `bash -e` never stops at one.
pub(super) fn ignored_negation(script: &str) -> Option<(usize, &str)> {
    let lines =
        script.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let mut statements = Vec::new();
    let mut is_continued = false;
    for (at, line) in lines.take_while(|(_, line)| !line.contains("<<")) {
        let mut quote = None;
        let is_separator = |c: char| {
            quote = match quote {
                None if c == '"' || c == '\'' => Some(c),
                Some(open) if open == c => None,
                other => other,
            };
            quote.is_none() && c == ';'
        };
        let parts = line.split(is_separator).map(str::trim).filter(|part| !part.is_empty());
        statements.extend(parts.skip(usize::from(is_continued)).map(|part| (at, part)));
        is_continued = goes_on(line);
    }
    let is_ignored = |statement: &str| {
        let statement = statement.trim_start_matches("do ").trim_start_matches("then ");
        statement.starts_with("! ") && !statement.contains("||") && !statement.contains("&&")
    };
    let closes = |statement: &str| matches!(statement, "fi" | "}" | ")" | "then" | "do");
    let last = statements.iter().rposition(|(_, statement)| !closes(statement))?;
    statements[..last].iter().copied().find(|(_, statement)| is_ignored(statement))
}

/// Whether the next line belongs to this one's last statement.
fn goes_on(line: &str) -> bool {
    let ends_in_keyword = matches!(line.rsplit([' ', '\t', ';']).next(), Some("if" | "while" | "until"));
    ends_in_keyword || ["\\", "&&", "|"].iter().any(|end| line.ends_with(end))
}
