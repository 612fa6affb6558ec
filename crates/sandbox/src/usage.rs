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

#[cfg(target_os = "linux")]
pub(crate) fn measure(launcher: u32, method: Method, scratch: &Path) -> Usage {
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
