//! Confinement on macOS, through `sandbox-exec`. It compiles everywhere, so that Linux checks it too.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal};
use toolyard_types::{Context, Result};

use super::{CHANNEL, Control, ScratchFolder};
use crate::control::Launch;
use crate::{Exit, Network, Shown, usage};

const READ: &str = "allow file-read* file-map-executable";
const WRITE: &str = "allow file-read* file-map-executable file-write*";

pub(super) fn run(launch: &Launch, control: &mut Control) -> Result<Exit> {
    let scratch = ScratchFolder::create(&launch.scratch)?;
    let profile = Profile::of(launch, &scratch.0);
    let mut command = super::command(Path::new("/usr/bin/sandbox-exec"), &launch.spec, &scratch.0)?;
    for (number, path) in profile.paths.iter().enumerate() {
        command.arg("-D").arg(format!("P{number}={}", path.display()));
    }
    command.arg("-p").arg(&profile.rules).arg(&launch.spec.program).args(&launch.spec.args);
    super::limit_files(&launch.spec, launch.method)?;
    keep_inherited_descriptors_back();
    let mut program = command.env("OPENSSL_CONF", "/dev/null").process_group(0).spawn().cannot("run sandbox-exec")?;
    super::release_streams();

    let group = Pid::from_child(&program);
    let mut lifeline = control.0.get_ref().try_clone().cannot("watch Toolyard")?;
    std::thread::spawn(move || {
        let _ = lifeline.read_to_end(&mut Vec::new());
        kill_all(group);
    });
    let status = program.wait().cannot("wait for the program")?;
    kill_all(group);
    Ok(Exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)))
}

fn kill_all(group: Pid) {
    for process in usage::listed_by_ps(std::process::id()).iter().filter_map(|process| Pid::from_raw(process.id as i32))
    {
        let _ = rustix::process::kill_process(process, Signal::KILL);
    }
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
}

/// Whatever started Toolyard may have left files open in it.
fn keep_inherited_descriptors_back() {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for descriptor in
        open.filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok()).filter(|number| *number > CHANNEL)
    {
        // SAFETY: setting this flag on a descriptor, open or not, touches no memory.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Paths go in as parameters, so that no character in one can be read as a rule.
struct Profile {
    rules: String,
    paths: Vec<PathBuf>,
}

impl Profile {
    fn of(launch: &Launch, scratch: &Path) -> Self {
        let scratch = Shown::writable(scratch);
        // Seatbelt judges a path with its links resolved.
        let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let shown = launch
            .spec
            .paths
            .iter()
            .chain([&scratch])
            .map(|shown| (real(&shown.path), if shown.writable { WRITE } else { READ }));
        let hidden = launch
            .hidden
            .iter()
            .map(|path| (path.clone(), "deny file-read-data file-read-xattr file-map-executable file-write*"));
        let mut layers: Vec<_> = shown.chain(hidden).collect();
        layers.sort_by_key(|(path, _)| path.components().count());

        let mut profile = Self { rules: include_str!("seatbelt.sb").to_owned(), paths: Vec::new() };
        for (path, action) in layers {
            // A rule for one operation outranks a wildcard that covers it, whatever their order.
            profile.add(&action.replace("file-read*", "file-read* file-read-data file-read-xattr"), "subpath", path);
        }
        // Renaming a parent would move a hidden folder out from under its rule.
        for parent in launch.hidden.iter().flat_map(|hidden| hidden.ancestors()) {
            profile.add("deny file-write-unlink", "literal", parent.to_owned());
        }
        profile.rules += &match launch.spec.network {
            Network::Egress { proxy_port: Some(port) } => {
                format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n")
            }
            Network::Host => include_str!("seatbelt-host-network.sb").to_owned(),
            Network::Egress { proxy_port: None } | Network::None => String::new(),
        };
        profile
    }

    fn add(&mut self, action: &str, filter: &str, path: PathBuf) {
        self.rules += &format!("({action} ({filter} (param \"P{}\")))\n", self.paths.len());
        self.paths.push(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, Method, Spec};

    #[test]
    fn a_hidden_folder_overrides_its_parent_and_yields_to_its_child() {
        let spec = Spec {
            program: "/node".into(),
            args: Vec::new(),
            env: [].into(),
            paths: vec![Shown::public("/u/cache/pack\")age"), Shown::writable("/u")],
            network: Network::Egress { proxy_port: Some(4000) },
            budget: Budget { memory_bytes: 0, threads: 0, scratch_bytes: 0 },
        };
        let launch = Launch { method: Method::Seatbelt, spec, hidden: vec!["/u/cache".into()], scratch: "/s".into() };
        let profile = Profile::of(&launch, &launch.scratch);
        assert_eq!(
            profile.paths,
            ["/u", "/s", "/u/cache", "/u/cache/pack\")age", "/u/cache", "/u", "/"].map(PathBuf::from)
        );
        let added = profile.rules.strip_prefix(include_str!("seatbelt.sb")).unwrap();
        let verbs: Vec<&str> = added.lines().map(|rule| &rule[1..5]).collect();
        assert_eq!(verbs, ["allo", "allo", "deny", "allo", "deny", "deny", "deny", "allo"]);
        assert!(added.ends_with("\"localhost:4000\"))\n") && !added.contains("pack"));
    }
}
