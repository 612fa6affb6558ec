//! Applies a patch, which is a partial resume. docs/resume.md has the rules.

use std::collections::HashSet;

use serde_json::{Map, Value};
use toolyard_types::{ErrorKind, Result, text};

use super::{Loose, first_day, invalid, joined, schema};
use crate::jobs::skills;

const DELETE: &str = "_delete";
const RENAME: &str = "_rename";
/// Each is compared with every entry of its list.
const MAX_ENTRIES: usize = 1000;

type Members = Map<String, Value>;

pub(crate) fn apply(resume: &Value, patch: &Value) -> Result<Value> {
    let members = patch.as_object().ok_or_else(|| invalid("a patch must be a JSON object"))?;
    let mut once = resume.clone();
    merge_members(&mut once, members)?;
    // Entries of one patch can take each other's targets, which only a second pass shows.
    let mut twice = once.clone();
    merge_members(&mut twice, members)?;
    if is_written_differently(&once, &twice) {
        let error = invalid("the patch is ambiguous: its entries act on each other, or on more than one target");
        return Err(error.hint("name each target in full, with its startDate, or make one patch for each change"));
    }
    super::check_size(once.to_string().len())?;
    schema::check(&once)
        .map_err(|error| toolyard_types::Error { message: format!("after the edit, {error}"), ..error })?;
    Ok(once)
}

/// Equal values can still have their keys in another order.
fn is_written_differently(left: &Value, right: &Value) -> bool {
    super::pretty(left) != super::pretty(right)
}

fn is_deletion(value: &Value) -> bool {
    value.is_null() || value[DELETE] == true
}

fn merge_members(target: &mut Value, patch: &Members) -> Result<()> {
    if let Some(other) = patch.get(DELETE).filter(|flag| !flag.is_boolean()) {
        return Err(invalid(format!("{DELETE} must be true, not {}", text::head(&other.to_string(), 60))));
    }
    if !target.is_object() {
        *target = Members::new().into();
    }
    let Value::Object(members) = target else { return Ok(()) };
    for (key, change) in patch.iter().filter(|(key, _)| *key != DELETE && *key != RENAME) {
        let is_of_an_entry = change.as_object().is_some_and(|fields| fields.keys().any(|field| field != DELETE));
        if is_of_an_entry && members.get(key).is_some_and(Value::is_array) {
            return Err(invalid(format!("{key} is a list")).hint("put the entry in square brackets"));
        }
        if is_deletion(change) {
            members.shift_remove(key);
            continue;
        }
        let (is_new, member) = (!members.contains_key(key), members.entry(key).or_insert(Value::Null));
        match change {
            Value::Object(changes) => merge_members(member, changes)?,
            Value::Array(changes) => {
                let mut items = if let Value::Array(items) = member.take() { items } else { Vec::new() };
                merge_list(key, &mut items, changes)?;
                *member = items.into();
            }
            plain => *member = plain.clone(),
        }
        // Deleting from a section that is not there must not make one.
        let is_hollow = member.as_array().is_some_and(Vec::is_empty) || member.as_object().is_some_and(Map::is_empty);
        if is_new && is_hollow {
            members.shift_remove(key);
        }
    }
    Ok(())
}

/// The form in which two spellings of one name are equal.
fn folded(list: &str, value: &Value) -> String {
    match value.as_str() {
        Some(skill) if list == "skills" || list == "keywords" => skills::key(skill),
        Some(text) => text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(),
        None => value.to_string(),
    }
}

fn merge_list(list: &str, items: &mut Vec<Value>, changes: &[Value]) -> Result<()> {
    if changes.len() > MAX_ENTRIES {
        return Err(ErrorKind::TooLarge.error(format!("a patch may have {MAX_ENTRIES} entries in a list")));
    }
    let mut plain: HashSet<String> = items.iter().filter(|it| !it.is_object()).map(|it| folded(list, it)).collect();
    for change in changes {
        match change {
            Value::Object(members) if let Some(unwanted) = members.get(DELETE).filter(|it| it.is_string()) => {
                let unwanted = folded(list, unwanted);
                items.retain(|item| folded(list, item) != unwanted);
                plain.remove(&unwanted);
            }
            Value::Object(members) => merge_entry(list, items, members)?,
            _ if plain.insert(folded(list, change)) => items.push(change.clone()),
            _ => {}
        }
    }
    Ok(())
}

/// The fields that name an entry, and those that tell apart two entries of one name.
fn identity(list: &str, entry: &Members) -> (&'static [&'static str], &'static [&'static str]) {
    match list {
        "work" => (&["name", "position"], &[]),
        "volunteer" => (&["organization", "position"], &[]),
        "education" => (&["institution", "area"], &["studyType"]),
        "profiles" => (&["network"], &[]),
        "languages" => (&["language"], &[]),
        _ if entry.contains_key("title") => (&["title"], &["date"]),
        _ if entry.contains_key("name") => (&["name"], &["date"]),
        _ => (&["id"], &[]),
    }
}

