use super::any;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use smallcode_protocol::layout;
use smallcode_shell as released;
use smallcode_shell::keeper;
use std::ffi::OsString;
use std::fmt::Debug;
use std::fs::File;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

async fn keeper(argument_0: impl Iterator<Item = OsString>) {
    let _: &str = keeper::ARGUMENT;
    let _ = || keeper::main(argument_0);
}

async fn root() {
    let _: bool = released::sandbox_works();
    let _: std::io::Result<released::Kept> = released::Kept::server(any::<&str>(), any::<&Path>(), any::<File>());
    let _: std::io::Result<i32> = released::Kept::wait(any::<&mut released::Kept>()).await;
    released::Kept::stop(any::<released::Kept>()).await;
    implements!(released::Kept: Send + Sync);
    let _ = released::Ran {
        command: any::<String>(),
        exit_code: any::<Option<i32>>(),
        output: any::<String>(),
        took: any::<Duration>(),
    };
    let _: bool = released::Ran::passed(any::<&released::Ran>());
    let _: String = released::Ran::headline(any::<&released::Ran>());
    let _: String = released::Ran::report(any::<&released::Ran>(), any::<usize>());
    implements!(released::Ran: Clone + Debug + Send + Sync);
    let _: Arc<released::Sandbox> = any::<released::Runner>().sandbox;
    let _: usize = any::<released::Runner>().jobs;
    let _: released::Runner =
        released::Runner::new(any::<released::Sandbox>(), any::<layout::Layout>(), any::<usize>());
    let _: Vec<tokio::sync::OwnedMutexGuard<()>> =
        released::Runner::take_turn(any::<&released::Runner>(), any::<&[String]>()).await;
    let _: std::io::Result<released::Ran> =
        released::Runner::run(any::<&released::Runner>(), any::<&str>(), any::<&released::Site>(), any::<Duration>())
            .await;
    let _: std::io::Result<event::Checked> = released::Runner::evidence(
        any::<&released::Runner>(),
        any::<&released::Ran>(),
        any::<Option<&str>>(),
        any::<event::Phase>(),
        any::<&str>(),
    );
    implements!(released::Runner: Send + Sync);
    let _: std::io::Result<released::Sandbox> =
        released::Sandbox::new(any::<&graph::Sandbox>(), any::<&Path>(), any::<&Path>(), any::<bool>());
    implements!(released::Sandbox: Debug + Send + Sync);
    let _ = released::Site { worktree: any::<PathBuf>(), scratch: any::<PathBuf>() };
    let _: PathBuf = released::Site::temporary(any::<&released::Site>());
    implements!(released::Site: Clone + Debug + Send + Sync);
    let _ = released::Settings { timeout: any::<Duration>(), persist: any::<bool>(), contain: any::<bool>() };
    implements!(released::Settings: Clone + Copy + Debug + Send + Sync);
    let _: Result<String, smallcode_mailbox::Gone> =
        released::Shell::run(any::<&released::Shell>(), any::<&str>()).await;
    let _: Result<(), smallcode_mailbox::Gone> = released::Shell::reset(any::<&released::Shell>()).await;
    implements!(released::Shell: Clone + Default + Send + Sync);
    let _ = released::Message::Run(any::<String>(), any::<smallcode_mailbox::Reply<String>>());
    let _ = released::Message::Reset(any::<smallcode_mailbox::Reply<()>>());
    match any::<released::Message>() {
        released::Message::Run(..) | released::Message::Reset(..) => {}
    }
    implements!(released::Message: Send + Sync);
    let _ = released::ShellActor {
        handle: any::<released::Shell>(),
        sandbox: any::<Arc<released::Sandbox>>(),
        site: any::<released::Site>(),
        settings: any::<released::Settings>(),
    };
    let _: released::Message = any::<<released::ShellActor as ractor::Actor>::Msg>();
    implements!(released::ShellActor: Send + Sync);
    implements!(released::State: Send + Sync);
}
