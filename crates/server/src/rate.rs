//! Rate limits. Each allows a minute's worth at once, and fills again evenly.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolyard_types::{ErrorKind, Result};

const MINUTE: Duration = Duration::from_secs(60);
const FIRST_SWEEP_AT: usize = 10_000;

#[derive(PartialEq, Eq, Hash)]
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

impl Rates {
    pub fn spend(&self, subject: Subject, per_minute: NonZeroU32) -> Result<()> {
        let whose = match subject {
            Subject::Key(_) => "this key",
            Subject::Address(_) => "this address",
            Subject::Anonymous(_) => "this address without a valid key",
            Subject::SignInFrom(_) | Subject::SignInTo(_) => "signing in",
        };
        let (now, (full_at, sweep_at)) = (Instant::now(), &mut *self.0.lock());
        if full_at.len() > FIRST_SWEEP_AT.max(*sweep_at) {
            full_at.retain(|_, full_at| *full_at > now);
            *sweep_at = 2 * full_at.len();
        }
        let full_at = full_at.entry(subject).or_insert(now);
        let next = now.max(*full_at) + MINUTE / per_minute.get();
        if next > now + MINUTE {
            let error = ErrorKind::TooMany
                .error(format!("the rate limit for {whose}, {per_minute} requests a minute, was passed"));
            return Err(error.retry_after(next - now - MINUTE));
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