fn merge_entry(list: &str, items: &mut Vec<Value>, change: &Members) -> Result<()> {
    let (is_deleted, mut change) = (change.get(DELETE) == Some(&true.into()), change.clone());
    let (names, _) = identity(list, &change);
    if !names.iter().any(|name| change.get(*name).is_some_and(|it| !it.is_null())) {
        let mut entry = Value::Null;
        merge_members(&mut entry, &change)?;
        // In a section of the schema, such an entry is a change that has lost its target.
        if is_deleted || !schema::RESUME.faults(&serde_json::json!({list: 0})).is_empty() {
            let wanted = if names == ["id"] { "name or title".into() } else { names.join(" or ") };
            return Err(invalid(format!("an entry for {list} needs its {wanted}, to say which one is meant")));
        }
        items.extend((!items.contains(&entry)).then_some(entry));
        return Ok(());
    }
    let (mut place, renamed) = (find(list, items, &change, is_deleted)?, change.get(RENAME).cloned());
    if is_deleted {
        place.filter(|place| !contradicts(list, &change, &items[*place])).map(|place| items.remove(place));
        return Ok(());
    }
    let renamed = renamed.map(serde_json::from_value::<Members>).transpose();
    let renamed = renamed.map_err(|_| invalid(format!("{RENAME} must be an object of the new values")))?;
    if let (Some(renamed), None) = (&renamed, place) {
        change.extend(renamed.clone());
        let missing = || invalid(format!("{list} has no such entry to rename"));
        place = Some(find(list, items, &change, true)?.ok_or_else(missing)?);
    }
    let entry = match place {
        Some(place) => {
            // The patch's spelling of a name only finds the entry.
            change.retain(|key, value| !(names.contains(&key.as_str()) && !value.is_null()));
            &mut items[place]
        }
        None => items.push_mut(Value::Null),
    };
    merge_members(entry, &change)?;
    merge_members(entry, &renamed.unwrap_or_default())
}

/// A deletion that describes an entry otherwise is of another one.
fn contradicts(list: &str, change: &Members, entry: &Value) -> bool {
    change.iter().filter(|(key, said)| said.is_string() && entry[key].is_string()).any(|(key, said)| {
        match key.to_lowercase().ends_with("date") {
            true => !may_be_one_date(entry.text(key), said.as_str().unwrap_or_default()),
            false => folded(list, said) != folded(list, &entry[key]),
        }
    })
}

/// `2020` may be `2020-03`.
fn may_be_one_date(one: &str, other: &str) -> bool {
    !one.is_empty() && !other.is_empty() && (one.starts_with(other) || other.starts_with(one))
}

/// Unless it `is_exact`, a start date that overlaps an entry's time is taken as a correction of it.
fn find(list: &str, items: &[Value], change: &Members, is_exact: bool) -> Result<Option<usize>> {
    let (names, marks) = identity(list, change);
    let given = |keys: &'static [&'static str]| -> Vec<(&str, String)> {
        keys.iter().filter_map(|key| Some((*key, folded(list, change.get(*key).filter(|it| !it.is_null())?)))).collect()
    };
    let (names, marks, start) = (given(names), given(marks), change.get("startDate").and_then(Value::as_str));
    let mut places: Vec<usize> = (0..items.len())
        .filter(|at| names.iter().all(|(key, name)| folded(list, &items[*at][*key]) == *name))
        .filter(|at| marks.iter().all(|(key, it)| items[*at].get(*key).is_none_or(|own| folded(list, own) == *it)))
        .collect();
    if let Some(start) = start {
        let starts_then = |at: &usize| items[*at].text("startDate") == start;
        let starts_about_then = |at: &usize| may_be_one_date(items[*at].text("startDate"), start);
        let end = change.get("endDate").and_then(Value::as_str).unwrap_or(start);
        if places.iter().any(starts_then) {
            places.retain(starts_then);
        } else if is_exact || places.iter().any(starts_about_then) {
            places.retain(starts_about_then);
        } else {
            places.retain(|at| overlaps(&items[*at], start, end));
        }
    }
    if let [] | [_] = places[..] {
        return Ok(places.pop());
    }
    let shown = ["name", "organization", "institution", "title", "network", "position", "studyType", "startDate"];
    let found = places.iter().take(10).map(|at| joined(shown.map(|key| items[*at].text(key)), ", "));
    Err(invalid(format!("the patch is ambiguous: {} entries of {list} fit it", places.len()))
        .detail(text::head(&found.collect::<Vec<_>>().join("\n"), 2000))
        .hint("add what tells them apart, such as position or startDate"))
}

fn overlaps(entry: &Value, start: &str, end: &str) -> bool {
    let is_before =
        |end: &str, start: &str| first_day(end).zip(first_day(start)).is_some_and(|(end, next)| end <= next);
    !is_before(entry.text("endDate"), start) && !is_before(end, entry.text("startDate"))
}

#[cfg(test)]
#[path = "edit_tests.rs"]
mod tests;
