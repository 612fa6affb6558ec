//! A worker's DNS. It remembers its answers, so that an address can be traced back to its name.
//!
//! A name that may be reached, and is public, gets its true address. Any other gets a made-up one
//! without a lookup; the connection that follows is then judged, with its port.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;
use tokio::sync::Semaphore;
use toolyard_types::{Endpoint, Host, Snag};

use crate::address::is_public;
use crate::gateway::Shared;
use crate::policy;

/// A block that is routed nowhere, and that a tool's own checks for private addresses let pass.
const FIRST_MADE_UP: Ipv4Addr = Ipv4Addr::new(28, 0, 0, 1);
const LOOKUP_LIFE: Duration = Duration::from_secs(30);
const MAX_NAMES: usize = 20_000;
const MAX_PARALLEL_LOOKUPS: usize = 16;

#[derive(Default)]
pub(crate) struct Names {
    answered: HashMap<IpAddr, Vec<Host>>,
    made_up: HashMap<Host, Ipv4Addr>,
    looked_up: HashMap<String, (Instant, Vec<IpAddr>)>,
    answers_kept: usize,
    next_made_up: u32,
}

impl Names {
    /// The names that were answered with `address`, latest first, or else the address itself.
    pub fn hosts_at(&self, address: IpAddr) -> Vec<Host> {
        let names = self.answered.get(&address.to_canonical()).into_iter().flatten().rev().cloned();
        names.chain([address.into()]).collect()
    }

    fn answer(&mut self, host: &Host, real: Option<Ipv4Addr>) -> Ipv4Addr {
        if self.answers_kept >= MAX_NAMES {
            *self = Self { next_made_up: self.next_made_up, ..Self::default() };
        }
        let address = real.unwrap_or_else(|| {
            *self.made_up.entry(host.clone()).or_insert_with(|| {
                self.next_made_up = (self.next_made_up + 1) % (1 << 23);
                Ipv4Addr::from_bits(FIRST_MADE_UP.to_bits() + self.next_made_up)
            })
        });
        let hosts = self.answered.entry(address.into()).or_default();
        self.answers_kept += usize::from(hosts.extract_if(.., |known| known == host).count() == 0);
        hosts.push(host.clone());
        address
    }
}

impl Shared {
    pub async fn look_up(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        if let Some((_, addresses)) =
            self.names.lock().looked_up.get(name).filter(|(when, _)| when.elapsed() < LOOKUP_LIFE)
        {
            return Ok(addresses.clone());
        }
        let addresses: Vec<IpAddr> = tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect();
        let looked_up = &mut self.names.lock().looked_up;
        if looked_up.len() >= MAX_NAMES {
            looked_up.clear();
        }
        looked_up.insert(name.to_owned(), (Instant::now(), addresses.clone()));
        Ok(addresses)
    }

    /// `None` means that there is no such name.
    async fn address_for(&self, host: Host) -> Option<Ipv4Addr> {
        let Host::Name(name) = &host else { return None };
        let web = Endpoint { host: host.clone(), port: 443 };
        let is_ours_to_find =
            !self.egress.settings.maps(&host) && !host.is_loopback() && !self.egress.uses_proxy_for(&host);
        let mut real = None;
        if is_ours_to_find && policy::may_look_up(&self.access.grants, &host) {
            self.during_a_call().await;
            let found = self.look_up(name).await;
            let found =
                found.map_err(|error| self.note(Snag::Unreachable { endpoint: web, cause: error.to_string() })).ok()?;
            real = found.into_iter().filter(|address| is_public(*address)).find_map(|address| match address {
                IpAddr::V4(address) => Some(address),
                IpAddr::V6(_) => None,
            });
        }
        Some(self.names.lock().answer(&host, real))
    }
}

pub(crate) async fn serve(shared: Arc<Shared>, socket: UdpSocket) {
    let (socket, lookups) = (Arc::new(socket), Arc::new(Semaphore::new(MAX_PARALLEL_LOOKUPS)));
    loop {
        let (permit, mut query) = (lookups.clone().acquire_owned().await, Vec::with_capacity(512));
        let Ok((_, asker)) = socket.recv_buf_from(&mut query).await else { continue };
        let (task_shared, socket) = (shared.clone(), socket.clone());
        shared.spawn(async move {
            if let Some(reply) = reply_to(&task_shared, &query).await {
                let _ = socket.send_to(&reply, asker).await;
            }
            drop(permit);
        });
    }
}

pub(crate) async fn reply_to(shared: &Shared, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    match (question.qtype, Host::parse(&question.qname.to_string())) {
        (QTYPE::TYPE(TYPE::A), Some(host)) => match shared.address_for(host).await {
            Some(address) => {
                reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 30, RData::A(address.into())))
            }
            None => *reply.rcode_mut() = RCODE::NameError,
        },
        (_, None) => *reply.rcode_mut() = RCODE::NameError,
        // An IPv6 host is reached through its IPv4 answer.
        (QTYPE::TYPE(TYPE::AAAA), _) => {}
        _ => *reply.rcode_mut() = RCODE::NotImplemented,
    }
    reply.build_bytes_vec().ok()
}
