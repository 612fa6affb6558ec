//! Downloads the official build of the pinned Node.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use flate2::read::GzDecoder;
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, compiled_once};

use crate::cache::Cache;

pub(super) const VERSION: &str = "26.15.1";
const MAX_ARCHIVE: ByteSize = ByteSize::mib(256);

/// The path of the `node` program, which is downloaded unless the cache has it.
pub(super) async fn official_build(mirror: &str, cache: &Cache, progress: &dyn Progress) -> Result<PathBuf> {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let name = format!("node-v{VERSION}-{system}-{processor}");
    let folder = cache.program(&name);
    if !folder.is_dir() {
        progress.step(&format!("Downloading Node {VERSION}"));
        let release = format!("{}/v{VERSION}", mirror.trim_end_matches('/'));
        let archive = verified_archive(&release, &format!("{name}.tar.gz"), progress).await?;
        let stage = cache.stage()?;
        unpack(&archive, stage.path()).cannot("unpack Node")?;
        stage.publish(&folder)?;
    }
    Ok(folder.join(name).join("bin/node"))
}

async fn verified_archive(release: &str, file: &str, progress: &dyn Progress) -> Result<Vec<u8>> {
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(5))
        .read_timeout(Duration::from_secs(20))
        .build()
        .cannot("set up the download")?;
    let checksums = fetch(&client, &format!("{release}/SHASUMS256.txt"), progress).await?;
    let checksums = String::from_utf8_lossy(&checksums);
    let published = checksums.lines().find_map(|line| line.split_once("  ").filter(|(_, name)| *name == file));
    let Some((published, _)) = published else {
        return Err(ErrorKind::System.error(format!("{release} publishes no checksum for {file}")));
    };
    let archive = fetch(&client, &format!("{release}/{file}"), progress).await?;
    if ContentHash::of(&archive).as_str() != published {
        return Err(ErrorKind::System.error(format!("{file} does not match its published SHA-256")));
    }
    Ok(archive)
}

#[compiled_once]
async fn fetch(client: &reqwest::Client, url: &str, progress: &dyn Progress) -> Result<Vec<u8>> {
    let response = client.get(url).send().await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url).cannot(format_args!("download {url}"))?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.cannot(format_args!("download {url}"))? {
        let tens_of_megabytes = body.len() / 10_000_000;
        body.extend_from_slice(&chunk);
        if body.len() as u64 > MAX_ARCHIVE.as_u64() {
            return Err(ErrorKind::System.error(format!("{url} is larger than {MAX_ARCHIVE}")));
        }
        if body.len() / 10_000_000 > tens_of_megabytes {
            progress.step(&format!("Downloading Node {VERSION}: {} MB", body.len() / 1_000_000));
        }
    }
    Ok(body)
}

/// Leaves out the C headers and manuals, which are a third of the archive.
fn unpack(archive: &[u8], folder: &Path) -> std::io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.path()?.iter().nth(1).is_some_and(|part| part == "bin" || part == "lib") {
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}
