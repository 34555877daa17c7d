//! The only ways to the terminal. Both drop control characters, so that no model or title can send any.

use smallcode_protocol::text::printable;
use std::io::{self, Write};

/// A result, on stdout.
macro_rules! out {
    ($($format:tt)*) => { $crate::output::result(&format!($($format)*)) };
}

/// A message, on stderr.
macro_rules! say {
    ($($format:tt)*) => { $crate::output::message(&format!($($format)*)) };
}

pub(crate) fn result(text: &str) {
    raw(format!("{}\n", printable(text)).as_bytes());
}

/// For the end of a run, whose exit code matters more than an output that is full.
pub(crate) fn result_or_nothing(text: &str) {
    drop(writeln!(io::stdout(), "{}", printable(text)));
}

/// For bytes that a program reads. A reader that has gone, as `head` does, changes neither the work nor the exit code.
pub(crate) fn raw(bytes: &[u8]) {
    match io::stdout()
        .write_all(bytes)
        .and_then(|()| io::stdout().flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(failure) => {
            error(&format!("cannot write the output: {failure}"));
            std::process::exit(2)
        }
        Ok(()) => {}
    }
}

pub(crate) fn message(text: &str) {
    styled(&printable(text));
}

/// For text that is already safe, and has colours of our own. With stderr gone there is nobody left to tell.
pub(crate) fn styled(text: &str) {
    drop(io::stderr().write_all(format!("{text}\n").as_bytes()));
}

pub(crate) fn error(text: &str) {
    styled(&format!(
        "{} {}",
        console::style("error:").for_stderr().red().bold(),
        printable(text)
    ));
}

pub(crate) fn warning(text: &str) {
    styled(&format!(
        "{} {}",
        console::style("warning:").for_stderr().yellow().bold(),
        printable(text)
    ));
}

/// JSON on one line, with the characters that a terminal would obey escaped.
pub(crate) fn json_line(value: &serde_json::Value) -> String {
    smallcode_protocol::yaml::flow(value)
}

/// Whether somebody can type an answer. A job in the background would be stopped for trying to read one.
pub(crate) fn is_attended() -> bool {
    use std::io::IsTerminal;
    let is_in_foreground =
        || rustix::termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp());
    io::stdin().is_terminal() && io::stderr().is_terminal() && is_in_foreground()
}

/// `4.2 s`, `3 min 05 s`, `2 h 10 min`.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {:02} s", whole / 60, whole % 60),
        whole => format!("{} h {:02} min", whole / 3600, whole % 3600 / 60),
    }
}

/// False when nobody is there to ask.
pub(crate) fn agrees(question: &str) -> bool {
    let mut answer = String::new();
    is_attended() && {
        say!("{question} [y/N]");
        std::io::stdin().read_line(&mut answer).is_ok()
            && answer.trim().to_lowercase().starts_with('y')
    }
}
