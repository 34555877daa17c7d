//! The object store, through which code travels.

use crate::broker::Broker;
use anyhow::{Context, Result};
use async_nats::jetstream::{self, object_store};
use std::{path::Path, time::Duration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::{fs::File, time::timeout};

const BUCKET: &str = "smallcode-packs";
/// A pack that has gone is sent again.
const KEPT_FOR: Duration = Duration::from_secs(3600);
const TRANSFER_DEADLINE: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(15);

/// Whether a download failed only because nobody has uploaded the object.
pub fn is_absent(error: &anyhow::Error) -> bool {
    let kind = error
        .downcast_ref::<object_store::GetError>()
        .map(object_store::GetError::kind);
    kind == Some(object_store::GetErrorKind::NotFound)
}

impl Broker {
    /// A broker that has restarted may have lost it.
    pub(crate) async fn bucket(&self) -> Result<object_store::ObjectStore> {
        let streams = jetstream::new(self.client.clone());
        if let Ok(bucket) = streams.get_object_store(BUCKET).await {
            return Ok(bucket);
        }
        let config = object_store::Config {
            bucket: BUCKET.into(),
            max_age: KEPT_FOR,
            ..Default::default()
        };
        streams
            .create_object_store(config)
            .await
            .context("the broker cannot store code; start it with JetStream (-js)")
    }

    pub async fn upload(&self, name: &str, file: &Path) -> Result<()> {
        let bucket = self.bucket().await?;
        let mut file = File::open(file).await?;
        timeout(TRANSFER_DEADLINE, bucket.put(name, &mut file))
            .await
            .context("the upload took over ten minutes")??;
        Ok(())
    }

    pub async fn download(&self, name: &str, file: &Path) -> Result<()> {
        let copying = async {
            let bucket = jetstream::new(self.client.clone())
                .get_object_store(BUCKET)
                .await?;
            let mut object = bucket.get(name).await?;
            let mut file = File::create(file).await?;
            let mut buffer = vec![0; 128 << 10];
            while let count @ 1.. = timeout(SILENCE, object.read(&mut buffer)).await?? {
                file.write_all(&buffer[..count]).await?;
            }
            Ok(file.flush().await?)
        };
        timeout(TRANSFER_DEADLINE, copying)
            .await
            .context("the download took over ten minutes")?
    }
}
