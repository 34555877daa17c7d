//! An attempt's conversation on disk, a message to a line, for `log` and the report.

use smallcode_protocol::attempt::Message;
use smallcode_protocol::{layout::Layout, redact::redact_within};
use std::io::{self, Write};

pub(crate) fn append(
    layout: &Layout,
    task: &str,
    attempt: u32,
    messages: &[Message],
) -> io::Result<()> {
    let mut lines = String::new();
    for message in messages {
        let mut value = serde_json::to_value(message)?;
        redact_within(&mut value);
        lines += &format!("{value}\n");
    }
    layout.create_cache()?;
    std::fs::create_dir_all(layout.logs(task))?;
    std::fs::File::options()
        .create(true)
        .append(true)
        .open(layout.transcript(task, attempt))?
        .write_all(lines.as_bytes())
}
