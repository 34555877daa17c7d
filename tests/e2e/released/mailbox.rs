use super::any;
use smallcode_mailbox as released;
use smallcode_mailbox::fault;
use smallcode_protocol::event;
use std::fmt::Debug;
use std::fmt::Display;
use std::time::Duration;

async fn fault() {
    fault::point(any::<&str>());
}

async fn root(
    argument_0: impl FnOnce(released::Reply<u8>) -> u8,
    argument_1: impl Future<Output = ()> + Send + 'static,
    argument_2: impl FnOnce() -> u8 + Send + 'static,
) {
    implements!(released::Gone: Debug + Display + Send + Sync);
    released::Reply::<u8>::send(any::<released::Reply<u8>>(), any::<u8>());
    let _: bool = released::Reply::<u8>::is_abandoned(any::<&released::Reply<u8>>());
    implements!(released::Reply::<u8>: Send + Sync);
    released::Handle::<u8>::point_to(any::<&released::Handle<u8>>(), any::<ractor::ActorRef<u8>>());
    released::Handle::<u8>::tell(any::<&released::Handle<u8>>(), any::<u8>());
    let _: Result<u8, released::Gone> = released::Handle::<u8>::ask(any::<&released::Handle<u8>>(), argument_0).await;
    implements!(released::Handle::<u8>: Clone + Default + Send + Sync);
    released::tell(any::<&ractor::ActorRef<u8>>(), any::<u8>());
    let _: Option<(ractor::ActorId, String)> = released::death(any::<&ractor::SupervisionEvent>());
    let _: released::Jobs = released::Jobs::new(any::<ractor::ActorCell>());
    let _: tokio::task::AbortHandle = released::Jobs::spawn(any::<&mut released::Jobs>(), argument_1);
    released::Jobs::every(
        any::<&mut released::Jobs>(),
        any::<Duration>(),
        any::<ractor::ActorRef<u8>>(),
        any::<fn() -> u8>(),
    );
    released::Jobs::stop(any::<&mut released::Jobs>()).await;
    implements!(released::Jobs: Send + Sync);
    let _: u8 = released::blocking(argument_2).await;
    let _: (released::Events, std::sync::mpsc::Receiver<Option<event::Stamped>>) = released::Events::channel();
    released::Events::emit(any::<&released::Events>(), any::<event::Event>());
    released::Events::forward(any::<&released::Events>(), any::<event::Stamped>()).await;
    released::Events::close(any::<&released::Events>());
    implements!(released::Events: Clone + Send + Sync);
}
