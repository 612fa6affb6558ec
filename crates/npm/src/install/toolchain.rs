//! Gets the package manager and the bundler, from the user's npm registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha512};
use toolyard_sandbox::{Exit, Shown};
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, text};

use super::Recipe;
use super::pnpm::{NetworkProfile, Pnpm, Versions};
use crate::Npm;
use crate::machine::Machine;

const PNPM_VERSION: &str = "12.31.0";

/// pnpm's package for this platform, and the SHA-512 published for it.
const PNPM_PACKAGE: (&str, &str) =
    match (cfg!(target_os = "macos"), cfg!(target_env = "musl"), cfg!(target_arch = "aarch64")) {
        (true, _, true) => {
            ("darwin-arm64", "3lh5EZ3/x7mqcmhMcPeQNesUEP7cshw/xi2hiC7Agsv0MtFXaDuEYXSBafADmVjh04zKNQSbDoM3sLvnujHSiw==")
        }
        (true, _, false) => {
            ("darwin-x64", "n42JtIdYRR2a+hjSscRH18q0igZPhr5mX8DOyRpRBX48pRwgRftlarqQwZZQ4etadE17+NHJX3rlS77940fWCQ==")
        }
        (_, true, true) => (
            "linux-arm64-musl",
            "LNjpKM5x3Nu2LqIHfn1QBD6CssAPcpUeOlnwPW8+hTEl9SXm+X0GIm749YiI4e8ZEKCvUgnkJCtNjA3CRCMAlg==",
        ),
        (_, true, false) => (
            "linux-x64-musl",
            "50WiKd0HLE2qx21OzK+l1WBGOxJJlyE7d/Cg++UH6WLxIxptK7RNbHbF7pgz0qXtOtZP5pUKLf/W1CpK3iRlMg==",
        ),
        (_, false, true) => {
            ("linux-arm64", "zsHXvsTqMDcydOY6DGD4JeNqWJD74IGPk+UodofXCAqBQza1BKnatmJJgoryqP6Mspnc4+cIdGXSlykB4mwbHg==")
        }
        (_, false, false) => {
            ("linux-x64", "FbXjzFxWxRxmNgeD6M6/YIHQuA+z3/hyvlPqCvrfe8aN0vekv+QUp7FrutIwqd2iqhOSuZWQHCTulRdCV/Qz6g==")
        }
    };

const BUNDLER_MANIFEST: &str = include_str!("../../js/toolchain.json");

impl Npm {
    pub(super) async fn pnpm(&self, progress: &dyn Progress) -> Result<Pnpm<'_>> {
        self.collect_if_due().await;
        let machine = self.machine(progress).await?;
        let folder = self.cache.program(&format!("pnpm-{PNPM_VERSION}-{}", PNPM_PACKAGE.0));
        if !folder.is_dir() {
            progress.step(&format!("Downloading pnpm {PNPM_VERSION}"));
            let archive = self.download_pnpm(&machine).await?;
            if BASE64_STANDARD.encode(Sha512::digest(&archive)) != PNPM_PACKAGE.1 {
                let error =
                    ErrorKind::System.error("the registry's copy of pnpm does not match its published checksum");
                return Err(error.hint("check `npm config get registry`"));
            }
            let stage = self.cache.stage()?;
            unpack_pnpm(&archive, &stage.path().join("pnpm")).cannot("unpack pnpm")?;
            stage.publish(&folder)?;
        }
        Ok(Pnpm { program: folder.join("pnpm"), machine, cache: &self.cache })
    }

    /// npm fetches it, since npm knows the user's registry, proxy and credentials.
    async fn download_pnpm(&self, machine: &Machine) -> Result<Vec<u8>> {
        let npm = npm_folder(&machine.node.path).ok_or_else(|| {
            ErrorKind::System
                .error("npm is not installed, and it is needed once, to fetch pnpm")
                .hint("install npm beside Node")
        })?;
        let download = self.cache.stage()?;
        let mut profile =
            NetworkProfile::new(machine, &self.cache, [Shown::readable(&npm), Shown::writable(download.path())])?;
        profile.spec.args = vec![
            npm.join("bin/npm-cli.js").display().to_string(),
            "pack".into(),
            format!("@pnpm/exe.{}@{PNPM_VERSION}", PNPM_PACKAGE.0),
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
                .error("cannot download pnpm, which installs packages")
                .detail(text::tail(&log, 10))
                .hint("check the network and `npm config get registry`"));
        }
        fs::read(download.path().join(format!("pnpm-exe.{}-{PNPM_VERSION}.tgz", PNPM_PACKAGE.0)))
            .cannot("read pnpm's archive")
    }

    /// A project with rolldown installed.
    pub(crate) async fn bundler(&self, progress: &dyn Progress) -> Result<PathBuf> {
        let folder = self.cache.program(&format!("bundler-{}", ContentHash::of(BUNDLER_MANIFEST).short()));
        if !folder.is_dir() {
            let mut recipe = Recipe { manifest: BUNDLER_MANIFEST.into(), lockfile: Vec::new(), archive: None };
            self.pnpm(progress)
                .await?
                .install("rolldown", &mut recipe, Versions::Resolve, progress)
                .await?
                .publish(&folder)?;
        }
        Ok(folder)
    }
}

/// The npm that came with this Node, or else the one on `PATH`.
fn npm_folder(node: &Path) -> Option<PathBuf> {
    let beside_node = node.ancestors().nth(2).map(|prefix| prefix.join("lib/node_modules/npm"));
    let on_path =
        which::which("npm").ok().and_then(|npm| Some(npm.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    beside_node.into_iter().chain(on_path).find(|folder| folder.join("bin/npm-cli.js").is_file())?.canonicalize().ok()
}

fn unpack_pnpm(archive: &[u8], target: &Path) -> std::io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.path()? == Path::new("package/pnpm") {
            entry.unpack(target)?;
        }
    }
    fs::set_permissions(target, PermissionsExt::from_mode(0o755))
}
