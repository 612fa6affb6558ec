//! Brings a file's records into a book. What curators have done since the last import stays, unless the file has
//! changed the same field.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::{self, Display};

use rayon::prelude::*;
use serde::Serialize;
use toolyard_app::Platform;
use toolyard_store::OWNER_ID;
use toolyard_types::Result;

use crate::files::Document;
use crate::library::{parse, spell};
use crate::{ACCESS, Body, Book, Edit, Library, MODEL, Record, Shelf, text_of};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub removed: usize,
    /// In the file, and not brought back, since a curator has removed them.
    pub left_out: usize,
}

impl Display for Imported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} added, {} updated, {} unchanged", self.added, self.updated, self.unchanged)?;
        [(self.removed, "removed"), (self.left_out, "left out, as a curator has removed them")]
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, what)| write!(formatter, ", {count} {what}"))
    }
}

impl Library {
    /// With `prunes`, records that came from a file, and that this one lacks, are removed unless they are restricted.
    pub async fn import(&self, platform: &Platform, book: &Book, document: Document, prunes: bool) -> Result<Imported> {
        Ok(self.edit(platform, book, OWNER_ID, move |shelf| Ok(plan(shelf, &document, prunes))).await?.1)
    }
}

fn plan(shelf: &Shelf, document: &Document, prunes: bool) -> (Edit, Imported) {
    let spelt: Vec<String> = document.rows.par_iter().map(spell).collect();
    let columns: HashSet<&str> = document.rows.iter().flat_map(Body::keys).map(String::as_str).collect();
    let mut pairing =
        Pairing { rows: &document.rows, spelt: &spelt, columns: &columns, pairs: vec![None; spelt.len()] };
    // The first pass is for rows that are just as they were.
    let sure = [None].into_iter().chain(shelf.shape.identities.iter().copied().map(Some));
    let doubtful = pairing.pair(shelf.records.iter().map(AsRef::as_ref).collect(), sure);
    let is_sure: Vec<bool> = pairing.pairs.iter().map(Option::is_some).collect();
    let present = shelf.records.iter().filter(|record| record.body.is_some()).count();
    let is_an_edition = prunes
        || shelf.book.settings.files.contains(&document.name)
        || 2 * is_sure.iter().filter(|it| **it).count() >= present.min(spelt.len());
    let restricted = restrictions_of(shelf, &doubtful);
    let unpaired = pairing.pair(doubtful, shelf.shape.guesses.iter().copied().filter(|_| is_an_edition).map(Some));
    let pairs = pairing.pairs;
    // A row that is not known for sure may be any restricted record that is not, whichever it was paired with.
    let guarded = |record: Record, row: &Body| {
        let kin = (!restricted.is_empty()).then(|| kin_keys(shelf, row).find_map(|key| restricted.get(&key))).flatten();
        let open = kin.and_then(|_| record.body()).filter(|body| shelf.shape.guard(body).allows_model);
        match open.zip(kin) {
            Some((body, restriction)) => record.edited(Some(&body.into_iter().chain(restriction.clone()).collect())),
            None => record,
        }
    };
    let (mut counts, mut records) = (Imported::default(), Vec::new());
    for (((row, spelt), old), is_sure) in document.rows.iter().zip(spelt).zip(pairs).zip(is_sure) {
        let Some(old) = old else {
            counts.added += 1;
            let number = (shelf.records.len() + counts.added) as u32;
            records.push(guarded(Record { number, body: Some(spelt), ..Record::default() }, row));
            continue;
        };
        if old.body.is_none() {
            counts.left_out += 1;
            continue;
        }
        let is_same = [&old.body, &old.imported].into_iter().flatten().any(|known| *known == spelt);
        let updated = if is_same { None } else { merge(old, row, &columns) };
        *(if updated.is_some() { &mut counts.updated } else { &mut counts.unchanged }) += 1;
        records.extend(updated.map(|record| if is_sure { record } else { guarded(record, row) }));
    }
    let is_from_a_file =
        |old: &&Record| old.body.is_some() && parse(old.imported.as_ref()).is_none_or(|it| !it.is_empty());
    // An export lacks the restricted ones, and the file that brought one back would not restrict it.
    let is_open = |old: &&Record| old.body().is_some_and(|body| shelf.shape.guard(&body).allows_model);
    for old in unpaired.into_iter().filter(|_| prunes).filter(is_from_a_file).filter(is_open) {
        counts.removed += 1;
        records.push(Record { number: old.number, ..Record::default() });
    }
    let mut settings = shelf.book.settings.clone();
    settings.files.extend((!records.is_empty()).then(|| document.name.clone()));
    settings.meta.extend(document.meta.clone());
    (Edit { summary: format!("Import {}: {counts}", document.name), settings: Some(settings), records }, counts)
}

