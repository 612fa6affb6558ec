//! Finds out which revision a server speaks, and what it can do.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use toolyard_types::{Clock, Error, ErrorKind, Fields, Json, Result};

use super::connection::{Connection, Request};
use super::wire::Wire;
use crate::message::*;

/// Some older servers meet a method that they do not know with silence, while a hosted one may take seconds to wake.
const DISCOVERY_TIME: Duration = Duration::from_secs(10);
const NOTICE_TIME: Duration = Duration::from_secs(2);
const STREAM_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub revision: String,
    pub capabilities: Fields,
    pub instructions: Option<String>,
    pub version: Option<String>,
}

impl Hello {
    fn new(revision: &str, answer: &Fields, info: Option<Fields>) -> Self {
        let (capabilities, version) =
            (answer.read("capabilities").unwrap_or_default(), info.and_then(|info| info.read("version")));
        Self { revision: revision.into(), capabilities, instructions: answer.read("instructions"), version }
    }

    pub fn can(&self, capability: &str, feature: &str) -> bool {
        self.capabilities.get(capability).and_then(|features| features.fields().read(feature)) == Some(true)
    }
}

/// It would meet any other request with the same.
fn is_final(error: &Error) -> bool {
    [ErrorKind::NeedsConfig, ErrorKind::Denied, ErrorKind::Timeout].contains(&error.kind)
}

impl Connection {
    /// A local server gets `initialize` first, since some old ones crash at anything else.
    pub async fn shake_hands(self: &Arc<Self>, last_revision: Option<&str>) -> Result<()> {
        let starts_stateless = last_revision.map_or(matches!(self.wire, Wire::Http(_)), |last| last == STATELESS);
        let mut is_silent = false;
        if starts_stateless {
            match timeout(DISCOVERY_TIME, self.discover()).await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(error)) if is_final(&error) => return Err(error),
                discovered => is_silent = discovered.is_err(),
            }
        }
        let error = match self.initialize().await {
            Err(error) if !is_final(&error) => error,
            initialized => return initialized,
        };
        let may_be_stateless = is_silent || !starts_stateless || code_of(&error) == Some(UNSUPPORTED_VERSION);
        if may_be_stateless && timeout(DISCOVERY_TIME, self.discover()).await.is_ok_and(|found| found.is_ok()) {
            return Ok(());
        }
        match &self.wire {
            Wire::Http(http) if timeout(DISCOVERY_TIME, http.fall_back()).await.is_ok_and(|opened| opened.is_ok()) => {
                self.initialize().await
            }
            _ => Err(error),
        }
    }

    async fn ask(&self, method: &str, params: Fields, is_stateless: bool) -> Result<Fields> {
        let answer =
            self.exchange(&Request::own(method, params), is_stateless, &mut Clock::start(&self.peer.limits)).await;
        answer.as_ref().map(Json::fields).map_err(Clone::clone)
    }

    async fn discover(&self) -> Result<()> {
        let mut answer = self.ask("server/discover", Fields::new(), true).await;
        // That refusal lists what it does speak, which may be this all the same.
        if answer.as_ref().is_err_and(|error| code_of(error) == Some(UNSUPPORTED_VERSION)) {
            answer = self.ask("server/discover", Fields::new(), true).await;
        }
        let answer = answer?;
        if !answer.read::<Vec<String>>("supportedVersions").is_some_and(|known| known.iter().any(|it| it == STATELESS))
        {
            return Err(ErrorKind::Unreachable.error(format!("the server does not speak {STATELESS}")));
        }
        let info = answer.read::<Fields>("_meta").and_then(|meta| meta.read(SERVER_KEY));
        let _ = self.hello.set(Hello::new(STATELESS, &answer, info));
        Ok(())
    }

    async fn initialize(self: &Arc<Self>) -> Result<()> {
        let mut params = fields(json!({"protocolVersion": STATEFUL[0], "clientInfo": own_info()}));
        params.put("capabilities", &Self::all_capabilities());
        let answer = self.ask("initialize", params, false).await?;
        let revision = answer.read::<String>("protocolVersion").filter(|revision| revision != STATELESS);
        let hello = self
            .hello
            .get_or_init(|| Hello::new(revision.as_deref().unwrap_or(STATEFUL[3]), &answer, answer.read("serverInfo")));
        if let Wire::Http(http) = &self.wire {
            http.agree_on(&hello.revision);
        }
        // A server that refuses this notice, or never answers it, mostly works all the same.
        let _ = timeout(
            NOTICE_TIME,
            self.wire.send(Message::notification("notifications/initialized", Fields::new()), &Vec::new()),
        )
        .await;
        if let Wire::Http(http) = &self.wire {
            let (opened, is_open) = tokio::sync::oneshot::channel();
            tokio::spawn(self.peer.ended.clone().run_until_cancelled_owned(http.clone().listen(opened)));
            let _ = timeout(STREAM_TIME, is_open).await;
        }
        if hello.capabilities.contains_key("logging") {
            // Each caller's own level is applied on the way out.
            let _ = timeout(NOTICE_TIME, self.ask("logging/setLevel", fields(json!({"level": "debug"})), false)).await;
        }
        Ok(())
    }
}
