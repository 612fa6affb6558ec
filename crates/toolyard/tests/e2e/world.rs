//! The world, as players meet it over SSH and in a browser.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use vt100::Color;

use crate::server::{Running, free_port};
use crate::ssh_terminal::{Link, Terminal, ssh};
use crate::yard::{TestYard, eventually, fixture, node};

impl TestYard {
    pub fn with_world(self, settings: &str) -> Self {
        self.with(&format!("[apps.world]\nseed = 7\nlisten = '127.0.0.1:0'\n{settings}"))
    }

    /// Also returns its first line.
    pub fn start_world(&self) -> (Running, String) {
        let mut process = Running(self.command(&["world", "serve"]).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let first = lines.next().unwrap();
        std::thread::spawn(move || lines.for_each(|line| eprintln!("world: {line}")));
        (process, first)
    }

    pub fn serve_world(&self) -> (Running, u16) {
        let (process, line) = self.start_world();
        (process, line.split(' ').find_map(|word| word.parse().ok()).expect(&line))
    }

    pub fn ssh(&self, key: &str, port: u16) -> Command {
        ssh(&self.path(""), key, port)
    }

    pub fn connect(&self, key: &str, port: u16) -> Terminal {
        Terminal::open(self.ssh(key, port), 100, 40)
    }

    pub fn world_status(&self) -> Value {
        self.shell("world status --json").json()
    }
}

/// The colours of each cell's halves, in the rows that show the land.
fn pixels(screen: &vt100::Screen) -> Vec<(Color, Color)> {
    let halves = |cell: &vt100::Cell| match cell.contents() {
        "▀" => (cell.fgcolor(), cell.bgcolor()),
        "▄" => (cell.bgcolor(), cell.fgcolor()),
        _ => (cell.bgcolor(), cell.bgcolor()),
    };
    (1..35).flat_map(|y| (0..100).map(move |x| halves(screen.cell(y, x).unwrap()))).collect()
}

/// The column at which that is written over the land.
fn column_of(screen: &vt100::Screen, name: &str) -> Option<usize> {
    screen.rows(0, 100).take(35).skip(1).find_map(|row| Some(row[..row.find(name)?].chars().count()))
}

/// Returns once nothing over the land has changed for a second.
fn at_rest(terminal: &Terminal) -> Vec<(Color, Color)> {
    let mut last = Vec::new();
    eventually("a still screen", || {
        sleep(Duration::from_secs(1));
        std::mem::replace(&mut last, pixels(&terminal.screen())) == last
    });
    last
}

#[test]
fn two_players_see_and_hear_each_other() {
    let yard = TestYard::new().with_world("");
    let (mut world, port) = yard.serve_world();
    let mut ada = yard.connect("ada", port).named("ada");
    let mut command = yard.ssh("bob.rsa", port);
    command.env("TERM", "xterm-direct");
    let bob = Terminal::open(command, 100, 40);
    bob.sees("Your name").press("ADA\r").sees("The name ada is taken").press("b!\r").sees("A name has 3 to 16");
    bob.press("bob\r").sees("2 online");
    assert!(pixels(&ada.screen()).iter().all(|(top, _)| matches!(top, Color::Idx(16..))));
    assert!(pixels(&bob.screen()).iter().all(|(top, _)| matches!(top, Color::Rgb(..))));

    ada.sees("bob has arrived").until("bob", |screen| column_of(screen, "bob").is_some());
    let before = column_of(&ada.screen(), "bob").unwrap();
    bob.press("\x1b[C");
    ada.until("bob's step", |screen| column_of(screen, "bob") == Some(before + 4));
    ada.press("tHello, 世界\r");
    bob.sees("ada: Hello, 世界").press("/and to you\u{9b}\x07!\r");
    ada.sees("bob: and to you!").press("\t").sees("Who is here").sees("steps east").press("\t");

    yard.call("world::say", json!({"text": "\x1b]0;owned\x07\x1b[2J\u{9b}1m"})).ok();
    ada.sees("owner: ]0;owned[2J1m");
    assert!(!String::from_utf8_lossy(&ada.take_bytes()).contains(['\x07', '\u{9b}']));

    ada.resize(70, 25);
    ada.until("the new size", |screen| screen.rows(0, 70).last().unwrap().contains("Q leave")).sees("3 online");
    ada.press("v").until("braille", |screen| screen.contents().contains(|it| ('⠁'..='⣿').contains(&it)));
    ada.press("v")
        .sees("HH")
        .until("text", |screen| screen.contents().lines().take(15).all(|row| row.is_ascii() || row.contains('世')));
    ada.press("q").sees("Come back soon");
    assert!(ada.client.wait().unwrap().success() && !ada.screen().alternate_screen() && !ada.screen().hide_cursor());

    bob.sees("ada has left");
    yard.shell("world ban ada").ok();
    yard.connect("ada", port).sees("banned");
    world.stop();
    assert!(!bob.sees("The world has stopped").screen().alternate_screen());
}

#[test]
fn the_screen_from_deltas_equals_a_full_redraw_even_for_a_client_that_stalled() {
    let yard = TestYard::new().with_world("compress = false");
    let (_world, port) = yard.serve_world();
    let link = Link::to(port);
    let (ada, bob) = (yard.connect("ada", link.port).named("ada"), yard.connect("bob.ecdsa", port).named("bob"));
    let pan = |way: char, times: usize| {
        for _ in 0..times {
            ada.press(&format!("\x1b[1;2{way}"));
            sleep(Duration::from_millis(40));
        }
    };
    // Far from anyone who moves.
    pan('D', 25);
    at_rest(&ada);

    link.is_stalled.store(true, Ordering::Relaxed);
    let turns = 120;
    for _ in 0..turns {
        ada.press("]");
        sleep(Duration::from_millis(35));
    }
    bob.press("tStill here\r").sees("bob: Still here");
    let before = link.bytes_down.load(Ordering::Relaxed);
    link.is_stalled.store(false, Ordering::Relaxed);
    ada.sees("bob: Still here");
    // Each turn changes most of the screen, and so would have been over 4 KB.
    assert!(link.bytes_down.load(Ordering::Relaxed) - before < turns * 2000);

    ada.take_bytes();
    "ADDBBCAD".chars().for_each(|way| pan(way, 2));
    let (from_deltas, deltas) = (at_rest(&ada), String::from_utf8(ada.take_bytes()).unwrap());
    assert!(["S\x1b[r", "T\x1b[r", "\x1b[8P", "\x1b[8@"].iter().all(|scroll| deltas.contains(scroll)));
    // A resize to the same size clears the emulator, but tells the server nothing.
    ada.resize(100, 40);
    ada.press("\x0c").sees("C follow");
    assert!(at_rest(&ada) == from_deltas);
}

#[test]
fn the_server_offers_the_game_and_nothing_else() {
    let yard = TestYard::new().with_world("");
    let (_world, port) = yard.serve_world();
    let (own, back) = (format!("127.0.0.1:{port}"), format!("{}:127.0.0.1:{port}", free_port()));
    for (arguments, refusal) in [
        (&["echo hello"][..], "exec request failed"),
        (&["-s", "sftp"], "subsystem request failed"),
        (&["-W", &own], "stdio forwarding failed"),
        (&["-N", "-o", "ExitOnForwardFailure=yes", "-R", &back], "remote port forwarding failed"),
        (&["-o", "PubkeyAuthentication=no"], "Permission denied (publickey)"),
        (&["-T"], "This game needs a terminal"),
    ] {
        let output = yard.ssh("ada", port).args(arguments).stdin(Stdio::null()).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && said.contains(refusal), "{arguments:?}: {said}");
    }
    assert_eq!(yard.world_status()["players"], json!({}));
}

