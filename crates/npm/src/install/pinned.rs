//! Single packages whose checksums are built into Toolyard.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha512};
use toolyard_sandbox::{Exit, Shown};
use toolyard_types::{Context, ErrorKind, Result, Silent, compiled_once, text};

use super::pnpm::NetworkProfile;
use crate::Npm;
use crate::machine::Machine;

#[derive(Clone, Copy)]
pub struct Pinned<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// As its registry publishes it, in base64.
    pub sha512: &'a str,
}

impl Pinned<'_> {
    /// What `npm pack` calls its archive.
    fn stem(&self) -> String {
        format!("{}-{}", self.name.trim_start_matches('@').replace('/', "-"), self.version)
    }
}

impl Npm {
    /// The folder of its files, without its dependencies.
    #[compiled_once]
    pub async fn unpacked<'a>(&'a self, package: Pinned<'a>) -> Result<PathBuf> {
        let folder = self.cache.program(&package.stem());
        if !folder.is_dir() {
            let archive = self.download_pinned(package, &*self.machine(&Silent).await?).await?;
            let stage = self.cache.stage()?;
            let unpacking = move || {
                let mut files = tar::Archive::new(GzDecoder::new(archive.as_slice()));
                files.unpack(stage.path()).map(|()| stage)
            };
            let stage = tokio::task::spawn_blocking(unpacking).await.cannot("unpack a package")?;
            stage.cannot(format_args!("unpack {}", package.name))?.publish(&folder)?;
        }
        Ok(folder.join("package"))
    }

    /// npm fetches it, since npm knows the user's registry, proxy and credentials.
    #[compiled_once]
    pub(super) async fn download_pinned<'a>(&'a self, package: Pinned<'a>, machine: &Machine) -> Result<Vec<u8>> {
        let Pinned { name, version, sha512 } = package;
        let npm = npm_folder(&machine.node.path).ok_or_else(|| {
            ErrorKind::System
                .error(format!("npm is not installed, and it is needed once, to fetch {name}"))
                .hint("install npm beside Node")
        })?;
        let download = self.cache.stage()?;
        let mut profile =
            NetworkProfile::new(machine, &self.cache, [Shown::readable(&npm), Shown::writable(download.path())])?;
        profile.spec.args = vec![
            npm.join("bin/npm-cli.js").display().to_string(),
            "pack".into(),
            format!("{name}@{version}"),
            format!("--userconfig={}", profile.npmrc_path().display()),
            format!("--pack-destination={}", download.path().display()),
            "--globalconfig=/dev/null".into(),
            "--ignore-scripts".into(),
            "--no-update-notifier".into(),
            "--loglevel=error".into(),
        ];
        let (exit, log) = profile.run(machine, |_| {}).await?;
        if exit != Exit(0) {
            return Err(ErrorKind::System
                .error(format!("cannot download {name}, which Toolyard needs"))
                .detail(text::tail(&log, 10))
                .hint("check the network and `npm config get registry`"));
        }
        let archive = fs::read(download.path().join(package.stem() + ".tgz")).cannot(format_args!("read {name}"))?;
        if BASE64_STANDARD.encode(Sha512::digest(&archive)) != sha512 {
            let error = format!("the registry's copy of {name} does not match its published checksum");
            return Err(ErrorKind::System.error(error).hint("check `npm config get registry`"));
        }
        Ok(archive)
    }
}

/// The npm that came with this Node, or else the one on `PATH`.
fn npm_folder(node: &Path) -> Option<PathBuf> {
    let beside_node = node.ancestors().nth(2).map(|prefix| prefix.join("lib/node_modules/npm"));
    let on_path =
        which::which("npm").ok().and_then(|npm| Some(npm.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    beside_node.into_iter().chain(on_path).find(|folder| folder.join("bin/npm-cli.js").is_file())?.canonicalize().ok()
}
