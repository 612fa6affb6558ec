//! Both generations of MobTranslate's routes. Its JSON shapes are here alone.

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::{Page, Platform, Visit};
use toolyard_community::web::{Asked, bare, no_such_page, receipt, sent};
use toolyard_types::{Error, Json, Result, Scope};

use crate::dictionary::{self, Dictionary, split_id};
use crate::entry::Entry;
use crate::index::search::Side;
use crate::index::spelling;
use crate::suggestions;
use crate::translate::{Direction, translate};

/// The greatest `limit`, in the first generation and in the second.
const LIMITS: (u32, u32) = (1000, 100);

struct Paging {
    page: usize,
    limit: usize,
}

impl Paging {
    fn of(asked: &Asked, usual: u32, greatest: u32) -> Result<Self> {
        let limit = asked.number("limit")?.unwrap_or(usual).clamp(1, greatest) as usize;
        Ok(Self { page: asked.number("page")?.unwrap_or(1).max(1) as usize, limit })
    }

    fn skip(&self) -> usize {
        (self.page - 1) * self.limit
    }

    fn entries(&self, dictionary: &Dictionary, numbers: &[u32]) -> Vec<Entry> {
        dictionary.entries(numbers.iter().copied().skip(self.skip()).take(self.limit))
    }

    /// `names` are those of the count of pages, and of whether there is a next and a previous one.
    fn json(&self, total: usize, [pages, next, previous]: [&str; 3]) -> Value {
        let (Self { page, limit }, count) = (self, total.div_ceil(self.limit));
        json!({"total": total, "page": page, "limit": limit, pages: count, next: *page < count, previous: *page > 1})
    }

    fn first(&self, total: usize) -> Value {
        self.json(total, ["totalPages", "hasNext", "hasPrev"])
    }

    fn second(&self, total: usize) -> Value {
        self.json(total, ["total_pages", "has_next", "has_previous"])
    }
}

/// `path` is what follows `api/`.
pub(super) async fn answer(platform: &Platform, visit: &Visit<'_>, path: &str) -> Result<Page> {
    let (parts, asked): (Vec<&str>, _) = (path.trim_end_matches('/').splitn(4, '/').collect(), Asked::of(visit));
    let answer = match (visit.body, &parts[..]) {
        (None, ["dictionaries", rest @ ..]) => {
            first_generation(platform, visit, &asked, rest).await.map(|it| bare(&it))
        }
        (None, ["v2", "public", rest @ ..]) => {
            second_generation(platform, visit, &asked, rest).await.map(|it| bare(&it))
        }
        (Some(_), ["translate", code]) => translation(platform, visit, code).await,
        (Some(_), ["v2", "words", id, "improvements"]) => improvement(platform, visit, id).await,
        _ => Err(no_such_page()),
    };
    Ok(answer.unwrap_or_else(|Error { kind, message, hint, .. }| {
        Page::Failed(kind, Json::of(&json!({"success": false, "error": message, "hint": hint})))
    }))
}

fn found(dictionary: &Dictionary, text: &str) -> Result<Vec<u32>> {
    match text {
        "" => Ok(dictionary.numbers().collect()),
        _ => Ok(dictionary.search(text, Side::All)?.into_iter().map(|(_, number)| number).collect()),
    }
}

async fn first_generation(platform: &Platform, visit: &Visit<'_>, asked: &Asked, path: &[&str]) -> Result<Value> {
    let Some((code, rest)) = path.split_first() else {
        let books = crate::LIBRARY.open_all(platform, visit.caller).await?;
        let all: Vec<Value> = books.iter().map(|(book, _)| json!({"code": book.code, "meta": meta_of(book)})).collect();
        return Ok(json!({"success": true, "count": all.len(), "data": all}));
    };
    let dictionary = Dictionary::open(platform, visit.caller, code).await?;
    let described = |entries: &[Entry]| entries.iter().map(|entry| dictionary.json(entry)).collect::<Vec<_>>();
    let (meta, search, letter) = (meta_of(dictionary.book()), asked.text("search"), asked.text("letter"));
    let (mut numbers, usual) = match rest {
        [] => (found(&dictionary, search)?, 50),
        ["words"] => (if letter.is_empty() { found(&dictionary, "")? } else { dictionary.under(letter) }, 100),
        ["words", word] => {
            let entry = dictionary.look_up(word).0.first().and_then(|number| dictionary.entry(*number));
            let entry = entry.ok_or_else(|| dictionary.index.shelf.no_such_record())?;
            let related = described(&dictionary.related(&entry));
            return Ok(
                json!({"success": true, "meta": meta, "data": dictionary.json(&entry), "relatedWords": related}),
            );
        }
        _ => return Err(no_such_page()),
    };
    let (sorts, orders) = (["word", "type"], ["asc", "desc"]);
    let (sort, order) = (asked.choice("sortBy", &sorts)?, asked.choice("sortOrder", &orders)?);
    let card = |number: &u32| &dictionary.index.cards[*number as usize];
    // A search keeps its best match first, unless it is told how to sort.
    match sorts[sort] {
        "type" => numbers.sort_by_key(|number| &card(number).class),
        _ if !search.is_empty() && !asked.text("sortBy").is_empty() => {
            numbers.sort_by_key(|number| &card(number).places)
        }
        _ => {}
    }
    if orders[order] == "desc" {
        numbers.reverse();
    }
    let paging = Paging::of(asked, usual, LIMITS.0)?;
    Ok(json!({
        "success": true,
        "meta": meta,
        "data": described(&paging.entries(&dictionary, &numbers)),
        "pagination": paging.first(numbers.len()),
        "filters": {"search": search, "letter": letter, "sortBy": sorts[sort], "sortOrder": orders[order]},
    }))
}

