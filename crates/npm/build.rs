//! Embeds the worker's JavaScript, so that the binary needs no files beside it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=js");
    let mut paths: Vec<PathBuf> = fs::read_dir("js")?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cjs" || extension == "json"));
    paths.sort();
    let mut hasher = DefaultHasher::new();
    let mut table = String::new();
    for path in &paths {
        (path, fs::read(path)?).hash(&mut hasher);
        let name = path.file_name().unwrap_or_default();
        table += &format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    }
    println!("cargo::rustc-env=RUNTIME_ID={:016x}", hasher.finish());
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("runtime.rs"), format!("&[{table}]"))
}
