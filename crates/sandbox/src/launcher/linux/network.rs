//! Inside the network namespace, which has only loopback: makes every address local, so that
//! whatever a program connects to, it reaches one of Toolyard's listeners or nothing.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType, ipproto, sockopt};
use toolyard_types::{Context, Result};

use crate::Network;

const LOOPBACK_INDEX: u32 = 1;

pub(super) fn bring_up(network: Network) -> Result<()> {
    if !matches!(network, Network::Egress { .. }) {
        return Ok(());
    }
    let netlink = socket(AddressFamily::NETLINK, SocketType::RAW, None).cannot("open netlink")?;
    // struct ifinfomsg: family and type, index, flags, and which flags to change.
    let up = libc::IFF_UP.cast_unsigned();
    let link = [0, LOOPBACK_INDEX, up, up].map(u32::to_ne_bytes).concat();
    request(&netlink, libc::RTM_NEWLINK, 0, &link).cannot("bring up loopback")?;
    let route_all = |family: i32| {
        // struct rtmsg with a prefix length of 0, then one attribute: the interface.
        let route = [
            family as u8,
            0,
            0,
            0,
            libc::RT_TABLE_LOCAL,
            libc::RTPROT_BOOT,
            libc::RT_SCOPE_HOST,
            libc::RTN_LOCAL,
            0,
            0,
            0,
            0,
        ];
        let interface = [&8u16.to_ne_bytes()[..], &libc::RTA_OIF.to_ne_bytes(), &LOOPBACK_INDEX.to_ne_bytes()].concat();
        request(&netlink, libc::RTM_NEWROUTE, libc::NLM_F_CREATE, &[&route[..], &interface].concat())
    };
    // The kernel may have no IPv6.
    let _ = route_all(libc::AF_INET6);
    route_all(libc::AF_INET).cannot("route the sandbox's traffic")
}

fn request(netlink: &OwnedFd, kind: u16, flags: i32, body: &[u8]) -> io::Result<()> {
    // struct nlmsghdr: length, kind, flags, then a sequence number and a sender that we leave at 0.
    let (length, flags) = (16 + body.len() as u32, (flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16);
    rustix::io::write(
        netlink,
        &[&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body].concat(),
    )?;
    let mut answer = [0; 256];
    rustix::io::read(netlink, &mut answer)?;
    match i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
    }
}

/// The sockets of [`crate::Doors`].
pub(super) fn open_doors(ports: &[u16]) -> io::Result<Vec<OwnedFd>> {
    let dns = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    rustix::net::bind(&dns, &SocketAddr::from((Ipv4Addr::LOCALHOST, 53)))?;
    [Ok(dns), watch_refusals()].into_iter().chain(ports.iter().map(|port| listen(*port))).collect()
}

fn listen(port: u16) -> io::Result<OwnedFd> {
    let (listener, address) = match socket(AddressFamily::INET6, SocketType::STREAM, None) {
        Ok(both_families) => (both_families, SocketAddr::from((Ipv6Addr::UNSPECIFIED, port))),
        Err(_) => {
            (socket(AddressFamily::INET, SocketType::STREAM, None)?, SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)))
        }
    };
    sockopt::set_tcp_nodelay(&listener, true)?;
    rustix::net::bind(&listener, &address)?;
    rustix::net::listen(&listener, 1024)?;
    Ok(listener)
}

/// A raw socket that gets only the resets that answer a first packet: those have sequence number 0.
fn watch_refusals() -> io::Result<OwnedFd> {
    use libc::{BPF_B, BPF_IND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX, BPF_MSH, BPF_RET, BPF_W};
    const RESET_AND_ACK: u32 = 0x14;
    let mut program = [
        instruction(BPF_LDX | BPF_B | BPF_MSH, 0, 0),
        instruction(BPF_LD | BPF_B | BPF_IND, 13, 0),
        instruction(BPF_JMP | BPF_JEQ, RESET_AND_ACK, 3),
        instruction(BPF_LD | BPF_W | BPF_IND, 4, 0),
        instruction(BPF_JMP | BPF_JEQ, 0, 1),
        instruction(BPF_RET, 64, 0),
        instruction(BPF_RET, 0, 0),
    ];
    let raw = socket(AddressFamily::INET, SocketType::RAW, Some(ipproto::TCP))?;
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    let (value, size) = ((&raw const filter).cast(), size_of_val(&filter) as libc::socklen_t);
    // SAFETY: `filter` and the program that it points to outlive the call, which copies them.
    match unsafe { libc::setsockopt(raw.as_raw_fd(), libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, value, size) } {
        0 => Ok(raw),
        _ => Err(io::Error::last_os_error()),
    }
}

/// One instruction of classic BPF. A jump falls through if its test holds.
pub(super) fn instruction(code: u32, operand: u32, skip_otherwise: u8) -> libc::sock_filter {
    libc::sock_filter { code: code as u16, jt: 0, jf: skip_otherwise, k: operand }
}

fn socket(family: AddressFamily, kind: SocketType, protocol: Option<Protocol>) -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, protocol)?)
}