fn meta_of(book: &toolyard_community::Book) -> Value {
    let mut meta = book.settings.meta.clone();
    meta.entry("name").or_insert_with(|| book.name().into());
    meta.into()
}

fn language_of(dictionary: &Dictionary) -> Value {
    let (book, mut described) = (dictionary.book(), meta_of(dictionary.book()));
    (described["id"], described["code"]) = (json!(book.code), json!(book.code));
    described["word_count"] = dictionary.numbers().count().into();
    described
}

fn word_of(dictionary: &Dictionary, entry: &Entry) -> Value {
    let (book, mut word) = (dictionary.book(), Value::from(dictionary.json(entry)));
    (word["word_class"], word["is_verified"]) = (entry.text("type").into(), entry.is_verified().into());
    (word["dictionary_id"], word["dictionary_code"]) = (json!(book.code), json!(book.code));
    word["attribution"] = book.credit().into();
    word
}

async fn second_generation(platform: &Platform, visit: &Visit<'_>, asked: &Asked, path: &[&str]) -> Result<Value> {
    let open = async |code: &str| Dictionary::open(platform, visit.caller, code).await;
    Ok(match path {
        ["spec"] => serde_json::from_str(include_str!("spec.json")).unwrap_or_default(),
        ["search"] => {
            let sides = [Side::All, Side::Word, Side::Definition, Side::Translation];
            let side = sides[asked.choice("type", &["all", "word", "definition", "translation"])?];
            let code =
                Some(asked.text("dictionary_code")).filter(|it| !it.is_empty()).unwrap_or(asked.text("dictionary_id"));
            if asked.text("q").is_empty() {
                return Err(toolyard_types::ErrorKind::Usage.error("`q` is needed"));
            }
            let (all, paging) =
                (Dictionary::all(platform, visit.caller, code).await?, Paging::of(asked, 20, LIMITS.1)?);
            let found = dictionary::search(&all, asked.text("q"), side, paging.skip(), paging.limit)?;
            let result = |(dictionary, kind, entry): &(&Dictionary, _, Entry)| {
                let mut word = word_of(dictionary, entry);
                word["match"] = json!(kind);
                word
            };
            let results: Vec<Value> = found.hits.iter().map(result).collect();
            json!({"query": asked.text("q"), "results": results, "pagination": paging.second(found.total)})
        }
        ["dictionaries"] => {
            let (all, paging) = (Dictionary::all(platform, visit.caller, "").await?, Paging::of(asked, 50, LIMITS.1)?);
            let shown: Vec<Value> = all.iter().skip(paging.skip()).take(paging.limit).map(language_of).collect();
            json!({"dictionaries": shown, "pagination": paging.second(all.len())})
        }
        ["dictionaries", rest] if let Some(code) = rest.strip_suffix("/words") => {
            let (dictionary, paging) = (open(code).await?, Paging::of(asked, 50, LIMITS.1)?);
            let (mut numbers, class) =
                (found(&dictionary, asked.text("search"))?, spelling::exact(asked.text("word_class")));
            let needs_verified = asked.choice("verified_only", &["false", "0", "true", "1"])? > 1;
            if needs_verified || !class.is_empty() {
                numbers.retain(|number| {
                    let card = &dictionary.index.cards[*number as usize];
                    (class.is_empty() || card.class == class) && (card.is_verified || !needs_verified)
                });
            }
            let words: Vec<Value> =
                paging.entries(&dictionary, &numbers).iter().map(|it| word_of(&dictionary, it)).collect();
            json!({"words": words, "pagination": paging.second(numbers.len())})
        }
        ["dictionaries", code] => language_of(&open(code).await?),
        ["words", id] => {
            let (code, number) = split_id(id)?;
            let dictionary = open(code).await?;
            word_of(&dictionary, &dictionary.entry(number).ok_or_else(|| dictionary.index.shelf.no_such_record())?)
        }
        _ => return Err(no_such_page()),
    })
}

async fn translation(platform: &Platform, visit: &Visit<'_>, code: &str) -> Result<Page> {
    #[derive(Default, Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Mode {
        #[default]
        Translate,
        Chat,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Request {
        text: String,
        mode: Mode,
        direction: Direction,
        stream: bool,
    }
    let (dictionary, caller) = (Dictionary::open(platform, visit.caller, code).await?, visit.caller);
    let Request { text, mode, direction, stream } = sent(visit)?;
    let payer = caller.has(Scope::Run).then_some(caller.user.as_str());
    let done = translate(platform, &dictionary, payer, &text, direction).await?;
    let text = if mode == Mode::Chat { done.explained() } else { done.translation.clone() };
    // No word goes out before all have been checked, so a stream has one piece.
    if stream {
        return Ok(Page::File { media_type: "text/plain; charset=utf-8", content: text.into() });
    }
    let mut answer = json!(done);
    (answer["success"], answer["text"]) = (true.into(), text.into());
    Ok(bare(&answer))
}

async fn improvement(platform: &Platform, visit: &Visit<'_>, id: &str) -> Result<Page> {
    let (code, number) = split_id(id)?;
    let dictionary = Dictionary::open(platform, visit.caller, code).await?;
    let approval = suggestions::improve(platform, &dictionary, (&visit.caller.user, number), sent(visit)?).await?;
    let mut answer = receipt(&approval);
    (answer["success"], answer["word_id"]) = (true.into(), id.into());
    Ok(bare(&answer))
}
