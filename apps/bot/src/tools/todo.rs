//! Each caller's own to-do list.

use schemars::JsonSchema;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, TransactionTrait};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_types::{Context, ErrorKind, Result};

use super::{Cx, Table};
use crate::tables::todo::{Column, Entity, Model};

const MAX_ITEMS: usize = 1000;
const MAX_ITEM_BYTES: usize = 2000;

pub(super) fn add_to(table: &mut Table) {
    table.add(
        "todo",
        "todoList",
        "Shows the user's to-do list, after adding, ticking off or removing any items that are given.",
        change,
    );
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Change {
    add: Vec<String>,
    /// This and the next are items' numbers.
    done: Vec<i64>,
    remove: Vec<i64>,
}

async fn change(cx: Cx, Change { add, done, remove }: Change) -> Result<Value> {
    let (own, failed) = (Column::OwnerId.eq(&cx.user), "keep the list");
    let change = cx.store().database().begin().await.cannot(failed)?;
    // A write comes first, so that two calls take turns.
    let ticking = Entity::update_many().col_expr(Column::IsDone, Expr::value(true)).filter(own.clone());
    ticking.filter(Column::Number.is_in(done.clone())).exec(&change).await.cannot(failed)?;
    let mut items =
        Entity::find().filter(own.clone()).order_by_asc(Column::Number).all(&change).await.cannot(failed)?;
    if let Some(number) = done.iter().chain(&remove).find(|number| items.iter().all(|item| item.number != **number)) {
        return Err(ErrorKind::NotFound.error(format!("the list has no item {number}, so nothing was changed")));
    }
    if items.len() + add.len() > MAX_ITEMS + remove.len()
        || add.iter().any(|text| text.len() > MAX_ITEM_BYTES || text.contains('\0'))
    {
        return Err(ErrorKind::TooLarge
            .error(format!("a list has up to {MAX_ITEMS} items, of {MAX_ITEM_BYTES} bytes of text each")));
    }
    for (text, number) in add.into_iter().zip(items.last().map_or(1, |last| last.number + 1)..) {
        let item = items.push_mut(Model { owner_id: cx.user.clone(), number, text, is_done: false });
        Entity::insert(item.clone().into_active_model()).exec_without_returning(&change).await.cannot(failed)?;
    }
    Entity::delete_many()
        .filter(own)
        .filter(Column::Number.is_in(remove.clone()))
        .exec(&change)
        .await
        .cannot(failed)?;
    change.commit().await.cannot(failed)?;
    let kept = items.iter().filter(|item| !remove.contains(&item.number));
    Ok(
        json!({"items": kept.map(|item| json!({"number": item.number, "text": item.text, "isDone": item.is_done})).collect::<Value>()}),
    )
}
