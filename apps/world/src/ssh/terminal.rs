//! Carries keys from a channel to the game, and frames back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use russh::server::Msg;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use toolyard_realm::palette::Depth;
use toolyard_realm::terminal::{ENTER, LEAVE, Session};

use crate::host::Host;

/// Parts of `TERM`. Most clients do not send `COLORTERM`, and any terminal has 256 colours.
const TRUE_COLOUR_TERMINALS: [&str; 7] = ["direct", "truecolor", "kitty", "ghostty", "alacritty", "wezterm", "foot"];
/// In one tick, so that a flood of keys cannot take others' time. The rest wait for the next.
const MAX_READS: u32 = 8;
const MAX_FRAMES: u32 = 2;
const LAST_WORDS_TIME: Duration = Duration::from_secs(5);

/// Leaves the world however the connection ends.
struct Playing<'a>(&'a Host, Session);

impl Drop for Playing<'_> {
    fn drop(&mut self) {
        self.1.close(&mut self.0.world.lock());
    }
}

pub(super) async fn attend(host: Arc<Host>, account: String, channel: Channel<Msg>) {
    let ((mut reader, writer), mut size, mut depth) = (channel.split(), None, Depth::Indexed);
    loop {
        match reader.wait().await {
            Some(ChannelMsg::RequestPty { term, col_width, row_height, .. }) => {
                size = Some((col_width, row_height));
                if TRUE_COLOUR_TERMINALS.iter().any(|name| term.contains(name)) {
                    depth = Depth::True;
                }
            }
            Some(ChannelMsg::SetEnv { variable_name, variable_value, .. })
                if variable_name == "COLORTERM" && ["truecolor", "24bit"].contains(&variable_value.as_str()) =>
            {
                depth = Depth::True
            }
            Some(ChannelMsg::RequestShell { .. }) => break,
            Some(_) => {}
            None => return,
        }
    }
    let (last_words, code) = match size {
        None => ("This game needs a terminal. Connect with: ssh -t\r\n".into(), 1),
        Some((columns, rows)) => {
            let mut playing = Playing(&host, Session::open(&mut host.world.lock(), &account, depth));
            playing.1.resize(columns, rows);
            (format!("{LEAVE}{}\r\n", play(&host, &mut playing.1, &mut reader, &writer).await), 0)
        }
    };
    drop(reader);
    let end = async {
        writer.data_bytes(last_words).await?;
        writer.exit_status(code).await?;
        writer.close().await
    };
    let _ = tokio::time::timeout(LAST_WORDS_TIME, end).await;
}

/// Returns the farewell. While one frame is on its way no other is drawn, so a slow client skips frames.
async fn play(
    host: &Host,
    session: &mut Session,
    reader: &mut ChannelReadHalf,
    writer: &ChannelWriteHalf<Msg>,
) -> String {
    let send = |frame: String| writer.data_bytes(frame).fuse();
    let mut sending = std::pin::pin!(Fuse::terminated());
    sending.set(send(ENTER.into()));
    let (mut pulse, mut reads, mut frames) = (host.pulse.subscribe(), 0, 0);
    while *pulse.borrow() {
        tokio::select! {
            _ = &mut sending, if !sending.is_terminated() => {}
            _ = pulse.changed() => (reads, frames) = (0, 0),
            message = reader.wait(), if reads < MAX_READS => {
                reads += 1;
                match message {
                    Some(ChannelMsg::Data { data }) => session.input(&mut host.world.lock(), &data),
                    Some(ChannelMsg::WindowChange { col_width, row_height, .. }) => session.resize(col_width, row_height),
                    Some(ChannelMsg::Eof | ChannelMsg::Close) | None => return String::new(),
                    Some(_) => {}
                }
            }
        }
        if let Some(farewell) = session.farewell.take() {
            return farewell;
        }
        if sending.is_terminated() && frames < MAX_FRAMES {
            let (mut world, started) = (host.world.lock(), Instant::now());
            if let Some(frame) = session.frame(&mut world) {
                host.frames.add(started);
                frames += 1;
                if !frame.is_empty() {
                    sending.set(send(frame));
                }
            }
        }
    }
    "The world has stopped for now. All that you did is saved.".into()
}
