//! Works out which files a command is made of, so that the sandbox can show those and no more.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use toolyard_types::{Context, ErrorKind, Invocation, Program, Result};

const INTERPRETERS: [&str; 11] = ["bash", "bun", "deno", "java", "node", "perl", "php", "python", "ruby", "sh", "tsx"];
const PROJECT_MARKS: [&str; 5] = ["package.json", "pyproject.toml", "requirements.txt", "deno.json", "Gemfile"];
const VERSION_MANAGERS: [&str; 5] = ["asdf", "mise", "nodenv", "pyenv", "rbenv"];
/// The sandbox shows these to every program.
const SYSTEM: [&str; 5] = ["/bin", "/etc/alternatives", "/lib", "/usr/bin", "/usr/lib"];
const MAX_HOPS: usize = 16;

/// Relative paths start at `base`.
pub fn locate(command: &str, mut invocation: Invocation, base: &Path) -> Result<Program> {
    let (path, mut code) = (find(command, base)?, BTreeSet::new());
    add_program(&path, &mut code, MAX_HOPS);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if INTERPRETERS.contains(&name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')) {
        let script =
            invocation.args.iter_mut().filter(|argument| !argument.starts_with('-')).take(2).find_map(|argument| {
                Some((base.join(&*argument).canonicalize().ok().filter(|file| file.is_file())?, argument))
            });
        if let Some((file, argument)) = script {
            *argument = file.display().to_string();
            code.insert(project_of(&file));
        }
    } else if !is_system(&path) && interpreter_of(&path).is_some() {
        code.extend(path.canonicalize().map(|script| project_of(&script)));
    }
    // A link is run by its target's name, unless its own place says which environment it is of.
    let keeps_name = is_system(&path) || environment_of(&path).is_some();
    let path = if keeps_name { path } else { path.canonicalize().cannot(format_args!("open {command}"))? };
    Ok(Program { path, code: outermost(code), python: None, invocation })
}

pub(crate) fn find(command: &str, base: &Path) -> Result<PathBuf> {
    let path = which::which_in(command, std::env::var_os("PATH"), base).map_err(|_| {
        ErrorKind::NotFound.error(format!("there is no program {command}")).hint("install it, or give its whole path")
    })?;
    // A version manager's shim would need the whole manager, and the user's settings for it.
    let folder = path.parent().filter(|folder| folder.ends_with("shims")).and_then(Path::parent);
    let manager = folder.and_then(|folder| folder.file_name()?.to_str()).map(|name| name.trim_start_matches('.'));
    let real = manager.filter(|manager| VERSION_MANAGERS.contains(manager)).and_then(|manager| {
        answer_of(std::process::Command::new(manager).arg("which").arg(path.file_name()?).current_dir(base))
    });
    std::path::absolute(real.unwrap_or(path)).cannot(format_args!("open {command}"))
}

/// The path that one of the user's own programs prints.
pub(crate) fn answer_of(command: &mut std::process::Command) -> Option<PathBuf> {
    let printed = String::from_utf8(command.output().ok()?.stdout).ok()?;
    Some(PathBuf::from(printed.trim())).filter(|path| path.is_file())
}

/// The program, each link on the way to it, its libraries and its interpreter.
pub(crate) fn add_program(path: &Path, code: &mut BTreeSet<PathBuf>, hops: usize) {
    let (Some(folder), Some(hops)) = (path.parent(), hops.checked_sub(1)) else { return };
    if let Some(environment) = environment_of(path) {
        code.insert(environment.to_owned());
    } else if !is_system(path) {
        code.insert(path.to_owned());
        let prefix = folder.parent().filter(|prefix| folder.ends_with("bin") && !holds_home(prefix));
        let libraries = prefix.into_iter().flat_map(|prefix| ["lib", "lib64", "libexec"].map(|name| prefix.join(name)));
        code.extend(libraries.filter(|libraries| libraries.is_dir()));
    }
    let target = std::fs::read_link(path).ok().map(|target| folder.join(target)).map(|target| {
        let climbs = target.components().any(|part| part == std::path::Component::ParentDir);
        if climbs { target.canonicalize().unwrap_or(target) } else { target }
    });
    let real = || path.canonicalize().ok().filter(|real| real != path);
    if let Some(next) = target.or_else(real).or_else(|| interpreter_of(path)) {
        add_program(&next, code, hops);
    }
}

pub(crate) fn outermost(code: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    code.iter().filter(|path| !path.ancestors().skip(1).any(|parent| code.contains(parent))).cloned().collect()
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn holds_home(folder: &Path) -> bool {
    folder.parent().is_none()
        || folder == std::env::temp_dir()
        || dirs::home_dir().is_some_and(|home| home.starts_with(folder))
}

/// The Python virtual environment whose `bin` it is in.
fn environment_of(path: &Path) -> Option<&Path> {
    path.parent()?.parent().filter(|folder| folder.join("pyvenv.cfg").is_file())
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(512).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next()?.to_owned();
    let name = line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    find(name, Path::new("/")).ok()
}

/// A script that is in no project may lie among the user's other files, so it is shown alone.
fn project_of(script: &Path) -> PathBuf {
    let mut folders = script.ancestors().skip(1).take_while(|folder| !holds_home(folder));
    let project = folders.find(|folder| PROJECT_MARKS.iter().any(|mark| folder.join(mark).is_file()));
    // An installed package finds its dependencies beside it.
    let packages =
        project.and_then(|project| project.ancestors().filter(|folder| folder.ends_with("node_modules")).last());
    packages.or(project).unwrap_or(script).to_owned()
}
