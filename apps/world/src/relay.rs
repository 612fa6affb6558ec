//! Gets a request to the world, wherever it runs: in this process, in another, or nowhere yet.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use serde_json::Value;
use tokio::task::JoinSet;
use toolyard_agent::Agents;
use toolyard_types::{Context, Error, ErrorKind, Json, Result};

use crate::host::{self, Host, LEASE};
use crate::requests::Request;
use crate::tables::request::{Column, Entity, Model};

const POLL: Duration = Duration::from_millis(40);
/// A request that nobody has claimed by then is taken back, in case the world has stopped.
const CLAIM_TIME: Duration = Duration::from_millis(600);
/// Past the time that a dead process's lease lasts.
const FINDING_TIME: Duration = Duration::from_secs(15);
const ANSWER_TIME: Duration = Duration::from_secs(40);
/// One whose sender died is not acted on later than this, and is removed.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(2);
const AT_ONCE: usize = 200;
const PASS: &str = "pass a request to the world";

fn in_doubt() -> Error {
    let error =
        ErrorKind::Unreachable.error("the world stopped before it answered, so this may or may not have happened");
    error.hint("look, and then try again")
}

/// It is done at most once.
pub(crate) async fn ask(agents: &Arc<Agents>, request: Request) -> Result<Value> {
    let (started, has_begun) = (Instant::now(), AtomicBool::new(false));
    while started.elapsed() < FINDING_TIME {
        if let Some(open) = host::in_this_process() {
            return open.0.perform(request).await;
        }
        let alone = |host: Arc<Host>| {
            has_begun.store(true, Ordering::Relaxed);
            let request = request.clone();
            async move {
                let answer = host.perform(request).await;
                host.see_out_guests().await;
                answer
            }
        };
        let answer = match agents.store().is_leased(LEASE).await? {
            true => post(agents, &request).await?,
            false => host::run(agents, alone).await?,
        };
        if answer.is_some() || has_begun.load(Ordering::Relaxed) {
            return answer.ok_or_else(in_doubt);
        }
    }
    Err(ErrorKind::Unreachable.error("the process that runs the world does not answer").hint("try again"))
}

/// `None` means that it was taken back unread.
async fn post(agents: &Agents, request: &Request) -> Result<Option<Value>> {
    let (database, id, started) = (agents.store().database(), toolyard_store::new_id(), Instant::now());
    let request = Json::of(request).to_string();
    let row = Model { id: id.clone(), request, is_claimed: false, answer: None, created_at: Utc::now() };
    Entity::insert(row.into_active_model()).exec_without_returning(database).await.cannot(PASS)?;
    while started.elapsed() < ANSWER_TIME {
        tokio::time::sleep(POLL / 2).await;
        match Entity::find_by_id(&id).one(database).await.cannot(PASS)? {
            Some(Model { answer: Some(answer), .. }) => {
                Entity::delete_by_id(&id).exec(database).await.cannot(PASS)?;
                return serde_json::from_str::<Result<Value>>(&answer).cannot(PASS)?.map(Some);
            }
            Some(Model { is_claimed: false, .. }) if started.elapsed() > CLAIM_TIME => {
                let unread = Entity::delete_many().filter(Column::Id.eq(&id)).filter(Column::IsClaimed.eq(false));
                if unread.exec(database).await.cannot(PASS)?.rows_affected > 0 {
                    return Ok(None);
                }
            }
            _ => {}
        }
    }
    Err(in_doubt())
}

pub(crate) async fn answer_requests(host: Arc<Host>) {
    let (mut running, mut swept) = (JoinSet::new(), None);
    loop {
        while running.try_join_next().is_some() {}
        if let Err(error) = claim(&host, &mut running, &mut swept).await {
            crate::warn(&error);
            tokio::time::sleep(FINDING_TIME / 4).await;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn claim(host: &Arc<Host>, running: &mut JoinSet<()>, swept: &mut Option<Instant>) -> Result<()> {
    let database = host.agents.store().database();
    if swept.is_none_or(|swept| swept.elapsed() > ANSWER_TIME) {
        Entity::delete_many()
            .filter(Column::CreatedAt.lt(Utc::now() - STALE_AFTER))
            .exec(database)
            .await
            .cannot(PASS)?;
        *swept = Some(Instant::now());
    }
    let (unread, room) = (Column::IsClaimed.eq(false), AT_ONCE.saturating_sub(running.len()) as u64);
    for row in
        Entity::find().filter(unread.clone()).order_by_asc(Column::Id).limit(room).all(database).await.cannot(PASS)?
    {
        let update = Entity::update_many().filter(Column::Id.eq(&row.id));
        let claim = update.clone().filter(unread.clone()).col_expr(Column::IsClaimed, Expr::value(true));
        if claim.exec(database).await.cannot(PASS)?.rows_affected > 0 {
            let host = host.clone();
            running.spawn(async move {
                let answer = async { host.perform(serde_json::from_str(&row.request).cannot(PASS)?).await }.await;
                let update = update.col_expr(Column::Answer, Expr::value(Json::of(&answer).to_string()));
                update.exec(host.agents.store().database()).await.cannot(PASS).err().iter().for_each(crate::warn);
            });
        }
    }
    Ok(())
}
