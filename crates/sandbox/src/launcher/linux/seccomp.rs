//! The system calls that a program may make. All others fail as if the kernel lacked them, among
//! them those for mounts, namespaces, tracing, keyrings, BPF, io_uring and hidden shared memory.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};
use toolyard_types::{Context, Result};

use crate::control::Launch;
use crate::{Method, Network};

#[rustfmt::skip]
const ALWAYS: &[c_long] = &[
    // Files
    SYS_chdir, SYS_close, SYS_close_range, SYS_copy_file_range, SYS_dup, SYS_dup3, SYS_faccessat, SYS_faccessat2,
    SYS_fchdir, SYS_fdatasync, SYS_flock, SYS_fstat, SYS_fstatfs, SYS_fsync, SYS_ftruncate, SYS_getcwd,
    SYS_getdents64, SYS_linkat, SYS_lseek, SYS_mkdirat, SYS_mknodat, SYS_newfstatat, SYS_pipe2, SYS_pread64,
    SYS_preadv, SYS_preadv2, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_read, SYS_readlinkat, SYS_readv,
    SYS_renameat2, SYS_splice, SYS_statfs, SYS_statx, SYS_symlinkat, SYS_umask, SYS_unlinkat, SYS_write, SYS_writev,
    // Memory
    SYS_brk, SYS_madvise, SYS_membarrier, SYS_mincore, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_msync, SYS_munmap,
    SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect,
    // Processes
    SYS_capget, SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_getcpu, SYS_getegid, SYS_geteuid, SYS_getgid,
    SYS_getgroups, SYS_getpgid, SYS_getpid, SYS_getppid, SYS_getpriority, SYS_getrandom, SYS_getresgid,
    SYS_getresuid, SYS_getrusage, SYS_getsid, SYS_gettid, SYS_getuid, SYS_rseq, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_yield,
    SYS_set_robust_list, SYS_set_tid_address, SYS_setpgid, SYS_sysinfo, SYS_times, SYS_uname, SYS_wait4, SYS_waitid,
    // Waiting, time and signal handlers
    SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    SYS_epoll_pwait2, SYS_eventfd2, SYS_futex, SYS_getitimer, SYS_gettimeofday, SYS_nanosleep, SYS_ppoll,
    SYS_pselect6, SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigpending, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_setitimer, SYS_sigaltstack, SYS_signalfd4, SYS_timer_create,
    SYS_timer_delete, SYS_timer_gettime, SYS_timer_settime, SYS_timerfd_create, SYS_timerfd_gettime,
    SYS_timerfd_settime,
    // Sockets that it already has
    SYS_getpeername, SYS_getsockname, SYS_getsockopt, SYS_recvfrom, SYS_recvmmsg, SYS_recvmsg,
    SYS_setsockopt, SYS_shutdown,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ALWAYS_ON_THIS_ARCH: &[c_long] = &[
    SYS_access, SYS_alarm, SYS_arch_prctl, SYS_creat, SYS_dup2, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
    SYS_fadvise64, SYS_fork, SYS_getdents, SYS_getpgrp, SYS_getrlimit, SYS_link, SYS_lstat, SYS_mkdir, SYS_pause,
    SYS_pipe, SYS_poll, SYS_readlink, SYS_rename, SYS_renameat, SYS_rmdir, SYS_select, SYS_sendfile, SYS_stat,
    SYS_symlink, SYS_time, SYS_unlink, SYS_vfork,
];
/// `renameat`, `sendfile`, `getrlimit` and `fadvise64`, which the libc crate does not name here.
#[cfg(not(target_arch = "x86_64"))]
const ALWAYS_ON_THIS_ARCH: &[c_long] = &[38, 71, 163, 223];

/// Landlock does not govern modes, owners or times.
#[cfg(target_arch = "x86_64")]
const CHANGE_METADATA: &[c_long] =
    &[SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_chmod, SYS_chown, SYS_lchown, SYS_utimes];
#[cfg(not(target_arch = "x86_64"))]
const CHANGE_METADATA: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat];

/// Each with the place of its flags.
#[cfg(target_arch = "x86_64")]
const OPEN: &[(c_long, u8)] = &[(SYS_openat, 2), (SYS_open, 1)];
#[cfg(not(target_arch = "x86_64"))]
const OPEN: &[(c_long, u8)] = &[(SYS_openat, 2)];

/// Harmless only when namespaces hide other users' files and processes.
#[rustfmt::skip]
const WITH_NAMESPACES: &[c_long] = &[
    SYS_fallocate, SYS_fcntl, SYS_fgetxattr, SYS_flistxattr, SYS_getxattr, SYS_inotify_add_watch, SYS_inotify_init1,
    SYS_inotify_rm_watch, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr, SYS_openat2, SYS_prlimit64,
    SYS_sched_setaffinity, SYS_setpriority, SYS_truncate,
];
const SIGNAL: &[c_long] = &[SYS_kill, SYS_tgkill, SYS_tkill];
const USE_NETWORK: &[c_long] = &[SYS_accept, SYS_accept4, SYS_bind, SYS_connect, SYS_listen];

const NEW_NAMESPACES: c_int =
    CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;
const SOCKET_TYPE: u64 = 0xf;
const F_SETOWN_EX: c_int = 15;

/// An argument's place, a comparison and a value.
type Test = (u8, SeccompCmpOp, c_int);

