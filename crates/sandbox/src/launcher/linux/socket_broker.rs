//! The network without a namespace. Landlock could limit a connection's port but not its address,
//! so a program makes no sockets at all: seccomp hands each `socket` call to the launcher, which
//! answers with one that is already connected to Toolyard's proxy.

use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
use toolyard_types::{Context, ErrorKind, Result};

use super::network::instruction;
use crate::{Network, descriptors};

/// Carries the seccomp listener from the program's process, before it runs the program.
pub(super) struct Handover {
    ends: (UnixStream, UnixStream),
    proxy_port: u16,
}

pub(super) struct Broker {
    listener: OwnedFd,
    proxy_port: u16,
}

impl Handover {
    pub fn new(network: Network) -> Result<Option<Self>> {
        let Network::Egress { proxy_port: Some(proxy_port) } = network else { return Ok(None) };
        Ok(Some(Self { ends: UnixStream::pair().cannot("make a socket pair")?, proxy_port }))
    }

    /// The main filter still decides which sockets may be asked for, as a refusal outranks this one.
    pub fn trap_sockets(&self) -> Result<()> {
        let mut program = [
            instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            instruction(BPF_JMP | BPF_JEQ, libc::SYS_socket as u32, 1),
            instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
            instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
        // SAFETY: `filter` and the program that it points to outlive the call, which copies them.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const filter) };
        if listener < 0 {
            return Err(io::Error::last_os_error()).cannot("trap the program's sockets");
        }
        // SAFETY: the call has just made this descriptor, and nothing else owns it.
        let listener = unsafe { OwnedFd::from_raw_fd(listener as i32) };
        descriptors::send(&self.ends.1, b".", &[listener]).cannot("hand over the program's sockets")
    }

    pub fn into_broker(self) -> Result<Broker> {
        drop(self.ends.1);
        let mut received = Vec::new();
        descriptors::receive(&self.ends.0, &mut Vec::new(), &mut received).cannot("take over the program's sockets")?;
        let listener = received.pop().ok_or_else(|| ErrorKind::System.error("the program ended as it started"))?;
        Ok(Broker { listener, proxy_port: self.proxy_port })
    }
}

impl Broker {
    /// Answers one waiting `socket` call. If its caller has died, there is nobody to tell.
    pub fn answer(&self) {
        // SAFETY: the structure is plain integers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request writes one `seccomp_notif`.
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0 {
            return;
        }
        if let Err(error) = self.give_connection(&call) {
            let refusal = libc::seccomp_notif_resp {
                id: call.id,
                val: 0,
                error: -error.raw_os_error().unwrap_or(libc::EACCES),
                flags: 0,
            };
            // SAFETY: this request reads one `seccomp_notif_resp`.
            unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const refusal) };
        }
    }

    fn give_connection(&self, call: &libc::seccomp_notif) -> io::Result<()> {
        let wants = |flag: i32| call.data.args[1] as i32 & flag != 0;
        let connection = TcpStream::connect((Ipv4Addr::LOCALHOST, self.proxy_port))?;
        connection.set_nonblocking(wants(libc::SOCK_NONBLOCK))?;
        let gift = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: connection.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if wants(libc::SOCK_CLOEXEC) { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: this request reads one `seccomp_notif_addfd`, whose descriptor is open.
        match unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const gift) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

impl AsFd for Broker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}
