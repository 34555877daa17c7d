//! Thought that a server has left in the text of a reply.

/// The text after a leading stretch of thought, whether or not the template wrote the opening tag.
pub fn without_thinking(text: &str) -> &str {
    let opened = text.trim_start().starts_with("<think>");
    match text.split_once("</think>") {
        Some((thought, rest))
            if opened
                || (!thought.contains("<think>") && thought.matches("```").count() % 2 == 0) =>
        {
            rest.trim_start()
        }
        None if opened => "",
        _ => text,
    }
}
