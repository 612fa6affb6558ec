//! Real code: the sources of the crates in cargo's cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// So that no one crate is most of a corpus.
const MOST_LINES_OF_A_CRATE: usize = 12_000;

pub struct Source {
    /// The first word of its crate's name. Crates of one family share code.
    pub family: String,
    pub name: String,
    pub text: String,
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// About that many lines that people wrote, from one version each of crates in a random order.
pub fn sources(lines: usize, random: &mut fastrand::Rng) -> Vec<Source> {
    let cargo = std::env::var_os("CARGO_HOME").map_or(std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let registries = fs::read_dir(cargo.join("registry/src")).unwrap();
    let mut folders: Vec<_> =
        registries.flat_map(|it| fs::read_dir(it.unwrap().path()).unwrap()).map(|it| it.unwrap().path()).collect();
    folders.sort();
    let name_of = |folder: &Path| {
        folder.file_name().unwrap().to_str().unwrap().split('.').next().unwrap().rsplit_once('-').unwrap().0.to_owned()
    };
    let mut crates = Vec::from_iter(BTreeMap::from_iter(folders.iter().map(|folder| (name_of(folder), folder))));
    random.shuffle(&mut crates);
    let (mut all, mut total) = (Vec::new(), 0);
    for (name, folder) in crates {
        let most = lines.min(total + MOST_LINES_OF_A_CRATE);
        for text in rust_files(&folder.join("src")).iter().filter_map(|file| fs::read_to_string(file).ok()) {
            let (length, top) = (text.lines().count(), text.lines().take(25).collect::<String>().to_lowercase());
            let is_written = !top.contains("generated") && !top.contains("do not edit") && text.len() < 100 * length;
            if is_written && total + length <= most {
                total += length;
                let family = name.split(['-', '_']).next().unwrap().into();
                all.push(Source { family, name: format!("{name}/{}.rs", all.len()), text });
            }
        }
    }
    assert!(total * 100 >= lines * 99, "cargo's cache has only {total} lines");
    all
}
