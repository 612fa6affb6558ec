//! A dictionary of 200,000 invented entries: importing it, and finding its words over HTTP.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::rig::{Rig, Yard, median, milliseconds, timed};
use crate::server::serve;

const QUERIES: usize = 2000;

/// Makes a request's text from an entry's number.
type Speller<'a> = &'a dyn Fn(usize) -> String;

/// Of two to five syllables, in as few letters as an Australian language has, so that many words are near each other.
fn word(seed: usize, consonants: &str, vowels: &[&str]) -> String {
    let consonants: Vec<&str> = consonants.split(' ').collect();
    let mut state = seed as u64 + 1;
    let mut below = |bound: usize| {
        state = (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (state >> 33) as usize % bound
    };
    below(1);
    (0..2 + below(4)).flat_map(|_| [consonants[below(consonants.len())], vowels[below(vowels.len())]]).collect()
}

fn headword(number: usize) -> String {
    word(number, "b d j k l m n ng ny r rr w y", &["a", "a", "i", "u", "á"])
}

/// From 20,000 words, of which a few are in most entries.
pub fn english(seed: usize) -> String {
    let rank = 20_000f64.powf((seed * 7919 % 1_000_003) as f64 / 1_000_003.0) as usize;
    word(rank, "b c d f g h l m n p r s t v w", &["a", "e", "i", "o", "u"])
}

pub fn files(count: usize) -> [(&'static str, String); 3] {
    let mut yaml = String::from("meta:\n  name: Benchish\n  alphabet: a b d i j k l m n ng ny r rr u w y\nwords:\n");
    let (mut json, mut csv) = (Vec::new(), String::from("word,type,translations,definitions,examples\n"));
    for number in 0..count {
        let (word, first, second) = (headword(number), english(number * 11), english(number * 11 + 1));
        let definition = (2..9).map(|place| english(number * 11 + place * 977)).collect::<Vec<_>>().join(" ");
        let example = format!("{word} {}", headword(number + 1));
        let _ =
            writeln!(yaml, "  - word: {word}\n    type: noun\n    translations:\n      - {first}\n      - {second}");
        let _ = writeln!(yaml, "    definitions:\n      - {definition}\n    examples:\n      - {example}");
        let _ = writeln!(csv, "{word},noun,{first}; {second},{definition},{example}");
        let entry = serde_json::json!({"word": word, "type": "noun", "translations": [first, second], "definitions": [definition], "examples": [example]});
        json.push(entry.to_string());
    }
    [("json", format!("[{}]", json.join(",\n"))), ("csv", csv), ("yaml", yaml)]
}

/// `DICTIONARY_ENTRIES` gives another size.
pub async fn at_size(rig: &Rig) {
    let count = std::env::var("DICTIONARY_ENTRIES").map_or(200_000, |count| count.parse().unwrap());
    println!("\nA dictionary of {count} entries\n\n| Command | ms |\n| --- | --- |");
    let mut last = None;
    for (format, text) in files(count) {
        let yard = last.insert(Yard::new(&rig.node, rig.yard.cache.clone()));
        let file = yard.home.path().join(format!("words.{format}"));
        std::fs::write(&file, text).unwrap();
        timed(yard.command().args(["app", "enable", "dictionary"]));
        for what in ["import", "import again"] {
            let time = timed(yard.command().args(["dictionary", "import", "--lang", "bn"]).arg(&file)).0;
            println!("| {what}, {format} | {time:.0} |");
        }
    }
    let yard = last.unwrap();
    println!("| search | {:.0} |", timed(yard.command().args(["dictionary", "search", &headword(7)])).0);
    let (server, key) = serve(&yard);
    let get = |path: &str, text: &str| {
        let text = serde_urlencoded::to_string([("", text)]).unwrap();
        server.request(&format!("GET {path}{}", &text[1..]), &key, "")
    };
    let (look_up, search) = ("/api/dictionaries/bn/words/", "/api/v2/public/search?q=");
    let first_answer = async |what: &str| {
        let started = Instant::now();
        server.exchange(&get(look_up, &headword(0))).await;
        println!("| the first look-up after {what} | {:.0} |", milliseconds(started));
    };
    first_answer("a start").await;
    timed(yard.command().args(["dictionary", "restrict", "bn-2", "--model", "deny"]));
    first_answer("an edit").await;

    let mistyped = |number: usize, edits: usize| {
        let mut letters: Vec<char> = headword(number).replace('á', "a").chars().collect();
        let length = letters.len();
        letters[number % length] = 'l';
        if edits > 1 && length >= 7 {
            letters.swap((number + 2) % (length - 1), (number + 2) % (length - 1) + 1);
        }
        String::from_iter(letters)
    };
    let kinds: [(&str, &str, Speller); 7] = [
        ("look-up", look_up, &headword),
        ("search, as spelt", search, &headword),
        ("search, one mistake and no accents", search, &|number| mistyped(number, 1)),
        ("search, two mistakes and no accents", search, &|number| mistyped(number, 2)),
        ("search, in English", search, &|number| english(number * 11)),
        ("search page", "/apps/dictionary/bn?q=", &|number| mistyped(number, 1)),
        ("a letter's words", "/api/dictionaries/bn/words?letter=", &|number| headword(number)[..1].into()),
    ];
    println!("\n| Request | Median, ms | p99, ms | Share with a hit |\n| --- | --- | --- | --- |");
    for (name, path, text) in kinds {
        let requests: Arc<[_]> = (0..QUERIES).map(|place| get(path, &text(place * 7919 % count))).collect();
        let mut latencies = server.load(&requests, 1, Duration::from_secs(4)).await;
        latencies.sort_by(f64::total_cmp);
        let mut hits = 0;
        for request in &requests[..100] {
            let answer = server.exchange(request).await;
            hits += usize::from(!answer.contains(r#""total":0"#) && !answer.contains("No word matches"));
        }
        println!("| {name} | {:.2} | {:.2} | {hits}% |", median(&latencies), latencies[latencies.len() * 99 / 100]);
    }
    println!("\nThe server holds {:.0} MB.", server.resident_megabytes());
}
