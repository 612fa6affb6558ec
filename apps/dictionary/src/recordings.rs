//! Pronunciations. An entry lists each with its speaker and their consent, and the sound itself is in a table.

use std::path::{Path, PathBuf};

use sea_orm::sea_query::OnConflict;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_app::{Page, Platform};
use toolyard_community::{Body, Book, Proposal, Record, files};
use toolyard_registry::approvals::{Answered, Approval};
use toolyard_store::apps::{Migration, part_of, table};
use toolyard_types::{Context, ErrorKind, Result};

use self::sound::{Column, Entity, Model};
use crate::dictionary::Dictionary;
use crate::entry::items;
use crate::routes::place::Place;
use crate::{LIBRARY, TABLES};

/// Of an entry, and of the folder beside an exported file.
pub(crate) const FIELD: &str = "recordings";
const MAX_BYTES: usize = 10 << 20;
#[rustfmt::skip]
const KINDS: [(&str, &str); 9] = [
    ("mp3", "audio/mpeg"), ("m4a", "audio/mp4"), ("mp4", "audio/mp4"), ("aac", "audio/aac"), ("ogg", "audio/ogg"),
    ("opus", "audio/ogg"), ("wav", "audio/wav"), ("flac", "audio/flac"), ("webm", "audio/webm"),
];

toolyard_store::table! {
    sound = "dictionary_recordings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub book: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub content: Vec<u8>,
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    /// A file's name.
    pub id: String,
    pub speaker: String,
    /// How the speaker agreed, and to what.
    pub consent: String,
    #[serde(default)]
    pub date: String,
}

pub(crate) fn migration() -> Migration {
    let mut recordings = table("dictionary_recordings", "*book *id content:bytes");
    Migration { tables: vec![recordings.foreign_key(&mut part_of(TABLES.books, "book")).take()], indexes: Vec::new() }
}

/// Its extension and its media type.
fn kind_of(content: &[u8]) -> Result<(&'static str, &'static str)> {
    if content.len() > MAX_BYTES {
        return Err(ErrorKind::TooLarge.error(format!("the recording passed the limit of {} MiB", MAX_BYTES >> 20)));
    }
    // WebM is a kind of Matroska, and is told from it only by the usual muxers' headers.
    let extension = infer::get(content).map(|kind| if kind.extension() == "mkv" { "webm" } else { kind.extension() });
    KINDS.into_iter().find(|(known, _)| Some(*known) == extension).ok_or_else(|| {
        ErrorKind::Usage.error("that is not a sound file").hint("send MP3, M4A, AAC, Ogg, WAV, FLAC or WebM")
    })
}

async fn keep(platform: &Platform, book: &Book, id: &str, content: Vec<u8>) -> Result<()> {
    let row = Model { book: book.id.clone(), id: id.into(), content }.into_active_model().reset_all();
    let unless_there = OnConflict::columns([Column::Book, Column::Id]).do_nothing().to_owned();
    let insert = Entity::insert(row).on_conflict(unless_there).exec_without_returning(platform.store().database());
    insert.await.cannot("store the recording").map(drop)
}

async fn content_of(platform: &Platform, book: &Book, id: &str) -> Result<Option<Vec<u8>>> {
    let row = Entity::find_by_id((book.id.clone(), id.to_owned())).one(platform.store().database()).await;
    Ok(row.cannot("read the recording")?.map(|row| row.content).filter(|content| !content.is_empty()))
}

async fn delete(platform: &Platform, book: &str, id: &str) -> Result<()> {
    let rows = Entity::delete_many().filter(Column::Book.eq(book)).filter(Column::Id.eq(id));
    rows.exec(platform.store().database()).await.cannot("delete the recording").map(drop)
}

