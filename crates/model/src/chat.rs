//! One request to a model, streamed, with its retries and its cost.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use parking_lot::Mutex;
use toolyard_types::{Context, Error, ErrorKind, Host, Result, Secret};

use crate::failure::Failure;
use crate::frames::Frames;
use crate::provider::{Provider, variable};
use crate::reply::{broken_off, message_of};
use crate::spending::Price;
use crate::{Answer, Budget, Message, ModelName, ModelSettings, Prompt, Usage};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const OLLAMA_CONTEXT: usize = 4096;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for longer gets an error passed on instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Of text and of pieces of tool calls. No model writes a tenth of it.
const MAX_REPLY_BYTES: usize = 8 << 20;

pub type OnText<'a> = &'a (dyn Fn(&str) + Sync);

#[async_trait]
pub trait Chat: Send + Sync {
    /// `on_text` hears the reply as it is written.
    async fn chat(&self, prompt: &Prompt<'_>, budget: &Budget, on_text: OnText<'_>) -> Result<Answer>;
}

pub struct Models {
    settings: ModelSettings,
    /// For plain HTTP on loopback, which needs no certificates and no proxy, and for all else.
    clients: [OnceLock<Result<Client>>; 2],
}

pub struct Model {
    pub name: String,
    id: ModelIden,
    provider: Provider,
    key: Option<(String, Secret)>,
    price: Option<Price>,
    client: Client,
    time: Duration,
    retries: u32,
}

impl Models {
    pub fn new(settings: ModelSettings) -> Self {
        Self { settings, clients: Default::default() }
    }

    /// With none asked for, the default.
    pub fn name(&self, asked: Option<&str>) -> Result<ModelName> {
        let named = asked.map(str::to_owned).or_else(|| variable("TOOLYARD_MODEL")).or(self.settings.default.clone());
        let unset = || {
            ErrorKind::NeedsConfig
                .error("this needs a model, and none is set up")
                .hint("set TOOLYARD_MODEL=provider:name and that provider's key, such as openai:gpt-5-mini and OPENAI_API_KEY")
        };
        let name: ModelName = named.ok_or_else(unset)?.parse()?;
        Provider::named(&name.provider, &self.settings).map(|_| name)
    }

    /// Ollama cuts a longer prompt without a word, so it gets three quarters of the context that it has.
    pub fn context_tokens(&self, asked: Option<&str>) -> usize {
        let ollamas = || {
            variable("OLLAMA_CONTEXT_LENGTH").and_then(|length| length.parse().ok()).unwrap_or(OLLAMA_CONTEXT) / 4 * 3
        };
        let is_ollama = self.name(asked).is_ok_and(|name| name.provider == "ollama");
        self.settings.context_tokens.min(if is_ollama { ollamas() } else { usize::MAX })
    }

    /// An admin's key comes first from the environment, where it belongs with any address that is set there.
    pub fn open(
        &self,
        name: &ModelName,
        is_for_admin: bool,
        stored: &dyn Fn(&str) -> Option<Result<Secret>>,
    ) -> Result<Model> {
        let provider = Provider::named(&name.provider, &self.settings)?;
        let names = || provider.key_variables.iter();
        let in_environment = names().find_map(|name| Some((name.clone(), Secret::new(variable(name)?))));
        let key = match names().find_map(|name| Some(stored(name)?.map(|key| (name.clone(), key)))) {
            Some(own) if !is_for_admin || in_environment.is_none() => Some(own?),
            _ => in_environment.clone().filter(|_| is_for_admin || self.settings.share_keys),
        };
        if let Some(wanted) =
            names().next().filter(|_| key.is_none() && (provider.needs_key || in_environment.is_some()))
        {
            let shared =
                if in_environment.is_some() { "; or an admin can set `share_keys` under [models]" } else { "" };
            let error = ErrorKind::NeedsConfig.error(format!("{name} needs {wanted}"));
            return Err(error.hint(format!("toolyard secret set {wanted}{shared}")));
        }
        self.model(name, provider, key)
    }

