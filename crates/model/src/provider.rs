//! From `provider:name` to an address, a protocol and the names of its key.

use std::fmt::{self, Display};
use std::str::FromStr;

use genai::adapter::AdapterKind;
use toolyard_types::{Error, ErrorKind, Result, text};
use url::Url;

use crate::ModelSettings;

const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelName {
    pub provider: String,
    pub name: String,
}

struct Known {
    name: &'static str,
    protocol: AdapterKind,
    origin: &'static str,
    /// It is added to an address that lacks it, since SDKs differ on that.
    path: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
}

#[rustfmt::skip]
const KNOWN: [Known; 6] = [
    Known { name: "openai", protocol: AdapterKind::OpenAI, origin: "https://api.openai.com", path: "/v1", url_variable: "OPENAI_BASE_URL", key_variables: &["OPENAI_API_KEY"] },
    Known { name: "anthropic", protocol: AdapterKind::Anthropic, origin: "https://api.anthropic.com", path: "/v1", url_variable: "ANTHROPIC_BASE_URL", key_variables: &["ANTHROPIC_API_KEY"] },
    Known { name: "google", protocol: AdapterKind::Gemini, origin: "https://generativelanguage.googleapis.com", path: "/v1beta", url_variable: "GOOGLE_GEMINI_BASE_URL", key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"] },
    Known { name: "groq", protocol: AdapterKind::Groq, origin: "https://api.groq.com", path: "/openai/v1", url_variable: "GROQ_BASE_URL", key_variables: &["GROQ_API_KEY"] },
    Known { name: "mistral", protocol: AdapterKind::Mistral, origin: "https://api.mistral.ai", path: "/v1", url_variable: "MISTRAL_BASE_URL", key_variables: &["MISTRAL_API_KEY"] },
    Known { name: "ollama", protocol: AdapterKind::Ollama, origin: "http://127.0.0.1:11434", path: "", url_variable: "OLLAMA_HOST", key_variables: &["OLLAMA_API_KEY"] },
];

pub(crate) struct Provider {
    pub protocol: AdapterKind,
    /// It ends in a slash.
    pub url: Url,
    pub key_variables: Vec<String>,
    pub needs_key: bool,
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl FromStr for ModelName {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        // Gemini has the name in its URL.
        let is_name = |name: &str| {
            (1..=MAX_NAME_BYTES).contains(&name.len())
                && !name.contains("..")
                && !name.contains("::")
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:/@+".contains(it))
        };
        match typed.split_once(':').map(|(provider, name)| (provider.trim().to_lowercase(), name.trim())) {
            Some((provider, name)) if is_name(&provider) && is_name(name) => {
                Ok(Self { provider: if provider == "gemini" { "google".into() } else { provider }, name: name.into() })
            }
            _ => Err(ErrorKind::Usage
                .error(format!("`{}` is not a model", text::head(typed, 100)))
                .hint("write provider:name, such as openai:gpt-5-mini or ollama:qwen3")),
        }
    }
}

impl Display for ModelName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.provider, self.name)
    }
}

impl Provider {
    pub fn named(name: &str, settings: &ModelSettings) -> Result<Self> {
        Self::with_variables(name, settings, &variable)
    }

    pub fn with_variables(
        name: &str,
        settings: &ModelSettings,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        if let Some(own) = settings.providers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, own)| own)
        {
            let (url, key_variables) = (with_path(own.url.clone(), "/v1", false), Vec::from_iter(own.key.clone()));
            return Ok(Self { protocol: AdapterKind::OpenAI, url, needs_key: own.key.is_some(), key_variables });
        }
        let known = KNOWN.iter().find(|known| known.name == name).ok_or_else(|| {
            let all: Vec<&str> =
                KNOWN.iter().map(|known| known.name).chain(settings.providers.keys().map(String::as_str)).collect();
            ErrorKind::Usage
                .error(format!("there is no provider {name}"))
                .hint(format!("the providers are {}", all.join(", ")))
        })?;
        let (typed, is_ollama) = (variable(known.url_variable), known.protocol == AdapterKind::Ollama);
        let url = match typed.as_deref().unwrap_or(known.origin) {
            host if is_ollama && !host.contains("://") => {
                format!("http://{host}{}", if host.contains(':') { "" } else { ":11434" })
            }
            url => url.to_owned(),
        };
        let url = Url::parse(&url).ok().filter(|url| url.scheme().starts_with("http") && url.has_host());
        let url =
            url.ok_or_else(|| ErrorKind::Usage.error(format!("{} is not an http or https URL", known.url_variable)))?;
        Ok(Self {
            protocol: known.protocol,
            url: with_path(url, known.path, known.protocol != AdapterKind::OpenAI),
            key_variables: known.key_variables.iter().map(|name| (*name).into()).collect(),
            needs_key: typed.is_none() && !is_ollama,
        })
    }
}

/// Servers that copy OpenAI put it under any path, so `is_fixed` is false for those.
fn with_path(mut url: Url, usual: &str, is_fixed: bool) -> Url {
    let path = url.path().trim_end_matches('/');
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
    let ending = if path.is_empty() || (is_fixed && !has_version) { usual } else { "" };
    url.set_path(&format!("{path}{ending}/"));
    url
}
