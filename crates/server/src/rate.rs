//! Rate limits. Each allows a minute's worth at once, and fills again evenly.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolyard_types::{ContentHash, Error, ErrorKind, Result};

use crate::Server;

const MINUTE: Duration = Duration::from_secs(60);
/// In a cluster, limits up to this are counted in the database. Of a higher one, each node takes an equal part.
const MAX_EXACT: u32 = 6000;
const FIRST_SWEEP_AT: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Key(String),
    Address(IpAddr),
    Anonymous(IpAddr),
    SignInFrom(IpAddr),
    SignInTo(String),
}

/// For each subject, when its allowance will be full again.
#[derive(Default)]
pub(crate) struct Rates(Mutex<(HashMap<Subject, Instant>, usize)>);

impl Subject {
    fn refusal(&self, per_minute: NonZeroU32, wait: Duration) -> Error {
        let whose = match self {
            Self::Key(_) => "this key",
            Self::Address(_) => "this address",
            Self::Anonymous(_) => "this address without a valid key",
            Self::SignInFrom(_) | Self::SignInTo(_) => "signing in",
        };
        let cause = format!("the rate limit for {whose}, {per_minute} requests a minute, was passed");
        ErrorKind::TooMany.error(cause).retry_after(wait)
    }
}

impl Server {
    pub(crate) async fn spend(&self, subject: Subject, per_minute: NonZeroU32) -> Result<()> {
        let (cost, nodes) = (MINUTE / per_minute.get(), self.registry.node().map(|node| node.size()));
        // A stranger's every request must not cost a write.
        let is_exact = per_minute.get() <= MAX_EXACT && !matches!(subject, Subject::Address(_) | Subject::Anonymous(_));
        let own_cost = nodes.filter(|_| !is_exact).map_or(cost, |nodes| MINUTE.min(cost * nodes));
        self.rates.spend(&subject, own_cost).map_err(|wait| subject.refusal(per_minute, wait))?;
        if !is_exact || nodes.is_none() {
            return Ok(());
        }
        let [charge, period] = [cost, MINUTE].map(|time| chrono::TimeDelta::from_std(time).unwrap_or_default());
        let name = ContentHash::of(format!("{subject:?}"));
        match Box::pin(self.registry.store().spend_rate(name.as_str(), charge, period)).await? {
            true => Ok(()),
            false => Err(subject.refusal(per_minute, cost)),
        }
    }
}

impl Rates {
    /// The error is how long to wait.
    fn spend(&self, subject: &Subject, cost: Duration) -> Result<(), Duration> {
        let (now, (full_at, sweep_at)) = (Instant::now(), &mut *self.0.lock());
        if full_at.len() > FIRST_SWEEP_AT.max(*sweep_at) {
            full_at.retain(|_, full_at| *full_at > now);
            *sweep_at = 2 * full_at.len();
        }
        let full_at = full_at.entry(subject.clone()).or_insert(now);
        let next = now.max(*full_at) + cost;
        if next > now + MINUTE {
            return Err(next - now - MINUTE);
        }
        *full_at = next;
        Ok(())
    }
}

/// One IPv6 customer has a whole /64.
pub(crate) fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & !u128::from(u64::MAX)).into(),
        address => address,
    }
}
