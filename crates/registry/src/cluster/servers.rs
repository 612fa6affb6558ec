//! Which node has each copy of an MCP server, and the way there.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chrono::Utc;
use futures_util::TryStreamExt;
use reqwest::{Body, Method};
use serde::{Deserialize, Serialize};
use tokio_util::io::{ReaderStream, StreamReader};
use toolyard_mcp::client::{Cluster, Errand, McpSource, Pipe};
use toolyard_store::{Placement, StoredNode};
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Scope, Silent, SourceRef};

use super::Node;
use crate::{Caller, Registry};

pub const SERVER_PATH: &str = "/node/server";
const HAS_DATA: &str = "has data";
/// Long enough for a node that has died to be known as dead.
const PATIENCE: Duration = Duration::from_secs(12);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const PIPE_BYTES: usize = 64 * 1024;

/// Names a copy, for the node that has it to find by itself. No secret is sent.
#[derive(Serialize, Deserialize)]
pub struct ServerErrand {
    errand: Errand,
    caller: String,
    name: String,
    label: String,
    version: ContentHash,
    collection: Option<String>,
}

fn placed(slot: &str, holder: &str, state: &str) -> Placement {
    Placement { name: format!("server {slot}"), holder: holder.into(), state: state.into(), expires_at: None }
}

#[async_trait]
impl Cluster for Node {
    async fn reach(&self, slot: &str, source: &McpSource, errand: Errand) -> Result<Option<Pipe>> {
        let (home, began, name) = (self.home()?, Instant::now(), &source.spec.name);
        while began.elapsed() < PATIENCE {
            let Some(Placement { holder, state, .. }) = self.store.placement(&placed(slot, "", "").name).await? else {
                if errand != Errand::Task {
                    return Ok(None);
                }
                self.place_anew(slot, "").await?;
                continue;
            };
            if holder == home {
                return Ok(None);
            }
            // It is tried whatever its heartbeat says, since all of those stop while the database is away.
            let node = self.store.node(&holder).await?;
            if let Some(node) = &node
                && let Some(pipe) = self.open_pipe(node, source, errand).await?
            {
                return Ok(Some(pipe));
            }
            match node.is_some_and(|node| node.expires_at > Utc::now()) {
                _ if errand == Errand::Status => break,
                true => tokio::time::sleep(RETRY_PAUSE).await,
                false if state == HAS_DATA && errand != Errand::Abandon => {
                    return Err(ErrorKind::System.error(format!("the data of {name} is on a node that is down")).hint(
                        format!(
                            "start that node, or go on without the data: toolyard status {} --restart",
                            source.spec.grantee
                        ),
                    ));
                }
                false => self.place_anew(slot, &holder).await?,
            }
        }
        Err(ErrorKind::System.error(format!("the node that runs {name} does not answer")))
    }

    async fn anchor(&self, slot: &str) -> Result<()> {
        self.store.place(placed(slot, self.home()?, HAS_DATA), self.home()?).await.map(drop)
    }
}

impl Node {
    /// A command that runs beside no server leaves it to one that will still be there.
    async fn place_anew(&self, slot: &str, from: &str) -> Result<()> {
        let (home, nodes) = (self.home()?, self.store.live_nodes().await?);
        let any = nodes.get(RandomState::new().hash_one(()) as usize % nodes.len().max(1));
        let chosen = nodes.iter().find(|node| node.home == home).or(any).map_or(home, |node| &node.home);
        self.store.place(placed(slot, chosen, ""), from).await.map(drop)
    }

    /// `None` means that the node did not answer. It has then been asked to do nothing that cannot be repeated.
    async fn open_pipe(&self, node: &StoredNode, source: &McpSource, errand: Errand) -> Result<Option<Pipe>> {
        let spec = &source.spec;
        let (caller, name, label) = (spec.caller.clone(), spec.name.clone(), spec.label.clone());
        let errand = ServerErrand {
            errand,
            caller,
            name,
            label,
            version: spec.version.clone(),
            collection: spec.collection.clone(),
        };
        let target = format!("{SERVER_PATH}?{}", serde_urlencoded::to_string(errand).cannot("write the request")?);
        let (writer, sent) = tokio::io::duplex(PIPE_BYTES);
        let request = self.request(node, Method::POST, &target).await?.body(Body::wrap_stream(ReaderStream::new(sent)));
        let Ok(response) = request.send().await else { return Ok(None) };
        if !response.status().is_success() {
            let cause = response.text().await.unwrap_or_default();
            return Err(ErrorKind::System.error(format!("the node that runs {} refused: {cause}", spec.name)));
        }
        let reader = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
        Ok(Some((Box::new(reader), Box::new(writer))))
    }
}

impl Registry {
    /// A node that was cut off for a while may find that its servers have moved.
    pub(crate) async fn stop_displaced(&self) -> Result<()> {
        let Some(node) = &self.node else { return Ok(()) };
        for running in self.servers.running() {
            let (home, placement) =
                (node.home()?, self.store.placement(&placed(&running.slot_name(), "", "").name).await?);
            if placement.is_some_and(|placement| placement.holder != home) {
                tokio::spawn(async move { running.stop().await });
            }
        }
        Ok(())
    }

    /// Returns the work, which goes on until either end of `pipe` closes.
    pub async fn attend(&self, asked: ServerErrand, pipe: Pipe) -> Result<impl Future<Output = ()> + use<>> {
        let caller = Caller::with_scopes(&asked.caller, [Scope::Run]);
        for version in [None, Some(asked.label)] {
            let wanted = SourceRef::Named { name: asked.name.clone(), version };
            let found = self.look_up(&caller, &wanted, asked.collection.as_deref(), &Silent).await?;
            if found.version.hash == asked.version {
                return Ok(found.server()?.clone().attend(asked.errand, pipe));
            }
        }
        Err(ErrorKind::Conflict.error("its version has just changed"))
    }
}
