//! Hosts, and the rules that grants name them by.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, text};

/// One spelling for each host: names in lower case with no final dot, and IPv4 never mapped into IPv6.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn parse(text: &str) -> Option<Self> {
        let unbracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = unbracketed.parse::<IpAddr>() {
            return Some(address.into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // Resolvers read the likes of 127.1 and 0x7f000001 as addresses.
        let last = name.rsplit('.').next()?;
        let is_number = last.bytes().all(|byte| byte.is_ascii_digit()) || last.starts_with("0x");
        (name.len() <= 253 && name.split('.').all(is_label) && !is_number).then_some(Self::Name(name))
    }

    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            Self::Address(address) => address.is_loopback(),
        }
    }

    /// Equal, or `localhost` and one of its two addresses.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_localhost = |host: &Self| ["localhost", "127.0.0.1", "[::1]"].contains(&host.to_string().as_str());
        self == other || (self.is_loopback() && other.is_loopback() && is_localhost(self) && is_localhost(other))
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::Address(IpAddr::V4(address)) => address.fmt(formatter),
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: Host,
    pub port: u16,
}

impl Endpoint {
    pub const WEB_PORTS: [u16; 2] = [80, 443];

    pub fn is_on_web_port(&self) -> bool {
        Self::WEB_PORTS.contains(&self.port)
    }
}

/// As a grant would name it.
impl Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_on_web_port() { self.host.fmt(formatter) } else { write!(formatter, "{}:{}", self.host, self.port) }
    }
}

/// `HOST[:PORT]`, where the host may be `*.example.com`. No port means 80 and 443.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    pub host: Host,
    /// It means the names below the host, at any depth, and not the host itself.
    pub is_wildcard: bool,
    pub port: Option<u16>,
}

impl HostRule {
    /// The host and port of an HTTP or HTTPS URL.
    pub fn of_url(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let rule: Self = rest.split(['/', '?', '#']).next()?.parse().ok()?;
        (["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) && !rule.is_wildcard).then_some(rule)
    }

    pub fn covers_host(&self, host: &Host) -> bool {
        match (self.is_wildcard, &self.host, host) {
            (true, Host::Name(parent), Host::Name(name)) => {
                name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'))
            }
            (is_wildcard, ..) => !is_wildcard && self.host.is_same(host),
        }
    }

    pub fn covers(&self, endpoint: &Endpoint) -> bool {
        self.covers_host(&endpoint.host) && self.port.map_or(endpoint.is_on_web_port(), |port| port == endpoint.port)
    }
}

impl FromStr for HostRule {
    type Err = Error;

    /// Also takes a URL with no path, since that is what people paste.
    fn from_str(typed: &str) -> Result<Self, Error> {
        let authority = typed.trim().split_once("://").map_or(typed.trim(), |(_, rest)| rest).trim_end_matches('/');
        let (is_wildcard, authority) = authority.strip_prefix("*.").map_or((false, authority), |rest| (true, rest));
        let parse = || {
            let (host, port) = match (Host::parse(authority), authority.rsplit_once(':')) {
                (Some(host), _) => (host, None),
                (None, parts) => (Host::parse(parts?.0)?, Some(parts?.1.parse().ok().filter(|port| *port > 0)?)),
            };
            let is_domain = matches!(&host, Host::Name(name) if name.contains('.'));
            (is_domain || !is_wildcard).then_some(Self { host, is_wildcard, port })
        };
        parse().ok_or_else(|| {
            // What comes before an @ may be a password.
            let shown = text::head(typed.rsplit('@').next().unwrap_or_default(), 300);
            ErrorKind::Usage
                .error(format!("`{shown}` is not a host"))
                .hint("write api.example.com, '*.example.com' or 10.0.0.5:5432, with no user or path")
        })
    }
}

impl Display for HostRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for HostRule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_have_one_spelling() {
        for (typed, spelt) in [
            (" API.Example.com. ", "api.example.com"),
            ("https://api.example.com/", "api.example.com"),
            ("*.example.com:8443", "*.example.com:8443"),
            ("::1", "[::1]"),
            ("[::ffff:10.0.0.5]:5432", "10.0.0.5:5432"),
        ] {
            assert_eq!(typed.parse::<HostRule>().unwrap().to_string(), spelt);
        }
        for typed in [
            "",
            "*",
            "*.com",
            "a.*.com",
            "*.10.0.0.1",
            "a.com/path",
            "u:p@a.com",
            "a.com:0",
            "a.com:99999",
            "127.1",
            "0x7f000001",
            "a..com",
        ] {
            assert!(typed.parse::<HostRule>().is_err(), "{typed}");
        }
    }

    #[test]
    fn a_rule_covers_no_look_alike() {
        for (rule, host, port, is_covered) in [
            ("example.com", "EXAMPLE.com.", 443, true),
            ("example.com", "example.com", 8443, false),
            ("example.com", "a.example.com", 443, false),
            ("example.com:8443", "example.com", 443, false),
            ("*.example.com", "a.b.example.com", 80, true),
            ("*.example.com", "example.com", 443, false),
            ("*.example.com", "badexample.com", 443, false),
            ("*.example.com", "a.example.com.evil.net", 443, false),
            ("localhost:81", "127.0.0.1", 81, true),
            ("localhost:81", "127.0.0.2", 81, false),
        ] {
            let endpoint = Endpoint { host: Host::parse(host).unwrap(), port };
            assert_eq!(rule.parse::<HostRule>().unwrap().covers(&endpoint), is_covered, "{rule} {endpoint}");
        }
    }
}