/// System calls, each with the sets of tests of which one must hold. No sets means always.
#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<Vec<Test>>>);

impl Calls {
    fn add(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    fn add_when(&mut self, call: c_long, tests: impl Into<Vec<Test>>) {
        self.0.entry(call).or_default().push(tests.into());
    }

    fn compile(self, listed: SeccompAction, others: SeccompAction) -> Result<BpfProgram> {
        let condition = |(place, comparison, value): Test| {
            SeccompCondition::new(place, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
        };
        let rule = |tests: Vec<Test>| SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?);
        let compile = || {
            let calls = self
                .0
                .into_iter()
                .map(|(call, sets)| Ok((call, sets.into_iter().map(rule).collect::<Result<_, _>>()?)));
            let calls = calls.collect::<Result<_, seccompiler::BackendError>>()?;
            SeccompFilter::new(calls, others, listed, std::env::consts::ARCH.try_into()?)?.try_into()
        };
        compile().cannot("compile the seccomp filter")
    }
}

pub(super) fn enforce(launch: &Launch) -> Result<()> {
    // These report success and do nothing, since copying a file or detaching a child fails otherwise.
    let mut feigned = Calls::default();
    // A session of its own would buy a process a larger share of the CPU.
    feigned.add(&[SYS_setsid]);
    if launch.method == Method::Landlock && launch.spec.network != Network::Host {
        feigned.add(CHANGE_METADATA);
        // The only sockets here come from the broker, and are connected already.
        feigned.add(&[SYS_connect]);
    }
    // The list of what is allowed goes last, since it does not allow adding filters.
    for filter in [
        feigned.compile(SeccompAction::Errno(0), SeccompAction::Allow)?,
        allowed(launch).compile(SeccompAction::Allow, SeccompAction::Errno(ENOSYS as u32))?,
    ] {
        seccompiler::apply_filter(&filter).cannot("install the seccomp filter")?;
    }
    Ok(())
}

fn allowed(launch: &Launch) -> Calls {
    let has_namespaces = launch.method == Method::Namespaces;
    let mut calls = Calls::default();
    [ALWAYS, ALWAYS_ON_THIS_ARCH, CHANGE_METADATA].iter().for_each(|list| calls.add(list));
    calls.add(&[SYS_setsid]);
    calls.add_when(SYS_clone, [(0, MaskedEq(NEW_NAMESPACES as u64), 0)]);
    calls.add_when(SYS_prctl, [(0, Ne, PR_SET_PDEATHSIG), (0, Ne, PR_SET_SECCOMP)]);
    for request in [FIOCLEX, FIONCLEX, FIONBIO, FIONREAD, TCGETS, TIOCGWINSZ] {
        calls.add_when(SYS_ioctl, [(1, Eq, request as c_int)]);
    }
    // A datagram socket could send to any path.
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        calls.add_when(SYS_socketpair, [(0, Eq, AF_UNIX), (1, MaskedEq(SOCKET_TYPE), kind)]);
    }
    if has_namespaces || launch.spec.network == Network::Host {
        calls.add(USE_NETWORK);
        for family in [AF_INET, AF_INET6] {
            calls.add_when(SYS_socket, [(0, Eq, family), (2, Eq, 0)]);
            calls.add_when(SYS_socket, [(0, Eq, family), (2, Eq, IPPROTO_TCP)]);
            calls.add_when(SYS_socket, [(0, Eq, family), (2, Eq, IPPROTO_UDP)]);
        }
        calls.add_when(SYS_socket, [(0, Eq, AF_NETLINK), (2, Eq, NETLINK_ROUTE)]);
    }
    if !has_namespaces && matches!(launch.spec.network, Network::Egress { proxy_port: Some(_) }) {
        calls.add(&[SYS_connect]);
        calls.add_when(SYS_socket, [(0, Eq, AF_INET), (1, MaskedEq(SOCKET_TYPE), SOCK_STREAM)]);
    }
    // Sending with this flag connects.
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        calls.add_when(call, [(flags, MaskedEq(MSG_FASTOPEN as u64), 0)]);
    }
    // A user's folder may hold the socket of an agent or a daemon, and a read-only mount does not guard it.
    if has_namespaces && !launch.spec.paths.iter().any(|shown| shown.private) {
        calls.add_when(SYS_socket, [(0, Eq, AF_UNIX)]);
    }
    if has_namespaces || super::landlock::confines_signals() {
        calls.add(SIGNAL);
    } else {
        SIGNAL.iter().for_each(|call| calls.add_when(*call, [(0, Eq, std::process::id() as c_int)]));
    }
    if has_namespaces {
        calls.add(WITH_NAMESPACES);
        OPEN.iter().for_each(|(call, _)| calls.add(&[*call]));
        return calls;
    }
    calls.add_when(SYS_prlimit64, [(0, Eq, 0)]);
    // A file's owner is sent signals.
    calls.add_when(SYS_fcntl, [(1, Ne, F_SETOWN), (1, Ne, F_SETOWN_EX)]);
    // Before Linux 6.2, Landlock lets a file be emptied by opening it for reading.
    for &(call, flags) in OPEN {
        calls.add_when(call, [(flags, MaskedEq(O_TRUNC as u64), 0)]);
        calls.add_when(call, [(flags, MaskedEq(O_ACCMODE as u64), O_WRONLY)]);
        calls.add_when(call, [(flags, MaskedEq(O_ACCMODE as u64), O_RDWR)]);
    }
    calls
}
