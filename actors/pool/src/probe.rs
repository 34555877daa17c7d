//! The smallest request that shows whether a model can answer.

use crate::handle::Pool;
use smallcode_llm::{CallError, Endpoint, ModelProfile};
use smallcode_marrow::{Caller, SlotInfo};
use smallcode_protocol::attempt::Message;

const PROMPT: &str = "probe";

/// Whether the failure is the server's, whatever was asked.
pub(crate) fn is_outage(failure: &CallError) -> bool {
    matches!(
        failure,
        CallError::Unreachable(_) | CallError::Broken(_) | CallError::Busy { .. }
    )
}

/// Fails only with an outage. Any other error is an answer of a kind.
pub(crate) async fn ask(
    pool: &Pool,
    endpoint: &Endpoint,
    profile: ModelProfile,
) -> Result<(), CallError> {
    let runtime = &pool.runtime;
    let mut chat = runtime.chat(PROMPT, endpoint)?;
    chat.messages.extend(
        runtime
            .program
            .prompt(PROMPT)
            .map(|prompt| Message::user(prompt.render(&[]))),
    );
    let max_output = chat.max_output;
    chat.adapt_to(profile, endpoint.window, 0);
    chat.max_output = max_output;
    match runtime
        .request(endpoint, chat, &Caller::default(), SlotInfo::default())
        .await
    {
        Err(failure) if is_outage(&failure) => Err(failure),
        _ => Ok(()),
    }
}
