//! Suggestions, on the platform's approval queue.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_app::Platform;
use toolyard_registry::approvals::{Answered, AppChange, Approval};
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, ErrorKind, Result};

use crate::history::difference;
use crate::{Body, Book, Edit, Library, Reader, Shelf};

const MAX_BYTES: usize = 32 * 1024;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proposal {
    Add(Body),
    /// Adds an item to a list.
    Append {
        number: u32,
        field: String,
        item: Value,
    },
    /// Holds only while the field is as it was.
    Replace {
        number: u32,
        field: String,
        before: Value,
        after: Value,
    },
}

#[derive(Serialize, Deserialize)]
struct Payload {
    code: String,
    book: String,
    proposal: Proposal,
}

impl Proposal {
    /// With its book's id.
    pub fn of(answered: Answered<'_>) -> Result<(String, Self)> {
        payload_of(answered).map(|payload| (payload.book, payload.proposal))
    }

    fn number(&self) -> Option<u32> {
        match self {
            Self::Add(_) => None,
            Self::Append { number, .. } | Self::Replace { number, .. } => Some(*number),
        }
    }

    /// The record as it would be.
    fn applied_to(&self, mut body: Body) -> Result<Body> {
        match self {
            Self::Add(added) => body.clone_from(added),
            Self::Append { field, item, .. } => {
                let mut items = match body.get(field) {
                    None | Some(Value::Null) => Vec::new(),
                    Some(Value::Array(items)) => items.clone(),
                    Some(one) => vec![one.clone()],
                };
                items.extend((!items.contains(item)).then(|| item.clone()));
                body.insert(field.clone(), items.into());
            }
            Self::Replace { field, before, after, .. } => {
                if body.insert(field.clone(), after.clone()).unwrap_or_default() != *before {
                    let error =
                        ErrorKind::Conflict.error(format!("its `{field}` has changed since this was suggested"));
                    return Err(error.hint("reject this, and edit it yourself"));
                }
            }
        }
        Ok(body)
    }
}

fn payload_of(answered: Answered<'_>) -> Result<Payload> {
    Payload::deserialize(&answered.change.payload).cannot("read the suggestion")
}

impl Library {
    /// `asker` is a user's id, or empty. `notes` are for the curators, and `link` is a page for them.
    pub async fn suggest(
        &self,
        platform: &Platform,
        shelf: &Shelf,
        (asker, reader): (&str, Reader),
        proposal: Proposal,
        notes: &[String],
        link: Option<String>,
    ) -> Result<Approval> {
        let Shelf { book, shape, .. } = shelf;
        if json!((&proposal, notes)).to_string().len() > MAX_BYTES {
            return Err(ErrorKind::TooLarge.error(format!("a suggestion passed the limit of {} KiB", MAX_BYTES / 1024)));
        }
        let before = proposal.number().map_or(Ok(Body::new()), |number| Ok(shelf.seen(reader, number)?.1))?;
        let after = proposal.applied_to(before.clone())?;
        shape.check(&after)?;
        let mut details = difference(&before, &after);
        if details.is_empty() {
            return Err(ErrorKind::Conflict.error(format!("the {} says that already", shape.noun)));
        }
        details.extend(notes.iter().flat_map(|note| note.lines()).map(|line| format!("note: {line}")));
        let summary = match proposal {
            Proposal::Add(_) => format!("add “{}” to {}", shape.title(&after), book.name()),
            _ => format!("change “{}” in {}", shape.title(&before), book.name()),
        };
        let payload = json!(Payload { code: book.code.clone(), book: book.id.clone(), proposal });
        // A team that has been deleted leaves its book to the home's owner.
        let keeper = platform.store().user(book.keeper()).await?.map_or(OWNER_ID.into(), |keeper| keeper.id);
        let change = AppChange { app: self.app.into(), asker: asker.into(), summary, details, link, payload };
        platform.propose_change(&keeper, change).await
    }

    /// Suggests a new record, from what a form or a tool sent.
    pub async fn submit(
        &self,
        platform: &Platform,
        shelf: &Shelf,
        from: (&str, Reader),
        fields: &Body,
        note: String,
    ) -> Result<Approval> {
        let mut body = Body::new();
        shelf.shape.fill(&mut body, fields)?;
        self.suggest(platform, shelf, from, Proposal::Add(body), &[note], None).await
    }

    /// Whoever curates the book now decides, whoever did when it was suggested.
    async fn answered_book(&self, platform: &Platform, answered: Answered<'_>) -> Result<Book> {
        let payload = payload_of(answered)?;
        let (book, reader) = self.open(platform, answered.decider, &payload.code).await?;
        reader.need_curator()?;
        if book.id == payload.book { Ok(book) } else { Err(self.no_such_book(&payload.code)) }
    }

    /// For [`toolyard_app::App::apply`].
    pub async fn apply(&self, platform: &Platform, approved: Answered<'_>) -> Result<Value> {
        let (book, proposal) = (self.answered_book(platform, approved).await?, payload_of(approved)?.proposal);
        let asker = match &*approved.change.asker {
            "" => "a visitor".into(),
            asker => platform.name_of(asker).await?,
        };
        let summary = format!("Approve the suggestion of {asker} to {}", approved.change.summary);
        let plan = move |shelf: &Shelf| {
            let record = match proposal.number() {
                None => shelf.added(&proposal.applied_to(Body::new())?),
                Some(number) => {
                    let found = shelf.record(number).and_then(|record| Some((record, record.body()?)));
                    let (record, body) = found.ok_or_else(|| shelf.no_such_record())?;
                    record.edited(Some(&proposal.applied_to(body)?))
                }
            };
            Ok((Edit { summary: summary.clone(), settings: None, records: vec![record] }, ()))
        };
        Ok(json!(self.edit(platform, &book, &approved.decider.user, plan).await?.0))
    }

    /// For [`toolyard_app::App::take_back`].
    pub async fn take_back(&self, platform: &Platform, approved: Answered<'_>, undo: Value) -> Result<()> {
        let book = self.answered_book(platform, approved).await?;
        match undo.as_i64() {
            Some(change) => self.undo(platform, &book, &approved.decider.user, change).await,
            None => Ok(()),
        }
    }
}
