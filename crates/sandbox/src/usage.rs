//! Measures a launcher's whole tree of processes, which no per-process limit covers.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use crate::Method;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Memory that is not backed by a file, in RAM or swap.
    pub memory_bytes: u64,
    pub threads: u64,
    pub scratch_bytes: u64,
    pub cpu: Duration,
}

/// What an empty file costs, so that a flood of them fills the scratch folder too.
pub(crate) const BYTES_PER_FILE: u64 = 4096;

pub(crate) fn measure(launcher: u32, method: Method, scratch: &Path) -> Usage {
    match method {
        #[cfg(target_os = "linux")]
        Method::Namespaces | Method::Landlock => from_proc(launcher, method, scratch),
        _ => {
            let processes = listed_by_ps(launcher);
            Usage {
                memory_bytes: processes.iter().map(|process| process.resident_bytes).sum(),
                threads: processes.len() as u64,
                scratch_bytes: folder_size(scratch),
                cpu: processes.iter().map(|process| process.cpu).sum(),
            }
        }
    }
}

pub(crate) struct Listed {
    pub id: u32,
    parent: u32,
    group: u32,
    resident_bytes: u64,
    cpu: Duration,
}

/// Where there is no `/proc`: the processes below `launcher`, and the orphans in their groups.
pub(crate) fn listed_by_ps(launcher: u32) -> Vec<Listed> {
    let listing = std::process::Command::new("/bin/ps")
        .args(["-A", "-opid=", "-oppid=", "-opgid=", "-orss=", "-otime="])
        .output();
    let parse = |line: &str| {
        let [id, parent, group, kib, time] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let seconds = time.split(':').fold(0.0, |seconds, part| seconds * 60.0 + part.parse().unwrap_or(0.0));
        let (id, parent, group) = (id.parse().ok()?, parent.parse().ok()?, group.parse().ok()?);
        Some(Listed {
            id,
            parent,
            group,
            resident_bytes: kib.parse::<u64>().ok()? * 1024,
            cpu: Duration::try_from_secs_f64(seconds).ok()?,
        })
    };
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let mut others: Vec<Listed> = String::from_utf8_lossy(&listing).lines().filter_map(parse).collect();
    others.retain(|process| process.id != launcher);
    let (mut found, mut pending) = (Vec::new(), vec![launcher]);
    while let Some(id) = pending.pop() {
        let below: Vec<Listed> = others.extract_if(.., |process| process.parent == id || process.group == id).collect();
        pending.extend(below.iter().map(|process| process.id));
        found.extend(below);
    }
    found
}

#[cfg(target_os = "linux")]
fn from_proc(launcher: u32, method: Method, scratch: &Path) -> Usage {
    let processes = descendants(launcher);
    let mut usage = Usage::default();
    let mut programs = &processes[..];
    if method == Method::Namespaces
        && let [init, rest @ ..] = programs
    {
        programs = rest;
        if let Ok(tmpfs) = rustix::fs::statvfs(format!("/proc/{init}/root/tmp"))
            && tmpfs.f_fsid != rustix::fs::statvfs("/tmp").map_or(0, |host| host.f_fsid)
        {
            let bytes = (tmpfs.f_blocks - tmpfs.f_bfree) * tmpfs.f_frsize;
            usage.scratch_bytes = bytes.max((tmpfs.f_files - tmpfs.f_ffree) * BYTES_PER_FILE);
        }
    } else {
        usage.scratch_bytes = folder_size(scratch);
    }
    for process in programs {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        let field = |name: &str| -> u64 {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
        };
        usage.memory_bytes += (field("RssAnon:") + field("RssShmem:") + field("VmSwap:")) * 1024;
        usage.threads += field("Threads:");
        // After the name come the state and ten more fields, then own and children's CPU time.
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
        let fields = stat.rsplit_once(')').map_or("", |(_, fields)| fields).split_whitespace();
        let ticks: u64 = fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
        usage.cpu += Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
    }
    usage
}

/// Every process below `ancestor`, parents first.
#[cfg(target_os = "linux")]
pub(crate) fn descendants(ancestor: u32) -> Vec<u32> {
    let mut found = vec![ancestor];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        for thread in fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    found.split_off(1)
}

fn folder_size(folder: &Path) -> u64 {
    let mut size = 0;
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            size += (metadata.blocks() * 512).max(BYTES_PER_FILE);
            if metadata.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn ps_finds_children_and_orphans() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "(sleep 30 >&- &); sleep 30 >&- & exec >&-; wait"]).process_group(0).stdout(Stdio::piped());
        let mut shell = shell.spawn().unwrap();
        shell.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
        let usage = measure(shell.id(), Method::Seatbelt, Path::new("/absent"));
        let group = rustix::process::Pid::from_child(&shell);
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
        shell.wait().unwrap();
        assert!(usage.threads == 2 && usage.memory_bytes > 0, "{usage:?}");
    }
}
