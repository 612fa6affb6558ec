//! "Have I already written this?", asked in words or with the code itself.

use rayon::prelude::*;
use serde::Serialize;
use toolyard_app::off_the_runtime;
use toolyard_types::{ErrorKind, Result, text};

use crate::clones::{Function, MIN_TOKENS, likeness};
use crate::facts::{is_comment, words};
use crate::group::{Group, text_of};
use crate::report::{Place, rounded};
use crate::run::{Corpus, Need};
use crate::split::{Grammar, split};

pub(crate) const USUAL_LIMIT: usize = 10;
/// The files that have most of the words, and whose functions are then ranked.
const SHORTLIST: usize = 60;
/// Words that start alike count as one while the shortlist is made.
const STEM: usize = 4;
const MAX_WORDS: usize = 64;
const MAX_COMPARED: usize = 200;
const SHOWN_BYTES: usize = 4000;

#[derive(Serialize)]
pub(crate) struct Hit {
    #[serde(flatten)]
    pub place: Place,
    /// This and the next are for a search by code: which of its functions this is like, and how much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub like: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub similarity: Option<f64>,
    pub code: String,
}

fn lines_of(text: &str, (first, last): (u32, u32)) -> String {
    text.lines().skip(first as usize - 1).take((last - first) as usize + 1).collect::<Vec<_>>().join("\n")
}

/// A word counts for more the fewer files have it, and again if it names a function there.
fn shortlist(corpus: &Corpus, stems: &[String]) -> Vec<usize> {
    let mut scores = vec![0.0; corpus.files.len()];
    for stem in stems {
        let inside = format!(" {stem}");
        let has = |place: &usize| {
            let facts = &corpus.files[*place].facts;
            [&facts.words, &facts.remarks].iter().any(|own| own.starts_with(stem) || own.contains(&inside))
        };
        let found: Vec<usize> = (0..scores.len()).into_par_iter().filter(has).collect();
        let weight = (scores.len() as f64 / found.len() as f64).ln_1p();
        found.into_iter().for_each(|place| scores[place] += weight);
    }
    let named = |place: usize| {
        let stems_in = |name: String| stems.iter().filter(|stem| name.contains(*stem)).count();
        corpus.files[place].facts.units.iter().map(|unit| stems_in(unit.0.to_lowercase())).max()
    };
    let scored = (0..scores.len()).into_par_iter().filter(|place| scores[*place] > 0.0);
    let mut scored: Vec<_> =
        scored.filter_map(|place| Some((scores[place] * (1.0 + named(place)? as f64), place))).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    scored.into_iter().take(SHORTLIST).map(|(_, place)| place).collect()
}

impl Group<'_> {
    async fn text_in(&self, corpus: &Corpus, file: usize) -> Result<String> {
        let file = &corpus.files[file];
        Ok(text_of(self.opener.platform, &corpus.members[file.repository].id, &file.path).await?.unwrap_or_default())
    }

    pub async fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let (corpus, mut hits, mut texts) = (self.corpus(Need::Facts).await?, Vec::new(), Vec::new());
        let stems = Vec::from_iter(words::of(query).take(MAX_WORDS).map(|word| word.chars().take(STEM).collect()));
        // Ranking a function costs far more than seeing that it has none of the words. `copied` must find `copy`.
        let root = |word: &String| String::from_iter(word.chars().take(STEM)).trim_end_matches(['e', 'i', 'y']).into();
        let roots: Vec<String> = toolyard_search::words_of(query).iter().take(MAX_WORDS).map(root).collect();
        let may_match = |text: &str| !text.is_ascii() || roots.iter().any(|root| text.contains(root));
        let functions = corpus.functions();
        for file in shortlist(&corpus, &stems) {
            let text = self.text_in(&corpus, file).await?;
            let lines: Vec<&str> = text.lines().collect();
            for function in functions.iter().filter(|function| function.file == file) {
                let (first, last) = (function.lines.0 as usize - 1, function.lines.1 as usize);
                let (Some(above), Some(code)) = (lines.get(..first), lines.get(first..last)) else { continue };
                let comment: Vec<&str> =
                    above.iter().rev().take_while(|line| is_comment(line)).take(12).copied().collect();
                let (name, code) = (format!("{} ", function.name).repeat(3), text::head(&code.join("\n"), SHOWN_BYTES));
                let text = format!("{name} {} {code}", comment.join(" "));
                if may_match(&text.to_lowercase()) {
                    texts.push(text);
                    hits.push(Some(Hit { place: corpus.place(function), like: None, similarity: None, code }));
                }
            }
        }
        let query = text::head(query, 1000);
        let rank = move || toolyard_search::best_matches(&Vec::from_iter(texts.iter().map(String::as_str)), &query);
        Ok(off_the_runtime(rank).await?.into_iter().take(limit).filter_map(|place| hits[place].take()).collect())
    }

    /// `file` is only for its ending, which tells the language.
    pub async fn search_like(&self, file: &str, code: String, limit: usize) -> Result<Vec<Hit>> {
        let grammar = Grammar::of(file).ok_or_else(|| {
            let error =
                ErrorKind::InvalidInput.error(format!("the ending of {} tells no language", text::head(file, 200)));
            error.hint("use one such as .rs, .ts, .py or .go")
        })?;
        let corpus = self.corpus(Need::Tokens).await?;
        let compare = move || {
            let (split, functions) = (split(&code, grammar), corpus.functions());
            let units: Vec<_> = split.units.iter().filter(|unit| unit.tokens.len() >= MIN_TOKENS).collect();
            if !(1..=MAX_COMPARED).contains(&units.len()) {
                let error = format!("that has {} functions of {MIN_TOKENS} tokens or more", units.len());
                return Err(ErrorKind::InvalidInput
                    .error(error)
                    .hint(format!("give 1 to {MAX_COMPARED}, or search by words")));
            }
            let best = |function: &Function<'_>| {
                let scored = units.iter().filter_map(|unit| {
                    Some((likeness(&split.tokens[unit.tokens.clone()], function.tokens)?.0, &unit.name))
                });
                let (score, like) = scored.max_by(|left, right| left.0.total_cmp(&right.0))?;
                let (place, like, similarity) = (corpus.place(function), Some(like.clone()), Some(rounded(score)));
                Some((function.file, Hit { place, like, similarity, code: String::new() }))
            };
            let mut found: Vec<_> = functions.par_iter().filter_map(best).collect();
            found.sort_by(|left, right| right.1.similarity.unwrap_or(0.0).total_cmp(&left.1.similarity.unwrap_or(0.0)));
            Ok((found, corpus))
        };
        let ((found, corpus), mut hits) = (off_the_runtime(compare).await?, Vec::new());
        for (file, hit) in found.into_iter().take(limit) {
            let code = lines_of(&self.text_in(&corpus, file).await?, (hit.place.start_line, hit.place.end_line));
            hits.push(Hit { code: text::head(&code, SHOWN_BYTES), ..hit });
        }
        Ok(hits)
    }
}