    /// With the key or address in a project's `.env`, if that has one. Its address gets no key but its own.
    pub fn open_with(&self, name: &ModelName, file: &BTreeMap<String, Secret>) -> Result<Option<Model>> {
        let either = |name: &str| variable(name).or_else(|| Some(file.get(name)?.expose().into()));
        let provider = Provider::with_variables(&name.provider, &self.settings, &either)?;
        let key = provider.key_variables.iter().find_map(|name| Some((name.clone(), file.get(name)?.clone())));
        let is_moved = provider.url != Provider::named(&name.provider, &self.settings)?.url;
        let is_only_key = key.is_some() && provider.key_variables.iter().all(|name| variable(name).is_none());
        (is_moved || is_only_key).then(|| self.model(name, provider, key)).transpose()
    }

    fn model(&self, name: &ModelName, provider: Provider, key: Option<(String, Secret)>) -> Result<Model> {
        let is_loopback = provider.url.host_str().and_then(Host::parse).is_some_and(|host| host.is_loopback());
        let is_local = is_loopback && provider.url.scheme() == "http";
        let is_free = is_loopback || provider.protocol == AdapterKind::Ollama;
        Ok(Model {
            name: name.to_string(),
            id: ModelIden::new(provider.protocol, name.name.clone()),
            price: Price::of(&name.to_string(), &self.settings.prices).or(is_free.then(Price::default)),
            client: self.clients[usize::from(is_local)].get_or_init(|| client(is_local)).clone()?,
            time: self.settings.time,
            retries: self.settings.retries,
            provider,
            key,
        })
    }
}

fn client(is_local: bool) -> Result<Client> {
    // A redirect would take a key in a header of the provider's own to another host.
    let http = reqwest::Client::builder().connect_timeout(CONNECT_TIME).redirect(reqwest::redirect::Policy::none());
    let http = if is_local { http.tls_certs_only([]).no_proxy() } else { http };
    Client::builder().with_reqwest(http.build().cannot("set up the client")?).build().cannot("set up the client")
}

#[async_trait]
impl Chat for Model {
    async fn chat(&self, prompt: &Prompt<'_>, budget: &Budget, on_text: OnText<'_>) -> Result<Answer> {
        let mut retries = 0;
        loop {
            budget.check()?;
            let mut meter =
                Meter { model: self, prompt, budget, bytes: 0, has_text: false, has_begun: false, counted: None };
            let ended = self.stream(prompt, on_text, &mut meter).await;
            let (usage, has_text) = (meter.usage(), meter.has_text);
            drop(meter);
            let may_be_empty = prompt.messages.last().is_some_and(|last| matches!(**last, Message::Tool { .. }));
            let Failure { error, may_pass, wait } =
                match ended.and_then(|(end, frames)| message_of(&self.name, end, frames, may_be_empty)) {
                    Ok(message) => return Ok(Answer { message, usage }),
                    Err(failure) => failure,
                };
            let jitter = 0.75 + (RandomState::new().hash_one(()) % 500) as f64 / 1000.0;
            let pause = wait.unwrap_or(FIRST_PAUSE.mul_f64(jitter * f64::from(1 << retries.min(6))));
            // What a listener has heard cannot be taken back.
            if !may_pass || has_text || retries == self.retries || pause > LONGEST_PAUSE {
                return Err(self.scrubbed(wait.into_iter().fold(*error, Error::retry_after)));
            }
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }
}

/// Charges for a request when it is dropped, so that one that is cancelled counts too.
struct Meter<'a> {
    model: &'a Model,
    prompt: &'a Prompt<'a>,
    budget: &'a Budget,
    bytes: usize,
    has_text: bool,
    has_begun: bool,
    counted: Option<genai::chat::Usage>,
}

impl Meter<'_> {
    /// Counts that the provider leaves out are estimated, so that caps still hold.
    fn usage(&self) -> Usage {
        let count = |pick: fn(&genai::chat::Usage) -> Option<i32>| {
            self.counted.as_ref().and_then(pick).and_then(|count| u64::try_from(count).ok())
        };
        Usage::priced(
            count(|usage| usage.prompt_tokens).unwrap_or_else(|| self.prompt.tokens() as u64),
            count(|usage| usage.prompt_tokens_details.as_ref()?.cached_tokens).unwrap_or(0),
            count(|usage| usage.completion_tokens).unwrap_or(self.bytes.div_ceil(3) as u64),
            self.model.price,
        )
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.has_begun || self.bytes > 0 {
            self.budget.charge(&self.model.name, self.usage());
        }
    }
}

