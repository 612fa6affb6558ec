//! The quote of the day. It is chosen once and stored, so it is the same for everyone all day, whatever is imported.

use std::collections::HashMap;

use chrono::Utc;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use toolyard_app::Platform;
use toolyard_community::{Reader, Shelf};
use toolyard_store::apps::{Migration, table};
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result};

use self::day::{Column, Entity, Model};
use crate::LIBRARY;
use crate::collection::{Item, PASSAGES};

/// Longer passages wait until the short ones have had their day.
const SHORT_BYTES: usize = 700;

toolyard_store::table! {
    day = "quotes_days" {
        /// In UTC.
        #[sea_orm(primary_key, auto_increment = false)]
        pub day: String,
        pub number: i64,
    }
}

#[derive(serde::Serialize)]
pub(crate) struct Daily {
    pub date: String,
    #[serde(flatten)]
    pub quote: Item,
}

pub(crate) fn migration() -> Migration {
    Migration { tables: vec![table("quotes_days", "*day number:int")], indexes: Vec::new() }
}

pub(crate) fn none_yet() -> Error {
    ErrorKind::NotFound.error("there are no quotes yet").hint("toolyard quotes import FILE")
}

fn item(shelf: &Shelf, number: u32) -> Option<Item> {
    Some(Item { collection: &PASSAGES, number, body: shelf.seen(Reader::ANYONE.for_model(), number).ok()?.1 })
}

fn daily(shelf: &Shelf, row: Model) -> Option<Daily> {
    Some(Daily { date: row.day, quote: item(shelf, row.number as u32)? })
}

/// None comes twice before all have come once. If the day's is removed, another takes its place.
pub(crate) async fn quote(platform: &Platform) -> Result<Option<Daily>> {
    let (database, today) = (platform.store().database(), Utc::now().date_naive().to_string());
    // The row is read first, so that the shelf has the quote that it names.
    let stored = Entity::find_by_id(&today).one(database).await.cannot("read the day's quote")?;
    let shelf = LIBRARY.shelf(platform, &PASSAGES.book(platform).await?).await?;
    if let Some(chosen) = stored.clone().and_then(|row| daily(&shelf, row)) {
        return Ok(Some(chosen));
    }
    let choose = async {
        if let Some(gone) = stored {
            Entity::delete_many()
                .filter(Column::Day.eq(&today))
                .filter(Column::Number.eq(gone.number))
                .exec(database)
                .await?;
        }
        let past = Entity::find().order_by_asc(Column::Day).all(database).await?;
        let last_shown: HashMap<i64, String> = past.into_iter().map(|row| (row.number, row.day)).collect();
        let turn = |quote: &Item| {
            let lot = ContentHash::of(format!("{today} {}", quote.number)).to_string();
            (last_shown.get(&i64::from(quote.number)), quote.text("text").len() > SHORT_BYTES, lot)
        };
        let Some(next) = shelf.records.iter().filter_map(|record| item(&shelf, record.number)).min_by_key(turn) else {
            return Ok(None);
        };
        // Of several processes that choose at once, the first is right.
        let row = Model { day: today.clone(), number: next.number.into() }.into_active_model().reset_all();
        let unless_chosen = OnConflict::column(Column::Day).do_nothing().to_owned();
        Entity::insert(row).on_conflict(unless_chosen).exec_without_returning(database).await?;
        Entity::find_by_id(&today).one(database).await
    };
    Ok(choose.await.cannot("choose the day's quote")?.and_then(|row| daily(&shelf, row)))
}

/// The newest first.
pub(crate) async fn recent(platform: &Platform, days: u64) -> Result<Vec<Daily>> {
    quote(platform).await?;
    let rows = Entity::find().order_by_desc(Column::Day).limit(days).all(platform.store().database()).await;
    let shelf = LIBRARY.shelf(platform, &PASSAGES.book(platform).await?).await?;
    Ok(rows.cannot("read the days' quotes")?.into_iter().filter_map(|row| daily(&shelf, row)).collect())
}
