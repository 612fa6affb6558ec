//! Each user's last runs of each project, for the pages.

use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use toolyard_app::Platform;
use toolyard_store::apps::{Migration, index, table};
use toolyard_store::{Packed, Window, new_id};
use toolyard_types::{Context, ErrorKind, Result};

pub(crate) use self::check_run::Model as Run;
use self::check_run::{Column, Entity};
use crate::record::{Brief, Record};

pub(crate) const KEPT: usize = 50;

toolyard_store::table! {
    check_run = "check_runs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// The project's folder.
        pub place: String,
        pub name: String,
        pub brief: Packed<Brief>,
        pub created_at: DateTimeUtc,
    }
}

pub(crate) fn migrations() -> Vec<Migration> {
    vec![Migration {
        tables: vec![table("check_runs", "*id owner_id place name brief created_at:time")],
        indexes: vec![index("check_runs", &["owner_id", "place", "id"])],
    }]
}

/// The newest first.
fn of(user: &str) -> Select<Entity> {
    Entity::find().filter(Column::OwnerId.eq(user)).order_by_desc(Column::Id)
}

pub(crate) async fn keep(platform: &Platform, user: &str, place: String, record: &Record) -> Result<()> {
    let database = platform.store().relaxed().await?;
    let newest = of(user).filter(Column::Place.eq(&place)).select_only().column(Column::Id).limit(KEPT as u64);
    let older = Entity::delete_many().filter(Column::OwnerId.eq(user)).filter(Column::Place.eq(&place));
    let (name, brief, created_at) = (record.project_name.replace('\0', ""), Packed(record.brief()), chrono::Utc::now());
    let run = Run { id: new_id(), owner_id: user.into(), place, name, brief, created_at };
    Entity::insert(run.into_active_model()).exec_without_returning(database).await.cannot("record the run")?;
    older
        .filter(Column::Id.not_in_subquery(newest.into_query()))
        .exec(database)
        .await
        .cannot("record the run")
        .map(drop)
}

pub(crate) async fn list(platform: &Platform, user: &str, Window { offset, limit }: Window) -> Result<Vec<Run>> {
    of(user)
        .offset(u64::from(offset))
        .limit(u64::from(limit))
        .all(platform.store().database())
        .await
        .cannot("read the runs")
}

pub(crate) async fn find(platform: &Platform, user: &str, id: &str) -> Result<Run> {
    let found = of(user).filter(Column::Id.eq(id)).one(platform.store().database()).await.cannot("read the run")?;
    found.ok_or_else(|| ErrorKind::NotFound.error(format!("there is no such run; a project's last {KEPT} are kept")))
}

pub(crate) async fn before(platform: &Platform, run: &Run) -> Result<Option<Run>> {
    let earlier = of(&run.owner_id).filter(Column::Place.eq(&run.place)).filter(Column::Id.lt(&run.id));
    earlier.one(platform.store().database()).await.cannot("read the runs")
}
