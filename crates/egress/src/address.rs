//! Which addresses and names are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use toolyard_types::Host;

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: &[Ipv4Net] = &[
    v4([0, 0, 0, 0], 8),        // This host
    v4([10, 0, 0, 0], 8),       // Private
    v4([100, 64, 0, 0], 10),    // Carrier NAT, tailnets, and Alibaba's metadata
    v4([127, 0, 0, 0], 8),      // Loopback
    v4([168, 63, 129, 16], 32), // Azure's host agent
    v4([169, 254, 0, 0], 16),   // Link-local, and most clouds' metadata
    v4([172, 16, 0, 0], 12),    // Private
    v4([192, 0, 0, 0], 24),     // Protocol assignments, and Oracle's metadata
    v4([192, 0, 2, 0], 24),     // Documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // Private
    v4([198, 18, 0, 0], 15),    // Benchmarking
    v4([198, 51, 100, 0], 24),  // Documentation
    v4([203, 0, 113, 0], 24),   // Documentation
    v4([224, 0, 0, 0], 3),      // Multicast, reserved and broadcast
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SPECIAL_V6: &[Ipv6Net] = &[
    v6(0x2001, 0, 23),     // Protocol assignments, Teredo among them
    v6(0x2001, 0xdb8, 32), // Documentation
    v6(0x2002, 0, 16),     // 6to4, which can wrap any IPv4 address
    v6(0x3fff, 0, 20),     // Documentation
];

/// Nobody can register a name under these, so only the local network says where one leads.
const LOCAL_SUFFIXES: &[&str] =
    &[".corp", ".home", ".home.arpa", ".internal", ".lan", ".local", ".localdomain", ".localhost"];

pub(crate) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|range| range.contains(&address)),
    }
}

/// Whether a host may be public, as far as can be told without looking it up.
pub fn is_public_host(host: &Host) -> bool {
    match host {
        Host::Address(address) => is_public(*address),
        Host::Name(name) => name.contains('.') && !LOCAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOT_PUBLIC: &str = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 100.127.255.255 127.0.0.1 127.255.0.9 \
        168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255";
    const PUBLIC: &str =
        "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255";

    #[test]
    fn ipv4_is_judged_the_same_in_every_form() {
        for (addresses, expected) in [(NOT_PUBLIC, false), (PUBLIC, true)] {
            for address in addresses.split_whitespace() {
                for form in [address.to_owned(), format!("::ffff:{address}"), format!("64:ff9b::{address}")] {
                    assert_eq!(is_public(form.parse().unwrap()), expected, "{form}");
                }
            }
        }
    }

    #[test]
    fn only_global_unicast_ipv6_is_public() {
        let special = ":: ::1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::a00:1 100::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 \
            fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in special.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["2606:4700:4700::1111", "2001:4860:4860::8888", "2a00:1450::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
