//! Imports and exports a language.

use std::collections::HashMap;
use std::path::Path;

use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_community::files::{self, Document, Format, rename_fields};
use toolyard_community::{Audience, Body, Book, Imported, Reader, Settings, text_of};
use toolyard_types::{ErrorKind, Result, text};

use crate::dictionary::Dictionary;
use crate::entry::SHAPE;
use crate::{LIBRARY, recordings};

pub(crate) async fn import(platform: &Platform, file: &Path, code: &str, prunes: bool) -> Result<(Book, Imported)> {
    let code = code.trim().to_lowercase();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    if !(1..=60).contains(&code.len()) || !code.chars().all(is_plain) || code == "api" {
        let error = ErrorKind::Usage.error(format!("`{}` cannot be a language's code", text::head(&code, 100)));
        return Err(error.hint("use up to 60 letters, digits, - and _, such as kuku_yalanji"));
    }
    let (path, own_code) = (file.to_owned(), code.clone());
    let mut document = off_the_runtime(move || {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut document = Document::read(&name, &files::load(&path)?, &SHAPE)?;
        name_headwords(&mut document, &own_code)?;
        document.tidy(&SHAPE)
    })
    .await?;
    let sounds = recordings::beside(file, &document.rows);
    let book = LIBRARY.find_or_add(platform, &code, Settings::default()).await?;
    put_back_hidden(platform, &book, &mut document).await?;
    let imported = LIBRARY.import(platform, &book, document, prunes).await?;
    recordings::take_in(platform, &book, sounds).await?;
    Ok((book, imported))
}

/// An export lacks the names of restricted entries, and importing it must not take them out of the dictionary.
async fn put_back_hidden(platform: &Platform, book: &Book, document: &mut Document) -> Result<()> {
    let shelf = LIBRARY.shelf(platform, book).await?;
    let stored = || shelf.records.iter().filter_map(|record| Some((record.number, record.body()?)));
    if stored().all(|(_, body)| SHAPE.guard(&body).audience == Audience::Public) {
        return Ok(());
    }
    let mut abridged: HashMap<String, Vec<(Body, Body)>> = HashMap::new();
    for standing in [Audience::Public, Audience::Members] {
        let dictionary = Dictionary::of(platform, book, Reader { standing, is_model: false }).await?;
        for (number, whole) in stored() {
            if let Some(shown) = dictionary.entry(number).filter(|shown| shown.body != whole) {
                abridged.entry(shown.word()).or_default().push((shown.body, whole));
            }
        }
    }
    for row in &mut document.rows {
        for (shown, whole) in abridged.get(&text_of(row.get("word"))).into_iter().flatten() {
            let is_namesake = ["translations", "definitions"]
                .iter()
                .all(|it| row.get(*it) != shown.get(*it) || !row.contains_key(*it));
            for (field, value) in whole.iter().filter(|(field, value)| !is_namesake && shown.get(*field) != Some(value))
            {
                if row.get(field) == shown.get(field) {
                    row.insert(field.clone(), value.clone());
                }
            }
        }
    }
    Ok(())
}

/// In one shape of file, the headword's field has the language's name, and stands beside `English`.
fn name_headwords(document: &mut Document, code: &str) -> Result<()> {
    let means = |name: &String, wanted: &str| SHAPE.field_called(name).is_some_and(|field| field.name == wanted);
    if document.rows.iter().any(|row| row.keys().any(|name| means(name, "word"))) {
        return Ok(());
    }
    let mut unknown: Vec<&String> = Vec::new();
    for name in document.rows.iter().take(1000).flat_map(Body::keys) {
        let is_a_count = ["id", "no", "#", "number"].iter().any(|count| name.eq_ignore_ascii_case(count));
        unknown.extend((SHAPE.field_called(name).is_none() && !is_a_count && !unknown.contains(&name)).then_some(name));
    }
    let is_the_code = |name: &&&String| name.to_lowercase().replace([' ', '-'], "_") == code.replace('-', "_");
    let language = match (unknown.iter().find(is_the_code), &unknown[..]) {
        (_, []) => return Ok(()),
        (Some(name), _) | (None, [name]) => (*name).clone(),
        (None, several) => {
            let names = several.iter().take(5).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let error = ErrorKind::Usage.error(format!("{} could have its words in any of {names}", document.name));
            return Err(error.bounded().hint("rename that column to `word`, or give its name as --lang"));
        }
    };
    for row in &mut document.rows {
        if let Some(word) = row.shift_remove(&language) {
            row.shift_insert(0, "word".into(), word);
        }
        rename_fields(row, &SHAPE);
    }
    document.meta.entry("name").or_insert(language.into());
    Ok(())
}

/// The entries, in the order that they came in.
pub(crate) fn rows(dictionary: &Dictionary) -> Vec<Body> {
    let numbers = 1..=dictionary.index.shelf.records.len() as u32;
    numbers.filter_map(|number| Some(dictionary.entry(number)?.body)).collect()
}

pub(crate) fn export(dictionary: &Dictionary, rows: &[Body], format: Format) -> Result<String> {
    files::write(format, &SHAPE, &dictionary.book().settings.meta, "words", rows)
}
