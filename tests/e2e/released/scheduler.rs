use super::any;
use smallcode_protocol::board;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use smallcode_scheduler as released;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

async fn root() {
    let _ = released::opening(
        any::<&graph::Graph>(),
        any::<&str>(),
        any::<&board::Board>(),
        any::<&[usize]>(),
        any::<&[usize]>(),
    );
    let _: Vec<u64> = released::priorities(any::<&graph::Graph>(), any::<&board::Board>());
    let _ = released::Options {
        only: any::<Vec<usize>>(),
        redo: any::<Vec<usize>>(),
        assume_merged: any::<bool>(),
        workers: any::<usize>(),
        jobs: any::<usize>(),
        race: any::<u32>(),
        patience: any::<Option<Duration>>(),
    };
    implements!(released::Options: Clone + Send + Sync);
    let _: &(event::Exit, Option<String>) = any::<&released::Finish>();
    let _ = released::SchedulerActor {
        crew: any::<Arc<smallcode_worker::Crew>>(),
        options: any::<released::Options>(),
        span: any::<tracing::Span>(),
        begun: any::<Arc<AtomicBool>>(),
        finished: any::<tokio::sync::mpsc::Sender<released::Finish>>(),
    };
    let _: released::Message = any::<<released::SchedulerActor as ractor::Actor>::Msg>();
    implements!(released::SchedulerActor: Clone + Send + Sync);
    implements!(released::Message: Send + Sync);
    implements!(released::State: Send + Sync);
}
