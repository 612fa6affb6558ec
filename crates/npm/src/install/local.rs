//! A package that is on this machine: a folder or a tarball.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result, text};

use super::{folder, lockfile};

const MAX_SIZE: ByteSize = ByteSize::mib(256);
pub(super) const MAX_FILES: usize = 50_000;

pub struct LocalPackage {
    pub name: String,
    /// The version that it calls itself.
    pub label: String,
    /// Changes when any file that the tool would see does.
    pub fingerprint: ContentHash,
    /// Depends only on the files' names and contents.
    tar: Vec<u8>,
}

impl LocalPackage {
    /// Reads a folder or a tarball. `path` is canonical, and `shown` is how the user wrote it.
    pub fn read(path: &Path, hidden: &[PathBuf], shown: &str) -> Result<Self> {
        if !path.is_dir() {
            return Self::from_tarball(fs::File::open(path).cannot(format_args!("open {shown}"))?, shown);
        }
        let manifest = fs::read(path.join("package.json")).map_err(|cause| {
            ErrorKind::NotFound
                .error(format!("cannot read the package.json of {shown}: {cause}"))
                .hint("`toolyard new NAME` starts a tool package")
        })?;
        let (manifest, mut packer) = (parse_manifest(&manifest, shown)?, Packer::new(shown));
        for relative in folder::files(path, &manifest, hidden, shown)? {
            let opened = fs::File::open(path.join(&relative)).and_then(|file| Ok((file.metadata()?, file)));
            let (metadata, file) = opened.cannot(format_args!("read {}", path.join(&relative).display()))?;
            packer.add(&relative, metadata.len(), metadata.permissions().mode(), file)?;
        }
        packer.finish(manifest)
    }

    /// Each file's text, by its name.
    pub fn of_files(files: &std::collections::BTreeMap<String, String>) -> Result<Self> {
        let (mut packer, manifest) = (Packer::new("the package"), files.get("package.json").map_or("", String::as_str));
        for (name, text) in files.iter().filter(|(name, _)| *name != "package.json") {
            packer.add(Path::new(name), text.len() as u64, 0, text.as_bytes())?;
        }
        packer.finish(parse_manifest(manifest.as_bytes(), "the package")?)
    }

    pub fn from_tarball(tarball: impl Read, shown: &str) -> Result<Self> {
        let not_a_package = |cause: io::Error| {
            ErrorKind::Package
                .error(format!("{shown} is not a package's tarball: {cause}"))
                .hint("name the package's folder, or the file that `npm pack` makes")
        };
        let (mut manifest, mut packer) = (None, Packer::new(shown));
        let mut archive = tar::Archive::new(GzDecoder::new(tarball).take(2 * MAX_SIZE.as_u64()));
        for entry in archive.entries().map_err(not_a_package)? {
            let mut entry = entry.map_err(not_a_package)?;
            let path = entry.path().map_err(not_a_package)?;
            let relative: PathBuf =
                path.components().filter(|part| matches!(part, Component::Normal(_))).skip(1).collect();
            // A plain `tar` of a working folder takes these along.
            let is_private = relative.iter().any(toolyard_files::holds_keys);
            if is_private || relative.as_os_str().is_empty() || !entry.header().entry_type().is_file() {
                continue;
            }
            if relative == Path::new("package.json") {
                let mut bytes = Vec::new();
                (&mut entry).take(ByteSize::mib(4).as_u64()).read_to_end(&mut bytes).map_err(not_a_package)?;
                manifest = Some(parse_manifest(&bytes, shown)?);
            } else {
                packer.add(&relative, entry.size(), entry.header().mode().unwrap_or(0), entry)?;
            }
        }
        packer.finish(
            manifest.ok_or_else(|| not_a_package(io::Error::other("it has no package.json in its top folder")))?,
        )
    }

    pub fn archive(&self) -> Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.tar).and_then(|()| encoder.finish()).cannot("compress the package")
    }
}

struct Packer<'a> {
    tar: tar::Builder<Vec<u8>>,
    files: usize,
    shown: &'a str,
}

impl<'a> Packer<'a> {
    fn new(shown: &'a str) -> Self {
        Self { tar: tar::Builder::new(Vec::new()), files: 0, shown }
    }

    fn add(&mut self, path: &Path, size: u64, mode: u32, contents: impl Read) -> Result<()> {
        self.files += 1;
        if self.files > MAX_FILES || size.saturating_add(self.tar.get_ref().len() as u64) > MAX_SIZE.as_u64() {
            return Err(too_large(self.shown));
        }
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(if mode & 0o100 == 0 { 0o644 } else { 0o755 });
        let mut contents = contents.take(size);
        let packed = self.tar.append_data(&mut header, Path::new("package").join(path), &mut contents);
        if packed.is_err() || contents.limit() > 0 {
            return Err(ErrorKind::Package.error(format!("cannot read all of {} in {}", path.display(), self.shown)));
        }
        Ok(())
    }

    fn finish(mut self, mut manifest: Value) -> Result<LocalPackage> {
        let Some(name) = manifest["name"].as_str().map(str::to_owned) else {
            let error = ErrorKind::Package.error(format!("the package.json of {} has no name", self.shown));
            return Err(error.hint("add a \"name\" to it"));
        };
        refuse_unpublished_dependencies(&manifest)?;
        let label = manifest["version"].as_str().unwrap_or("0.0.0").to_owned();
        manifest["version"] = label.as_str().into();
        let manifest = format!("{manifest:#}\n");
        self.add(Path::new("package.json"), manifest.len() as u64, 0, manifest.as_bytes())?;
        let tar = self.tar.into_inner().cannot("pack the files")?;
        Ok(LocalPackage { name, label, fingerprint: ContentHash::of(&tar), tar })
    }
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
    ErrorKind::TooLarge
        .error(format!("{shown} is larger than a package may be ({MAX_SIZE}, or {MAX_FILES} files)"))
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
