//! The SSH server: its key, and who may connect.

mod compression;
mod door;
mod terminal;

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use russh::keys::PrivateKey;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::server::Config;
use russh::{MethodKind, SshId};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use toolyard_agent::Agents;
use toolyard_registry::Caller;
use toolyard_types::{Context, Result, Secret};

use self::door::Door;
use crate::host::Host;

const GREETING: &str = "SSH-2.0-Toolyard\r\n";
const HOST_KEY: &str = "world host key";
const MAX_FROM_ONE_ADDRESS: usize = 20;
/// To sign in and ask for the game. It leaves time to read a host key and type a passphrase.
const ENTRY_TIME: Duration = Duration::from_secs(60);
/// Small, so that a slow link soon skips frames and never falls far behind.
const SEND_BUFFER_BYTES: usize = 16 * 1024;

/// It is sealed in the database, so that every node, and a restored backup, has the same one.
pub(crate) async fn host_key(agents: &Agents) -> Result<PrivateKey> {
    let (owner, mut seed) = (Caller::owner(), [0; 32]);
    match agents.sealed(&owner, HOST_KEY).await? {
        Some(kept) => hex::decode_to_slice(kept.expose(), &mut seed).cannot("read the world's host key")?,
        None => {
            getrandom::fill(&mut seed).cannot("make a host key")?;
            agents.keep_sealed(&owner, HOST_KEY, Some(Secret::new(hex::encode(seed)))).await?;
        }
    }
    Ok(Ed25519Keypair::from_seed(&seed).into())
}

/// The command that joins. `name` stands for an address that is not one in particular.
pub(crate) fn invitation(address: SocketAddr, name: &str) -> String {
    let host = if address.ip().is_unspecified() { name.into() } else { address.ip().to_string() };
    format!("ssh -p {} {host}", address.port())
}

fn config(key: &PrivateKey, insists_on_zlib: bool) -> Arc<Config> {
    let mut config = Config::default();
    config.server_id = SshId::Raw(GREETING.into());
    config.methods = [MethodKind::PublicKey][..].into();
    config.keys = vec![key.clone()];
    config.auth_rejection_time_initial = Some(Duration::ZERO);
    (config.max_channels, config.window_size, config.event_buffer_size) = (2, 64 * 1024, 1);
    config.keepalive_interval = Some(Duration::from_secs(60));
    config.inactivity_timeout = Some(Duration::from_secs(180));
    if insists_on_zlib {
        config.preferred.compression = vec![russh::compression::ZLIB_LEGACY].into();
    }
    Arc::new(config)
}

/// One IPv6 subscriber has a whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) if !address.is_loopback() => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

pub(crate) async fn accept(host: Arc<Host>, listener: TcpListener, key: PrivateKey) {
    let configs = [false, true].map(|insists_on_zlib| config(&key, insists_on_zlib));
    // Each connection holds a copy of its network's token.
    let mut tokens = HashMap::<IpAddr, Arc<()>>::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Most likely out of descriptors, which trying again at once will not cure.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        tokens.retain(|_, token| Arc::strong_count(token) > 1);
        let (network, total) =
            (network_of(peer.ip()), tokens.values().map(|it| Arc::strong_count(it) - 1).sum::<usize>());
        let token = tokens.entry(network).or_default();
        if total < host.settings.max_connections
            && (network.is_loopback() || Arc::strong_count(token) <= MAX_FROM_ONE_ADDRESS)
        {
            let (token, connection) = (token.clone(), connect(host.clone(), stream, configs.clone()));
            tokio::spawn(async move {
                connection.await;
                drop(token);
            });
        } else {
            let _ =
                rustix::io::write(&stream, b"This world is full, or has too many connections from your address.\r\n");
        }
    }
}

async fn connect(host: Arc<Host>, stream: TcpStream, configs: [Arc<Config>; 2]) {
    let _ = stream.set_nodelay(true);
    let _ = rustix::net::sockopt::set_socket_send_buffer_size(&stream, SEND_BUFFER_BYTES);
    let (has_entered, mut pulse) = (Arc::new(Notify::new()), host.pulse.subscribe());
    let door = Door::new(host.clone(), has_entered.clone());
    let session = async {
        let (stream, has_zlib) = compression::greet(stream).await?;
        let config = configs[usize::from(has_zlib && host.settings.compress)].clone();
        russh::server::start_stream(config, stream, door).await?.1.await
    };
    let dismissal = async {
        if tokio::time::timeout(ENTRY_TIME, has_entered.notified()).await.is_ok() {
            let _ = pulse.wait_for(|goes_on| !goes_on).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        _ = session => {}
        () = dismissal => {}
    }
}
