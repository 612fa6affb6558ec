//! The world: what one player is sent, and whether a crowd slows the tick. Times are the server's own, from `world status`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, sleep, sleep_until};
use toolyard_realm::actions::{Action, Walk};
use toolyard_realm::{Point, Saved, World};

use crate::rig::{Rig, Yard, status_megabytes, timed};
use crate::ssh_terminal::{Link, Terminal, emulator, ssh};

/// As fast as a player can walk.
const STEP: Duration = Duration::from_millis(200);
/// Of walking, and then of rest.
const LEG: Duration = Duration::from_secs(5);
const STEPS_A_LEG: usize = 25;
const HEADINGS: [(i32, i32); 6] = [(1, 0), (0, 1), (-1, 0), (-1, 0), (0, -1), (0, -1)];
/// Where the others mean to stand, from the player.
const COMPANY: [(i32, i32); 5] = [(-3, -2), (3, -2), (-4, 1), (4, 2), (0, 3)];
/// Reads closer than this are parts of one frame.
const FRAME_GAP: Duration = Duration::from_millis(20);
/// What SSH adds to a packet of data, with the least padding.
const PACKET_BYTES: usize = 34;

struct Served(Child, u16, Yard);

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Served {
    fn start(rig: &Rig, characters: usize) -> Self {
        let yard = Yard::new(&rig.node, rig.yard.cache.clone());
        yard.configure(&rig.node, &format!("apps.world.seed = {}", seed()));
        timed(yard.command().args(["world", "populate", &characters.to_string()]));
        let mut command = yard.command();
        command.args(["world", "serve", "--listen", "127.0.0.1:0"]).env_remove("TOOLYARD_MODEL");
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let port = lines.next().unwrap().unwrap().split(' ').find_map(|word| word.parse().ok()).unwrap();
        std::thread::spawn(move || lines.count());
        Self(process, port, yard)
    }

    async fn status(&self) -> Value {
        let mut command = self.2.command();
        let status = tokio::task::spawn_blocking(move || timed(command.args(["world", "status", "--json"])).1);
        serde_json::from_str(&status.await.unwrap()).unwrap()
    }
}

fn seed() -> usize {
    setting("WORLD_SEED", 2027)
}

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

/// The keys for one leg's walk, around whatever is in the way, and where it ends. `plan` is a copy of the world.
fn route(plan: &mut World, from: Point, to: Point) -> (Vec<u8>, Point) {
    let who = plan.visit("planner", "planner").unwrap();
    plan.actors[who].position = from;
    let _ = plan.act(who, Action::Walk(Walk { x: Some(to.x), y: Some(to.y), ..Walk::default() }));
    let (mut keys, mut at) = (Vec::new(), from);
    while plan.actors[who].is_walking() {
        plan.tick();
        if plan.actors[who].position != at && keys.len() < STEPS_A_LEG {
            at = plan.actors[who].position;
            keys.push(b"wdsa"[plan.actors[who].facing as usize]);
        }
    }
    (keys, at)
}

fn position(status: &Value, name: &str) -> Point {
    serde_json::from_value(status["players"][name].clone()).unwrap()
}

struct Trusting;

impl russh::client::Handler for Trusting {
    type Error = russh::Error;

    async fn check_server_key(&mut self, _: &PublicKeyOrCertificate) -> Result<bool, russh::Error> {
        Ok(true)
    }
}

/// A player at 100x40, who reads all that is sent, and takes each walk that it is given, after a pause.
async fn extra(port: u16, number: usize, mut walks: UnboundedReceiver<(Duration, Vec<u8>)>) {
    let mut seed = [1; 32];
    seed[..8].copy_from_slice(&(number as u64).to_le_bytes());
    let mut client = russh::client::connect(Arc::default(), ("127.0.0.1", port), Trusting).await.unwrap();
    let key = PrivateKeyWithHashAlg::new(Arc::new(Ed25519Keypair::from_seed(&seed).into()), None);
    assert!(client.authenticate_publickey("player", key).await.unwrap().success());
    let (mut reader, writer) = client.channel_open_session().await.unwrap().split();
    writer.request_pty(true, "xterm-256color", 100, 40, 0, 0, &[]).await.unwrap();
    writer.request_shell(true).await.unwrap();
    writer.data_bytes(format!("extra{number}\r")).await.unwrap();
    let walk = async {
        while let Some((pause, keys)) = walks.recv().await {
            let mut beat = interval_at(Instant::now() + pause, STEP);
            for key in keys {
                beat.tick().await;
                writer.data_bytes(vec![key]).await.unwrap();
            }
        }
    };
    tokio::select! {
        () = async { while reader.wait().await.is_some() {} } => panic!("a player was cut off"),
        () = walk => {}
    }
}

/// `WORLD_SECONDS`, `WORLD_PLAYERS` and `WORLD_SEED` change the run.
pub async fn all(rig: &Rig) {
    let time = Duration::from_secs(setting("WORLD_SECONDS", 60) as u64);
    one_session(rig, time).await;
    crowd(rig, time / 3).await;
}

