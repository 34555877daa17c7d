use super::any;
use smallcode_escalation as released;
use smallcode_marrow::wire;
use std::sync::Arc;

async fn root() {
    let _: wire::Endpoint = any::<released::Line>().endpoint;
    implements!(released::Line: Send + Sync);
    let _: Result<Option<wire::Endpoint>, String> = released::provider(any::<&dyn Fn(&str) -> Option<String>>());
    implements!(released::Message: Send + Sync);
    let _: bool = released::Escalation::can_escalate(any::<&released::Escalation>());
    let _: Result<Result<released::Line, String>, smallcode_mailbox::Gone> =
        released::Escalation::grant(any::<&released::Escalation>(), any::<smallcode_marrow::Caller>()).await;
    implements!(released::Escalation: Clone + Send + Sync);
    let _: released::Escalation = any::<released::EscalationActor>().handle;
    let _: released::EscalationActor = released::EscalationActor::new(
        any::<Option<wire::Endpoint>>(),
        any::<u32>(),
        any::<Arc<smallcode_marrow::Runtime>>(),
        any::<smallcode_ledger::Ledger>(),
    );
    let _: released::Message = any::<<released::EscalationActor as ractor::Actor>::Msg>();
    implements!(released::EscalationActor: Clone + Send + Sync);
}
