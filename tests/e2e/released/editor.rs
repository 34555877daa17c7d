use super::any;
use smallcode_editor as released;
use std::fmt::Debug;
use std::path::PathBuf;

async fn root() {
    let _ = released::Answer::Text(any::<String>());
    let _ = released::Answer::Changed { path: any::<String>(), created: any::<bool>(), message: any::<String>() };
    let _ = released::Answer::Refused(any::<String>());
    let _ = released::Answer::Stale { message: any::<String>(), file: any::<Option<String>>() };
    match any::<released::Answer>() {
        released::Answer::Text(..)
        | released::Answer::Changed { .. }
        | released::Answer::Refused(..)
        | released::Answer::Stale { .. } => {}
    }
    implements!(released::Answer: Debug + PartialEq + Send + Sync);
    let _ = released::Order::Read {
        path: any::<String>(),
        lines: any::<(Option<usize>, Option<usize>)>(),
        limit: any::<usize>(),
    };
    let _ = released::Order::Show { path: any::<String>(), limit: any::<usize>() };
    let _ = released::Order::Write { path: any::<String>(), content: any::<String>() };
    let _ = released::Order::Patch { path: any::<String>(), old: any::<String>(), new: any::<String>() };
    let _ = released::Order::Merge {
        path: any::<String>(),
        old: any::<String>(),
        new: any::<String>(),
        rewrite: any::<String>(),
    };
    match any::<released::Order>() {
        released::Order::Read { .. }
        | released::Order::Show { .. }
        | released::Order::Write { .. }
        | released::Order::Patch { .. }
        | released::Order::Merge { .. }
        | released::Order::Forget => {}
    }
    implements!(released::Order: Send + Sync);
    let _: Result<released::Answer, smallcode_mailbox::Gone> =
        released::Editor::ask(any::<&released::Editor>(), any::<released::Order>()).await;
    implements!(released::Editor: Clone + Default + Send + Sync);
    let _ = released::EditorActor { handle: any::<released::Editor>(), worktree: any::<PathBuf>() };
    let _: (released::Order, smallcode_mailbox::Reply<released::Answer>) =
        any::<<released::EditorActor as ractor::Actor>::Msg>();
    implements!(released::EditorActor: Send + Sync);
    implements!(released::State: Send + Sync);
}
