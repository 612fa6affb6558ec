//! What a connection may ask for: a terminal with the game in it.
//!
//! russh refuses every kind of channel and forwarding that is not allowed here, and nothing here starts a process.

use std::sync::Arc;

use russh::server::{Auth, ChannelOpenHandle, Handler, Msg, Session, VerifiedPublicKey};
use russh::{Channel, ChannelId, Error, Pty};
use tokio::sync::Notify;

use super::terminal;
use crate::host::Host;

pub(super) struct Door {
    host: Arc<Host>,
    account: Option<String>,
    has_entered: Arc<Notify>,
}

impl Door {
    pub fn new(host: Arc<Host>, has_entered: Arc<Notify>) -> Self {
        Self { host, account: None, has_entered }
    }
}

impl Handler for Door {
    type Error = Error;

    /// The client has proved that it holds the key.
    async fn auth_publickey(&mut self, _user: &str, key: VerifiedPublicKey<'_>) -> Result<Auth, Error> {
        self.account = Some(key.public_key.fingerprint(Default::default()).to_string());
        Ok(Auth::Accept)
    }

    /// A connection gets one.
    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Error> {
        if let Some(account) = self.account.take() {
            reply.accept().await;
            tokio::spawn(terminal::attend(self.host.clone(), account, channel));
        }
        Ok(())
    }

    async fn pty_request(
        &mut self,
        channel: ChannelId,
        _: &str,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        session: &mut Session,
    ) -> Result<(), Error> {
        session.channel_success(channel)
    }

    /// The game stands in the shell's place.
    async fn shell_request(&mut self, channel: ChannelId, session: &mut Session) -> Result<(), Error> {
        self.has_entered.notify_one();
        session.channel_success(channel)
    }

    async fn exec_request(&mut self, channel: ChannelId, _: &[u8], session: &mut Session) -> Result<(), Error> {
        session.channel_failure(channel)
    }

    async fn subsystem_request(&mut self, channel: ChannelId, _: &str, session: &mut Session) -> Result<(), Error> {
        session.channel_failure(channel)
    }

    async fn x11_request(
        &mut self,
        channel: ChannelId,
        _: bool,
        _: &str,
        _: &str,
        _: u32,
        session: &mut Session,
    ) -> Result<(), Error> {
        session.channel_failure(channel)
    }
}