#[test]
fn a_browser_watches_in_3d() {
    let yard = TestYard::new().with_world("");
    yard.shell("app enable world").ok();
    yard.shell("world status").ok();
    let port = free_port();
    let yard = yard.with(&format!("[apps.world]\nlisten = '127.0.0.1:{port}'"));
    let server = yard.serve();
    eventually("the world's port", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let _ada = yard.connect("ada", port).named("ada");

    let (member, live) = (server.user(&yard, "mira"), "GET /apps/world/api/live");
    let upgrade = |request: reqwest::blocking::RequestBuilder| {
        let request = request.header("connection", "upgrade").header("upgrade", "websocket");
        let request =
            request.header("sec-websocket-version", "13").header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        request.send().unwrap().status().as_u16()
    };
    assert_eq!(upgrade(member.request(live)), 101);
    assert_eq!(upgrade(server.nobody().request(live)), 401);
    assert_eq!(upgrade(member.request(live).header("origin", "https://elsewhere.test")), 403);
    assert_eq!(upgrade(member.request(live).header("host", "elsewhere.test")), 403);
    member.get("/apps/world/api/live").fails(400, "only a WebSocket");

    let mut script = Command::new(node());
    assert!(
        script.args([&fixture("browser/world.mjs"), &server.sign_in_link, &member.key]).status().unwrap().success()
    );
    server.stop();
}
