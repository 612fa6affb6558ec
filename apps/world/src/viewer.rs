//! The 3D view's page, and the WebSocket that feeds it. It only watches.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use askama::Template;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;
use tokio::time::MissedTickBehavior;
use toolyard_agent::Agents;
use toolyard_app::{Html, Page, Platform, Socket, Visit, assets, ui};
use toolyard_realm::palette::PAINTS;
use toolyard_realm::terrain::{CHUNK, Ground, Thing};
use toolyard_realm::{Person, Point, World};
use toolyard_types::{ErrorKind, Result};

use crate::settings::Settings;
use crate::{host, ssh, storage};

const MAX_VIEWERS: usize = 100;
const BEAT: Duration = Duration::from_millis(200);
/// After each chunk, so that no viewer takes much of the world's time.
const PAUSE: Duration = Duration::from_millis(3);
/// How old a copy of the world can be, in a process that does not run it.
const COPY_TIME: Duration = Duration::from_secs(3);
/// In tiles from the focus: for characters, and for chunks whose changes are told.
const SIGHT: i32 = 64;
const HORIZON: i32 = 12 * CHUNK;

type Shared = Arc<Mutex<World>>;

/// What a page sends.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wish {
    Focus(Point),
    /// `step` is the tiles between one height and the next: 1, 2 or 4.
    Chunk {
        x: i32,
        y: i32,
        step: i32,
    },
}

pub(crate) async fn page(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "viewer.html")]
    struct Viewer {
        folder: String,
        invitation: String,
    }
    static VIEWERS: Semaphore = Semaphore::const_new(MAX_VIEWERS);
    match (visit.path, visit.body) {
        ("", None) => {
            let address = host::in_this_process().and_then(|open| open.0.address.get().copied());
            let name = visit.base_url.parse::<url::Url>().ok().and_then(|url| Some(url.host_str()?.to_owned()));
            let invitation =
                ssh::invitation(address.unwrap_or(Settings::of(platform)?.listen), &name.unwrap_or_default());
            let body = Html::of(&Viewer { folder: assets::folder_of(&crate::WorldApp), invitation });
            Ok(Page::Shown { title: "World".into(), body, has_more: false })
        }
        ("api/live", None) => {
            let full = |_| ErrorKind::TooMany.error(format!("the world has {MAX_VIEWERS} viewers already"));
            let (seat, (own, pages), agents) =
                (VIEWERS.try_acquire().map_err(full)?, Socket::pair(), Arc::clone(platform));
            tokio::spawn(async move {
                feed(&agents, own).await;
                drop(seat);
            });
            Ok(Page::Socket(pages))
        }
        _ => Err(ErrorKind::NotFound.error("the world has no such page")),
    }
}

/// The running one, or else a recent copy from the tables.
async fn world(agents: &Agents) -> Option<Shared> {
    static COPY: tokio::sync::Mutex<Option<(Instant, Shared)>> = tokio::sync::Mutex::const_new(None);
    if let Some(open) = host::in_this_process() {
        return Some(open.0.world.clone());
    }
    let mut copy = COPY.lock().await;
    if copy.as_ref().is_none_or(|(made, _)| made.elapsed() > COPY_TIME) {
        let loaded = storage::load(agents.store().database()).await.ok()?;
        *copy = Some((Instant::now(), Arc::new(Mutex::new(loaded))));
    }
    copy.as_ref().map(|(_, world)| world.clone())
}

