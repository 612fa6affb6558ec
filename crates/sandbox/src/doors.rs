//! Toolyard's sockets inside a program's network namespace, where every address is local.

use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;

/// All of them travel in one message.
pub const MAX_PORTS: usize = 200;

/// None of them blocks.
pub struct Doors {
    pub dns: UdpSocket,
    pub refusals: Refusals,
    /// A connection's local address is the one that the program asked for.
    pub listeners: Vec<TcpListener>,
}

/// Sees the kernel turn away connections to ports that have no listener.
pub struct Refusals(OwnedFd);

impl Doors {
    pub(crate) fn from_sockets(sockets: Vec<OwnedFd>) -> Option<Self> {
        let mut sockets = sockets.into_iter();
        Some(Self {
            dns: sockets.next()?.into(),
            refusals: Refusals(sockets.next()?),
            listeners: sockets.map(Into::into).collect(),
        })
    }
}

impl Refusals {
    /// The IPv4 addresses that refused since this was last called.
    pub fn take(&self) -> Vec<SocketAddr> {
        let next = || {
            let mut packet = [0; 64];
            rustix::io::read(&self.0, &mut packet).ok()?;
            let tcp = usize::from(packet[0] & 0xf) * 4;
            let sender = [packet[12], packet[13], packet[14], packet[15]];
            Some(SocketAddr::from((sender, u16::from_be_bytes([packet[tcp], packet[tcp + 1]]))))
        };
        std::iter::from_fn(next).take(1000).collect()
    }
}
