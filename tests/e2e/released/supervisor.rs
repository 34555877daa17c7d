use super::any;
use smallcode_protocol::event;
use smallcode_supervisor as released;

async fn root(argument_0: impl Future<Output = smallcode_scheduler::Finish>) {
    let _ = released::Supervisor {
        ledger: any::<smallcode_ledger::LedgerActor>(),
        pool: any::<smallcode_pool::PoolActor>(),
        escalation: any::<smallcode_escalation::EscalationActor>(),
        retriever: any::<smallcode_retriever::RetrieverActor>(),
        integrator: any::<smallcode_integrator::IntegratorActor>(),
        scheduler: any::<smallcode_scheduler::SchedulerActor>(),
    };
    let _: anyhow::Result<released::Ended> = released::Supervisor::run(any::<released::Supervisor>(), argument_0).await;
    let _: released::Message = any::<<released::Supervisor as ractor::Actor>::Msg>();
    implements!(released::Supervisor: Send + Sync);
    let _ = released::Ended {
        exit: any::<event::Exit>(),
        reason: any::<Option<String>>(),
        snapshot: any::<Option<smallcode_ledger::Snapshot>>(),
    };
    implements!(released::Ended: Send + Sync);
    let _ = released::Message::Stop(
        any::<smallcode_scheduler::Finish>(),
        any::<tokio::sync::oneshot::Sender<released::Ended>>(),
    );
    match any::<released::Message>() {
        released::Message::StartMissing | released::Message::Stop(..) => {}
    }
    implements!(released::Message: Send + Sync);
    implements!(released::State: Default + Send + Sync);
}
