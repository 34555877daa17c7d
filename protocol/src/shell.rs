//! Puts data into a shell command, so that it stays data however the command quotes its place.

use crate::wording::shell_word;
use smallcode_bash::{Quoting, Script};
use std::ops::Range;

/// A placeholder, the variable that may stand for it, and its value.
pub(crate) struct Filling<'a> {
    placeholder: &'a str,
    variable: &'a str,
    value: &'a str,
}

impl<'a> Filling<'a> {
    pub(crate) fn new(placeholder: &'a str, variable: &'a str, value: &'a str) -> Self {
        Self {
            placeholder,
            variable,
            value,
        }
    }

    fn is_plain(&self) -> bool {
        shell_word(self.value) == self.value
    }
}

/// A value that could mean anything to a shell is never written into the command, which reads it from a variable.
pub(crate) fn fill_command(command: &str, fillings: &[Filling]) -> String {
    let mut filled = String::new();
    for filling in fillings
        .iter()
        .filter(|filling| !filling.is_plain() && command.contains(filling.placeholder))
    {
        // With its braces broken up, it holds no placeholder for a later filling.
        filled += &format!(
            "export {}={}; ",
            filling.variable,
            shell_word(filling.value).replace('{', "{''")
        );
    }
    filled + &fill(command, fillings)
}

fn fill(command: &str, fillings: &[Filling]) -> String {
    let places = places(command, fillings);
    let mut edits = Vec::new();
    if places.iter().all(|(_, filling)| filling.is_plain()) {
        edits.extend(
            places
                .into_iter()
                .map(|(range, filling)| (range, filling.value.to_owned())),
        );
        return edited(command, edits);
    }
    // With its braces, a placeholder could be read as a group of commands.
    let masks = places
        .iter()
        .map(|(range, _)| (range.clone(), "_".repeat(range.len())));
    let script = Script::parse(&edited(command, masks.collect()));
    for word in script
        .commands()
        .iter()
        .filter_map(|command| command.inner_script())
    {
        if let Some((inner, quote)) = unquoted(&command[word.range.clone()]) {
            edits.push((
                word.range.clone(),
                requoted(&fill(&inner, fillings), quote, fillings),
            ));
        }
    }
    for (range, filling) in places {
        let quoting = script.quoting_at(range.start);
        edits.push((range, reference(filling, quoting)));
    }
    edited(command, edits)
}

/// Where the placeholders are. `${item}` is the user's own variable.
fn places<'a>(command: &str, fillings: &'a [Filling]) -> Vec<(Range<usize>, &'a Filling<'a>)> {
    let mut places = Vec::new();
    for filling in fillings {
        for (at, placeholder) in command.match_indices(filling.placeholder) {
            if !command[..at].ends_with('$') {
                places.push((at..at + placeholder.len(), filling));
            }
        }
    }
    places
}

/// An edit that lies within another is left out.
fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut edited = String::new();
    let mut done = 0;
    for (range, new) in edits {
        if range.start >= done {
            edited.extend([&text[done..range.start], &new]);
            done = range.end;
        }
    }
    edited + &text[done..]
}

fn reference(filling: &Filling, quoting: Quoting) -> String {
    let variable = filling.variable;
    match quoting {
        _ if filling.is_plain() => filling.value.into(),
        // An item has no line break, so it cannot leave either.
        Quoting::Verbatim | Quoting::Comment => filling.value.into(),
        Quoting::Single => format!("'\"${{{variable}}}\"'"),
        Quoting::Double => format!("${{{variable}}}"),
        Quoting::Bare => format!("\"${{{variable}}}\""),
    }
}

/// The text of a word that is one pair of quotes, with `\"` read as `"`, and its quote.
fn unquoted(word: &str) -> Option<(String, char)> {
    let quote = word
        .chars()
        .next()
        .filter(|first| matches!(first, '\'' | '"'))?;
    let inside = word[1..].strip_suffix(quote)?;
    if quote == '"' {
        Some((inside.replace("\\\"", "\""), quote))
    } else {
        Some((inside.into(), quote))
    }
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
        let output = std::process::Command::new("bash")
            .args(["-ec", &command])
            .output()
            .unwrap();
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
            "tr -d '\\n' <<EOF\n[x{item}]\nEOF",
            "tr -d '\\n' <<'EOF'\n[x{item}]\nEOF",
            "bash <<'EOF'\nprintf [%s] 'x{item}'\nEOF",
            "printf [%s] \"`printf %s x{item}`\"",
        ];
        for item in [
            "src/a.py",
            "a  b;echo $(echo no) `echo no`",
            r#"it's "so" \ * {item} $HOME"#,
        ] {
            for command in commands {
                assert_eq!(printed(command, item), format!("[x{item}]"), "{command}");
            }
        }
    }

    #[test]
    fn the_users_own_variable_is_left_alone() {
        assert_eq!(
            printed("item=mine; echo ${item} {item}", "ours"),
            "mine ours\n"
        );
    }
}
