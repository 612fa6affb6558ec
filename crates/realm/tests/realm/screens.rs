use toolyard_realm::palette::Depth;
use toolyard_realm::terminal::Session;
use toolyard_realm::{Saved, World};
use vt100::{Color, Parser};

use crate::pass;

fn terminal((columns, rows): (u16, u16)) -> Parser {
    Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)
}

/// What the eye sees of each cell.
fn looks(terminal: &Parser) -> Vec<(String, Color, Color)> {
    let (screen, (rows, columns)) = (terminal.screen(), terminal.screen().size());
    let cells = (0..rows.get()).flat_map(|y| (0..columns.get()).map(move |x| screen.cell(y, x).unwrap()));
    let look = |cell: &vt100::Cell| match cell.contents() {
        _ if cell.is_wide_continuation() => Default::default(),
        "▄" => ("▀".into(), cell.bgcolor(), cell.fgcolor()),
        " " => (" ".into(), cell.bgcolor(), cell.bgcolor()),
        glyph => (glyph.into(), cell.fgcolor(), cell.bgcolor()),
    };
    cells.map(look).collect()
}

/// Until no chunk is still to come.
fn show(session: &mut Session, world: &mut World, terminal: &mut Parser) -> String {
    let bytes: String = std::iter::from_fn(|| session.frame(world)).collect();
    terminal.process(bytes.as_bytes());
    bytes
}

#[test]
fn the_screen_rebuilt_from_deltas_equals_a_full_redraw() {
    let moves = ["w", "a", "s", "d", "d", "s", "\x1b[1;2A", "\x1b[1;2C"];
    let others =
        ["+", "-", "[", "]", "v", "m", "h", "c", "\t", "?", "r", "e", ".", "t日本 wide 語\r", "tplain words\r"];
    let mut scrolls = [0, 0];
    for seed in 0..6 {
        let (mut chance, mut world) = (fastrand::Rng::with_seed(seed), World::new(seed, Saved::default()));
        world.clock = world.clock.after(seed * 5 * 60);
        let depth = [Depth::Indexed, Depth::True][seed as usize % 2];
        let size = [(100, 40), (61, 23), (80, 24), (9, 5), (1, 1), (47, 31)][seed as usize];
        // Two connections with one key: one is sent changes, and the other is asked for whole frames.
        let (mut live, mut screen) = (Session::open(&mut world, "key", depth), terminal(size));
        live.input(&mut world, b"ada\r");
        let mut twin = Session::open(&mut world, "key", depth);
        [&mut live, &mut twin].into_iter().for_each(|it| it.resize(size.0.into(), size.1.into()));
        for step in 0..120 {
            let choices = if chance.u8(..4) == 0 { &others[..] } else { &moves[..] };
            let keys = chance.choice(choices).unwrap();
            [&mut live, &mut twin].into_iter().for_each(|it| it.input(&mut world, keys.as_bytes()));
            pass(&mut world, 3);
            let (mut fresh, bytes) = (terminal(size), show(&mut live, &mut world, &mut screen));
            twin.input(&mut world, b"\x0c");
            show(&mut twin, &mut world, &mut fresh);
            assert!(looks(&screen) == looks(&fresh), "seed {seed}, step {step}, after {keys:?}");
            scrolls[0] += usize::from(bytes.contains("\x1b[r"));
            scrolls[1] += usize::from(bytes.contains("\x1b[4P"));
        }
    }
    assert!(scrolls.iter().all(|count| *count > 5), "{scrolls:?}");
}

#[test]
fn no_text_reaches_a_terminal_as_a_command_and_an_idle_screen_sends_nothing() {
    let (mut world, ada) = crate::world();
    let (mut session, mut screen) = (Session::open(&mut world, "key", Depth::Indexed), terminal((80, 24)));
    // As if the cleaning of what comes in had been passed by.
    world.change(ada).name = "a\x1b]0;x\x07\u{9b}2J\r\nz".into();
    world.speak(ada, "\x1bc\u{90}q\x05");
    let bytes = show(&mut session, &mut world, &mut screen);
    assert!(screen.screen().contents().contains("a]0;x2Jz: cq"));
    assert!(!bytes.replace("\x1b[", "").contains(|it: char| it.is_control() && !"\r\n\x08".contains(it)));
    world.clock.0 += 3;
    assert_eq!(session.frame(&mut world).as_deref(), Some(""));
}

#[test]
fn any_bytes_may_be_typed() {
    let (mut world, _) = crate::world();
    let (mut chance, mut session) = (fastrand::Rng::with_seed(1), Session::open(&mut world, "key", Depth::True));
    for _ in 0..300 {
        let bytes: Vec<u8> =
            (0..20).map(|_| if chance.bool() { chance.u8(..) } else { b"\rbi\x1bws"[chance.usize(..6)] }).collect();
        session.input(&mut world, &bytes);
        session.resize(chance.u32(1..30), chance.u32(1..20));
        pass(&mut world, 3);
        assert!(session.frame(&mut world).is_some_and(|frame| !frame.is_empty()));
    }
}

#[test]
fn keys_do_nothing_after_a_ban_or_late_in_a_flood() {
    let (mut world, ada) = crate::world();
    let (mut session, mut screen) = (Session::open(&mut world, "key", Depth::Indexed), terminal((80, 24)));
    let mut is_said = |keys: String, text: &str| {
        session.input(&mut world, keys.as_bytes());
        show(&mut session, &mut world, &mut screen);
        screen.screen().contents().contains(text)
    };
    assert!(!is_said(format!("{}tflooded\r", "h".repeat(100)), "flooded"));
    assert!(is_said(format!("t{}pasted\r", "text ".repeat(20)), "pasted"));

    let before = world.actors[ada].position;
    world.change(ada).is_banned = true;
    session.input(&mut world, b"d");
    session.frame(&mut world);
    assert_eq!(world.actors[ada].position, before);
    assert!(session.farewell.unwrap().contains("banned"));
}
