//! A package that is on this machine: a folder or a tarball.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result, text};

use super::{folder, lockfile};

pub(super) const MAX_SIZE: ByteSize = ByteSize::mib(256);

pub struct LocalPackage {
    /// Canonical.
    pub path: PathBuf,
    pub name: String,
    /// Changes when any file that the tool would see does.
    pub fingerprint: ContentHash,
    tar: Vec<u8>,
}

impl LocalPackage {
    pub fn read(typed: &Path) -> Result<Self> {
        let shown = typed.display().to_string();
        let path = typed.canonicalize().map_err(|cause| {
            ErrorKind::NotFound
                .error(format!("cannot open {shown}: {cause}"))
                .hint("`toolyard new NAME` starts a tool package")
        })?;
        let (manifest, tar) = if path.is_dir() { folder::pack(&path, &shown)? } else { read_tarball(&path, &shown)? };
        let Some(name) = manifest["name"].as_str() else {
            return Err(ErrorKind::Package
                .error(format!("the package.json of {shown} has no name"))
                .hint("add a \"name\" to it"));
        };
        refuse_unpublished_dependencies(&manifest)?;
        Ok(Self { path, name: name.to_owned(), fingerprint: ContentHash::of(&tar), tar })
    }

    pub(super) fn archive(&self) -> Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.tar).and_then(|()| encoder.finish()).cannot("compress the package")
    }
}

fn read_tarball(path: &Path, shown: &str) -> Result<(Value, Vec<u8>)> {
    let not_a_package = |cause: io::Error| {
        ErrorKind::Package
            .error(format!("{shown} is not a package's tarball: {cause}"))
            .hint("name the package's folder, or the file that `npm pack` makes")
    };
    let file = std::fs::File::open(path).cannot(format_args!("open {shown}"))?;
    let mut tar = Vec::new();
    GzDecoder::new(file).take(MAX_SIZE.as_u64() + 1).read_to_end(&mut tar).map_err(not_a_package)?;
    if tar.len() as u64 > MAX_SIZE.as_u64() {
        return Err(too_large(shown));
    }
    Ok((parse_manifest(&manifest_in(&tar).map_err(not_a_package)?, shown)?, tar))
}

fn manifest_in(tar: &[u8]) -> io::Result<Vec<u8>> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        if entry.path()?.iter().skip(1).eq(["package.json"]) {
            let mut manifest = Vec::new();
            return entry.read_to_end(&mut manifest).map(|_| manifest);
        }
    }
    Err(io::Error::other("it has no package.json in its top folder"))
}

pub(super) fn parse_manifest(bytes: &[u8], package: &str) -> Result<Value> {
    let invalid =
        |cause: &str| ErrorKind::Package.error(format!("the package.json of {package} is not valid: {cause}"));
    let json = text::decode(bytes).ok_or_else(|| invalid("it is not UTF-8"))?;
    match serde_json::from_str(&json) {
        Ok(manifest @ Value::Object(_)) => Ok(manifest),
        Ok(_) => Err(invalid("it is not an object")),
        Err(fault) => Err(invalid(&fault.to_string()).hint("JSON allows no comments and no trailing commas")),
    }
}

pub(super) fn too_large(shown: &str) -> Error {
    ErrorKind::Limit
        .error(format!("{shown} is larger than a package may be ({MAX_SIZE}, or {} files)", folder::MAX_FILES))
        .hint("list what the tool does not need in .npmignore")
}

/// The package manager would refuse these too, later and less clearly.
fn refuse_unpublished_dependencies(manifest: &Value) -> Result<()> {
    let tables = ["dependencies", "optionalDependencies", "peerDependencies"].map(|table| manifest[table].as_object());
    for (name, wanted) in tables.into_iter().flatten().flatten() {
        let wanted = wanted.as_str().unwrap_or_default();
        if wanted.contains([':', '/']) && !wanted.starts_with("npm:") {
            return Err(lockfile::refusal(&format!("{name}@{wanted}")));
        }
    }
    Ok(())
}