/// Until it is approved, only curators can hear it.
pub(crate) async fn suggest(
    platform: &Platform,
    dictionary: &Dictionary,
    (asker, number): (&str, u32),
    [speaker, consent]: [&str; 2],
    content: &[u8],
) -> Result<Approval> {
    if asker.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in to add a recording"));
    }
    if speaker.is_empty() || consent.is_empty() {
        return Err(ErrorKind::Usage.error("a recording needs its `speaker`, and a note of their `consent`"));
    }
    let (book, id) = (dictionary.book(), format!("{}.{}", toolyard_store::new_id(), kind_of(content)?.0));
    let date = chrono::Utc::now().date_naive().to_string();
    let item = json!(Recording { id: id.clone(), speaker: speaker.into(), consent: consent.into(), date });
    let link = Place::Language(dictionary).below(&format!("{FIELD}/{id}"));
    let (proposal, from) = (Proposal::Append { number, field: FIELD.into(), item }, (asker, dictionary.reader));
    keep(platform, book, &id, content.into()).await?;
    let asked = LIBRARY.suggest(platform, &dictionary.index.shelf, from, proposal, &[], Some(link)).await;
    if asked.is_err() {
        delete(platform, &book.id, &id).await?;
    }
    asked
}

/// Deletes the sound that a suggestion came with, if any.
pub(crate) async fn discard(platform: &Platform, answered: Answered<'_>) -> Result<()> {
    match Proposal::of(answered)? {
        (book, Proposal::Append { field, item, .. }) if field == FIELD => {
            delete(platform, &book, item["id"].as_str().unwrap_or_default()).await
        }
        _ => Ok(()),
    }
}

/// For a speaker who withdraws their consent. Its row stays, empty, so that no import brings the sound back.
pub(crate) async fn erase(platform: &Platform, book: &Book, author: &str, number: u32, id: &str) -> Result<()> {
    let unwanted = id.to_owned();
    let unlist = move |_: &Record, body: &mut Body| {
        let listed = items(body.get(FIELD));
        let kept: Vec<_> = listed.iter().filter(|item| item["id"] != *unwanted).cloned().collect();
        match kept.len() {
            count if count == listed.len() => return Err(ErrorKind::NotFound.error("there is no such recording")),
            0 => body.shift_remove(FIELD),
            _ => body.insert(FIELD.into(), kept.into()),
        };
        Ok(())
    };
    LIBRARY.amend(platform, book, author, ("Erase a recording of", number), unlist).await?;
    delete(platform, &book.id, id).await?;
    keep(platform, book, id, Vec::new()).await
}

/// Anyone but a curator must name an entry that they can see, and that lists it.
pub(crate) async fn play(platform: &Platform, dictionary: &Dictionary, number: Option<u32>, id: &str) -> Result<Page> {
    let entry = number.and_then(|number| dictionary.entry(number));
    let may_hear = dictionary.reader.is_curator()
        || entry.is_some_and(|entry| entry.recordings().iter().any(|recording| recording.id == id));
    let content = if may_hear { content_of(platform, dictionary.book(), id).await? } else { None };
    let content = content.ok_or_else(|| ErrorKind::NotFound.error("there is no such recording"))?;
    Ok(Page::File { media_type: kind_of(&content)?.1, content })
}

/// For each recording that the rows list, its place beside `file`. An id that is not a plain name has none.
pub(crate) fn beside(file: &Path, rows: &[Body]) -> Vec<(String, PathBuf)> {
    let ids = rows.iter().flat_map(|row| items(row.get(FIELD))).filter_map(|item| item["id"].as_str());
    let is_plain = |id: &&str| {
        id.starts_with(|it: char| it.is_ascii_alphanumeric())
            && id.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
    };
    ids.filter(is_plain).map(|id| (id.into(), file.with_file_name(FIELD).join(id))).collect()
}

pub(crate) async fn take_in(platform: &Platform, book: &Book, sounds: Vec<(String, PathBuf)>) -> Result<()> {
    for (id, path) in sounds.iter().filter(|(_, path)| path.is_file() && !path.is_symlink()) {
        let content = files::load(path)?;
        kind_of(&content).map_err(|error| error.detail(format!("{}; the entries were imported", path.display())))?;
        keep(platform, book, id, content).await?;
    }
    Ok(())
}

pub(crate) async fn write_out(platform: &Platform, book: &Book, sounds: Vec<(String, PathBuf)>) -> Result<()> {
    for (id, path) in sounds {
        if let Some(content) = content_of(platform, book, &id).await? {
            let written =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, content));
            written.cannot(format_args!("write {}", path.display()))?;
        }
    }
    Ok(())
}
