//! Has a model reword a resume. It sees one entry at a time, and can change nothing but that entry's prose.

pub(crate) mod facts;
mod records;

use futures_util::{FutureExt, StreamExt, stream};
pub(crate) use records::gallery;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_model::structured;
use toolyard_types::{ContentHash, ErrorKind, Result};

use self::facts::Facts;
use crate::Cx;
use crate::document::{Loose, invalid, joined, schema};

const PROMPT: &str = include_str!("../prompts/rewrite.md");
/// A reference is someone else's words, so it is not here.
const SECTIONS: [&str; 6] = ["basics", "work", "volunteer", "projects", "awards", "publications"];
const NAMING: [&str; 7] = ["label", "position", "title", "name", "organization", "startDate", "endDate"];
const MAX_INSTRUCTION_BYTES: usize = 8000;
/// A longer entry is asked in parts, so that no answer is cut off.
const BYTES_AT_ONCE: usize = 3000;
const MAX_REQUESTS: usize = 300;
const REQUESTS_AT_ONCE: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub place: String,
    pub before: String,
    pub after: String,
}

pub(crate) struct Request<'a> {
    pub instruction: &'a str,
    /// Of the resume, in the gallery.
    pub name: &'a str,
    /// The caller is the resume's owner, who pays for someone else.
    pub is_for_visitor: bool,
}

struct Passage<'a> {
    place: String,
    /// All that a name in the answer may come from.
    source: &'a Value,
    pointers: Vec<String>,
    texts: Vec<&'a str>,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// One for each text, in the same order.
    texts: Vec<String>,
}

fn passages(resume: &Value) -> Vec<Passage<'_>> {
    let mut all: Vec<Passage> = Vec::new();
    for section in SECTIONS {
        let entries = (0..).zip(resume.list(section)).map(|(at, entry)| (format!("/{section}/{at}"), entry, entry));
        for (path, entry, source) in
            entries.chain((section == "basics").then(|| ("/basics".into(), &resume[section], resume)))
        {
            let highlights = (0..entry.list("highlights").len()).map(|at| format!("/highlights/{at}"));
            let (place, mut room) = (format!("{section}: {}", joined(NAMING.map(|key| entry.text(key)), ", ")), 0);
            for field in ["/description", "/summary"].map(String::from).into_iter().chain(highlights) {
                let Some(text) = entry.pointer(&field).and_then(Value::as_str).filter(|it| !it.trim().is_empty())
                else {
                    continue;
                };
                if text.len() > room {
                    all.push(Passage { place: place.clone(), source, pointers: Vec::new(), texts: Vec::new() });
                    room = BYTES_AT_ONCE;
                }
                room = room.saturating_sub(text.len());
                let last = all.len() - 1;
                all[last].pointers.push(format!("{path}{field}"));
                all[last].texts.push(text);
            }
        }
    }
    all
}

impl Passage<'_> {
    fn check(&self, answer: &[String]) -> Result<(), String> {
        if answer.len() != self.texts.len() {
            return Err(format!("there must be {} texts, one for each that was given", self.texts.len()));
        }
        let facts = Facts::of([self.source]);
        (1..).zip(self.texts.iter().zip(answer)).try_for_each(|(number, (before, after))| {
            let checked = match after.trim().is_empty() {
                true => Err("it is empty".into()),
                false => facts::check_figures(before, after).and(facts.check_names(after)),
            };
            checked.map_err(|fault| format!("in text {number}, {fault}"))
        })
    }
}

pub(crate) async fn rewrite(cx: &Cx<'_>, resume: &Value, request: Request<'_>) -> Result<(Value, Vec<Change>)> {
    let instruction = request.instruction.trim();
    if !(1..=MAX_INSTRUCTION_BYTES).contains(&instruction.len()) {
        return Err(invalid(format!("the instruction must have from 1 to {MAX_INSTRUCTION_BYTES} bytes")));
    }
    schema::check(resume)?;
    let passages = passages(resume);
    if passages.len() > MAX_REQUESTS {
        return Err(ErrorKind::TooLarge.error(format!("a resume that is rewritten may have {MAX_REQUESTS} entries")));
    }
    let (model, budget) = cx.model_with_budget().await?;
    let inputs: Vec<Value> =
        passages.iter().map(|it| json!({"instruction": instruction, "entry": it.place, "texts": it.texts})).collect();
    let keys: Vec<String> = inputs
        .iter()
        .map(|input| ContentHash::of_parts([PROMPT, &model.name, &input.to_string()]).to_string())
        .collect();
    let mut answers = records::cached(cx, &keys).await?;
    let is_known = |at: &usize| answers.get(&keys[*at]).is_some_and(|texts| passages[*at].check(texts).is_ok());
    let missing: Vec<usize> = (0..keys.len()).filter(|at| !is_known(at)).collect();
    if !missing.is_empty() {
        records::count_use(cx, request.is_for_visitor).await?;
    }
    let (passages, keys, inputs, model, budget) = (&passages, &keys, &inputs, &*model, &budget);
    let asked: Vec<_> = (missing.iter().copied())
        .map(|at| async move {
            let answer =
                structured(model, PROMPT, &inputs[at], budget, |answer: &Answer| passages[at].check(&answer.texts))
                    .await;
            let place = toolyard_types::text::head(&passages[at].place, 200);
            let answer = answer.map_err(|error| toolyard_types::Error {
                message: format!("cannot rewrite {place}: {error}"),
                ..error
            })?;
            Ok::<_, toolyard_types::Error>((&keys[at], answer.texts))
        })
        .map(FutureExt::boxed)
        .collect();
    let mut asked = stream::iter(asked).buffer_unordered(REQUESTS_AT_ONCE);
    while let Some((key, texts)) = asked.next().await.transpose()? {
        // Kept at once, so that a second try after a failure pays only for the rest.
        records::keep_passage(cx, key, &texts).await?;
        answers.insert(key.clone(), texts);
        cx.progress.step(&format!("Rewriting: {} of {}", answers.len(), keys.len()));
    }
    let (mut after, mut changes) = (resume.clone(), Vec::new());
    for (passage, key) in passages.iter().zip(keys) {
        for ((pointer, before), text) in passage.pointers.iter().zip(&passage.texts).zip(&answers[key]) {
            if let Some(field) = after.pointer_mut(pointer).filter(|_| text != before) {
                *field = text.as_str().into();
                changes.push(Change { place: passage.place.clone(), before: before.to_string(), after: text.clone() });
            }
        }
    }
    if changes.is_empty() {
        records::forget(cx, keys).await?;
        let cause =
            if passages.is_empty() { "the resume has no summaries or highlights" } else { "the model changed nothing" };
        return Err(ErrorKind::Tool
            .error(cause)
            .hint("only prose is rewritten; for anything else, use toolyard resume edit"));
    }
    if !missing.is_empty() {
        records::add_to_gallery(cx, &request, ContentHash::of_parts(keys), &changes).await?;
    }
    Ok((after, changes))
}
