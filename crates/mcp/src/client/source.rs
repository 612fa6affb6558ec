//! One version of an MCP server, as one caller reaches it. It starts the server when that is needed.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use toolyard_egress::{Gateway, Scrubber};
use toolyard_npm::{RecipeStore, Surroundings};
use toolyard_types::{
    Access, Call, ContentHash, Error, ErrorKind, Fields, Launch, Listener, Outcome, Progress, Result, Secret, Silent,
    Source, Tool, compiled_once,
};

use super::connection::Connection;
use super::http::{Http, SESSION_LOST};
use super::oauth::Login;
use super::offer::Digest;
use super::peer::Peer;
use super::running::{Busy, Done, Running, Task};
use super::slot::{Claim, Slot};
use super::wire::Wire;
use super::{Authorization, Errand, LoginStore, OAuthClient, Offer, Pipe, Servers, Status, ToolList, relay};

const CLAIM_INTERVAL: Duration = Duration::from_millis(20);
/// A server asks for its roots as it starts, and does not say when it has taken them in.
const ROOTS_TIME: Duration = Duration::from_millis(60);

pub struct ServerSpec {
    /// It outlasts versions, and removing the source, as its data does.
    pub identity: String,
    pub name: String,
    /// How `toolyard grant` names it.
    pub grantee: String,
    pub version: ContentHash,
    /// Of that version.
    pub label: String,
    pub launch: Launch,
    pub approved: Vec<Tool>,
    pub caller: String,
    /// The id of the collection that it was reached through.
    pub collection: Option<String>,
    pub access: Arc<Access>,
    /// Its grants are for this version, and it has all that it is known to need.
    pub may_start: bool,
    pub scrubber: Scrubber,
    pub recipes: Box<dyn RecipeStore>,
    pub logins: Box<dyn LoginStore>,
}

pub struct McpSource {
    pub spec: ServerSpec,
    pub(super) servers: Arc<Servers>,
    pub(super) slot: Arc<Slot>,
    this: Weak<Self>,
    approved: OnceLock<Digest>,
    redefined: Mutex<Option<Arc<ToolList>>>,
}

enum Way {
    Here(Busy),
    Through(Pipe),
}

impl Servers {
    pub fn source(self: &Arc<Self>, spec: ServerSpec) -> Arc<McpSource> {
        let key = ContentHash::of_parts([&spec.identity, &spec.caller, &spec.access.collection]);
        let mut slots = self.slots.lock();
        let slot = slots.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::new(Slot::new(self.folder.join(&key.as_str()[..20])));
            slots.retain(|_, slot| slot.strong_count() > 0);
            slots.insert(key, Arc::downgrade(&slot));
            slot
        });
        let (approved, redefined) = Default::default();
        Arc::new_cyclic(|this| McpSource { spec, servers: self.clone(), slot, this: this.clone(), approved, redefined })
    }
}

#[async_trait]
impl Source for McpSource {
    async fn call(&self, Call { tool, input, access, progress, listener, .. }: Call<'_>) -> Outcome {
        let digest = self.approved.get_or_init(|| Digest::of(&self.spec.approved));
        let (approved, all_approved) = (digest.of_each.get(tool).cloned(), digest.of_all.clone());
        let task = Task::Call { name: tool.into(), arguments: input.clone(), approved, all_approved };
        let Done { outcome, tools } = self.perform(task, access, progress, listener).await;
        if tools.is_some() {
            *self.redefined.lock() = tools;
        }
        outcome
    }
}

impl McpSource {
    /// The server's tools, if a call has found that they are not those that were approved.
    pub fn redefined(&self) -> Option<Arc<ToolList>> {
        self.redefined.lock().clone()
    }

    /// Any request but a tool's call.
    #[compiled_once]
    pub async fn request(&self, method: &str, params: Fields, listener: &dyn Listener) -> Outcome {
        self.perform(Task::Request { method: method.into(), params }, &self.spec.access, &Silent, listener)
            .await
            .outcome
    }

    /// Tells `listener` that it has begun, and then of each change, until the server stops.
    pub async fn subscribe(&self, uri: &str, listener: &dyn Listener) -> Outcome {
        self.perform(Task::Subscribe { uri: uri.into() }, &self.spec.access, &Silent, listener).await.outcome
    }

    #[compiled_once]
    pub async fn live_tools(&self, progress: &dyn Progress) -> (Outcome, Arc<ToolList>) {
        let Done { outcome, tools } = self.perform(Task::Tools, &self.spec.access, progress, &Silent).await;
        (outcome, tools.unwrap_or_default())
    }

