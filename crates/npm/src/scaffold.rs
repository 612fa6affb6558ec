//! Starts a new tool package.

use std::fs;
use std::path::{Path, PathBuf};

use toolyard_types::{Context, ErrorKind, Result};

use crate::install::check_name;

const FILES: &[(&str, &str)] = &[
    ("package.json", include_str!("../template/package.json")),
    ("tsconfig.json", include_str!("../template/tsconfig.json")),
    ("README.md", include_str!("../template/README.md")),
    (".gitignore", "node_modules/\ndist/\n.env\n"),
    ("src/index.ts", include_str!("../template/index.ts")),
];

/// Writes a package called `name` and returns its folder. `name` may also be a path.
pub fn scaffold(name: &str) -> Result<PathBuf> {
    let last_part = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    let (package, folder) =
        if name.starts_with('@') { (name, Path::new(last_part)) } else { (last_part, Path::new(name)) };
    check_name(package)?;
    if package.contains(|character: char| character.is_ascii_uppercase()) {
        let error =
            ErrorKind::Usage.error(format!("npm does not allow capital letters in a name, and `{package}` has some"));
        return Err(error.hint(format!("toolyard new {}", package.to_ascii_lowercase())));
    }
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ErrorKind::Usage.error(format!("{} already exists", folder.display())).hint("choose another name"));
    }
    fs::create_dir_all(folder.join("src")).cannot(format_args!("make {}", folder.display()))?;
    for (file, template) in FILES {
        fs::write(folder.join(file), template.replace("package-name", package)).cannot(format_args!("write {file}"))?;
    }
    Ok(if folder.is_absolute() || folder.starts_with("..") || folder.starts_with(".") {
        folder.into()
    } else {
        Path::new(".").join(folder)
    })
}
