use super::any;
use smallcode_embedded as released;
use std::path::PathBuf;

async fn root() {
    let _: anyhow::Result<PathBuf> =
        released::obtain(any::<&str>(), any::<&dyn Fn(&str) -> bool>(), any::<&dyn Fn(&str)>()).await;
    let _: anyhow::Result<()> = released::serve(any::<PathBuf>(), any::<String>(), any::<u16>()).await;
}
