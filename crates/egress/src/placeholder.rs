//! The stand-ins that a worker gets for its secrets, and the forms that a value takes in a request.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use toolyard_types::{Access, Endpoint, Secret, SecretGrant};

/// Some SDKs check these before they send a key. They say whose key it is, and nothing of the key.
const KEPT_PREFIXES: &[&str] = &[
    "sk-ant-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "tvly-",
    "fc-",
    "pplx-",
    "ghp_",
    "github_pat_",
    "xoxb-",
    "xoxp-",
    "hf_",
    "re_",
    "SG.",
];

/// What `encodeURIComponent` escapes, and a little more.
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Shorter base64 fragments would match by chance.
const MIN_BYTES_FOR_BASE64: usize = 12;

pub(crate) struct Placeholder {
    pub name: String,
    pub text: String,
    pub value: Secret,
    pub grant: SecretGrant,
}

impl Placeholder {
    /// A new random one for each secret that the tool must not hold.
    pub fn for_all(access: &Access) -> Vec<Self> {
        let placeholder = |(name, grant): (&String, &SecretGrant)| {
            let value = access.values.get(name).filter(|_| !grant.raw)?.clone();
            let prefix = KEPT_PREFIXES.iter().find(|prefix| value.expose().starts_with(**prefix)).unwrap_or(&"");
            let text = format!("{prefix}toolyard{}", uuid::Uuid::new_v4().simple());
            Some(Self { name: name.clone(), text, value, grant: grant.clone() })
        };
        access.grants.secrets.iter().filter_map(placeholder).collect()
    }

    pub fn is_for(&self, endpoint: &Endpoint) -> bool {
        self.grant.hosts.iter().any(|rule| rule.covers(endpoint))
    }
}

/// As one part of a path or a query.
pub fn in_url(value: &str) -> String {
    utf8_percent_encode(value, ESCAPED_IN_URL).to_string()
}

pub(crate) fn in_json(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The characters that a value fixes in any base64 that holds it, at each alignment and in each alphabet.
pub(crate) fn base64_cores(value: &str) -> Vec<String> {
    let core = |(offset, alphabet): (usize, &base64::engine::GeneralPurpose)| {
        let encoded = alphabet.encode([&[0; 2][..offset], value.as_bytes()].concat());
        encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6].to_owned()
    };
    let forms = (0..3).flat_map(|offset| [(offset, &BASE64_STANDARD_NO_PAD), (offset, &BASE64_URL_SAFE_NO_PAD)]);
    forms.filter(|_| value.len() >= MIN_BYTES_FOR_BASE64).map(core).collect()
}
