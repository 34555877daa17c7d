//! Gets a model from Hugging Face, into the cache that its own tools use.

use anyhow::{Context, Result, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use reqwest::{Client, Method, RequestBuilder, StatusCode, header, redirect};
use sha2::Digest;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const ASK_ABOVE_BYTES: u64 = 1_000_000_000;
const SILENCE: Duration = Duration::from_secs(120);
const RETRIES: usize = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const OPTIONAL: [&str; 2] = ["generation_config.json", "chat_template.jinja"];

/// One repository on a model hub, and its local cache.
struct Hub {
    endpoint: String,
    repository: String,
    folder: PathBuf,
    token: Option<String>,
}

/// A file as the hub describes it.
struct Remote {
    name: String,
    commit: String,
    /// SHA-256 for a large file, and git's own hash for a small one.
    hash: String,
    size: u64,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder or GGUF file for a local path, `OWNER/NAME` or `OWNER/NAME/FILE.gguf`.
///
/// `consent` is asked, with the size, before a download of gigabytes.
pub async fn obtain(
    name: &str,
    consent: &dyn Fn(&str) -> bool,
    announce: &dyn Fn(&str),
) -> Result<PathBuf> {
    if Path::new(name).exists() {
        return Ok(Path::new(name).canonicalize()?);
    }
    let parts: Vec<_> = name.splitn(3, '/').collect();
    ensure!(
        parts.len() >= 2 && is_plain(name),
        "it is neither a path that exists nor a Hugging Face name such as OWNER/NAME"
    );
    let cache = || Xdg::new().ok().map(|folders| folders.cache_dir());
    let home = variable("HF_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(cache()?.join("huggingface")))
        .context("set HOME or HF_HOME")?;
    let hub = Hub {
        endpoint: variable("HF_ENDPOINT")
            .unwrap_or("https://huggingface.co".into())
            .trim_end_matches('/')
            .into(),
        repository: parts[..2].join("/"),
        folder: variable("HF_HUB_CACHE")
            .map_or(home.join("hub"), PathBuf::from)
            .join(format!("models--{}--{}", parts[0], parts[1])),
        token: variable("HF_TOKEN")
            .or_else(|| Some(fs::read_to_string(home.join("token")).ok()?.trim().into())),
    };
    let is_offline = variable("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()));
    match hub.cached(parts.get(2).copied()) {
        Some(path) => Ok(path),
        None if is_offline => {
            bail!(
                "it is not in {}, and HF_HUB_OFFLINE is set; unset that to download it",
                hub.folder.display()
            )
        }
        None => hub.fetch(parts.get(2).copied(), consent, announce).await,
    }
}

/// It stays inside the folder that it is joined to, and needs no escaping in a URL.
fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    })
}

impl Hub {
    fn cached(&self, file: Option<&str>) -> Option<PathBuf> {
        let snapshot = self.folder.join("snapshots").join(
            fs::read_to_string(self.folder.join("refs/main"))
                .ok()?
                .trim(),
        );
        match file {
            Some(file) => Some(snapshot.join(file)).filter(|path| path.exists()),
            None => {
                let weights = crate::weights::shards(&snapshot).ok()?;
                REQUIRED
                    .into_iter()
                    .chain(weights.iter().map(String::as_str))
                    .all(|name| snapshot.join(name).exists())
                    .then_some(snapshot)
            }
        }
    }

    fn request(
        &self,
        client: &Client,
        method: Method,
        revision: &str,
        name: &str,
    ) -> RequestBuilder {
        let request = client.request(
            method,
            format!(
                "{}/{}/resolve/{revision}/{name}",
                self.endpoint, self.repository
            ),
        );
        self.token
            .iter()
            .fold(request, |request, token| request.bearer_auth(token))
    }

    async fn look_up(&self, name: &str) -> Result<Option<Remote>> {
        // The hash is in the hub's own answer, and not in that of the storage to which it redirects.
        let on_the_hub = redirect::Policy::custom(|step| match step.previous() {
            earlier if earlier.len() < 5 && earlier[0].origin() == step.url().origin() => {
                step.follow()
            }
            _ => step.stop(),
        });
        let client = Client::builder()
            .redirect(on_the_hub)
            .timeout(SILENCE)
            .build()?;
        let response = self
            .request(&client, Method::HEAD, "main", name)
            .send()
            .await
            .context("the hub cannot be reached")?;
        match response.status() {
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                bail!("the hub refuses it; check the name, and set HF_TOKEN for a gated model")
            }
            _ => response.error_for_status_ref().map(drop)?,
        }
        let first = |names: &[&str]| {
            let value = names
                .iter()
                .find_map(|name| response.headers().get(*name)?.to_str().ok());
            value
                .map(|value| value.trim_start_matches("W/").trim_matches('"').to_owned())
                .filter(|value| is_plain(value))
        };
        let described = || {
            let size = first(&["x-linked-size", "content-length"])?.parse().ok()?;
            Some(Remote {
                name: name.into(),
                commit: first(&["x-repo-commit"])?,
                hash: first(&["x-linked-etag", "etag"])?,
                size,
            })
        };
        described()
            .with_context(|| format!("the hub gives no size or hash for {name}"))
            .map(Some)
    }

    async fn required(&self, name: &str) -> Result<Remote> {
        ensure!(is_plain(name), "`{name}` is not a file's name");
        self.look_up(name).await?.with_context(|| {
            format!(
                "the hub has no {}/{name}; for GGUF, name the file too",
                self.repository
            )
        })
    }

    async fn fetch(
        &self,
        file: Option<&str>,
        consent: &dyn Fn(&str) -> bool,
        announce: &dyn Fn(&str),
    ) -> Result<PathBuf> {
        let mut files = vec![self.required(file.unwrap_or(REQUIRED[0])).await?];
        let snapshot = self.folder.join("snapshots").join(&files[0].commit);
        if file.is_none() {
            if let Some(index) = self.look_up(crate::weights::SHARD_INDEX).await? {
                self.download(&index, &snapshot, &ProgressBar::hidden())
                    .await?;
            }
            for name in OPTIONAL {
                files.extend(self.look_up(name).await?);
            }
            for name in REQUIRED[1..].iter().copied().chain(
                crate::weights::shards(&snapshot)?
                    .iter()
                    .map(String::as_str),
            ) {
                files.push(self.required(name).await?);
            }
        }
        let size = files.iter().map(|file| file.size).sum();
        ensure!(
            size <= ASK_ABOVE_BYTES || consent(&HumanBytes(size).to_string()),
            "it is a download of {}, which nobody agreed to",
            HumanBytes(size)
        );
        announce(&format!(
            "Downloading {} ({}) from {} into {}.",
            self.repository,
            HumanBytes(size),
            self.endpoint,
            self.folder.display()
        ));
        let bar = ProgressBar::new(size).with_style(ProgressStyle::with_template(
            "{bar:30} {bytes}/{total_bytes}, {eta} left",
        )?);
        for file in &files {
            self.download(file, &snapshot, &bar)
                .await
                .with_context(|| format!("cannot download {}; run again to resume", file.name))?;
        }
        bar.finish_and_clear();
        fs::create_dir_all(self.folder.join("refs"))?;
        fs::write(self.folder.join("refs/main"), &files[0].commit)?;
        Ok(file.map_or(snapshot.clone(), |file| snapshot.join(file)))
    }

    async fn download(&self, remote: &Remote, snapshot: &Path, bar: &ProgressBar) -> Result<()> {
        let blob = self.folder.join("blobs").join(&remote.hash);
        let link = snapshot.join(&remote.name);
        let before = bar.position();
        fs::create_dir_all(self.folder.join("blobs"))?;
        if !blob.exists() {
            let partial = blob.with_extension("incomplete");
            let mut file = File::options().create(true).append(true).open(&partial)?;
            file.try_lock()
                .context("another process is downloading it")?;
            let mut pauses = ExponentialBuilder::new()
                .with_min_delay(FIRST_PAUSE)
                .with_max_times(RETRIES)
                .build();
            loop {
                bar.set_position(before + file.metadata()?.len());
                match self.append(remote, &mut file, bar).await {
                    Ok(()) => break,
                    Err(error) => tokio::time::sleep(pauses.next().ok_or(error)?).await,
                }
            }
            if hash(&partial, remote)? != remote.hash {
                fs::remove_file(&partial)?;
                bail!("what arrived does not have the hash that the hub gave, and was removed");
            }
            file.sync_all()?;
            fs::rename(partial, &blob)?;
        }
        bar.set_position(before + remote.size);
        if link.symlink_metadata().is_err() {
            fs::create_dir_all(link.parent().unwrap_or(snapshot))?;
            std::os::unix::fs::symlink(
                format!(
                    "{}blobs/{}",
                    "../".repeat(2 + remote.name.matches('/').count()),
                    remote.hash
                ),
                link,
            )?;
        }
        Ok(())
    }

    async fn append(&self, remote: &Remote, file: &mut File, bar: &ProgressBar) -> Result<()> {
        let mut have = file.metadata()?.len();
        if have >= remote.size {
            return Ok(());
        }
        let client = Client::builder()
            .connect_timeout(SILENCE)
            .read_timeout(SILENCE)
            .build()?;
        let request = self.request(&client, Method::GET, "main", &remote.name);
        let request = if have > 0 {
            request.header(header::RANGE, format!("bytes={have}-"))
        } else {
            request
        };
        let mut response = request.send().await?.error_for_status()?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            have = 0;
        }
        while have < remote.size {
            let chunk = response
                .chunk()
                .await?
                .context("the download was cut short")?;
            file.write_all(&chunk)?;
            have += chunk.len() as u64;
            bar.inc(chunk.len() as u64);
        }
        Ok(())
    }
}

