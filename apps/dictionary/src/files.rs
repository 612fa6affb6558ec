//! Imports and exports a language.

use std::path::Path;

use toolyard_app::Platform;
use toolyard_community::files::{self, Document, Format, rename_fields};
use toolyard_community::{Body, Book, Imported, Settings, off_the_runtime};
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
    let document = off_the_runtime(move || {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut document = Document::read(&name, &files::load(&path)?, &SHAPE)?;
        name_headwords(&mut document, &own_code)?;
        document.tidy(&SHAPE)
    })
    .await?;
    let sounds = recordings::beside(file, &document.rows);
    let book = LIBRARY.find_or_add(platform, &code, Settings::default()).await?;
    let imported = LIBRARY.import(platform, &book, document, prunes).await?;
    recordings::take_in(platform, &book, sounds).await?;
    Ok((book, imported))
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
