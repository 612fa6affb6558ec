//! An installed package's README.

use std::fs::{self, File};
use std::io::Read;

use toolyard_types::ContentHash;

use crate::Npm;

const MAX_BYTES: u64 = 256 * 1024;

impl Npm {
    /// Its start, if it is long. A link is never followed, as it could lead to any file.
    pub fn readme(&self, name: &str, version: &ContentHash) -> Option<String> {
        crate::check_name(name).ok()?;
        let files = fs::read_dir(self.cache.package(version).join("node_modules").join(name)).ok()?;
        let is_readme = |file: &fs::DirEntry| {
            ["readme.md", "readme.markdown", "readme"].iter().any(|name| file.file_name().eq_ignore_ascii_case(name))
                && file.file_type().is_ok_and(|kind| kind.is_file())
        };
        let mut bytes = Vec::new();
        File::open(files.flatten().find(is_readme)?.path()).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}
