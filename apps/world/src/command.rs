//! `toolyard world`.

use std::net::SocketAddr;

use clap::{ArgMatches, FromArgMatches, Subcommand};
use serde::Deserialize;
use tokio::signal::unix::{SignalKind, signal};
use toolyard_app::{Console, Platform};
use toolyard_realm::Person;
use toolyard_realm::actor::Actor;
use toolyard_types::{Context, Json, Result};

use crate::relay::ask;
use crate::requests::{Request, Status};
use crate::{serving, ssh};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the world, and let players in over SSH
    Serve {
        /// [default: `listen` under [apps.world], or 127.0.0.1:2222]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<SocketAddr>,
    },
    /// Show who is there, how fast it runs and what it has spent
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the characters
    Characters {
        /// Print JSON, with their memories and relationships
        #[arg(long)]
        json: bool,
    },
    /// Fill the nearest villages now, without waiting for a player to find them
    Populate {
        /// How many characters there should be
        count: usize,
    },
    /// Put a player out, and keep them out
    Ban { name: String },
    /// Let them in again
    Unban { name: String },
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Serve { listen } => {
            // Being stopped is how a server ends well, and not the failure that it is for other commands.
            let mut termination = signal(SignalKind::terminate()).cannot("listen for signals")?;
            let tell = |news: &str| console.remark(news);
            tokio::select! {
                served = serving::serve(platform, listen, &tell) => served,
                _ = tokio::signal::ctrl_c() => Ok(()),
                _ = termination.recv() => Ok(()),
            }
        }
        Command::Status { json: true } => console.json(&Json::of(&ask(platform, Request::Status).await?)),
        Command::Characters { json: true } => console.json(&Json::of(&ask(platform, Request::Characters).await?)),
        Command::Status { .. } => {
            let status = Status::deserialize(ask(platform, Request::Status).await?).cannot("read the status")?;
            console.text(&describe(&status))
        }
        Command::Characters { .. } => {
            let all =
                Vec::<Actor>::deserialize(ask(platform, Request::Characters).await?).cannot("read the characters")?;
            all.iter().try_for_each(|actor| {
                let Person { name, role, position, .. } = Person::of(actor);
                let goal = actor.consciousness.as_ref().map_or("", |mind| &mind.current_goal);
                console.text(&format!("{name:<16} {role:<10} {:<14} wants to {goal}", position.to_string()))
            })
        }
        Command::Populate { count } => ask(platform, Request::Populate(count))
            .await
            .map(|now| console.remark(&format!("There are {now} characters"))),
        Command::Ban { name } => ask(platform, Request::Ban { name, is_banned: true }).await.map(drop),
        Command::Unban { name } => ask(platform, Request::Ban { name, is_banned: false }).await.map(drop),
    }
}

fn describe(
    Status { address, seed, time, players, characters, seconds, ticks, frames, spent_today }: &Status,
) -> String {
    let state = address.map_or("Not being served. Start it with: toolyard world serve".into(), |address| {
        let pace = format!("{:.1} ticks a second", ticks.count as f64 / seconds);
        let times = format!("a tick takes {:.2} ms and a frame {:.2} ms", ticks.median, frames.median);
        format!(
            "Open: {}\n{pace}; {times}\nPlayers: {}",
            ssh::invitation(address, "localhost"),
            Vec::from_iter(players.keys().cloned()).join(", ")
        )
    });
    let spent = format!("Models today: ${:.4}, {} tokens", spent_today.cost, spent_today.tokens);
    format!("{state}\nSeed {seed}, {time}, {characters} characters\n{spent}")
}
