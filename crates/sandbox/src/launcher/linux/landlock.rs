//! Landlock rules: a second wall inside namespaces, and the only wall around files without them.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use toolyard_types::{Context, ErrorKind, Result};

use super::system_paths::{self, DEVICES};
use crate::Method;
use crate::control::Launch;

const RULES_ABI: ABI = ABI::V6;

/// What Node's `os` and `process` modules read.
const MACHINE_FACTS: &[&str] =
    &["/proc/self", "/proc/cpuinfo", "/proc/loadavg", "/proc/meminfo", "/proc/stat", "/proc/uptime"];

type Rule = (PathBuf, BitFlags<AccessFs>);

pub(super) fn rules(launch: &Launch, scratch: &Path) -> Result<RulesetCreated> {
    let read = AccessFs::from_read(RULES_ABI);
    let write = AccessFs::from_all(RULES_ABI) & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev);
    let mut rules: Vec<Rule> = vec![(scratch.to_owned(), write)];
    rules.extend(DEVICES.iter().map(|device| (device.into(), AccessFs::ReadFile | AccessFs::WriteFile)));
    if launch.method == Method::Namespaces {
        // The mounts decide what can be read, those attached later included.
        rules.push(("/".into(), read));
        rules
            .extend(launch.spec.paths.iter().filter(|shown| shown.writable).map(|shown| (shown.place().into(), write)));
    } else {
        rules.extend(MACHINE_FACTS.iter().map(|path| (path.into(), read)));
        for shown in system_paths::present(launch.spec.network).chain(launch.spec.paths.iter().cloned()) {
            allow_around(&launch.hidden, shown.path, if shown.writable { write } else { read }, &mut rules);
        }
    }
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(RULES_ABI))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(RULES_ABI)))
        .and_then(Ruleset::create);
    let rules = rules.into_iter().flat_map(|(path, access)| landlock::path_beneath_rules([path], access));
    ruleset.and_then(|ruleset| ruleset.add_rules(rules)).cannot("write Landlock rules")
}

/// Landlock has no rule that denies, so a folder that holds a hidden one is allowed entry by entry.
fn allow_around(hidden: &[PathBuf], path: PathBuf, access: BitFlags<AccessFs>, rules: &mut Vec<Rule>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        rules.push((path, access));
    } else if !hidden.contains(&path) {
        for entry in std::fs::read_dir(&path).into_iter().flatten().flatten() {
            // A rule on a link would allow its target.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                allow_around(hidden, entry.path(), access, rules);
            }
        }
        rules.push((path, AccessFs::ReadDir.into()));
    }
}

pub(super) fn enforce(rules: RulesetCreated, method: Method) -> Result<()> {
    let status = rules.restrict_self().cannot("enforce Landlock rules")?;
    if method == Method::Landlock && status.ruleset == RulesetStatus::NotEnforced {
        return Err(ErrorKind::System.error("this kernel does not have Landlock turned on"));
    }
    Ok(())
}

/// Whether Landlock keeps signals inside the sandbox, as it does from Linux 6.12.
pub(super) fn confines_signals() -> bool {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory, and returns a version number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) >= 6 }
}
