//! The two collections, passages and businesses, which differ only in their fields.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use toolyard_app::Platform;
use toolyard_community::Kind::{Number, Prose, Terms, Text};
use toolyard_community::web::check_search;
use toolyard_community::{Audience, Body, Book, Field, Finder, Reader, Settings, Shape, text_of, texts_of};
use toolyard_registry::approvals::Approval;
use toolyard_search::{Document, Filter, Query};
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Progress, Result, text};

use crate::LIBRARY;

/// Start the labels that are counted, and those that are filtered on.
const SHOWN: &str = "shown:";
const MATCHED: &str = "matched:";
/// About what the search model reads at once.
const PASSAGE_WORDS: usize = 120;

pub(crate) struct Collection {
    pub code: &'static str,
    pub title: &'static str,
    pub shape: Shape,
    /// The field that it is browsed by. A submission must have it.
    pub group: &'static str,
    finder: Finder,
}

pub(crate) static PASSAGES: Collection = Collection {
    code: "passages",
    title: "Passages",
    shape: Shape {
        noun: "quote",
        fields: &[
            Field::new("text", "The passage", Prose, "quote quotation passage content"),
            Field::new("author", "Author", Text, "philosopher"),
            Field::new("work", "Work", Text, "source title"),
            Field::new("translator", "Translator", Text, ""),
            Field::new("division", "Book or chapter", Number, "chapter"),
            Field::new("paragraph", "Paragraph", Number, ""),
            Field::new("url", "A link to its source", Text, "link"),
            Field::new("tags", "", Terms, "tag topics"),
            Field::new("id", "", Text, ""),
        ],
        identities: &[
            &["text", "author", "work", "division", "paragraph"],
            &["text", "author"],
            &["author", "work!", "translator", "division", "paragraph!"],
        ],
        guesses: &[&["id!", "author!"], &["text"]],
        kinship: &[],
    },
    group: "author",
    finder: Finder::new(&LIBRARY, describe_passage),
};

pub(crate) static DIRECTORY: Collection = Collection {
    code: "directory",
    title: "Directory",
    shape: Shape {
        noun: "listing",
        fields: &[
            Field::new("name", "Name", Text, "business business_name company company_name"),
            Field::new("category", "Categories", Terms, "categories type"),
            Field::new("description", "Description", Prose, "about"),
            Field::new("address", "Address", Text, "street"),
            Field::new("city", "Town or city", Text, "town suburb location"),
            Field::new("phone", "Phone", Text, "telephone phone_number"),
            Field::new("email", "Email", Text, "e_mail"),
            Field::new("website", "Website", Text, "url web"),
            Field::new("hours", "Opening hours", Text, "opening_hours"),
            Field::new("id", "", Text, ""),
        ],
        identities: &[&["name", "address", "city"], &["name", "id!"]],
        guesses: &[&["name", "phone!"], &["phone!", "address!"]],
        kinship: &[],
    },
    group: "category",
    finder: Finder::new(&LIBRARY, describe_listing),
};

fn joined(body: &Body, fields: &[&str], between: &str) -> String {
    fields.iter().flat_map(|field| texts_of(body.get(*field))).collect::<Vec<_>>().join(between)
}

fn labels(body: &Body, Collection { shape, group, .. }: &Collection) -> Vec<String> {
    let both = |name: String| [format!("{MATCHED}{}", name.to_lowercase()), format!("{SHOWN}{name}")];
    let as_a_cell = body.get(*group).and_then(|value| shape.kind_of(group).read(value.as_str()?));
    texts_of(as_a_cell.as_ref().or(body.get(*group)))
        .into_iter()
        .filter(|name| name.len() < 200)
        .flat_map(both)
        .collect()
}

fn describe_passage(body: &Body) -> Document {
    let whole = text_of(body.get("text"));
    let words: Vec<&str> = whole.split_whitespace().collect();
    let even_share = words.len().div_ceil(words.len().div_ceil(PASSAGE_WORDS).max(1)).max(1);
    Document {
        text: joined(body, &["text", "author", "work", "tags"], "\n"),
        passages: words.chunks(even_share).map(|part| part.join(" ")).collect(),
        labels: labels(body, &PASSAGES),
        ..Document::default()
    }
}

fn describe_listing(body: &Body) -> Document {
    let name = text_of(body.get("name"));
    // A bonus too small to move a search puts a plain list in order of name, as far as a float's digits go.
    let letters =
        name.to_lowercase().into_bytes().into_iter().take(5).map(|byte| byte.clamp(b'a' - 1, b'z') - (b'a' - 1));
    let place: f64 = letters.zip(1..).map(|(letter, power)| f64::from(letter) / 27f64.powi(power)).sum();
    Document {
        text: joined(body, &["name", "name", "category", "description", "address", "city"], "\n"),
        passages: vec![joined(body, &["name", "category", "description"], ". ")],
        labels: labels(body, &DIRECTORY),
        bonus: (-place / 1024.0) as f32,
        exact: vec![name],
        ..Document::default()
    }
}

