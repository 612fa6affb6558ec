//! Reads one tune of ABC 2.1. Ornaments, grace notes, chord names and lyrics are passed over.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use toolyard_types::{ErrorKind, Result, text};

const LETTERS: &str = "CDEFGAB";
const SEMITONES: [i32; 7] = [0, 2, 4, 5, 7, 9, 11];
/// The order in which a key gains sharps.
const FIFTHS: &str = "FCGDAEB";
/// Each with its sharps, beside the major key of the same tonic.
const MODES: [(&str, i32); 7] =
    [("lyd", 1), ("mix", -1), ("dor", -2), ("min", -3), ("aeo", -3), ("phr", -4), ("loc", -5)];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is fixed, and tested")
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(include_str!("token.regex")));
static TONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?<sign>[\^_=]*)(?<letter>[A-Ga-g])(?<octave>[,']*)(?<length>[0-9]*/*[0-9]*)(?<tie>-?)")
});

pub(super) enum Item {
    /// With no tones, a rest. Its length is in whole notes.
    Sound {
        tones: Vec<Tone>,
        length: f64,
    },
    /// Whole notes a minute.
    Tempo(f64),
    RepeatStart,
    FirstEnding,
    RepeatEnd,
    DoubleBar,
}

pub(super) struct Tone {
    pub pitch: u8,
    /// Its pitch without any accidental.
    pub written: i32,
    pub is_tied: bool,
}

#[derive(Clone, Default)]
struct State {
    unit: Option<f64>,
    meter: Option<f64>,
    /// This and the next are semitones, by letter.
    key: HashMap<char, i32>,
    in_bar: HashMap<char, i32>,
    /// What the next notes' lengths are multiplied by, the very next last.
    factors: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Tune {
    /// Each starts as the header leaves the one with no name.
    voices: IndexMap<String, (State, Vec<Item>)>,
    current: String,
    header: Option<State>,
}

fn fraction(text: &str) -> Result<f64, String> {
    let (above, below) = text.trim().split_once('/').map_or((text.trim(), "1"), |(above, below)| (above, below));
    let halvings = below.len() - below.trim_start_matches('/').len();
    let number = |digits: &str, usual: f64| {
        if digits.is_empty() {
            Some(usual)
        } else {
            digits.split('+').map(|it| it.parse::<u16>().ok().map(f64::from)).sum()
        }
    };
    let value = number(above, 1.0)
        .zip(number(&below[halvings..], 2.0))
        .map(|(above, below)| above / below / 2_f64.powi(halvings as i32));
    value.filter(|value| value.is_normal()).ok_or_else(|| format!("`{text}` is no length"))
}

fn shift(sign: &str) -> i32 {
    sign.matches('^').count() as i32 - sign.matches('_').count() as i32
}

fn signature(key: &str) -> Result<HashMap<char, i32>, String> {
    let (key, lower) = (key.trim(), key.trim().to_lowercase());
    let mut sharps = 0;
    if let Some(tonic) = key.chars().next().filter(|_| !["none", "hp"].iter().any(|word| lower.starts_with(word))) {
        let fifths = FIFTHS.find(tonic.to_ascii_uppercase()).ok_or(format!("`{key}` is no key"))? as i32 - 1;
        let (raised, mode) = [("#", 7), ("b", -7), ("", 0)]
            .iter()
            .find_map(|(sign, fifths)| Some((fifths, lower[1..].strip_prefix(sign)?.trim())))
            .unwrap_or((&0, ""));
        let mode = if mode.split(' ').next() == Some("m") { "min" } else { mode };
        sharps =
            fifths + raised + MODES.iter().find(|(name, _)| mode.starts_with(name)).map_or(0, |(_, sharps)| *sharps);
    }
    let usual = FIFTHS.chars().zip(0..).map(|(letter, place)| (letter, (sharps + 6 - place).div_euclid(7)));
    let added = key
        .split_whitespace()
        .skip(1)
        .filter(|word| word.starts_with(['^', '_', '=']))
        .filter_map(|word| Some((word.chars().last()?.to_ascii_uppercase(), shift(word))));
    Ok(usual.chain(added).collect())
}

impl Tune {
    pub fn parse(abc: &str) -> Result<Self> {
        let mut tune = Self::default();
        for (number, line) in (1..).zip(abc.trim_start_matches('\u{feff}').lines()) {
            let line = line.split('%').next().unwrap_or_default().trim();
            let read = match line.as_bytes() {
                [b'X', b':', ..] if tune.header.is_some() => {
                    Err("a second tune starts here; give one at a time".into())
                }
                [name, b':', rest @ ..]
                    if name.is_ascii_alphabetic()
                        && (tune.header.is_none() || !rest.starts_with(b"|") && !rest.starts_with(b":")) =>
                {
                    tune.field(*name, &line[2..])
                }
                _ if tune.header.is_some() && !line.starts_with("```") => tune.music(line),
                _ => Ok(()),
            };
            read.map_err(|cause| {
                ErrorKind::InvalidInput.error(format!("line {number} of the tune: {}", text::head(&cause, 200)))
            })?;
        }
        if tune.header.is_none() {
            Err(ErrorKind::InvalidInput.error("the tune has no K: line, such as K:C, before its notes"))
        } else {
            Ok(tune)
        }
    }

    pub fn voices(&self) -> impl Iterator<Item = &[Item]> {
        self.voices.values().map(|(_, items)| items.as_slice())
    }