impl Model {
    /// Of the secret or variable that its key came from.
    pub fn key_name(&self) -> Option<&str> {
        self.key.as_ref().map(|(name, _)| name.as_str())
    }

    pub fn has_price(&self) -> bool {
        self.price.is_some()
    }

    async fn stream(
        &self,
        prompt: &Prompt<'_>,
        on_text: OnText<'_>,
        meter: &mut Meter<'_>,
    ) -> Result<(StreamEnd, Option<Frames>), Failure> {
        let (protocol, key) = (self.provider.protocol, self.key.as_ref().map(|(_, key)| key.expose()));
        let mut options = ChatOptions::default().with_capture_content(true);
        // Mistral sends its counts unasked, and has no option that asks for them.
        (options.temperature, options.capture_usage) = (prompt.temperature, Some(protocol != AdapterKind::Mistral));
        if protocol == AdapterKind::Anthropic {
            // It must be given its signed thinking back, and its temperatures end at 1.
            (options.capture_reasoning_content, options.temperature) =
                (Some(true), prompt.temperature.map(|value| value.min(1.0)));
        }
        let is_chat_completions = [AdapterKind::OpenAI, AdapterKind::Groq, AdapterKind::Mistral].contains(&protocol);
        options.capture_tool_calls = Some(!is_chat_completions);
        let frames = is_chat_completions.then(|| Arc::new(Mutex::new(Frames::default())));
        if let Some(frames) = frames.clone() {
            options = options.with_raw_frame_fn(move |_, frame| frames.lock().read(frame.data));
        }
        if let Some(key) = key.filter(|_| protocol == AdapterKind::Ollama) {
            options = options.with_extra_headers(("Authorization".to_owned(), format!("Bearer {key}")));
        }
        let (endpoint, auth) =
            (Endpoint::from_owned(self.provider.url.as_str()), AuthData::from_single(key.unwrap_or("none")));
        let (target, request) = (
            ServiceTarget { endpoint, auth, model: self.id.clone() },
            crate::request::build(prompt, &self.name, protocol),
        );
        let key_name = self.key.as_ref().map(|(name, _)| name).or(self.provider.key_variables.first());
        let failed = |fault| Failure::of(&fault, &self.name, key_name.map(String::as_str));
        let silent = |_| {
            let error =
                ErrorKind::Timeout.error(format!("{} said nothing for {} s", self.name, self.time.as_secs_f64()));
            Failure::lasting(error.hint("if it is only slow, raise `time` under [models]"))
        };
        let opening = tokio::time::timeout(self.time, self.client.exec_chat_stream(target, request, Some(&options)));
        let mut events = opening.await.map_err(silent)?.map_err(failed)?.stream;
        while let Some(event) = tokio::time::timeout(self.time, events.next()).await.map_err(silent)? {
            match event.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    (meter.bytes, meter.has_text) = (meter.bytes + chunk.content.len(), true);
                    on_text(&chunk.content);
                }
                ChatStreamEvent::ReasoningChunk(chunk) => meter.bytes += chunk.content.len(),
                ChatStreamEvent::ToolCallChunk(_) => meter.bytes += 16,
                ChatStreamEvent::End(mut end) => {
                    let mut frames = frames.map(|frames| std::mem::take(&mut *frames.lock()));
                    meter.counted =
                        end.captured_usage.take().or(frames.as_mut().and_then(|frames| frames.usage.take()));
                    meter.has_begun = true;
                    return Ok((end, frames));
                }
                _ => {}
            }
            if meter.bytes > MAX_REPLY_BYTES {
                let cause =
                    format!("the reply of {} passed the size limit of {} MiB", self.name, MAX_REPLY_BYTES >> 20);
                return Err(Failure::lasting(ErrorKind::Limit.error(cause)));
            }
        }
        Err(broken_off(&self.name))
    }

    /// Providers quote a key that they refuse.
    fn scrubbed(&self, error: Error) -> Error {
        match &self.key {
            Some((name, key)) if key.expose().len() >= 8 => {
                Error { message: error.message.replace(key.expose(), &format!("[secret {name}]")), ..error }
            }
            _ => error,
        }
    }
}
