//! `toolyard serve`.

use std::net::{IpAddr, SocketAddr};

use clap::Args;
use tokio::net::{TcpListener, UdpSocket};
use toolyard_registry::Caller;
use toolyard_server::Listeners;
use toolyard_store::{OWNER_ID, Purpose};
use toolyard_types::{Context, ErrorKind, Result, Silent};

use crate::progress::Notices;
use crate::session::{open_registry, variable};
use crate::{output, telemetry};

const TRIM_EVERY: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Args)]
pub struct Serve {
    #[arg(long, default_value = "127.0.0.1:7411", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Serve Prometheus metrics there, at /metrics, with no key
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
    /// Where the other nodes reach this one [default: a free port]
    #[arg(long, value_name = "ADDRESS")]
    node_address: Option<SocketAddr>,
}

pub async fn serve(Serve { listen, metrics, node_address }: Serve) -> Result<()> {
    let registry = open_registry().await?;
    registry.check_mail_settings()?;
    let mut listeners = Listeners { clients: bind(listen, "--listen").await?, nodes: None, metrics: None };
    if let Some(address) = metrics {
        listeners.metrics = Some(bind(address, "--metrics").await?);
    }
    if registry.node().is_some() {
        // With another key than its peers', a node would fail every call that needs a secret.
        registry.check_key().await?;
        let wanted = node_address.unwrap_or(SocketAddr::new(listen.ip(), 0));
        let address = if wanted.ip().is_unspecified() { toward_the_database().await? } else { wanted.ip() };
        listeners.nodes = Some(bind(SocketAddr::new(address, wanted.port()), "--node-address").await?);
    }
    let (address, public_url) =
        (listeners.clients.local_addr().cannot("listen")?, registry.settings().server.public_url.clone());
    let reachable =
        if address.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], address.port())) } else { address };
    let url =
        public_url.as_ref().map_or(format!("http://{reachable}"), |url| url.as_str().trim_end_matches('/').to_owned());
    // Such a log is collected, and read by more people than the owner.
    let code = match telemetry::logs_json() {
        true => None,
        false => Some(registry.code_for(&Caller::owner(), OWNER_ID, Purpose::SignIn).await?),
    };
    output::remark(&format!("Listening on http://{address}"));
    if let Some(code) = code {
        output::remark(&format!("Sign in as the owner, once and within an hour: {url}/sign-in/{}", code.expose()));
        output::remark("For a program or an agent, make a key with: toolyard key create");
    }
    if !address.ip().is_loopback() && public_url.is_none_or(|url| url.scheme() != "https") {
        output::remark(
            "warning: keys and passwords will cross the network unencrypted; docs/server.md shows how to add TLS",
        );
    }

    // None of this holds up the first answer.
    let warming = registry.clone();
    tokio::spawn(async move {
        let spares = async { warming.npm().keep_spares(&Silent).await.unwrap_or_else(|error| output::error(&error)) };
        tokio::join!(warming.start_jobs(), spares);
        let _ = tokio::join!(warming.keep_indexed(&Notices), warming.tend_servers(), warming.popularity());
    });
    tokio::spawn(async {
        loop {
            tokio::time::sleep(TRIM_EVERY).await;
            let _ = tokio::task::spawn_blocking(toolyard_sandbox::release_free_memory).await;
        }
    });
    let served = tokio::select! {
        served = toolyard_server::serve(registry.clone(), listeners, super::asked_to_stop()) => served,
        () = registry.clone().tend() => Ok(()),
    };
    served.and(registry.close().await)
}

async fn bind(address: SocketAddr, option: &str) -> Result<TcpListener> {
    let bound = TcpListener::bind(address).await.cannot(format_args!("listen on {address}"));
    bound.map_err(|error| error.hint(format!("choose another address with {option}")))
}

/// This machine's address on the network that the database is on. Nothing is sent.
async fn toward_the_database() -> Result<IpAddr> {
    let find = async {
        let url = url::Url::parse(&variable("TOOLYARD_DATABASE_URL")?).ok()?;
        let database = tokio::net::lookup_host(format!("{}:5432", url.host_str()?)).await.ok()?.next()?;
        let socket = UdpSocket::bind(if database.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await.ok()?;
        socket.connect(database).await.and_then(|()| socket.local_addr()).ok().map(|own| own.ip())
    };
    find.await
        .ok_or_else(|| ErrorKind::Usage.error("this node's address is not known").hint("give it with --node-address"))
}
