//! `toolyard mcp`, `status` and `connect`.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use toolyard_registry::Caller;
use toolyard_registry::catalogue::Extent;
use toolyard_registry::servers::ServerStatus;
use toolyard_server::Api;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, ErrorKind, Result, Scope, Silent, text};

use crate::cli::Format;
use crate::progress::Terminal;
use crate::session::{Session, remote_url, variable};
use crate::{output, prompt};

const LOGIN_TIME: Duration = Duration::from_secs(15 * 60);

#[derive(Args)]
pub struct Mcp {
    /// List this collection's tools, in place of search and execute
    #[arg(long, value_name = "C")]
    collection: Option<String>,
    /// Or this source's
    #[arg(long, value_name = "NAME", conflicts_with = "collection")]
    source: Option<String>,
}

pub async fn mcp(Mcp { collection, source }: Mcp, progress: &Arc<Terminal>) -> Result<()> {
    let session = Session::at(remote_url(), progress).await?;
    let Some(registry) = session.registry.clone() else {
        let path = match (collection, source) {
            (Some(named), _) => {
                let found: toolyard_registry::collections::Collection =
                    session.ask(&format!("GET /api/collections/{}", Api::part(&named)), json!({})).await?;
                format!("/mcp/collections/{}/{}", Api::part(&found.owner), Api::part(&found.slug))
            }
            (_, source) => source.map_or("/mcp".into(), |source| format!("/mcp/sources/{}", Api::part(&source))),
        };
        toolyard_server::bridge(session.into_api(), path).await;
        return Ok(());
    };
    let extent = collection.map(Extent::Collection).or(source.map(Extent::Source)).unwrap_or(Extent::Everything);
    let (tended, is_searched) = (registry.clone(), extent == Extent::Everything);
    tokio::spawn(async move {
        let index = async {
            if is_searched {
                tended.keep_indexed(&Silent).await
            }
        };
        let _ = tokio::join!(tended.npm().keep_spares(&Silent), tended.tend_servers(), index);
    });
    // The client's model is not the home's owner: it can ask for an approval, and cannot give one.
    let caller = Caller::with_scopes(OWNER_ID, [Scope::Search, Scope::Run]);
    let served = tokio::select! {
        served = toolyard_server::serve_stdio(Arc::clone(&****registry), caller, extent) => served,
        () = super::asked_to_stop() => Ok(()),
    };
    served.and(registry.close().await)
}

#[derive(Args)]
pub struct Status {
    /// With none, every server
    source: Option<String>,
    /// Start them afresh, and read their tools again
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn status(session: &Session, Status { source, restart, format }: Status) -> Result<()> {
    let statuses: Vec<ServerStatus> = match restart {
        true => session.ask("POST /api/servers/restart", json!({"source": source})).await?,
        false => session.list("/api/servers", json!({"source": source}), super::ALL).await?,
    };
    output::list(&statuses, format, "There are no MCP servers. Add one with `toolyard add --mcp`.", |status| {
        let state = match &status.error {
            Some(error) if [ErrorKind::NeedsConfig, ErrorKind::Pending].contains(&error.kind) => "waiting",
            Some(_) if !status.is_running => "failing",
            _ if status.is_running && !restart => "running",
            _ => "ready",
        };
        let cause = status.error.as_ref().map(|error| {
            text::head(&error.message, 200) + &error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default()
        });
        vec![status.source.clone(), state.into(), format!("{} tools", status.tools), cause.unwrap_or_default()]
    })?;
    for status in statuses.iter().filter(|_| source.is_some() && !format.json) {
        status
            .error
            .iter()
            .filter_map(|error| error.detail.as_ref())
            .try_for_each(|detail| output::text(&output::indent(detail, 2)))?;
        status.data_folder.iter().try_for_each(|folder| output::text(&format!("its data: {}", folder.display())))?;
    }
    Ok(())
}

#[derive(Args, Default)]
pub struct Connect {
    /// A remote MCP server that was added
    pub source: String,
    /// For a server that registers no clients by itself
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// That client has a secret, which comes from standard input
    #[arg(long, requires = "client_id")]
    pub client_secret: bool,
    /// The browser comes back to http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long)]
    pub port: Option<u16>,
}

pub async fn connect(session: &Session, Connect { source, client_id, client_secret, port }: Connect) -> Result<()> {
    let secret = client_secret.then(|| prompt::secret("The client's secret")).transpose()?;
    let listener = TcpListener::bind(("127.0.0.1", port.unwrap_or(0))).await.cannot("listen for the browser")?;
    let redirect = format!("http://{}/callback", listener.local_addr().cannot("listen for the browser")?);
    let begin = json!({"source": source, "redirectUri": redirect, "clientId": client_id, "clientSecret": secret.as_ref().map(|secret| secret.expose())});
    let page: url::Url = session.ask("POST /api/servers/login", begin).await?;
    output::remark(&format!("Sign in on this page:\n{page}"));
    let opener = variable("BROWSER")
        .or(prompt::can_ask().then(|| if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into()));
    // The page has been printed, for when no browser opens.
    let _ = opener.map(|opener| {
        tokio::process::Command::new(opener)
            .arg(page.as_str())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    });
    let state = page.query_pairs().find(|(name, _)| name == "state").map(|(_, state)| state.into_owned());
    let late = |_| {
        ErrorKind::Timeout.error("nobody signed in").hint(format!("toolyard connect {}", text::shell_word(&source)))
    };
    let answer = tokio::time::timeout(LOGIN_TIME, callback(&listener, state)).await.map_err(late)?;
    let code = answer.get("code").ok_or_else(|| {
        ErrorKind::Denied.error(format!("the sign-in was refused: {}", answer.get("error").map_or("", String::as_str)))
    })?;
    let finish = json!({"source": source, "code": code, "state": answer.get("state"), "iss": answer.get("iss")});
    for status in session.ask::<Vec<ServerStatus>>("POST /api/servers/login/finish", finish).await? {
        status.error.map_or(Ok(()), Err)?;
        output::remark(&format!("Signed in to {}, which has {} tools", status.source, status.tools));
    }
    Ok(())
}

/// The query of the first request that has our state. Browsers also open spare connections, and ask for icons.
async fn callback(listener: &TcpListener, state: Option<String>) -> BTreeMap<String, String> {
    loop {
        let Ok((mut stream, _)) = listener.accept().await else { continue };
        let (mut lines, mut first) = (BufReader::new((&mut stream).take(64 * 1024)).lines(), None);
        let head = async {
            while let Ok(Some(line)) = lines.next_line().await
                && !line.is_empty()
            {
                first.get_or_insert(line);
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(1), head).await;
        let query = first.as_deref().and_then(|line| line.split(' ').nth(1)?.split_once('?')).unwrap_or_default().1;
        let answer: BTreeMap<String, String> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        if answer.get("state") == state.as_ref() {
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nYou can close this page, and go back to Toolyard.\n").await;
            return answer;
        }
    }
}
