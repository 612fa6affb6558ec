//! Gets the package manager and the bundler, from the user's npm registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use toolyard_types::{ContentHash, Context, Progress, Result, compiled_once};

use super::Recipe;
use super::pinned::Pinned;
use super::pnpm::{Pnpm, Versions};
use crate::Npm;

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
    #[compiled_once]
    pub(super) async fn pnpm<'a>(&'a self, progress: &dyn Progress) -> Result<Pnpm<'a>> {
        self.collect_if_due().await;
        let machine = self.machine(progress).await?;
        let folder = self.cache.program(&format!("pnpm-{PNPM_VERSION}-{}", PNPM_PACKAGE.0));
        if !folder.is_dir() {
            let name = format!("@pnpm/exe.{}", PNPM_PACKAGE.0);
            let pinned = Pinned { name: &name, version: PNPM_VERSION, sha512: PNPM_PACKAGE.1 };
            progress.step(&format!("Downloading pnpm {PNPM_VERSION}"));
            let archive = self.download_pinned(pinned, &machine).await?;
            let stage = self.cache.stage()?;
            unpack_pnpm(&archive, &stage.path().join("pnpm")).cannot("unpack pnpm")?;
            stage.publish(&folder)?;
        }
        Ok(Pnpm { program: folder.join("pnpm"), machine, cache: &self.cache })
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

fn unpack_pnpm(archive: &[u8], target: &Path) -> std::io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.path()? == Path::new("package/pnpm") {
            entry.unpack(target)?;
        }
    }
    fs::set_permissions(target, PermissionsExt::from_mode(0o755))
}