/// A slow page gets fewer messages: each is made only once the last has gone.
async fn feed(agents: &Agents, Socket { outgoing, mut incoming }: Socket) -> Option<()> {
    let palette = Map::from_iter(PAINTS.iter().map(|(letter, rgb, ..)| (char::from(*letter).into(), (*rgb).into())));
    outgoing.send(json!({ "palette": palette }).to_string()).await.ok()?;
    let (mut beat, mut focus, mut last) = (tokio::time::interval(BEAT), Point::default(), Value::Null);
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // The version of each chunk that the page has.
    let mut sent = HashMap::<Point, u32>::new();
    loop {
        let wish = tokio::select! {
            _ = beat.tick() => None,
            text = incoming.recv() => Some(serde_json::from_str(&text?).ok()?),
        };
        let shared = world(agents).await?;
        let message = match wish {
            Some(Wish::Focus(at)) => {
                focus = at.within_the_edge();
                None
            }
            Some(Wish::Chunk { x, y, step }) => {
                let place = Point::new(x, y).within_the_edge().times(CHUNK).within_the_edge().over(CHUNK);
                let mut world = shared.lock();
                sent.insert(place, world.map.version(place));
                Some(json!({"chunk": chunk(&mut world, place, [1, 2, 4].into_iter().find(|it| *it == step)?)}))
            }
            None => {
                let world = shared.lock();
                sent.retain(|place, _| place.times(CHUNK).distance(focus) <= HORIZON);
                let stale = sent.extract_if(|place, version| world.map.version(*place) != *version).map(|it| it.0);
                let now = json!({"now": now(&world, focus), "stale": Vec::from_iter(stale)});
                (now != last).then(|| now.clone()).inspect(|_| last = now)
            }
        };
        if let Some(message) = message {
            outgoing.send(message.to_string()).await.ok()?;
        }
        tokio::time::sleep(PAUSE).await;
    }
}

fn now(world: &World, focus: Point) -> Value {
    let seen =
        world.actors.iter().filter(|it| it.is_present && (!it.is_character() || it.position.distance(focus) <= SIGHT));
    let people = seen.map(|actor| {
        let (paints, speech) = (String::from_iter(actor.paints().map(char::from)), actor.speech(world.clock));
        let Person { name, role, position, doing, .. } = Person::of(actor);
        json!({"name": name, "role": role, "x": position.x, "y": position.y, "doing": doing, "isIndoors": actor.is_indoors(), "facing": actor.facing as u8, "paints": paints, "speech": speech})
    });
    json!({"time": world.clock.to_string(), "hour": (world.clock.hour() * 10.0) as u32 as f64 / 10.0, "people": Value::from_iter(people)})
}

/// The further off, the fewer heights, pixels and things.
fn chunk(world: &mut World, place: Point, step: i32) -> Value {
    let (corner, chunk) = (place.times(CHUNK), world.map.chunk(place));
    let grid = |last: i32, step: i32| {
        let along = move || (0..=last).step_by(step as usize);
        along().flat_map(move |y| along().map(move |x| corner + Point::new(x, y)))
    };
    // At the tiles' corners, in sixteenths of a tile.
    let height =
        |at: Point| [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(x, y)| i32::from(chunk.tile(at - Point::new(x, y)).height));
    let heights: Vec<i32> = grid(CHUNK, step).map(|at| height(at).iter().sum()).collect();
    let paints: String = match step {
        1 => chunk.picture().iter().copied().map(char::from).collect(),
        2 => grid(CHUNK - 1, 1).map(|at| char::from(chunk.tile(at).ground_paint())).collect(),
        _ => grid(CHUNK - 1, 1).map(|at| char::from(chunk.tile(at).map_paint())).collect(),
    };
    let mut things = Vec::new();
    for (Point { x, y }, tile) in grid(CHUNK - 1, 1).map(|at| (at - corner, chunk.tile(at))) {
        let is_shown = tile.thing.is_large() || step == 1 || (step == 2 && !tile.is_open());
        if is_shown && ![Thing::Nothing, Thing::Wall, Thing::Landmark].contains(&tile.thing) {
            things.push((tile.thing.name(), x, y));
        }
        things.extend((tile.ground == Ground::Bridge).then_some(("bridge", x, y)));
    }
    let sites = chunk.sites.clone().into_iter();
    let sites =
        sites.map(|site| json!({"name": site.name, "x": site.at.x, "y": site.at.y, "rows": world.sprite_of(&site)}));
    json!({"x": place.x, "y": place.y, "step": step, "heights": heights, "paints": paints, "things": things, "sites": Value::from_iter(sites)})
}
