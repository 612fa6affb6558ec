//! Reads a world from its tables, and writes its changes.

use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, Condition, DatabaseConnection, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder,
    TransactionTrait,
};
use serde::de::DeserializeOwned;
use toolyard_realm::{Clock, Point, Saved, World};
use toolyard_store::apps::put_all;
use toolyard_types::{Context, ErrorKind, Json, Result};

use crate::tables::{actor, drawing, edit, state};

/// Within either database's limits on one statement.
const ROWS_AT_ONCE: usize = 200;
const READ: &str = "read the world";

fn parse<T: DeserializeOwned>(stored: &str) -> Result<T> {
    serde_json::from_str(stored).cannot(READ)
}

fn point(x: i64, y: i64) -> Point {
    Point::new(x as i32, y as i32)
}

/// Makes the world if there is none. Only the process that runs it may call this.
pub(crate) async fn found(database: &DatabaseConnection, wanted: Option<u32>) -> Result<()> {
    match state::Entity::find().one(database).await.cannot(READ)? {
        Some(state) if wanted.is_some_and(|wanted| state.seed != i64::from(wanted)) => {
            let error = ErrorKind::Conflict.error(format!("this home's world was made from the seed {}", state.seed));
            Err(error.hint("remove `seed` from [apps.world], or use another TOOLYARD_HOME for another world"))
        }
        Some(_) => Ok(()),
        None => {
            let row = state::Model { id: 0, seed: wanted.unwrap_or_else(|| fastrand::u32(..)).into(), clock: 0 };
            state::Entity::insert(row.into_active_model())
                .exec_without_returning(database)
                .await
                .map(drop)
                .cannot("make the world")
        }
    }
}

pub(crate) async fn load(database: &DatabaseConnection) -> Result<World> {
    let state = state::Entity::find().one(database).await.cannot(READ)?;
    let state = state.ok_or_else(|| ErrorKind::NotFound.error("there is no world yet").hint("toolyard world serve"))?;
    let actors = actor::Entity::find().order_by_asc(actor::Column::Id).all(database).await.cannot(READ)?;
    let edits = edit::Entity::find().all(database).await.cannot(READ)?;
    let drawings = drawing::Entity::find().all(database).await.cannot(READ)?;
    let saved = Saved {
        clock: Clock(state.clock.cast_unsigned()),
        actors: actors.iter().map(|row| parse(&row.actor)).collect::<Result<_>>()?,
        edits: edits.iter().map(|row| Ok((point(row.x, row.y), parse(&row.edit)?))).collect::<Result<_>>()?,
        drawings: drawings.iter().map(|row| Ok((point(row.x, row.y), parse(&row.sprite)?))).collect::<Result<_>>()?,
    };
    Ok(World::new(state.seed.cast_unsigned(), saved))
}

/// All of it or none, so that what a building cost is never kept without the building.
pub(crate) async fn save(database: &DatabaseConnection, saved: &Saved) -> Result<(), DbErr> {
    let change = database.begin().await?;
    let clock = Expr::value(saved.clock.0.cast_signed());
    state::Entity::update_many().col_expr(state::Column::Clock, clock).exec(&change).await?;
    let actors = saved.actors.iter().map(|it| actor::Model { id: it.id.clone(), actor: Json::of(it).to_string() });
    put_all(&change, actors.collect()).await?;
    for edits in saved.edits.chunks(ROWS_AT_ONCE) {
        let tile = |at: Point| {
            Condition::all().add(edit::Column::X.eq(i64::from(at.x))).add(edit::Column::Y.eq(i64::from(at.y)))
        };
        let tiles = edits.iter().fold(Condition::any(), |any, (at, _)| any.add(tile(*at)));
        edit::Entity::delete_many().filter(tiles).exec(&change).await?;
        let rows = edits.iter().filter(|(_, edit)| edit.is_some()).map(|(at, edit)| {
            edit::Model { x: at.x.into(), y: at.y.into(), edit: Json::of(edit).to_string() }.into_active_model()
        });
        edit::Entity::insert_many(rows).exec_without_returning(&change).await?;
    }
    let drawing = |at: &Point, sprite| drawing::Model { x: at.x.into(), y: at.y.into(), sprite };
    put_all(&change, saved.drawings.iter().map(|(at, it)| drawing(at, Json::of(it).to_string())).collect()).await?;
    change.commit().await
}
