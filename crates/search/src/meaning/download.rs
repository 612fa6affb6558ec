//! Gets a model from the Hugging Face hub, once.

use std::fs;
use std::path::Path;
use std::time::Duration;

use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result};

use super::local::{MODEL_FILES, TOKENIZER_FILE};
use super::settings::DEFAULT_MODEL;

/// The default model's commit, and the SHA-256 that the hub publishes for its weights there.
const DEFAULT_PIN: (&str, &str) =
    ("751bff37182d3f1213fa05d7196b954e230abad9", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1");

/// The folder is whole or absent.
pub(super) async fn download(name: &str, folder: &Path, progress: &dyn Progress) -> Result<()> {
    progress.step(&format!("Downloading the search model {name}"));
    let (pin, hub) = (
        (name == DEFAULT_MODEL).then_some(DEFAULT_PIN),
        std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into()),
    );
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(3))
        .read_timeout(Duration::from_secs(60))
        .build()
        .cannot("set up the download")?;
    let fetch = async |file: &str| {
        let request = client.get(format!(
            "{}/{name}/resolve/{}/{file}",
            hub.trim_end_matches('/'),
            pin.map_or("main", |(commit, _)| commit)
        ));
        let fetched = async {
            match std::env::var("HF_TOKEN")
                .into_iter()
                .fold(request, |request, token| request.bearer_auth(token))
                .send()
                .await?
            {
                response if response.status() == reqwest::StatusCode::NOT_FOUND => Ok(None),
                response => response.error_for_status()?.bytes().await.map(Some),
            }
        };
        fetched.await.map_err(reqwest::Error::without_url).cannot(format_args!("download {name}"))
    };
    let lacks = |file: &str| {
        ErrorKind::NotFound
            .error(format!("the hub has no {file} for {name}"))
            .hint("choose a model that has an ONNX export")
    };
    let (tokenizer, mut weights) = (fetch(TOKENIZER_FILE).await?.ok_or_else(|| lacks(TOKENIZER_FILE))?, None);
    for file in MODEL_FILES {
        if weights.is_none() {
            weights = fetch(file).await?;
        }
    }
    let weights = weights.ok_or_else(|| lacks(MODEL_FILES[1]))?;
    if pin.is_some_and(|(_, published)| ContentHash::of(&weights).as_str() != published) {
        return Err(ErrorKind::System.error(format!("the download of {name} does not match its published SHA-256")));
    }
    let keep = || {
        let parent = folder.parent().unwrap_or(folder);
        let stage = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent))?;
        fs::write(stage.path().join(TOKENIZER_FILE), &tokenizer)
            .and_then(|()| fs::write(stage.path().join(MODEL_FILES[2]), &weights))?;
        // Another process may have got there first.
        fs::rename(stage.path(), folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    };
    keep().cannot("write to the cache")
}