async fn one_session(rig: &Rig, time: Duration) {
    let (world, mut others) = (Served::start(rig, 0), JoinSet::new());
    let link = Link::to(world.1);
    let terminal = Terminal::open(ssh(world.2.home.path(), "key", link.port), 100, 40).named("ada");
    let company: [_; 5] = std::array::from_fn(|number| {
        let (walks, given) = unbounded_channel();
        others.spawn(extra(world.1, number, given));
        walks
    });
    let mut plan = World::new(seed() as u64, Saved::default());
    sleep(Duration::from_secs(3)).await;
    let mut status = world.status().await;
    let (mut screen, before, start) = (emulator(100, 40), link.bytes_down.load(Ordering::Relaxed), Instant::now());
    screen.process(&terminal.take_bytes());
    let (legs, mut walked, mut in_view) = (time.div_duration_f64(2 * LEG) as u32, 0, 0);
    for (leg, (x, y)) in (1..=legs).zip(HEADINGS.into_iter().cycle()) {
        let from = position(&status, "ada");
        let (keys, end) = route(&mut plan, from, from + Point::new(x, y).times(40));
        for (number, (walks, (x, y))) in company.iter().zip(COMPANY).enumerate() {
            // Each starts a little later than the last, so that they do not move as one.
            let own = route(&mut plan, position(&status, &format!("extra{number}")), end + Point::new(x, y)).0;
            walks.send((Duration::from_millis(130) * number as u32, own)).unwrap();
        }
        let mut beat = interval_at(Instant::now(), STEP);
        for key in keys {
            beat.tick().await;
            terminal.press(&char::from(key).to_string());
        }
        sleep(LEG / 2).await;
        status = world.status().await;
        let at = position(&status, "ada");
        walked += at.steps_to(from);
        in_view += (0..5).filter(|number| position(&status, &format!("extra{number}")).distance(at) <= 6).count();
        sleep_until(start + 2 * LEG * leg).await;
    }
    let wire = link.bytes_down.load(Ordering::Relaxed) - before;
    let reads = std::mem::take(&mut terminal.seen.lock().unwrap().reads);

    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    let (mut frames, mut deltas, mut redraws) = (0, 0, 0);
    for frame in reads.chunk_by(|one, next| next.0 - one.0 < FRAME_GAP) {
        for (_, bytes) in frame {
            screen.process(bytes);
            deltas += bytes.len();
        }
        let whole = screen.screen().contents_formatted();
        zlib.write_all(whole.as_bytes()).and_then(|()| zlib.flush()).unwrap();
        (frames, redraws) = (frames + 1, redraws + whole.len());
    }
    let near = in_view as f64 / f64::from(legs);
    println!(
        "\nOne player at 100x40, for {time:?}: {walked} tiles, {frames} changed frames, {near:.1} others within 6 tiles\n"
    );
    println!("| Sent | KB a minute | Times the wire's |\n| --- | --- | --- |");
    for (what, bytes) in [
        ("on the wire, with SSH's own bytes", wire),
        ("the same changes, before SSH compresses them", deltas),
        ("full redraws", redraws + frames * PACKET_BYTES),
        ("full redraws, compressed", zlib.get_ref().len() + frames * PACKET_BYTES),
    ] {
        println!("| {what} | {:.1} | {:.1} |", bytes as f64 / time.as_secs_f64() * 0.06, bytes as f64 / wire as f64);
    }
    println!(
        "\nA frame takes {:.3} ms (p99 {:.3}).",
        number(&status["frames"]["median"]),
        number(&status["frames"]["p99"])
    );
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

async fn crowd(rig: &Rig, time: Duration) {
    let (count, mut players, mut chance) = (setting("WORLD_PLAYERS", 200), JoinSet::new(), fastrand::Rng::with_seed(1));
    let world = Served::start(rig, count * 5);
    for number in 0..count {
        let (walks, given) = unbounded_channel();
        for leg in 0..10 {
            let pause = if leg == 0 { 2 * LEG * chance.u32(..100) / 100 } else { LEG };
            // Two ways in turn, which gets round most things.
            let way = chance.usize(..4);
            walks.send((pause, (0..STEPS_A_LEG).map(|_| b"wdsaw"[way + chance.usize(..2)]).collect())).unwrap();
        }
        players.spawn(extra(world.1, number, given));
        sleep(Duration::from_millis(10)).await;
    }
    sleep(Duration::from_secs(10)).await;
    let before = world.status().await;
    sleep(time).await;
    let after = world.status().await;
    let seconds = number(&after["seconds"]) - number(&before["seconds"]);
    println!("\n{} players and {} characters\n", after["players"].as_object().unwrap().len(), after["characters"]);
    println!("| | A second | Median, ms | p99, ms |\n| --- | --- | --- | --- |");
    for what in ["ticks", "frames"] {
        let [count, median, p99] = ["count", "median", "p99"].map(|field| number(&after[what][field]));
        println!("| {what} | {:.2} | {median:.3} | {p99:.3} |", (count - number(&before[what]["count"])) / seconds);
    }
    println!("\nThe server holds {:.0} MB.", status_megabytes(&world.0.id().to_string(), "VmRSS:"));
}
