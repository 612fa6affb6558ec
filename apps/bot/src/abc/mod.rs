//! ABC notation to MIDI.

mod parsing;

use midly::num::{u4, u7, u15, u24, u28};
use midly::{Format, Header, MetaMessage, MidiMessage, Smf, Timing, TrackEvent, TrackEventKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_types::{Context, ErrorKind, Result};

use self::parsing::{Item, Tune};
use crate::tools::{Cx, Table};

const TICKS_A_QUARTER: u16 = 480;
const VELOCITY: u8 = 90;
/// General MIDI keeps it for drums.
const DRUMS: usize = 9;

pub(crate) fn add_to(table: &mut Table) {
    table.add("music", "abcToMidi", "Turns a tune in ABC music notation into a MIDI file.", convert);
}

#[derive(Deserialize, JsonSchema)]
struct Notation {
    /// One tune, with its K: line.
    #[schemars(length(max = 200_000))]
    abc: String,
}

/// Times are in whole notes.
#[derive(Debug, PartialEq)]
struct Note {
    pitch: u8,
    start: f64,
    end: f64,
}

/// One voice as it is played.
#[derive(Default)]
struct Played {
    notes: Vec<Note>,
    /// Each a time, and whole notes a minute.
    tempos: Vec<(f64, f64)>,
}

async fn convert(_: Cx, Notation { abc }: Notation) -> Result<Value> {
    let voices: Vec<Played> = Tune::parse(&abc)?
        .voices()
        .map(play)
        .filter(|voice| !voice.notes.is_empty() || !voice.tempos.is_empty())
        .collect();
    let notes: usize = voices.iter().map(|voice| voice.notes.len()).sum();
    if notes == 0 {
        return Err(ErrorKind::InvalidInput.error("the tune has no notes after its K: line"));
    }
    if voices.iter().flat_map(|voice| &voice.notes).any(|note| tick(note.end) > u28::max_value().as_int()) {
        return Err(ErrorKind::InvalidInput.error("the tune is too long for a MIDI file"));
    }
    let header = Header::new(Format::Parallel, Timing::Metrical(u15::new(TICKS_A_QUARTER)));
    let (tracks, mut file) =
        (voices.iter().zip((0..16).filter(|channel| *channel != DRUMS).cycle()).map(track).collect(), Vec::new());
    Smf { header, tracks }.write_std(&mut file).cannot("write the MIDI")?;
    Ok(json!({"notes": notes, "file": crate::tools::file("audio/midi", &file)}))
}

/// Each repeat is played twice, with its first ending and then its second. With no start, it goes back to the last double bar.
fn unrolled(items: &[Item]) -> Vec<&Item> {
    let (mut all, mut start, mut first_ending) = (Vec::new(), 0, None);
    for (place, item) in items.iter().enumerate() {
        match item {
            Item::RepeatStart => (start, first_ending) = (place, None),
            Item::DoubleBar if !matches!(items[start], Item::RepeatStart) && first_ending.is_none() => start = place,
            Item::FirstEnding => first_ending = Some(place),
            Item::RepeatEnd => {
                all.extend(&items[start..first_ending.take().unwrap_or(place)]);
                start = place;
            }
            _ => all.push(item),
        }
    }
    all
}

fn play(items: &[Item]) -> Played {
    let (mut played, mut time, mut tied) = (Played::default(), 0.0, Vec::<(i32, usize)>::new());
    for item in unrolled(items) {
        match item {
            Item::Tempo(tempo) => played.tempos.push((time, *tempo)),
            Item::Sound { tones, length } => {
                let held = std::mem::take(&mut tied);
                for tone in tones {
                    // A tie carries its accidental over a bar line.
                    let place = held
                        .iter()
                        .find(|(written, _)| *written == tone.written)
                        .map_or(played.notes.len(), |(_, place)| *place);
                    match played.notes.get_mut(place) {
                        Some(note) => note.end = time + length,
                        None => played.notes.push(Note { pitch: tone.pitch, start: time, end: time + length }),
                    }
                    tied.extend(tone.is_tied.then_some((tone.written, place)));
                }
                time += length;
            }
            _ => {}
        }
    }
    played
}

fn tick(time: f64) -> u32 {
    (time * 4.0 * f64::from(TICKS_A_QUARTER)).round() as u32
}

fn track((voice, channel): (&Played, usize)) -> Vec<TrackEvent<'static>> {
    let channel = u4::new(channel as u8);
    let tempo = |&(time, wholes): &(f64, f64)| {
        (tick(time), 1, TrackEventKind::Meta(MetaMessage::Tempo(u24::new((15e6 / wholes).min(16e6) as u32))))
    };
    let mut events: Vec<_> = voice.tempos.iter().map(tempo).collect();
    for Note { pitch, start, end } in &voice.notes {
        let (key, vel) = (u7::new(*pitch), u7::new(VELOCITY));
        events.push((tick(*start), 2, TrackEventKind::Midi { channel, message: MidiMessage::NoteOn { key, vel } }));
        events.push((
            tick(*end).max(tick(*start).saturating_add(1)),
            0,
            TrackEventKind::Midi { channel, message: MidiMessage::NoteOff { key, vel } },
        ));
    }
    events.sort_by_key(|(tick, order, _)| (*tick, *order));
    events.push((events.last().map_or(0, |last| last.0), 3, TrackEventKind::Meta(MetaMessage::EndOfTrack)));
    let mut last = 0;
    events
        .into_iter()
        .map(|(tick, _, kind)| TrackEvent { delta: u28::new(tick - std::mem::replace(&mut last, tick)), kind })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each note's pitch, and its length in twenty-fourths of a whole note.
    fn heard(abc: &str) -> String {
        let notes = Tune::parse(abc).unwrap().voices().flat_map(|voice| play(voice).notes).collect::<Vec<_>>();
        notes
            .iter()
            .map(|note| format!("{}/{}", note.pitch, ((note.end - note.start) * 24.0).round()))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn notes_sound_as_the_standard_says() {
        for (abc, notes) in [
            ("K:C\nC, C c c' z C2 C/ C3/2", "48/3 60/3 72/3 84/3 60/6 60/2 60/5"),
            (
                "\u{feff}X:1\r\nT:A|B\r\nL:1/4\r\nK:D % two sharps\r\n\"G\"F =F F|F !trill!~c {ab}_B\r\nw: la la",
                "66/6 65/6 65/6 66/6 73/6 70/6",
            ),
            ("K:Ador\nF c [K:Bbm] d", "66/3 72/3 73/3"),
            ("K:C\n(3CDE F2>G2 [CE]2", "60/2 62/2 64/2 65/9 67/3 60/6 64/6"),
            ("K:C\n^F-|F F", "66/6 65/3"),
            ("K:C\nC |: D |1 E :|2 F |] G", "60/3 62/3 64/3 62/3 65/3 67/3"),
            ("K:C\nC || D :| E |: F || G :|", "60/3 62/3 62/3 64/3 65/3 67/3 65/3 67/3"),
            ("K:G\nF [K:clef=bass] F", "66/3 66/3"),
            ("K:C\nC :: D :|", "60/3 60/3 62/3 62/3"),
            ("M:2/4\nK:C\nV:1\nC2\nV:2\nE2\nV:1\nD2", "60/3 62/3 64/3"),
        ] {
            assert_eq!(heard(abc), notes, "{abc}");
        }
        for (abc, cause) in [
            ("CDE", "K:"),
            ("K:C\nC\nD $ & E", "line 3"),
            ("K:Q", "key"),
            ("K:C\nC/0", "length"),
            ("K:C\nc'''''", "range"),
        ] {
            assert!(Tune::parse(abc).err().unwrap().message.contains(cause), "{abc}");
        }
    }
}
