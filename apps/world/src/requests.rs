//! What tools and commands ask of the running world.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_realm::actions::Action;
use toolyard_realm::{Point, Refusal, Who};
use toolyard_types::{Error, ErrorKind, Result};

use crate::host::Host;
use crate::meter::Reading;
use crate::minds::Spent;

/// For a walk to end, or a character to answer.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    /// With no action, it looks around.
    Play {
        id: String,
        name: String,
        action: Option<Action>,
    },
    Status,
    Characters,
    Populate(usize),
    Ban {
        name: String,
        is_banned: bool,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// With none, it is running only to answer this.
    pub address: Option<SocketAddr>,
    pub seed: u64,
    pub time: String,
    pub players: BTreeMap<String, Point>,
    pub characters: usize,
    pub seconds: f64,
    pub ticks: Reading,
    pub frames: Reading,
    pub spent_today: Spent,
}

fn refused(refusal: Refusal) -> Error {
    ErrorKind::Conflict.error(refusal)
}

impl Host {
    /// What it changes is saved before it returns.
    pub async fn perform(&self, request: Request) -> Result<Value> {
        let answer = match request {
            Request::Play { id, name, action } => self.play(&id, &name, action).await?,
            Request::Status => json!(self.status(self.allowance.spent(&self.agents).await?)),
            Request::Characters => {
                let all: Vec<_> = self.world.lock().actors.iter().filter(|it| it.is_character()).cloned().collect();
                json!(all)
            }
            Request::Populate(count) => self.world.lock().populate(count).into(),
            Request::Ban { name, is_banned } => {
                let mut world = self.world.lock();
                let player = world.called(&name).ok().filter(|who| !world.actors[*who].is_character());
                let who = player.ok_or_else(|| ErrorKind::NotFound.error(format!("no player is called {name}")))?;
                world.change(who).is_banned = is_banned;
                Value::Null
            }
        };
        self.save(false).await.map(|()| answer)
    }

    fn status(&self, spent_today: Spent) -> Status {
        let world = self.world.lock();
        Status {
            address: self.address.get().copied(),
            seed: world.map.land.seed,
            time: world.clock.to_string(),
            players: world.players().map(|player| (player.name.clone(), player.position)).collect(),
            characters: world.actors.iter().filter(|actor| actor.is_character()).count(),
            seconds: self.started.elapsed().as_secs_f64(),
            ticks: self.ticks.read(),
            frames: self.frames.read(),
            spent_today,
        }
    }

    async fn play(&self, id: &str, name: &str, action: Option<Action>) -> Result<Value> {
        let who = self.world.lock().visit(id, name).map_err(refused)?;
        let Some(action) = action else { return Ok(self.report(who, None, true)) };
        let is_player = !self.world.lock().actors[who].is_character();
        let (is_walk, is_talk) = (matches!(action, Action::Walk(_)), matches!(action, Action::Say(_)));
        let result = self.world.lock().act(who, action).map_err(refused)?;
        if is_walk {
            self.until(PATIENCE, |world| !world.actors[who].is_walking()).await;
            self.world.lock().change(who);
        } else if is_talk && is_player {
            self.until(PATIENCE, |world| !world.is_owed_an_answer(who)).await;
        }
        Ok(self.report(who, Some(result), is_walk && is_player))
    }

    fn report(&self, who: Who, result: Option<String>, with_view: bool) -> Value {
        let mut world = self.world.lock();
        let actor = &world.actors[who];
        let mut report = match with_view {
            true => json!(world.look(who)),
            false => json!({"x": actor.position.x, "y": actor.position.y, "inventory": actor.inventory}),
        };
        report["heard"] = world.take_heard(who).into();
        result.into_iter().for_each(|result| report["result"] = result.into());
        report
    }
}