    fn voice(&mut self) -> &mut (State, Vec<Item>) {
        self.voices.entry(self.current.clone()).or_insert_with(|| (self.header.clone().unwrap_or_default(), Vec::new()))
    }

    fn field(&mut self, name: u8, value: &str) -> Result<(), String> {
        let is_in_header = self.header.is_none();
        let (state, items) = self.voice();
        match name {
            b'L' => state.unit = Some(fraction(value)?),
            b'M' => state.meter = fraction(value).ok().filter(|_| value.contains('/')),
            b'Q' => {
                let plain: String = value.split('"').step_by(2).collect();
                let (beat, rate) = plain.split_once('=').unwrap_or(("1/4", &plain));
                if !rate.trim().is_empty() {
                    items.push(Item::Tempo(
                        beat.split_whitespace().map(fraction).sum::<Result<f64, _>>()? * fraction(rate)?,
                    ));
                }
            }
            b'K' => {
                // A clef by itself leaves the key as it is.
                if !["clef", "treble", "bass", "alto", "tenor"].iter().any(|word| value.trim().starts_with(word)) {
                    state.key = signature(value)?;
                }
                state.unit.get_or_insert(if state.meter.is_some_and(|meter| meter < 0.75) {
                    1.0 / 16.0
                } else {
                    1.0 / 8.0
                });
                let state = state.clone();
                self.header.get_or_insert(state);
            }
            b'V' if !is_in_header => self.current = value.split_whitespace().next().unwrap_or_default().into(),
            _ => {}
        }
        Ok(())
    }

    fn music(&mut self, mut line: &str) -> Result<(), String> {
        while !line.is_empty() {
            let token = TOKEN.captures(line).ok_or_else(|| format!("`{}` cannot be read", text::head(line, 20)))?;
            match token.name("field") {
                Some(field) => self.field(field.as_str().as_bytes()[0], &field.as_str()[2..])?,
                None => take(self.voice(), &token)?,
            }
            line = &line[token[0].len()..];
        }
        Ok(())
    }
}

fn take((state, items): &mut (State, Vec<Item>), token: &Captures<'_>) -> Result<(), String> {
    let (part, unit) = (|name| token.name(name).map(|found| found.as_str()), state.unit.unwrap_or(0.125));
    if let Some(written) = part("note").or(part("chord")).or(part("rest")) {
        let (mut tones, mut own_length) = (Vec::new(), None);
        for tone in TONE.captures_iter(written) {
            let letter = tone["letter"].chars().next().unwrap_or('C');
            let octaves = i32::from(letter.is_lowercase()) + tone["octave"].matches('\'').count() as i32
                - tone["octave"].matches(',').count() as i32;
            let letter = letter.to_ascii_uppercase();
            state.in_bar.extend((!tone["sign"].is_empty()).then(|| (letter, shift(&tone["sign"]))));
            let written = 60 + 12 * octaves + SEMITONES[LETTERS.find(letter).unwrap_or(0)];
            let pitch = u8::try_from(written + state.in_bar.get(&letter).or(state.key.get(&letter)).unwrap_or(&0))
                .ok()
                .filter(|pitch| *pitch < 128);
            tones.push(Tone {
                pitch: pitch.ok_or(format!("`{}` is out of MIDI's range", &tone[0]))?,
                written,
                is_tied: !tone["tie"].is_empty(),
            });
            own_length.get_or_insert(fraction(&tone["length"])?);
        }
        let unit = if ["Z", "X"].contains(&written) { state.meter.unwrap_or(1.0) } else { unit };
        let length = unit
            * own_length.unwrap_or(1.0)
            * fraction(part("length").unwrap_or_default())?
            * state.factors.pop().unwrap_or(1.0);
        items.push(Item::Sound { tones, length });
    } else if let Some(bar) = part("bar") {
        state.in_bar.clear();
        items.extend(bar.starts_with(':').then_some(Item::RepeatEnd));
        items.extend(["||", "|]", "[|"].contains(&bar).then_some(Item::DoubleBar));
        items.extend(bar.ends_with(':').then_some(Item::RepeatStart));
        items.extend(bar.trim_start_matches([':', '|', '[', ']']).starts_with('1').then_some(Item::FirstEnding));
    } else if let Some(tuplet) = part("tuplet") {
        let mut numbers = tuplet.split(':').map(|number| number.parse::<u8>().ok().filter(|number| *number > 0));
        let notes = numbers.next().flatten().unwrap_or(3);
        let time = numbers.next().flatten().unwrap_or(if [2, 4, 8].contains(&notes) { 3 } else { 2 });
        state.factors = vec![f64::from(time) / f64::from(notes); numbers.next().flatten().unwrap_or(notes).into()];
    } else if let Some(Item::Sound { tones, length }) =
        items.iter_mut().rfind(|item| matches!(item, Item::Sound { .. }))
    {
        tones.iter_mut().for_each(|tone| tone.is_tied |= part("tie").is_some());
        if let Some(broken) = part("broken") {
            let short = 0.5_f64.powi(broken.len() as i32);
            let (before, after) = if broken.starts_with('>') { (2.0 - short, short) } else { (short, 2.0 - short) };
            let next = state.factors.pop().unwrap_or(1.0);
            *length *= before;
            state.factors.push(next * after);
        }
    }
    Ok(())
}