fn hash(path: &Path, remote: &Remote) -> Result<String> {
    fn of<D: Digest>(mut source: impl Read) -> Result<String> {
        let mut digest = D::new();
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = source.read(&mut buffer)? {
            digest.update(&buffer[..count]);
        }
        Ok(hex::encode(digest.finalize()))
    }
    match remote.hash.len() {
        64 => of::<sha2::Sha256>(File::open(path)?),
        _ => of::<sha1::Sha1>(
            format!("blob {}\0", remote.size)
                .as_bytes()
                .chain(File::open(path)?),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use axum::http::HeaderMap;

    const BYTES: &[u8] = b"the weights of a model";

    /// A hub that serves only the rest of the file, so that a download that does not resume fails.
    async fn hub(folder: &Path, partial: &[u8]) -> Hub {
        let hash = hex::encode(sha2::Sha256::digest(BYTES));
        fs::create_dir_all(folder.join("blobs")).unwrap();
        fs::write(folder.join(format!("blobs/{hash}.incomplete")), partial).unwrap();
        let headers = [
            ("x-repo-commit", "abc".into()),
            ("x-linked-etag", hash),
            ("x-linked-size", BYTES.len().to_string()),
        ];
        let file = async move |asked: HeaderMap| {
            let rest = if asked.get("range").is_some_and(|range| range == "bytes=4-") {
                &BYTES[4..]
            } else {
                b""
            };
            (StatusCode::PARTIAL_CONTENT, headers, rest)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(
                listener,
                axum::Router::new().route("/o/n/resolve/main/m.gguf", axum::routing::get(file)),
            )
            .into_future(),
        );
        Hub {
            endpoint,
            repository: "o/n".into(),
            folder: folder.into(),
            token: None,
        }
    }

    #[tokio::test]
    async fn a_download_resumes_and_is_then_found_in_the_cache() {
        let folder = tempfile::tempdir().unwrap();
        let hub = hub(folder.path(), &BYTES[..4]).await;
        let path = hub
            .fetch(Some("m.gguf"), &|_| false, &|_| {})
            .await
            .unwrap();
        assert_eq!(fs::read(&path).unwrap(), BYTES);
        assert_eq!(hub.cached(Some("m.gguf")), Some(path));
    }

    #[tokio::test]
    async fn a_download_with_the_wrong_hash_is_not_kept() {
        let folder = tempfile::tempdir().unwrap();
        let hub = hub(folder.path(), b"junk").await;
        let error = hub
            .fetch(Some("m.gguf"), &|_| false, &|_| {})
            .await
            .unwrap_err();
        assert!(format!("{error:#}").contains("hash"));
        assert_eq!(folder.path().join("blobs").read_dir().unwrap().count(), 0);
    }
}
