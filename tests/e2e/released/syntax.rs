use super::any;
use smallcode_syntax as released;
use std::fmt::Debug;

async fn root() {
    let _ = released::Heading { line: any::<usize>(), name: any::<&str>(), defines: any::<bool>() };
    implements!(released::Heading: Debug + PartialEq + Send + Sync);
    let _: Vec<released::Heading> = released::outline(any::<&str>(), any::<&str>());
    let _ = released::Definition { name: any::<String>(), start: any::<usize>(), end: any::<usize>() };
    implements!(released::Definition: Debug + Send + Sync);
    let _ = released::Symbols { definitions: any::<Vec<released::Definition>>(), calls: any::<Vec<released::Use>>() };
    implements!(released::Symbols: Debug + Default + Send + Sync);
    let _ = released::Use { name: any::<String>(), line: any::<usize>(), within: any::<Option<usize>>() };
    implements!(released::Use: Debug + Send + Sync);
    let _: Option<released::Symbols> = released::symbols(any::<&str>(), any::<&str>());
    let _: Option<usize> = released::first_error(any::<&str>(), any::<&[u8]>());
}
