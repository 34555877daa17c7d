use super::any;
use smallcode_marrow::program;
use smallcode_marrow::wire;
use smallcode_pool as released;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use smallcode_protocol::layout;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

async fn root(
    argument_0: impl IntoIterator<Item = program::Model>,
    argument_1: impl Fn(event::Event) + Send + Sync + 'static,
) {
    let _ = released::Upcoming {
        task: any::<String>(),
        priority: any::<u64>(),
        target: any::<program::Target>(),
        needs: any::<Vec<String>>(),
    };
    implements!(released::Upcoming: Clone + Debug + PartialEq + Send + Sync);
    let _ = released::Examined {
        kind: any::<&'static str>(),
        slots: any::<usize>(),
        endpoints: any::<Vec<(usize, wire::Endpoint)>>(),
        parameters: any::<Option<u64>>(),
    };
    implements!(released::Examined: Debug + Send + Sync);
    let _ = released::Roster { servers: any::<Vec<_>>(), members: any::<Vec<_>>() };
    let _: anyhow::Result<released::Roster> = released::Roster::new(argument_0);
    let _: anyhow::Result<released::Examined, wire::Failure> =
        released::Roster::examine(any::<&released::Roster>(), any::<usize>()).await;
    let _: Vec<anyhow::Result<released::Examined, wire::Failure>> =
        released::Roster::examine_all(any::<&released::Roster>()).await;
    implements!(released::Roster: Debug + Default + Send + Sync);
    let _: Vec<program::Model> = released::discover(any::<Option<Vec<u16>>>()).await;
    let _: &str = released::CLASSIFIER;
    let _: released::Roster = any::<released::Routing>().roster;
    let _: released::Routing = released::Routing::new(any::<released::Roster>(), any::<&program::Program>());
    let _: Option<String> = released::Routing::objection(any::<&released::Routing>(), any::<&graph::Task>());
    let _: Option<program::Target> =
        released::Routing::settled(any::<&released::Routing>(), any::<&graph::Task>(), any::<u32>());
    let _: program::Target = released::Routing::by_kind(any::<&released::Routing>(), any::<&str>(), any::<u32>());
    let _: Option<program::Target> = released::Routing::strongest(any::<&released::Routing>());
    let _: Vec<usize> = released::Routing::first_choices(any::<&released::Routing>(), any::<&program::Target>());
    implements!(released::Routing: Debug + Send + Sync);
    let _: Result<wire::Endpoint, wire::Failure> =
        released::Seat::sit(any::<&mut released::Seat>(), any::<&program::Target>()).await;
    released::Seat::stand(any::<&mut released::Seat>());
    released::Seat::finish(any::<&mut released::Seat>(), any::<Duration>());
    released::Seat::judge(any::<&released::Seat>(), any::<&wire::Endpoint>(), any::<bool>());
    implements!(released::Seat: Send + Sync);
    let _: Arc<released::Routing> = any::<released::Pool>().routing;
    let _: Arc<smallcode_marrow::Runtime> = any::<released::Pool>().runtime;
    let _: released::Pool = released::Pool::new(
        any::<released::Routing>(),
        any::<Arc<smallcode_marrow::Runtime>>(),
        any::<Duration>(),
        argument_1,
    );
    let _: released::Seat =
        released::Pool::seat(any::<&released::Pool>(), any::<smallcode_marrow::Caller>(), any::<u64>());
    let _: usize = released::Pool::slots(any::<&released::Pool>(), any::<&program::Target>());
    released::Pool::assume_slots(any::<&released::Pool>(), any::<usize>(), any::<usize>());
    let _: tokio::sync::watch::Receiver<Vec<usize>> = released::Pool::watch_slots(any::<&released::Pool>());
    released::Pool::expect(any::<&released::Pool>(), any::<usize>(), any::<Vec<released::Upcoming>>());
    implements!(released::Pool: Clone + Send + Sync);
    implements!(released::Message: Send + Sync);
    let _ = released::PoolActor { handle: any::<released::Pool>(), layout: any::<layout::Layout>() };
    let _: released::Message = any::<<released::PoolActor as ractor::Actor>::Msg>();
    implements!(released::PoolActor: Clone + Send + Sync);
    implements!(released::State: Send + Sync);
}
