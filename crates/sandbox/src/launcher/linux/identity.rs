//! The user that a program runs as. It is never root, which the process limit does not bind.

use rustix::process::{Gid, Uid};
use rustix::thread::{CapabilitiesSecureBits as SecureBits, CapabilitySet, CapabilitySets};
use toolyard_types::{Context, ErrorKind, Result};

use crate::Method;
use crate::control::Launch;
use crate::spec::NOBODY;

pub(super) struct Identity {
    pub uid: u32,
    pub gid: u32,
    /// We are root, and the program becomes `nobody`.
    pub drops_root: bool,
    /// `nobody` may pass file modes, to use root's own files among the paths that it is shown.
    passes_file_modes: bool,
}

impl Identity {
    pub fn choose(launch: &Launch) -> Result<Self> {
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let unprivileged = |uid, gid| Ok(Self { uid, gid, drops_root: false, passes_file_modes: false });
        if uid != 0 {
            return unprivileged(uid, gid);
        }
        let ranges = id_ranges("uid_map")?;
        if ranges.iter().any(|range| (range.inside..range.inside + range.count).contains(&NOBODY.into())) {
            let passes_file_modes =
                launch.method == Method::Landlock || launch.spec.paths.iter().any(|shown| shown.private);
            return Ok(Self { uid: NOBODY, gid: NOBODY, drops_root: true, passes_file_modes });
        }
        // An ordinary user who is root only inside a namespace, as under `unshare -r`.
        if ranges.iter().any(|range| range.inside == 0 && range.outside != 0) {
            return unprivileged(NOBODY, NOBODY);
        }
        Err(ErrorKind::System.error("this user namespace has only root in it, and tools never run as root"))
    }

    /// The contents of a new user namespace's `uid_map` or `gid_map`.
    pub fn map(&self, file: &str, inside: u32, outside: u32) -> Result<String> {
        if !self.drops_root {
            return Ok(format!("{inside} {outside} 1"));
        }
        Ok(id_ranges(file)?.iter().map(|range| format!("{0} {0} {1}\n", range.inside, range.count)).collect())
    }

    pub fn assume(&self) -> Result<()> {
        let mut kept = CapabilitySet::empty();
        if self.passes_file_modes {
            kept = CapabilitySet::DAC_OVERRIDE;
            // Without this bit the change of user, and every access(2), would drop the capability.
            rustix::thread::set_capabilities_secure_bits(SecureBits::NO_SETUID_FIXUP).cannot("keep file access")?;
        }
        if self.drops_root {
            let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
            rustix::thread::set_thread_groups(&[]).cannot("leave root's groups")?;
            rustix::thread::set_thread_res_gid(gid, gid, gid).cannot("leave root's group")?;
            rustix::thread::set_thread_res_uid(uid, uid, uid).cannot("stop being root")?;
        }
        rustix::thread::set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: kept })
            .cannot("drop capabilities")?;
        if self.passes_file_modes {
            rustix::thread::configure_capability_in_ambient_set(kept, true).cannot("keep file access")?;
        }
        rustix::thread::set_no_new_privs(true).cannot("give up new privileges")
    }
}

struct IdRange {
    inside: u64,
    outside: u64,
    count: u64,
}

fn id_ranges(file: &str) -> Result<Vec<IdRange>> {
    let map = std::fs::read_to_string(format!("/proc/self/{file}")).cannot(format_args!("read {file}"))?;
    let numbers: Vec<u64> = map.split_whitespace().filter_map(|number| number.parse().ok()).collect();
    Ok(numbers.as_chunks().0.iter().map(|&[inside, outside, count]| IdRange { inside, outside, count }).collect())
}
