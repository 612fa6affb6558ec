//! The pages, the feed and the routes.

use askama::Template;
use serde_json::json;
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_community::web::{self, Asked, Place as _, Submission, SubmitForm, data, no_such_page, receipt, sent};
use toolyard_community::{Book, Reader, curate};
use toolyard_types::{Context, Result, text};

use crate::LIBRARY;
use crate::collection::{Collection, DIRECTORY, Item, PASSAGES, Results};
use crate::today::{self, Daily};

const FEED_DAYS: u64 = 30;
const MAX_GROUPS: usize = 100;

enum Place<'a> {
    Home,
    List(&'static Collection),
    Item(&'a Item),
    Submit(&'static Collection),
    History(&'static Collection),
}

impl web::Place for Place<'_> {
    fn title(&self) -> String {
        match self {
            Self::Home => "Quotes".into(),
            Self::List(collection) => collection.title.into(),
            Self::Item(item) => item.title(),
            Self::Submit(collection) => format!("Submit a {}", collection.shape.noun),
            Self::History(_) => "History".into(),
        }
    }

    fn path(&self) -> String {
        match self {
            Self::Home => "/apps/quotes".into(),
            Self::List(collection) => format!("/apps/quotes/{}", collection.code),
            Self::Item(item) => item.permalink(),
            Self::Submit(collection) => format!("{}/submit", Self::List(collection).path()),
            Self::History(collection) => format!("{}/history", Self::List(collection).path()),
        }
    }

    fn above(&self) -> Option<Self> {
        match self {
            Self::Home => None,
            Self::List(_) => Some(Self::Home),
            Self::Item(item) => Some(Self::List(item.collection)),
            Self::Submit(collection) | Self::History(collection) => Some(Self::List(collection)),
        }
    }
}

pub(crate) async fn answer(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    let (is_api, path) = visit.path.strip_prefix("api/").map_or((false, visit.path), |path| (true, path));
    let (area, rest) = path.split_once('/').unwrap_or((path, ""));
    let Some(collection) = [&PASSAGES, &DIRECTORY].into_iter().find(|collection| collection.code == area) else {
        return match path {
            _ if visit.body.is_some() => Err(no_such_page()),
            "" => home(platform).await,
            "feed.xml" => feed(platform, visit).await,
            "today" => {
                let daily = today::quote(platform).await?.ok_or_else(today::none_yet)?;
                Ok(if is_api { data(daily) } else { Page::Elsewhere(daily.quote.permalink()) })
            }
            _ => Err(no_such_page()),
        };
    };
    let book = &collection.book(platform).await?;
    let reader = Reader::of(platform, visit.caller, book).await?;
    match (visit.body.is_some(), rest) {
        (true, "submit") => {
            let Submission { fields, note } = sent(visit)?;
            Ok(data(receipt(&collection.submit(platform, &visit.caller.user, &fields, note).await?)))
        }
        (true, action) => curate::act(&LIBRARY, platform, visit, (book, reader), action).await,
        (false, "") => {
            let asked = Asked::of(visit);
            let (words, group) = (asked.text("q"), asked.text(collection.group));
            let found = collection.search(platform, words, group, visit.window).await?;
            Ok(match is_api {
                true => web::bare(&json!({"success": true, "data": found.items, "total": found.total})),
                false => list(visit, collection, (book, reader), [words, group], found),
            })
        }
        (false, "submit") => {
            let place = Place::Submit(collection);
            Ok(place.show(&SubmitForm { route: place.path(), shape: &collection.shape }, false))
        }
        (false, "history") => {
            curate::history(&LIBRARY, platform, visit, (book, reader), Place::History(collection)).await
        }
        (false, number) => {
            #[derive(Template)]
            #[template(path = "item.html")]
            struct Shown<'a> {
                item: &'a Item,
                base_url: &'a str,
                book: &'a Book,
                tools: Option<Html>,
            }
            let (shelf, number) = (LIBRARY.shelf(platform, book).await?, number.parse().map_err(|_| no_such_page())?);
            let (record, body) = shelf.seen(reader, number)?;
            let item = &Item { collection, number, body };
            if is_api {
                return Ok(data(item));
            }
            let base = Place::List(collection).path();
            let tools = reader.is_curator().then(|| curate::tools(&base, &collection.shape, record, &item.body, false));
            Ok(Place::Item(item).show(&Shown { item, base_url: visit.base_url, book, tools }, false))
        }
    }
}

async fn home(platform: &Platform) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "home.html")]
    struct Home {
        daily: Option<Daily>,
    }
    Ok(Place::Home.show(&Home { daily: today::quote(platform).await? }, false))
}

fn list(
    visit: &Visit<'_>,
    collection: &'static Collection,
    (book, reader): (&Book, Reader),
    [words, group]: [&str; 2],
    mut found: Results,
) -> Page {
    #[derive(Template)]
    #[template(path = "list.html")]
    struct List<'a> {
        collection: &'a Collection,
        book: &'a Book,
        base: String,
        is_curator: bool,
        words: &'a str,
        group: &'a str,
        found: Results,
    }
    if found.groups.len() > MAX_GROUPS {
        found.groups.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        found.groups.truncate(MAX_GROUPS);
    }
    let (place, has_more) = (Place::List(collection), found.total > visit.window.offset as usize + found.items.len());
    let page = List { collection, book, base: place.path(), is_curator: reader.is_curator(), words, group, found };
    place.show(&page, has_more)
}

async fn feed(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "feed.xml")]
    struct Feed<'a> {
        base_url: &'a str,
        updated: String,
        credit: String,
        days: Vec<Daily>,
    }
    let (days, credit) = (today::recent(platform, FEED_DAYS).await?, PASSAGES.book(platform).await?.credit());
    let updated = days.first().map_or_else(|| chrono::Utc::now().date_naive().to_string(), |daily| daily.date.clone());
    let mut feed = Feed { base_url: visit.base_url, updated, credit, days }.render().cannot("write the feed")?;
    // XML cannot hold these, even escaped.
    feed.retain(
        |letter| !matches!(letter, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
    );
    Ok(Page::File { media_type: "application/atom+xml; charset=utf-8", content: feed.into() })
}
