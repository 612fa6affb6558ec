//! What an app gives the platform.

use std::sync::Arc;

use async_trait::async_trait;
use clap::ArgMatches;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;
use tokio::sync::mpsc;
use toolyard_registry::Caller;
use toolyard_registry::approvals::Answered;
use toolyard_store::Window;
use toolyard_store::apps::Migration;
use toolyard_types::{Call, ErrorKind, Json, Progress, Result, Tool};

use crate::assets::Asset;
use crate::{Html, Platform};

#[async_trait]
pub trait App: Send + Sync {
    /// Of its command, and of its pages' folder under `/apps`.
    fn name(&self) -> &'static str;

    /// One line, with no full stop.
    fn summary(&self) -> &'static str;

    fn migrations(&self) -> Vec<Migration>;

    /// Its tools, by source. A source has the app's name, or that with a hyphen and more. Each takes grants of its own.
    fn sources(&self) -> Vec<(String, Vec<Tool>)>;

    /// The call has been authorised, and its input fits the tool's schema. Its access is the caller's grants to its source.
    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json>;

    /// Adds its subcommands.
    fn grammar(&self, command: clap::Command) -> clap::Command;

    /// Runs one of those, as the home's owner, and returns the exit code.
    async fn command(&self, platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<u8>;

    /// Whether that command is about to call an npm tool. Node then boots while the database opens.
    fn needs_worker(&self, _arguments: &ArgMatches) -> bool {
        false
    }

    /// Errors go out as JSON for a POST, and for a path that has `api/` in it. Otherwise they are pages.
    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page>;

    /// Whether another site's script may read that page. It is then asked for with no cookie.
    fn is_for_any_site(&self, _path: &str) -> bool {
        false
    }

    /// Its scripts and styles, for anyone to fetch from [`crate::assets::folder_of`].
    fn assets(&self) -> &'static [Asset] {
        &[]
    }

    /// Routes outside `/apps/NAME`, for the clients of a product that it replaces: a method and a path under `/api`,
    /// which may end in `{*path}`. [`Self::page`] gets them as if they were under `/apps/NAME`.
    fn addresses(&self) -> &'static [&'static str] {
        &[]
    }

    /// Its jobs and ports. A server runs this for as long as the app is enabled, and again if it fails.
    async fn serve(&self, _platform: &Arc<Platform>) -> Result<()> {
        std::future::pending().await
    }

    /// Waits for what must be done before the process ends, once [`Self::serve`] or a command has been dropped.
    async fn close(&self) {}

    /// Makes a change that a person has approved, and returns what [`Self::take_back`] will need.
    ///
    /// An app proposes one with `platform.propose_change(owner, AppChange { app, summary, details, payload, .. })`. It
    /// waits in the one queue, for that user, that team's admins or the home's admins. One answer is acted on at a time.
    /// An error leaves it waiting: refuse with `Conflict` if what it would change is no longer what its details showed.
    async fn apply(&self, _platform: &Platform, _approved: Answered<'_>) -> Result<Value> {
        Err(ErrorKind::System.error(format!("{} proposes no changes", self.name())))
    }

    /// Rolls back what [`Self::apply`] did. An error leaves it approved.
    async fn take_back(&self, _platform: &Platform, _approved: Answered<'_>, _undo: Value) -> Result<()> {
        Err(ErrorKind::Conflict.error("that change cannot be taken back"))
    }

    /// Drops what was kept for a change that has been rejected.
    async fn discard(&self, _platform: &Platform, _rejected: Answered<'_>) -> Result<()> {
        Ok(())
    }
}

/// The terminal. Nothing that is printed through it can act as a command there.
pub trait Console: Progress {
    /// This and the next are data, for standard output.
    fn text(&self, text: &str) -> Result<()>;

    fn json(&self, json: &Json) -> Result<()>;

    fn remark(&self, text: &str);
}

pub struct Visit<'a> {
    /// With a public listing, it may be someone who has not signed in, and whose id is empty.
    pub caller: &'a Caller,
    /// What follows `/apps/NAME/`.
    pub path: &'a str,
    /// The rows that were asked for, if the page is a list.
    pub window: Window,
    /// As it was sent.
    pub query: &'a str,
    /// What a POST sent. Without it, this is a GET, which any site can link to, and which must change nothing.
    pub body: Option<&'a [u8]>,
    /// Where others reach this server, with no slash at the end.
    pub base_url: &'a str,
}

pub enum Page {
    /// `has_more` is whether a list goes on past its window.
    Shown {
        title: String,
        body: Html,
        has_more: bool,
    },
    File {
        media_type: &'static str,
        content: Vec<u8>,
    },
    /// A file whose address changes when it does, so the user's browser keeps it.
    Lasting {
        media_type: &'static str,
        content: Vec<u8>,
    },
    /// HTML that a stranger's code wrote. It gets an origin of its own, with no cookies and no scripts.
    Foreign(String),
    /// A redirect to that path.
    Elsewhere(String),
    /// A failure in another product's JSON, with the status of that kind.
    Failed(ErrorKind, Json),
    /// For a GET that asks for a WebSocket. The app keeps the other end of the pair.
    Socket(Socket),
}

/// One end of a WebSocket's text messages. Dropping either end closes it, and so does the server after ten minutes,
/// so that a key that has been revoked stops working: a page should then connect again.
pub struct Socket {
    /// It has room for one message, so a slow reader holds up only its own sender.
    pub outgoing: mpsc::Sender<String>,
    pub incoming: mpsc::Receiver<String>,
}

impl Socket {
    pub fn pair() -> (Self, Self) {
        let ((there, arrived), (back, returned)) = (mpsc::channel(1), mpsc::channel(1));
        (Self { outgoing: there, incoming: returned }, Self { outgoing: back, incoming: arrived })
    }
}

/// A tool whose input is an `I`.
pub fn tool<I: JsonSchema>(name: &str, description: &str) -> Tool {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<I>();
    schema.remove("title");
    Tool { name: name.into(), description: description.into(), input_schema: schema.to_value(), ..Tool::default() }
}

pub fn input<I: serde::de::DeserializeOwned>(call: &Call<'_>) -> Result<I> {
    serde_json::from_str(call.input.as_str())
        .map_err(|fault| ErrorKind::InvalidInput.error(format!("invalid input: {fault}")))
}
