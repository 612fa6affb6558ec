//! Finds and installs ordinary programs, and runs one as a tool.

mod command;
mod locate;
mod python;

pub use command::{CommandSource, command_tool};
pub use locate::locate;
pub use python::{PythonTool, install};
use toolyard_npm::{Executable, Npm, Started, Surroundings};
use toolyard_sandbox::Shown;
use toolyard_types::{ErrorKind, Program, Result};

/// A script's project is shown for its code. Its keys take a grant, as any others do.
fn without_keys(path: &std::path::Path) -> Shown {
    let entries = path.read_dir().into_iter().flatten().flatten();
    let keys = entries.filter(|entry| toolyard_files::holds_keys(&entry.file_name())).map(|entry| entry.path());
    // Some call their Python environment `.env`.
    let withheld = keys.filter(|path| !path.is_symlink() && !path.join("pyvenv.cfg").exists()).collect();
    Shown { withheld, ..Shown::readable(path) }
}

/// `more_args` follow the program's own.
pub async fn start(npm: &Npm, program: &Program, more_args: Vec<String>, around: Surroundings<'_>) -> Result<Started> {
    let mut shown: Vec<Shown> =
        program.code.iter().filter(|path| path.exists()).map(|path| without_keys(path)).collect();
    let mut path = program.path.clone();
    if let Some(environment) = &program.python {
        let folder = python::present(npm, environment, around.progress).await?;
        path = folder.join("bin").join(path);
        shown.push(Shown::readable(folder));
    }
    if !path.exists() {
        return Err(ErrorKind::Package
            .error(format!("{} is gone", path.display()))
            .hint("put it back, or add it again"));
    }
    // Its scripts find their interpreters by name.
    let programs = [&path].into_iter().chain(&program.code).filter(|path| path.is_file());
    let search_path = programs.filter_map(|path| Some(path.parent()?.to_owned())).collect();
    npm.start_program(
        Executable { path: &path, shown, search_path, invocation: &program.invocation, more_args },
        around,
    )
    .await
}
