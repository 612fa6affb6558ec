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

const PNPM_VERSION: &str = "12.32.0";

/// pnpm's package for this platform, and the SHA-512 published for it.
const PNPM_PACKAGE: (&str, &str) =
    match (cfg!(target_os = "macos"), cfg!(target_env = "musl"), cfg!(target_arch = "aarch64")) {
        (true, _, true) => {
            ("darwin-arm64", "TTWDhyK0ZBGpTPcRh4cvJSAmm2aW8/+F2ACcPdr7bmdg375BRqKn/hjNQqnHVHjZ4r6luIQ9X1h6lOYsh+vicA==")
        }
        (true, _, false) => {
            ("darwin-x64", "2P/myy9mGGMzfnYQI5CS30jJV31zFEFwd7Pr9qysX79UqNLRQ4hi49DVPSnULc71mxGao5M2eF/pzNj0zs0Ysg==")
        }
        (_, true, true) => (
            "linux-arm64-musl",
            "Z5tn3FXb2Q1/FjPBLgaaSVWBkvr26ylNja4rhhzCKrJqwUUqcuNTl/8nj9qXWDNGyd2PfMjglWVToxuw2TDb0Q==",
        ),
        (_, true, false) => (
            "linux-x64-musl",
            "3EqqWYrkAdUZdahKaZ9Crs2saZw/3mvCJqlj2Giv1128FBt23mMTZGJxIIDl84zlTbSrbMZVUeum0lXMM7AA2Q==",
        ),
        (_, false, true) => {
            ("linux-arm64", "IpJWj8XFGRYnH509APQ/Gx8f1LakJ9O62PpV2qUwNIPy+8+oNE7Ox+7Xn1flNdX9XcTS0ru7FbgI0P3NTMAEvA==")
        }
        (_, false, false) => {
            ("linux-x64", "vizTZQbkZUrV1dpgCJf3driaohfK2bNaIq6NR1Vu7iv3rnXbWzev44dprTCowFMUW9nICB7q8sbYtoxToFwvjA==")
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
