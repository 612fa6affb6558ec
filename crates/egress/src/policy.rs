//! Where a worker may connect. These are pure functions of its grants.

use std::net::IpAddr;

use toolyard_types::{Endpoint, Grants, Host, Refusal};

use crate::address::{is_public, is_public_host};

/// Whether any connection to `host` could be allowed. A name that fails this is never looked up.
pub(crate) fn may_look_up(grants: &Grants, host: &Host) -> bool {
    grants.all_hosts().any(|rule| rule.covers_host(host)) || (!grants.confine_network() && is_public_host(host))
}

pub(crate) fn is_granted(grants: &Grants, endpoint: &Endpoint) -> bool {
    grants.all_hosts().any(|rule| rule.covers(endpoint))
}

/// The first judgement, on the host as the tool named it.
pub(crate) fn judge_endpoint(grants: &Grants, endpoint: &Endpoint) -> Result<(), Refusal> {
    let is_open_to_all = !grants.confine_network() && is_public_host(&endpoint.host) && endpoint.is_on_web_port();
    if is_open_to_all || is_granted(grants, endpoint) { Ok(()) } else { Err(Refusal::NotGranted) }
}

/// The second, on each address that the host leads to. Whoever owns a public name can point it
/// anywhere, so granting the name does not grant a private address behind it.
pub(crate) fn judge_address(grants: &Grants, endpoint: &Endpoint, address: IpAddr) -> Result<(), Refusal> {
    let is_granted_local_name = !is_public_host(&endpoint.host) && is_granted(grants, endpoint);
    if is_public(address)
        || is_granted_local_name
        || is_granted(grants, &Endpoint { host: address.into(), port: endpoint.port })
    {
        return Ok(());
    }
    Err(Refusal::NotPublic(address.to_canonical()))
}

/// Both judgements, for a client that makes its own connection.
pub fn may_connect(grants: &Grants, endpoint: &Endpoint, address: IpAddr) -> bool {
    is_granted(grants, endpoint) && judge_address(grants, endpoint, address).is_ok()
}

/// Whether a protocol other than HTTP may pass. Nothing in it can be checked, so its port must be
/// granted by number, and it must not lead to a host that could send back a secret.
pub(crate) fn judge_raw(grants: &Grants, endpoint: &Endpoint) -> Result<(), Refusal> {
    let gets =
        grants.secrets.iter().find(|(_, grant)| !grant.raw && grant.hosts.iter().any(|rule| rule.covers(endpoint)));
    if gets.is_none() && grants.all_hosts().any(|rule| rule.port.is_some() && rule.covers(endpoint)) {
        return Ok(());
    }
    Err(Refusal::NotHttp { secret: gets.map(|(name, _)| name.clone()) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn endpoint(host: &str, port: u16) -> Endpoint {
        Endpoint { host: Host::parse(host).unwrap(), port }
    }

    fn allows(grants: serde_json::Value, host: &str, port: u16, address: &str) -> bool {
        let (grants, endpoint) = (serde_json::from_value(grants).unwrap(), endpoint(host, port));
        judge_endpoint(&grants, &endpoint)
            .and_then(|()| judge_address(&grants, &endpoint, address.parse().unwrap()))
            .is_ok()
    }

    #[test]
    fn without_grants_only_the_public_web_is_open() {
        assert!(allows(json!({}), "example.com", 443, "1.1.1.1"));
        assert!(allows(json!({}), "2606:4700::1", 80, "2606:4700::1"));
        assert!(!allows(json!({}), "example.com", 25, "1.1.1.1"));
        for address in ["127.0.0.1", "169.254.169.254", "::ffff:10.0.0.1", "fd00:ec2::254"] {
            assert!(
                !allows(json!({}), "example.com", 443, address) && !allows(json!({}), address, 80, address),
                "{address}"
            );
        }
        assert!(!may_look_up(&Grants::default(), &endpoint("metadata.google.internal", 80).host));
    }

    #[test]
    fn a_secret_or_a_folder_closes_all_but_granted_hosts() {
        for grants in
            [json!({"secrets": {"K": {"hosts": ["a.com"]}}}), json!({"folders": {"/f": false}, "hosts": ["a.com"]})]
        {
            assert!(allows(grants.clone(), "a.com", 443, "1.1.1.1"));
            assert!(
                !allows(grants.clone(), "b.com", 443, "1.1.1.1") && !allows(grants.clone(), "1.1.1.1", 443, "1.1.1.1")
            );
            assert!(!may_look_up(&serde_json::from_value(grants).unwrap(), &endpoint("leak.b.com", 80).host));
        }
        assert!(allows(json!({"hosts": ["10.0.0.5"], "env": {"A": "b"}}), "b.com", 443, "1.1.1.1"));
    }

    #[test]
    fn a_public_name_does_not_bring_a_private_address_with_it() {
        assert!(!allows(json!({"hosts": ["a.com"]}), "a.com", 80, "169.254.169.254"));
        assert!(allows(json!({"hosts": ["a.com", "10.0.0.5"]}), "a.com", 443, "::ffff:10.0.0.5"));
        assert!(!allows(json!({"hosts": ["a.com", "10.0.0.5:81"]}), "a.com", 443, "10.0.0.5"));
        assert!(allows(json!({"hosts": ["db.internal:5432"]}), "db.internal", 5432, "10.0.0.5"));
    }

    #[test]
    fn raw_tcp_needs_its_port_and_no_swapped_secret() {
        let grants = json!({"hosts": ["a.com", "b.com:5432"], "secrets": {"K": {"hosts": ["c.com:1"]}, "R": {"hosts": ["d.com:1"], "raw": true}}});
        let grants = serde_json::from_value(grants).unwrap();
        let passes = [("a.com", 443), ("b.com", 5432), ("c.com", 1), ("d.com", 1)]
            .map(|(host, port)| judge_raw(&grants, &endpoint(host, port)).is_ok());
        assert_eq!(passes, [false, true, false, true]);
    }
}