/// A quote or a listing.
pub(crate) struct Item {
    pub collection: &'static Collection,
    pub number: u32,
    pub body: Body,
}

pub(crate) struct Results {
    pub total: usize,
    pub items: Vec<Item>,
    /// The authors or categories of all the hits, with how many each has.
    pub groups: Vec<(String, usize)>,
    pub shortfall: Option<String>,
}

impl Item {
    pub fn text(&self, field: &str) -> String {
        text_of(self.body.get(field))
    }

    pub fn is_quote(&self) -> bool {
        self.collection.code == PASSAGES.code
    }

    pub fn title(&self) -> String {
        if self.is_quote() { text::head(&self.citation(), 200) } else { self.text("name") }
    }

    /// Such as `Epictetus, Enchiridion 5, ¶ 1`.
    pub fn citation(&self) -> String {
        let paragraph = texts_of(self.body.get("paragraph")).into_iter().map(|number| format!("¶ {number}"));
        let author = Some(self.text("author")).filter(|author| !author.is_empty()).unwrap_or("Author unknown".into());
        let parts = [author, joined(&self.body, &["work", "division"], " ")].into_iter().chain(paragraph);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    pub fn full_citation(&self) -> String {
        match &*self.text("translator") {
            "" => self.citation(),
            translator => format!("{}, translated by {translator}", self.citation()),
        }
    }

    pub fn summary(&self) -> String {
        joined(&self.body, &["category", "address", "city", "phone"], " · ")
    }

    pub fn permalink(&self) -> String {
        format!("/apps/quotes/{}/{}", self.collection.code, self.number)
    }

    /// Only a web address becomes a link.
    pub fn link(&self) -> Option<String> {
        let given = self.text(if self.is_quote() { "url" } else { "website" });
        let url = url::Url::parse(&if given.contains(':') { given } else { format!("https://{given}") }).ok()?;
        ["http", "https"].contains(&url.scheme()).then(|| url.into())
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut body = self.body.clone();
        body.insert("number".into(), self.number.into());
        body.insert("permalink".into(), self.permalink().into());
        if self.is_quote() {
            body.entry("citation").or_insert(self.full_citation().into());
        }
        body.serialize(serializer)
    }
}

impl Collection {
    /// It is as open as the app is: a server shows it only once that is enabled.
    pub async fn book(&self, platform: &Platform) -> Result<Book> {
        let meta = Body::from_iter([("name".into(), format!("the {}", self.code).into())]);
        let settings = Settings { meta, audience: Audience::Public, allows_model: true, ..Settings::default() };
        LIBRARY.find_or_add(platform, self.code, settings).await
    }

    /// With no words, it lists them. `group` is an author or a category, or empty.
    pub async fn search(
        &'static self,
        platform: &Platform,
        words: &str,
        group: &str,
        window: Window,
    ) -> Result<Results> {
        check_search(words)?;
        let (words, group) = (words.trim(), group.trim().to_lowercase());
        let query = Query {
            text: (!words.is_empty()).then(|| words.into()),
            filters: Vec::from_iter((!group.is_empty()).then(|| Filter::AnyOf(vec![format!("{MATCHED}{group}")]))),
            facet: Some(SHOWN),
            offset: window.offset as usize,
            limit: window.limit as usize,
            ..Query::default()
        };
        let (found, hits) = self.finder.search(platform, &self.book(platform).await?, &query).await?;
        let mut groups: BTreeMap<String, (String, usize)> = BTreeMap::new();
        for (name, count) in found.facets {
            groups.entry(name.to_lowercase()).or_insert((name, 0)).1 += count;
        }
        let items = hits.into_iter().map(|(number, body)| Item { collection: self, number, body }).collect();
        Ok(Results { total: found.total, items, groups: groups.into_values().collect(), shortfall: found.shortfall })
    }

    /// An empty one fetches no model.
    pub async fn embed(&self, platform: &Platform, progress: &dyn Progress) -> Result<()> {
        let book = self.book(platform).await?;
        if book.revision > 0 { self.finder.embed(platform, &book, progress).await } else { Ok(()) }
    }

    pub async fn submit(&self, platform: &Platform, asker: &str, fields: &Body, note: String) -> Result<Approval> {
        if text_of(fields.get(self.group)).is_empty() {
            return Err(ErrorKind::Usage.error(format!("the {} needs its `{}`", self.shape.noun, self.group)));
        }
        let shelf = LIBRARY.shelf(platform, &self.book(platform).await?).await?;
        LIBRARY.submit(platform, &shelf, (asker, Reader::ANYONE), fields, note).await
    }
}
