//! Runs the world with its port open, or stands by while another process does.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::{RwLock, mpsc};
use toolyard_agent::Agents;
use toolyard_types::{Context, Result};

use crate::host::{self, Host};
use crate::{relay, ssh};

const STANDBY: Duration = Duration::from_secs(1);
const STOPPING_TIME: Duration = Duration::from_secs(5);

/// Read for as long as the world is served.
static SERVING: RwLock<()> = RwLock::const_new(());

/// Dropping this stops the world, which then still saves itself and says farewell to its players.
pub(crate) async fn serve(
    agents: &Arc<Agents>,
    listen: Option<SocketAddr>,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<()> {
    let (agents, serving, (teller, mut news)) = (agents.clone(), SERVING.read().await, mpsc::unbounded_channel());
    let task = tokio::spawn(async move {
        let (_serving, mut has_told) = (serving, false);
        while !teller.is_closed() && host::run(&agents, |host| open(host, listen, teller.clone())).await?.is_none() {
            if !std::mem::replace(&mut has_told, true) {
                let _ = teller.send("Another process runs this world. Standing by to take over.".into());
            }
            let _ = tokio::time::timeout(STANDBY, teller.closed()).await;
        }
        Ok(())
    });
    while let Some(line) = news.recv().await {
        tell(&line);
    }
    task.await.cannot("run the world")?
}

async fn open(host: Arc<Host>, listen: Option<SocketAddr>, teller: mpsc::UnboundedSender<String>) -> Result<()> {
    let (wanted, key) = (listen.unwrap_or(host.settings.listen), ssh::host_key(&host.agents).await?);
    let listener = TcpListener::bind(wanted).await.cannot(format_args!("listen on {wanted}"));
    let listener =
        listener.map_err(|error| error.hint("choose another address with --listen, or `listen` under [apps.world]"))?;
    let address = listener.local_addr().cannot("listen")?;
    let _ = host.address.set(address);
    let _ = teller.send(format!("The world is open: {}", ssh::invitation(address, "localhost")));
    let _ = teller.send(format!("Its host key is {}", key.fingerprint(Default::default())));
    tokio::select! {
        () = ssh::accept(host.clone(), listener, key) => {}
        () = relay::answer_requests(host) => {}
        () = teller.closed() => {}
    }
    Ok(())
}

pub(crate) async fn wait_until_stopped() {
    let _ = tokio::time::timeout(STOPPING_TIME, SERVING.write()).await;
}
