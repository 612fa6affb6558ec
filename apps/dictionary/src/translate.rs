//! Translation that uses only the dictionary's words. A model chooses among entries and orders them, and the text in
//! the language is put together here, so it cannot hold a word that the model made up.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_app::Platform;
use toolyard_community::Body;
use toolyard_community::web::check_search;
use toolyard_model::structured;
use toolyard_types::{ErrorKind, Result};

use crate::dictionary::Dictionary;
use crate::entry::Entry;
use crate::index::{List, spelling};

const MAX_PHRASE_WORDS: usize = 5;
const APOSTROPHES: [char; 2] = ['\'', '’'];
const MAX_CHOICES: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    #[default]
    ToLanguage,
    ToEnglish,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Translation {
    /// A word that the dictionary lacks is in square brackets.
    pub translation: String,
    /// Word by word, from the entries that were used.
    pub back_translation: String,
    /// `gloss` or `model`.
    pub method: &'static str,
    pub words: Vec<Word>,
    pub missing: Vec<String>,
    pub entries: Vec<Body>,
    pub attribution: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Word {
    pub source: String,
    /// With none, the dictionary lacks it, and the next two are the source in brackets.
    pub entry: Option<String>,
    pub word: String,
    pub english: String,
    /// False if it was found by its singular, or without its diacritics.
    pub is_exact: bool,
    /// Other entries that it could be.
    pub alternatives: Vec<String>,
}

/// A stretch of the text, with the entries that it could be.
struct Slot {
    source: String,
    entries: Vec<Entry>,
    is_exact: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    words: Vec<Choice>,
    #[serde(default)]
    english: String,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    slot: usize,
    entry: Option<u32>,
}

/// `payer` is the user whose model may be asked. With none, or no model, or no consent, it is a gloss.
pub(crate) async fn translate(
    platform: &Platform,
    dictionary: &Dictionary,
    payer: Option<&str>,
    text: &str,
    direction: Direction,
) -> Result<Translation> {
    check_search(text)?;
    if let (Some(user), Some(shown)) = (payer, dictionary.for_model()) {
        let slots = slots_of(&shown, text, direction)?;
        match platform.model(user, None, None).await {
            Ok(model) if slots.iter().any(|slot| !slot.entries.is_empty()) => {
                let (input, budget) = (prompt(&shown, &slots, direction), platform.daily_budget(user).await?);
                let check = |answer: &Answer| check(answer, &slots, direction);
                let answer = structured(&*model, include_str!("translate.md"), &input, &budget, check).await?;
                return Ok(assemble(&shown, &slots, direction, &answer, "model"));
            }
            Err(error) if error.kind != ErrorKind::NeedsConfig => return Err(error),
            _ => {}
        }
    }
    let slots = slots_of(dictionary, text, direction)?;
    let first = |(slot, own): (usize, &Slot)| Choice { slot, entry: own.entries.first().map(|entry| entry.number) };
    let answer = Answer { words: slots.iter().enumerate().map(first).collect(), english: String::new() };
    Ok(assemble(dictionary, &slots, direction, &answer, "gloss"))
}

/// Some languages write a long vowel or a click with a mark of punctuation, between letters.
fn clauses(text: &str, direction: Direction) -> impl Iterator<Item = &str> {
    let ends = text.match_indices(|letter| ".,;:!?()[]\"“”—…\n".contains(letter)).filter(move |(at, mark)| {
        let is_inside = text[..*at].ends_with(spelling::is_of_a_word)
            && text[at + mark.len()..].starts_with(spelling::is_of_a_word);
        !(direction == Direction::ToEnglish && [":", "!"].contains(mark) && is_inside)
    });
    let mut start = 0;
    ends.chain([(text.len(), "")]).map(move |(at, mark)| &text[std::mem::replace(&mut start, at + mark.len())..at])
}

/// The longest phrase that has an entry is taken first. No phrase runs over punctuation.
fn slots_of(dictionary: &Dictionary, text: &str, direction: Direction) -> Result<Vec<Slot>> {
    let find = |source: &str| match direction {
        Direction::ToEnglish => dictionary.look_up(source),
        Direction::ToLanguage => {
            let spaced = |text: &str| Vec::from_iter(spelling::words_in(&spelling::plain(text))).join(" ");
            let (phrase, bare) = (spaced(source), spelling::phrase(source));
            // The index has neither apostrophes nor a leading `to` or `a`, so the entry must show that it has them.
            let has_apostrophe = |text: &str| text.trim_matches(APOSTROPHES).contains(APOSTROPHES);
            let is_it = |own: &str| spaced(own) == phrase && has_apostrophe(own) == has_apostrophe(source);
            let fits = |number: &u32| {
                (bare == phrase && !has_apostrophe(source))
                    || dictionary.entry(*number).is_some_and(|entry| {
                        entry.equivalents().iter().any(|own| own.split([',', ';', '(', ')']).any(is_it))
                    })
            };
            let meaning = |phrase: &str| -> Vec<u32> {
                let all = dictionary.index.having(List::Equivalents, phrase);
                all.filter(|number| dictionary.sees(*number)).filter(fits).collect()
            };
            match meaning(&bare) {
                same if same.is_empty() => {
                    (spelling::singulars(&phrase).iter().flat_map(|it| meaning(it)).collect(), false)
                }
                same => (same, true),
            }
        }
    };
    let mut slots = Vec::new();
    for clause in clauses(text, direction) {
        let words: Vec<&str> = clause.split_whitespace().filter(|word| word.contains(spelling::is_of_a_word)).collect();
        let mut rest = &words[..];
        while !rest.is_empty() {
            let tries =
                (1..=rest.len().min(MAX_PHRASE_WORDS)).rev().map(|count| (count, find(&rest[..count].join(" "))));
            // Two words run together may spell a third by chance.
            let is_sure = |count: usize, is_exact: bool| is_exact || count == 1 || direction == Direction::ToLanguage;
            let mut found =
                tries.filter(|(count, (numbers, is_exact))| !numbers.is_empty() && is_sure(*count, *is_exact));
            let (count, (numbers, is_exact)) = found.next().unwrap_or((1, (Vec::new(), false)));
            let entries = dictionary.entries(numbers.into_iter().take(MAX_CHOICES));
            slots.push(Slot { source: rest[..count].join(" "), entries, is_exact });
            rest = &rest[count..];
        }
    }
    if slots.is_empty() { Err(ErrorKind::Usage.error("there is no text to translate")) } else { Ok(slots) }
}

/// A word with no entry is left out, since it may be one that no model is to see.
fn prompt(dictionary: &Dictionary, slots: &[Slot], direction: Direction) -> Value {
    let describe = |entry: &Entry| {
        json!({
            "entry": entry.number,
            "word": entry.word(),
            "class": entry.text("type"),
            "english": entry.equivalents(),
            "definitions": entry.definitions(),
            "grammar": entry.text("grammar"),
            "examples": entry.examples().into_iter().take(3).collect::<Vec<_>>(),
        })
    };
    let slot = |(place, slot): (usize, &Slot)| {
        let text = (!slot.entries.is_empty()).then_some(&slot.source);
        json!({"slot": place, "text": text, "entries": slot.entries.iter().map(describe).collect::<Vec<_>>()})
    };
    let slots: Vec<Value> = slots.iter().enumerate().map(slot).collect();
    json!({"language": dictionary.book().name(), "direction": direction, "slots": slots})
}

fn check(answer: &Answer, slots: &[Slot], direction: Direction) -> Result<(), String> {
    let given: BTreeSet<usize> = answer.words.iter().map(|choice| choice.slot).collect();
    if answer.words.len() != slots.len() || !given.into_iter().eq(0..slots.len()) {
        return Err(format!("`words` must have each slot from 0 to {} exactly once", slots.len() - 1));
    }
    let is_english = direction == Direction::ToEnglish;
    for Choice { slot, entry } in &answer.words {
        match entry {
            Some(number) if slots[*slot].entries.iter().all(|entry| entry.number != *number) => {
                return Err(format!("entry {number} is not among those of slot {slot}"));
            }
            None if is_english && !answer.english.contains(&format!("[{slot}]")) => {
                return Err(format!("`english` must have [{slot}], as that slot has no entry"));
            }
            _ => {}
        }
    }
    if is_english && answer.english.trim().is_empty() { Err("`english` is empty".into()) } else { Ok(()) }
}

fn assemble(
    dictionary: &Dictionary,
    slots: &[Slot],
    direction: Direction,
    answer: &Answer,
    method: &'static str,
) -> Translation {
    let (mut words, mut entries, mut cited) = (Vec::new(), Vec::new(), BTreeSet::new());
    for choice in &answer.words {
        let slot = &slots[choice.slot];
        let (chosen, others): (Vec<&Entry>, Vec<&Entry>) =
            slot.entries.iter().partition(|entry| Some(entry.number) == choice.entry);
        let (entry, marked) = (chosen.first(), || format!("[{}]", slot.source));
        entries.extend(entry.filter(|entry| cited.insert(entry.number)).map(|entry| dictionary.json(entry)));
        // Of an entry's several meanings, the one that was asked for.
        let asked =
            [spelling::singulars(&spelling::phrase(&slot.source)), vec![spelling::phrase(&slot.source)]].concat();
        let meanings = entry.map(|entry| entry.equivalents()).unwrap_or_default();
        let meant = meanings.iter().find(|meaning| spelling::phrases(meaning).iter().any(|it| asked.contains(it)));
        words.push(Word {
            source: slot.source.clone(),
            entry: entry.map(|entry| dictionary.id_of(entry.number)),
            word: entry.map_or_else(marked, |entry| entry.word()),
            english: meant.or(meanings.first()).cloned().unwrap_or_else(marked),
            is_exact: entry.is_some() && slot.is_exact,
            alternatives: others.iter().map(|entry| dictionary.id_of(entry.number)).collect(),
        });
    }
    let joined = |part: fn(&Word) -> &str| words.iter().map(part).collect::<Vec<_>>().join(" ");
    let fill = |part: &str| {
        let slot = part.split_once(']').and_then(|(slot, rest)| Some((slots.get(slot.parse::<usize>().ok()?)?, rest)));
        slot.map_or_else(|| part.to_owned(), |(slot, rest)| format!("{}]{rest}", slot.source))
    };
    let back_translation = joined(|word| &word.english);
    Translation {
        translation: match direction {
            Direction::ToLanguage => joined(|word| &word.word),
            Direction::ToEnglish if answer.english.is_empty() => back_translation.clone(),
            Direction::ToEnglish => answer.english.split('[').map(fill).collect::<Vec<_>>().join("["),
        },
        back_translation,
        method,
        missing: words.iter().filter(|word| word.entry.is_none()).map(|word| word.source.clone()).collect(),
        words,
        entries,
        attribution: dictionary.book().credit(),
    }
}

impl Translation {
    /// With its citations, for a person.
    pub fn explained(&self) -> String {
        let line = |word: &Word| match &word.entry {
            Some(id) => {
                let doubt = if word.is_exact { "" } else { ", a near match" };
                format!("  {}: {} = {} ({id}{doubt})", word.source, word.word, word.english)
            }
            None => format!("  {}: not in the dictionary", word.source),
        };
        let lines = [self.translation.clone()].into_iter().chain(self.words.iter().map(line));
        lines.chain([self.attribution.clone()]).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }
}