fn kin_keys(shelf: &Shelf, body: &Body) -> impl Iterator<Item = (&'static str, String)> {
    shelf.shape.kinship.iter().map(|field| (*field, text_of(body.get(*field)))).filter(|(_, text)| !text.is_empty())
}

/// The fields that restrict each of these records, by what its kin would share with it.
fn restrictions_of(shelf: &Shelf, records: &[&Record]) -> HashMap<(&'static str, String), Body> {
    let mut restrictions = HashMap::new();
    for body in records.iter().filter_map(|record| record.body()).filter(|body| !shelf.shape.guard(body).allows_model) {
        let own: Body = body.clone().into_iter().filter(|(name, _)| [ACCESS, MODEL].contains(&&**name)).collect();
        restrictions.extend(kin_keys(shelf, &body).map(|key| (key, own.clone())));
    }
    restrictions
}

struct Pairing<'a, 'shelf> {
    rows: &'a [Body],
    spelt: &'a [String],
    columns: &'a HashSet<&'a str>,
    /// For each row, the record that it is.
    pairs: Vec<Option<&'shelf Record>>,
}

impl<'shelf> Pairing<'_, 'shelf> {
    /// By each set of fields in turn, or for `None` by the whole row. Returns the records that are still free.
    fn pair(
        &mut self,
        mut free: Vec<&'shelf Record>,
        identities: impl Iterator<Item = Option<&'static [&'static str]>>,
    ) -> Vec<&'shelf Record> {
        let Self { rows, spelt, columns, pairs } = self;
        for identity in identities {
            if free.is_empty() || pairs.iter().all(Option::is_some) {
                break;
            }
            let keys_of = |record: &&Record| -> Vec<String> {
                let key = |json: &String| {
                    identity.map_or_else(|| Some(json.clone()), |it| key_of(&parse(Some(json))?, it, columns))
                };
                [&record.body, &record.imported].into_iter().flatten().filter_map(key).collect()
            };
            let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
            for (place, keys) in free.par_iter().map(keys_of).collect::<Vec<_>>().into_iter().enumerate() {
                keys.into_iter().for_each(|key| waiting.entry(key).or_default().push_back(place));
            }
            let mut left: Vec<Option<&Record>> = free.into_iter().map(Some).collect();
            for (place, pair) in pairs.iter_mut().enumerate().filter(|(_, pair)| pair.is_none()) {
                let key = identity.map_or_else(|| Some(spelt[place].clone()), |it| key_of(&rows[place], it, columns));
                if let Some(queue) = key.and_then(|key| waiting.get_mut(&key)) {
                    *pair = std::iter::from_fn(|| queue.pop_front()).find_map(|place| left[place].take());
                }
            }
            free = left.into_iter().flatten().collect();
        }
        free
    }
}

/// A field that the file has nowhere tells no records apart.
fn key_of(body: &Body, identity: &[&str], columns: &HashSet<&str>) -> Option<String> {
    let part = |field: &&str| match field.strip_suffix('!') {
        Some(needed) => Some(text_of(body.get(needed))).filter(|text| !text.is_empty()),
        None => Some(text_of(body.get(*field).filter(|_| columns.contains(field)))),
    };
    Some(identity.iter().map(part).collect::<Option<Vec<_>>>()?.join("\0"))
}

/// None if the record stays as it is. A restriction is never lifted by being left out.
fn merge(old: &Record, row: &Body, columns: &HashSet<&str>) -> Option<Record> {
    let before = old.body()?;
    let (mut body, mut base) = (before.clone(), parse(old.imported.as_ref()).unwrap_or_else(|| before.clone()));
    let is_restriction = |name: &str| [ACCESS, MODEL].contains(&name);
    base.retain(|name, _| {
        let stays = row.contains_key(name) || !columns.contains(&**name) || is_restriction(name);
        if !stays {
            body.shift_remove(name);
        }
        stays
    });
    for (name, value) in row {
        let is_blank_restriction = is_restriction(name) && text_of(Some(value)).is_empty();
        if !is_blank_restriction && base.insert(name.clone(), value.clone()).as_ref() != Some(value) {
            body.insert(name.clone(), value.clone());
        }
    }
    let imported = (base != body).then(|| spell(&base));
    (body != before).then(|| Record { body: Some(spell(&body)), imported, ..*old })
}
