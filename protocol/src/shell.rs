//! Puts data into a shell command, so that it stays data however the command quotes its place.

use crate::wording::shell_word;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];

/// A placeholder, the variable that may stand for it, and its value.
pub(crate) struct Filling<'a> {
    placeholder: &'a str,
    variable: &'a str,
    value: &'a str,
}

impl<'a> Filling<'a> {
    pub(crate) fn new(placeholder: &'a str, variable: &'a str, value: &'a str) -> Self {
        Self { placeholder, variable, value }
    }

    fn is_plain(&self) -> bool {
        shell_word(self.value) == self.value
    }
}

/// What the shell is in the middle of reading.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Single,
    Double,
    /// `(` or `$(`, in which quoting starts afresh.
    Parenthesis,
}

/// A value that could mean anything to a shell is never written into the command, which reads it from a variable.
pub(crate) fn fill_command(command: &str, fillings: &[Filling]) -> String {
    let mut filled = String::new();
    for filling in fillings.iter().filter(|filling| !filling.is_plain() && command.contains(filling.placeholder)) {
        // With its braces broken up, it holds no placeholder for a later filling.
        filled += &format!("export {}={}; ", filling.variable, shell_word(filling.value).replace('{', "{''"));
    }
    filled + &fill(command, fillings)
}

fn fill(command: &str, fillings: &[Filling]) -> String {
    let mut filled = String::new();
    let mut open = Vec::new();
    let mut rest = command;
    while let Some(c) = rest.chars().next() {
        let within = open.last().copied();
        let is_bare = matches!(within, None | Some(Open::Parenthesis));
        // `${item}` is the user's own variable.
        if let Some(filling) = fillings.iter().find(|one| rest.starts_with(one.placeholder) && !filled.ends_with('$')) {
            filled += &reference(filling, within);
            rest = &rest[filling.placeholder.len()..];
            continue;
        }
        if let Some((script, after)) = Some(rest).filter(|_| is_bare && takes_script(&filled)).and_then(quoted_script) {
            let script_filled = fill(&script, fillings);
            if script_filled != script && fillings.iter().any(|filling| !filling.is_plain()) {
                filled += &requoted(&script_filled, c, fillings);
                rest = after;
                continue;
            }
        }
        let mut length = c.len_utf8();
        match (c, within) {
            ('\'', Some(Open::Single)) | ('"', Some(Open::Double)) | (')', Some(Open::Parenthesis)) => drop(open.pop()),
            (_, Some(Open::Single)) => {}
            ('\\', _) => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            ('#', _) if is_bare && (filled.is_empty() || filled.ends_with(char::is_whitespace)) => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            ('\'', _) if is_bare => open.push(Open::Single),
            ('"', _) => open.push(Open::Double),
            ('(', _) if is_bare || filled.ends_with('$') => open.push(Open::Parenthesis),
            _ => {}
        }
        filled += &rest[..length];
        rest = &rest[length..];
    }
    filled
}

fn reference(filling: &Filling, within: Option<Open>) -> String {
    let variable = filling.variable;
    match within {
        _ if filling.is_plain() => filling.value.into(),
        Some(Open::Single) => format!("'\"${{{variable}}}\"'"),
        Some(Open::Double) => format!("${{{variable}}}"),
        None | Some(Open::Parenthesis) => format!("\"${{{variable}}}\""),
    }
}

/// Whether the next word is read by a shell a second time, as after `bash -c` and `eval`.
fn takes_script(before: &str) -> bool {
    let mut words = before.rsplit([' ', '\t', '\n', ';', '(', '&', '|']).filter(|word| !word.is_empty());
    let is_shell = |word: &str| SHELLS.contains(&word.rsplit('/').next().unwrap_or(word));
    match words.next() {
        Some("eval") => true,
        Some(flag) => flag.starts_with('-') && flag.ends_with('c') && words.take(4).any(is_shell),
        None => false,
    }
}

/// The text of the quoted word that `text` starts with, with `\"` read as `"`, and what follows the word.
fn quoted_script(text: &str) -> Option<(String, &str)> {
    if let Some(inside) = text.strip_prefix('\'') {
        return inside.split_once('\'').map(|(script, after)| (script.into(), after));
    }
    let inside = text.strip_prefix('"')?;
    let (end, _) = inside.match_indices('"').find(|(at, _)| !inside[..*at].ends_with('\\'))?;
    Some((inside[..end].replace("\\\"", "\""), &inside[end + 1..]))
}

/// Quotes a filled script again, so that only the inner shell reads the variables.
fn requoted(script: &str, quote: char, fillings: &[Filling]) -> String {
    if quote == '\'' {
        return format!("'{script}'");
    }
    let mut script = script.replace('"', "\\\"");
    for Filling { variable, .. } in fillings {
        script = script.replace(&format!("${{{variable}}}"), &format!("\\${{{variable}}}"));
    }
    format!("\"{script}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(command: &str, item: &str) -> String {
        let command = fill_command(command, &[Filling::new("{item}", "ITEM", item)]);
        let output = std::process::Command::new("bash").args(["-ec", &command]).output().unwrap();
        String::from_utf8(output.stdout).unwrap() + &String::from_utf8(output.stderr).unwrap()
    }

    #[test]
    fn an_item_is_one_word_of_data_under_any_quoting() {
        let commands = [
            "printf '[%s]' x{item}",
            "printf '[%s]' 'x{item}'",
            r#"printf '[%s]' "x{item}""#,
            r#"printf '[%s]' "$(printf %s x{item})""#,
            "# it's a comment\nprintf [%s] x'{item}'",
            "bash -c 'printf [%s] x{item}'",
            r#"/bin/sh -ec "printf [%s] x{item}""#,
            r#"bash -c "printf [%s] 'x{item}'""#,
            r#"eval "printf [%s] \"x{item}\"""#,
        ];
        for item in ["src/a.py", "a  b;echo $(echo no) `echo no`", r#"it's "so" \ * {item} $HOME"#] {
            for command in commands {
                assert_eq!(printed(command, item), format!("[x{item}]"), "{command}");
            }
        }
    }

    #[test]
    fn the_users_own_variable_is_left_alone() {
        assert_eq!(printed("item=mine; echo ${item} {item}", "ours"), "mine ours\n");
    }
}