    pub async fn live_offer(&self) -> Result<Offer> {
        let offer = self.perform(Task::Offer, &self.spec.access, &Silent, &Silent).await.outcome.result?;
        Ok(offer.parse().unwrap_or_default())
    }

    pub fn remembered_offer(&self) -> Option<Offer> {
        self.slot.offer()
    }

    pub fn is_running(&self) -> bool {
        self.slot.is_taken()
    }

    pub async fn status(&self) -> Status {
        if let Ok(Some(status)) = Box::pin(self.ask_its_node(Errand::Status)).await {
            return status;
        }
        let (failure, data_folder) =
            (self.slot.failure(self, &self.spec.access), Some(self.slot.data()).filter(|data| data.is_dir()));
        Status { source: self.spec.name.clone(), is_running: self.is_running(), failure, data_folder }
    }

    /// Whether a server that was started for `other` may go on.
    pub fn continues(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.slot, &other.slot)
            && self.spec.version == other.spec.version
            && self.spec.access == other.spec.access
    }

    /// The next call starts it afresh, with no pause. Only with `may_abandon` does it leave data on a node that is down.
    pub async fn reset(&self, may_abandon: bool) {
        let _ = Box::pin(self.ask_its_node(if may_abandon { Errand::Abandon } else { Errand::Reset })).await;
        self.stop().await;
        self.slot.forget_failures();
    }

    #[compiled_once]
    pub async fn stop(&self) {
        if let Some(running) = self.slot.running() {
            running.stop().await;
        }
    }

    pub async fn authorize(self: &Arc<Self>, client: OAuthClient) -> Result<Authorization> {
        match &self.spec.launch {
            Launch::RemoteServer(remote) => Login::new(self, remote).begin(client).await,
            _ => Err(ErrorKind::Usage
                .error(format!("{} is not a remote MCP server, so there is nothing to sign in to", self.spec.name))),
        }
    }

    /// Equal for two processes that would start the server the same way.
    pub(super) fn setup(&self, access: &Access) -> ContentHash {
        let values = access.values.values().chain(access.sent.values()).map(Secret::expose);
        ContentHash::of_parts(
            [self.public_setup(access), ContentHash::of_parts(values)].iter().map(ContentHash::as_str),
        )
    }

    /// It tells nothing of any secret's value.
    pub(super) fn public_setup(&self, access: &Access) -> ContentHash {
        ContentHash::of(format!("{} {access:?}", self.spec.version))
    }

    /// A task is tried again only where it is known not to have run.
    #[compiled_once]
    pub(super) async fn perform(
        &self,
        task: Task,
        access: &Arc<Access>,
        progress: &dyn Progress,
        listener: &dyn Listener,
    ) -> Done {
        let (started, mut may_reconnect) = (Instant::now(), self.spec.launch.remote().is_some());
        let failed = |outcome| Done { outcome, tools: None };
        loop {
            let way = match self.enter(access) {
                Some(busy) => Ok(Some(Way::Here(busy))),
                None => Box::pin(self.find_way(access, progress)).await,
            };
            match way {
                Err(outcome) => return failed(*outcome),
                Ok(Some(Way::Here(busy))) if !may_reconnect => return busy.perform(task, listener).await,
                Ok(Some(Way::Here(busy))) => {
                    let (running, done) = (busy.0.clone(), Box::pin(busy.perform(task.clone(), listener)).await);
                    if !done.outcome.result.as_ref().is_err_and(|error| error.kind == SESSION_LOST) {
                        return done;
                    }
                    running.stop().await;
                    may_reconnect = false;
                    continue;
                }
                Ok(Some(Way::Through(stream))) => {
                    if let Some(done) =
                        Box::pin(relay::send(stream, self.setup(access), access, task.clone(), listener)).await
                    {
                        return done;
                    }
                }
                Ok(None) => {}
            }
            if started.elapsed() > 2 * self.servers.npm.limits().time.min(Duration::from_secs(600)) {
                let error = ErrorKind::Timeout
                    .error(format!("another Toolyard process is running {}, and does not answer", self.spec.name));
                return failed(error.into());
            }
            tokio::time::sleep(CLAIM_INTERVAL).await;
        }
    }

    fn enter(&self, access: &Arc<Access>) -> Option<Busy> {
        self.slot.running().filter(|running| running.serves(&self.spec.version, access))?.enter()
    }

    /// `None` means that another process is starting or stopping it.
    async fn find_way(&self, access: &Arc<Access>, progress: &dyn Progress) -> Result<Option<Way>, Box<Outcome>> {
        if let Some(pipe) = self.reach_its_node(Errand::Task).await.map_err(Outcome::from)? {
            return Ok(Some(Way::Through(pipe)));
        }
        let (arrived, _starting) = (SystemTime::now(), self.slot.starting.lock().await);
        if let Some(busy) = self.enter(access) {
            return Ok(Some(Way::Here(busy)));
        }
        self.stop().await;
        let refuse = |error: Error| Box::new(Outcome::from(error));
        let claim = match self.spec.launch.remote() {
            Some(_) => None,
            None => match self.slot.claim().map_err(refuse)? {
                None => return Ok(self.slot.reach_holder().await.map(relay::pipe_of).map(Way::Through)),
                claim => claim,
            },
        };
        if let Some(failure) = self.slot.failure(self, access) {
            let (pause, waited_for_it) =
                (failure.pause_left(), failure.at > arrived && failure.error.kind == ErrorKind::Timeout);
            if waited_for_it || (!pause.is_zero() && failure.error.kind != ErrorKind::NeedsConfig) {
                let message = format!(
                    "{}; after {} failures, it is not started again for {} s",
                    failure.error,
                    failure.count,
                    pause.as_secs() + 1
                );
                return Err(refuse(Error { message, ..failure.error }.retry_after(pause)));
            }
        }
        let started = self.start(access, claim, progress).await;
        started.map(|busy| Some(Way::Here(busy))).inspect_err(|outcome| {
            for mut error in outcome.result.clone().err().into_iter() {
                self.spec.scrubber.error(&mut error);
                self.slot.note_failure(self, access, error);
            }
        })
    }

    async fn start(
        &self,
        access: &Arc<Access>,
        claim: Option<Claim>,
        progress: &dyn Progress,
    ) -> Result<Busy, Box<Outcome>> {
        let refuse = |error: Error| Box::new(Outcome::from(error));
        let this = self.this.upgrade().ok_or_else(super::peer::stopped).map_err(refuse)?;
        let (peer, unasked) = Peer::new(*self.servers.npm.limits());
        let peer = Arc::new(peer);
        let wire = this.open_wire(access, &peer, progress).await.map_err(refuse)?;
        // A start that is given up must take the server with it.
        let abandoned = peer.ended.clone().drop_guard();
        let (access, grantee) = (access.clone(), self.spec.grantee.clone());
        let running =
            Running::new(this, Connection { peer: peer.clone(), wire, access, grantee, hello: OnceLock::new() });
        tokio::spawn(peer.ended.clone().run_until_cancelled_owned(running.clone().hear_unasked(unasked)));
        let connection = &running.connection;
        let _in_call = connection.wire.gateway().map(Gateway::begin_call);
        let last_revision = self.slot.offer().map(|offer| offer.hello.revision);
        let shaken = connection.shake_hands(last_revision.as_deref()).await;
        if shaken.is_ok() && claim.is_some() && !connection.access.grants.folders.is_empty() {
            tokio::time::sleep(ROOTS_TIME).await;
        }
        match shaken.and_then(|()| running.enter().ok_or_else(|| peer.cause())) {
            Ok(busy) => {
                abandoned.disarm();
                self.slot.occupy(running.clone());
                tokio::spawn(running.clone().supervise(claim, SystemTime::now()));
                Ok(busy)
            }
            Err(error) => {
                let kind = if error.kind == ErrorKind::Tool { ErrorKind::Package } else { error.kind };
                let message = if kind == ErrorKind::NeedsConfig {
                    error.message.clone()
                } else {
                    format!("{} did not start: {error}", self.spec.name)
                };
                let outcome = connection.wire.outcome(Err(Error { kind, message, original: None, ..error }));
                connection.wire.close().await;
                Err(outcome.into())
            }
        }
    }

    async fn open_wire(
        self: &Arc<Self>,
        access: &Arc<Access>,
        peer: &Arc<Peer>,
        progress: &dyn Progress,
    ) -> Result<Wire> {
        let (npm, data) = (&self.servers.npm, self.slot.data());
        let around = Surroundings { name: &self.spec.name, access, data: Some(&data), progress };
        Ok(match &self.spec.launch {
            Launch::BuiltIn(_) => return Err(ErrorKind::Usage.error("a built-in source is no server")),
            Launch::NpmServer(server) => Wire::pipe(npm.start_server(server, &*self.spec.recipes, around).await?, peer),
            Launch::ProgramServer(program) | Launch::Command(program) => {
                Wire::pipe(toolyard_program::start(npm, program, Vec::new(), around).await?, peer)
            }
            Launch::RemoteServer(remote) | Launch::OpenApi(remote) => Wire::Http(Http::new(
                self.servers.egress.gateway_to(remote, access),
                remote,
                peer,
                Login::new(self, remote),
            )?),
        })
    }
}
