//! Decides which characters think, and when. Nothing here is waited for by a tick.

mod allowance;
mod drawing;
mod thinking;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use allowance::{Allowance, Spent};
use tokio::task::JoinSet;
use toolyard_realm::{Address, Point, Who, World};
use toolyard_types::Result;

use crate::host::Host;

const POLL: Duration = Duration::from_millis(30);
/// Past this many, characters answer by rote.
const THOUGHTS_AT_ONCE: usize = 8;
const THOUGHT_TIME: Duration = Duration::from_secs(120);
/// After a model has failed, characters do without it for this long.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// A character answers another at most this often, so that two cannot talk the allowance away.
const TIME_BETWEEN_CHATS: Duration = Duration::from_secs(120);
const TIME_BETWEEN_CHORES: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Minds {
    answers: JoinSet<Result<()>>,
    /// Scheduled thoughts and drawings, one at a time.
    chores: JoinSet<Result<()>>,
    next_chore: Option<Instant>,
    rests_until: Option<Instant>,
    chatted: HashMap<Who, Instant>,
    /// Landmarks that a model has been asked to draw.
    tried: HashSet<Point>,
}

fn is_ahead(time: Option<Instant>) -> bool {
    time.is_some_and(|time| Instant::now() < time)
}

pub(crate) async fn tend(host: Arc<Host>) {
    let mut minds = Minds::default();
    loop {
        tokio::time::sleep(POLL).await;
        while let Some(ended) = minds.answers.try_join_next().or_else(|| minds.chores.try_join_next()) {
            if let Ok(Err(error)) = ended {
                crate::warn(&error);
                minds.rests_until = Some(Instant::now() + REST_AFTER_FAILURE);
            }
        }
        let mut world = host.world.lock();
        for address in std::mem::take(&mut world.addresses) {
            minds.answer(&host, &mut world, address);
        }
        // A world that runs only for one call has no schedule.
        let is_free = minds.chores.is_empty() && !is_ahead(minds.next_chore) && !is_ahead(minds.rests_until);
        if is_free && host.address.get().is_some() {
            minds.next_chore = Some(Instant::now() + TIME_BETWEEN_CHORES);
            minds.start_chore(&host, &mut world);
        }
    }
}

impl Minds {
    fn answer(&mut self, host: &Arc<Host>, world: &mut World, address: Address) {
        let (who, is_chat) = (address.character, world.actors[address.speaker].is_character());
        if world.actors[who].live.is_thinking {
            return world.addresses.push_back(address);
        }
        if is_chat {
            if is_ahead(self.chatted.get(&who).copied()) {
                return;
            }
            self.chatted.insert(who, Instant::now() + TIME_BETWEEN_CHATS);
        }
        if self.answers.len() >= THOUGHTS_AT_ONCE || is_ahead(self.rests_until) {
            return world.answer_by_rote(&address);
        }
        let live = &mut world.actors[who].live;
        (live.is_thinking, live.answers) = (true, Some(address.speaker));
        self.answers.spawn(think(host.clone(), who, Some(address)));
    }

    fn start_chore(&mut self, host: &Arc<Host>, world: &mut World) {
        let site = world.undrawn.pop_first().filter(|(at, _)| host.settings.draw_landmarks && self.tried.insert(*at));
        if let Some((_, site)) = site {
            self.chores.spawn(drawing::draw(host.clone(), site));
            return;
        }
        let (now, interval) =
            (chrono::Utc::now().timestamp(), host.settings.think_every.as_secs().clamp(1, 1 << 32) as i64);
        let mut oldest = None;
        for (who, actor) in world.actors.iter_mut().enumerate().filter(|(_, actor)| !actor.live.is_thinking) {
            let Some(mind) = &mut actor.consciousness else { continue };
            // Newcomers' first thoughts are spread over one interval.
            if mind.thought_at == 0 {
                mind.thought_at = now - fastrand::i64(0..interval);
            }
            oldest = oldest.into_iter().chain([(mind.thought_at, who)]).min();
        }
        if let Some((_, who)) = oldest.filter(|(thought_at, _)| thought_at + interval <= now) {
            let actor = world.change(who);
            actor.consciousness.iter_mut().for_each(|mind| mind.thought_at = now);
            actor.live.is_thinking = true;
            self.chores.spawn(think(host.clone(), who, None));
        }
    }
}

/// With no address, it is the character's time to think. Whoever spoke gets an answer, whatever the model does.
async fn think(host: Arc<Host>, who: Who, address: Option<Address>) -> Result<()> {
    let late = || Err(toolyard_types::ErrorKind::Timeout.error("a character's model took too long"));
    let thought = tokio::time::timeout(THOUGHT_TIME, thinking::think(&host, who, address.as_ref()))
        .await
        .unwrap_or_else(|_| late());
    let mut world = host.world.lock();
    let live = &mut world.actors[who].live;
    (live.is_thinking, live.answers) = (false, None);
    if let Some(address) = address.filter(|_| thought != Ok(true)) {
        world.answer_by_rote(&address);
    }
    thought.map(drop)
}
