//! The `git` program. Only commands that read are run in a user's repository.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use toolyard_types::{Error, ErrorKind, Result, text};

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    // A hook's GIT_DIR would lead elsewhere, and git has no use for keys. Its user's config says which folders are safe.
    let kept = ["PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SUDO_UID"];
    command.env_clear().envs(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs([("GIT_ALLOW_PROTOCOL", ""), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_FLUSH", "0")]);
    for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "mailmap.file="] {
        command.args(["-c", setting]);
    }
    command.args(arguments).current_dir(folder);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn cannot_run(fault: io::Error) -> Error {
    let error = ErrorKind::System.error(format!("cannot run git: {fault}"));
    if fault.kind() == io::ErrorKind::NotFound { error.hint("install git") } else { error }
}

pub(crate) fn printed(folder: &Path, output: io::Result<Output>) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } = output.map_err(cannot_run)?;
    if !status.success() {
        let error = ErrorKind::Tool.error(format!("git cannot read {}", folder.display()));
        return Err(error.detail(text::tail(&String::from_utf8_lossy(&stderr), 8)));
    }
    Ok(stdout)
}

/// What it prints, without the last line's end.
pub(crate) fn ask(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&printed(folder, git(folder, arguments).output())?).trim_end().into())
}

/// A pipe that nobody reads would stop git once it is full.
pub(crate) fn drain(pipe: Option<impl Read>) -> Vec<u8> {
    let mut all = Vec::new();
    pipe.map(|mut pipe| pipe.read_to_end(&mut all));
    all
}
