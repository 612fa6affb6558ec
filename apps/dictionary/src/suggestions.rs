//! A suggested word, and MobTranslate's "improvement" to one.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolyard_app::Platform;
use toolyard_community::web::Place as _;
use toolyard_community::{Body, Kind, Proposal, text_of, texts_of};
use toolyard_registry::approvals::Approval;
use toolyard_types::{ErrorKind, Result};

use crate::LIBRARY;
use crate::dictionary::Dictionary;
use crate::entry::{SHAPE, items};
use crate::routes::place::Place;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Topic {
    Definition,
    Translation,
    Example,
    Pronunciation,
    Grammar,
    CulturalContext,
    Etymology,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Improvement {
    improvement_type: Topic,
    /// Text. An example may be an object, with `english` and the language's code.
    suggested_value: Value,
    /// Another field than the type implies, such as `word` or `type`.
    field_name: Option<String>,
    /// The item of a list that it replaces. Without it, the list gains one.
    current_value: Option<Value>,
    improvement_reason: Option<String>,
    supporting_references: Option<Vec<String>>,
}

/// A page shows each part of a structured item by itself, such as an example and its English.
fn part_saying<'a>(item: &'a mut Value, text: &str) -> Option<&'a mut Value> {
    match text_of(Some(item)) == text {
        true => Some(item),
        false => item.as_object_mut()?.values_mut().find(|part| text_of(Some(part)) == text),
    }
}

pub(crate) async fn improve(
    platform: &Platform,
    dictionary: &Dictionary,
    (asker, number): (&str, u32),
    improvement: Improvement,
) -> Result<Approval> {
    let Improvement { improvement_type: topic, suggested_value: value, field_name, current_value, .. } = improvement;
    let shelf = &dictionary.index.shelf;
    let entry = dictionary.entry(number).ok_or_else(|| shelf.no_such_record())?;
    let usual = ["definitions", "translations", "examples", "phonemic", "grammar", "cultural_context", "etymology"];
    let name = field_name.as_deref().filter(|name| !name.is_empty()).unwrap_or(usual[topic as usize]);
    let field = SHAPE.asked_field(SHAPE.field_called(name).map_or(name, |field| field.name))?;
    if texts_of(Some(&value)).is_empty() {
        return Err(ErrorKind::Usage.error("`suggested_value` is empty"));
    }
    let value = value.as_str().map_or_else(|| value.clone(), |text| text.trim().into());
    let (current, stored) = (text_of(current_value.as_ref()), entry.body.get(field.name));
    let replace = |after| Proposal::Replace {
        number,
        field: field.name.into(),
        before: stored.cloned().unwrap_or_default(),
        after,
    };
    let stale =
        || ErrorKind::Conflict.error(format!("the entry's `{}` does not have that `current_value`", field.name));
    let proposal = match field.is_list() {
        true if current.is_empty() => Proposal::Append { number, field: field.name.into(), item: value },
        true => {
            let mut list = items(stored).to_vec();
            *list.iter_mut().find_map(|item| part_saying(item, &current)).ok_or_else(stale)? = value;
            replace(list.into())
        }
        false if !current.is_empty() && current != text_of(stored) => return Err(stale()),
        // A second account stands beside the first.
        false if current.is_empty() && field.kind == Kind::Prose && !text_of(stored).is_empty() => {
            replace(format!("{}\n\n{}", text_of(stored), text_of(Some(&value))).into())
        }
        false => replace(value),
    };
    let notes =
        improvement.improvement_reason.into_iter().chain(improvement.supporting_references.into_iter().flatten());
    let (notes, link) = (notes.collect::<Vec<_>>(), Place::Entry(dictionary, entry.word(), number).path());
    LIBRARY.suggest(platform, shelf, (asker, dictionary.reader), proposal, &notes, Some(link)).await
}

pub(crate) async fn add(
    platform: &Platform,
    dictionary: &Dictionary,
    asker: &str,
    fields: &Body,
    note: String,
) -> Result<Approval> {
    LIBRARY.submit(platform, &dictionary.index.shelf, (asker, dictionary.reader), fields, note).await
}
