//! Which page or route a request is for.

mod api;
mod pages;
pub(crate) mod place;

use serde::Deserialize;
use toolyard_app::off_the_runtime;
use toolyard_app::{Page, Platform, Visit};
use toolyard_community::files::Format;
use toolyard_community::web::{Asked, Submission, data, no_such_page, receipt, sent};
use toolyard_community::{Audience, Body, Reader, Settings, curate};
use toolyard_types::{ErrorKind, Result};

use self::place::Place;
use crate::dictionary::Dictionary;
use crate::files;
use crate::{LIBRARY, recordings, suggestions};

pub(crate) async fn answer(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    let (code, rest) = visit.path.split_once('/').unwrap_or((visit.path, ""));
    match code {
        "" => return pages::home(platform, visit).await,
        "api" => return api::answer(platform, visit, rest).await,
        _ => {}
    }
    let dictionary = match Dictionary::open(platform, visit.caller, code).await {
        // A member who follows a link is asked to sign in. So is anyone, for any code, which gives nothing away.
        Err(error) if error.kind == ErrorKind::NotFound && visit.caller.user.is_empty() && visit.body.is_none() => {
            return Err(ErrorKind::Unauthenticated.error("sign in first"));
        }
        opened => opened?,
    };
    let (area, rest) = rest.split_once('/').unwrap_or((rest, ""));
    match visit.body {
        Some(body) => change(platform, visit, &dictionary, area, body).await,
        None => show(platform, visit, &dictionary, area, rest).await,
    }
}

async fn show(platform: &Platform, visit: &Visit<'_>, dictionary: &Dictionary, area: &str, rest: &str) -> Result<Page> {
    match area {
        "" => pages::language(visit, dictionary, None),
        "letters" => pages::language(visit, dictionary, Some(rest)),
        "words" => pages::word(dictionary, rest),
        "entries" => pages::entry(visit, dictionary, rest.parse().map_err(|_| no_such_page())?),
        "translate" => Ok(pages::translate(dictionary)),
        "suggest" => Ok(pages::suggest(dictionary)),
        "settings" => pages::settings(platform, dictionary).await,
        "history" => {
            curate::history(
                &LIBRARY,
                platform,
                visit,
                (dictionary.book(), dictionary.reader),
                Place::History(dictionary),
            )
            .await
        }
        recordings::FIELD => recordings::play(platform, dictionary, Asked::of(visit).number("entry")?, rest).await,
        _ => {
            let format = Format::of_name(area).filter(|_| area.starts_with("export.")).ok_or_else(no_such_page)?;
            // A file travels further than its reader.
            let open = Dictionary { reader: Reader::ANYONE, ..dictionary.clone() };
            let text = off_the_runtime(move || files::export(&open, &files::rows(&open), format)).await?;
            Ok(Page::File { media_type: format.media_type(), content: text.into() })
        }
    }
}

async fn change(
    platform: &Platform,
    visit: &Visit<'_>,
    dictionary: &Dictionary,
    action: &str,
    body: &[u8],
) -> Result<Page> {
    let (book, user) = (dictionary.book(), visit.caller.user.as_str());
    match action {
        "suggest" => {
            let Submission { fields, note } = sent(visit)?;
            Ok(data(receipt(&suggestions::add(platform, dictionary, user, &fields, note).await?)))
        }
        "improve" => {
            #[derive(Deserialize)]
            struct Improve {
                number: u32,
                #[serde(flatten)]
                improvement: suggestions::Improvement,
            }
            let Improve { number, improvement } = sent(visit)?;
            Ok(data(receipt(&suggestions::improve(platform, dictionary, (user, number), improvement).await?)))
        }
        recordings::FIELD => {
            let asked = Asked::of(visit);
            let (number, notes) =
                (asked.number("entry")?.unwrap_or(0), ["speaker", "consent"].map(|it| asked.text(it)));
            Ok(data(receipt(&recordings::suggest(platform, dictionary, (user, number), notes, body).await?)))
        }
        "erase" => {
            #[derive(Deserialize)]
            struct Erase {
                number: u32,
                id: String,
            }
            dictionary.reader.need_curator()?;
            let Erase { number, id } = sent(visit)?;
            recordings::erase(platform, book, user, number, &id).await.map(data)
        }
        "settings" => {
            #[derive(Deserialize)]
            #[serde(deny_unknown_fields)]
            struct Chosen {
                access: Option<Audience>,
                model: Option<bool>,
                #[serde(default)]
                meta: Body,
            }
            dictionary.reader.need_curator()?;
            let Chosen { access, model, meta } = sent(visit)?;
            let change = move |settings: &mut Settings| settings.choose(access, model, &meta);
            LIBRARY.change_settings(platform, book, user, change).await.map(data)
        }
        _ => curate::act(&LIBRARY, platform, visit, (book, dictionary.reader), action).await,
    }
}
