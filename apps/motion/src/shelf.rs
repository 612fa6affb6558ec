//! The motions that one user can name: the library's, and their own.

use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, SqlErr,
};
use serde::Serialize;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_kinetics::{About, Motion, library};
use toolyard_store::Packed;
use toolyard_store::apps::{Migration, table};
use toolyard_types::{Context, Error, ErrorKind, Result, text};

const MAX_STORED: u64 = 1000;
const MAX_STORED_BYTES: usize = 8 << 20;

pub(crate) fn migrations() -> Vec<Migration> {
    vec![Migration {
        tables: vec![table("motions", "*owner_id *id about source updated_at:time")],
        indexes: Vec::new(),
    }]
}

toolyard_store::table! {
    stored = "motions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub about: Packed<toolyard_kinetics::About>,
        /// As it was written, with its comments.
        pub source: String,
        pub updated_at: DateTimeUtc,
    }
}

pub(crate) struct Shelf<'a> {
    pub platform: &'a Platform,
    pub owner: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listed {
    pub id: String,
    #[serde(flatten)]
    pub about: About,
    pub is_own: bool,
}

impl Listed {
    /// How many of `words` start a word of its id, name, description, tags or mood.
    pub fn matches(&self, words: &[String]) -> usize {
        let About { name, description, tags, mood, .. } = &self.about;
        let all = format!("{} {name} {description} {} {mood}", self.id, tags.join(" "));
        let own = self::words(&all);
        words.iter().filter(|word| own.iter().any(|own| own.starts_with(word.as_str()))).count()
    }
}

pub(crate) fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(200).map(String::from).collect()
}

/// `Big Wave` is `big-wave`.
pub(crate) fn id_of(name: &str) -> Result<String> {
    let id = words(name).join("-");
    if id.is_empty() || id.len() > 100 {
        let error = ErrorKind::InvalidInput.error(format!("\"{}\" cannot name a motion", text::head(name, 100)));
        return Err(error.hint("use 1 to 100 letters, digits and hyphens"));
    }
    Ok(id)
}

fn missing(id: &str) -> Error {
    ErrorKind::NotFound.error(format!("there is no motion {}", text::head(id, 200))).hint("toolyard motion list")
}

pub(crate) fn in_library() -> impl Iterator<Item = Listed> {
    library::all().iter().map(|entry| Listed { id: entry.id.into(), about: entry.about().clone(), is_own: false })
}

impl Shelf<'_> {
    fn database(&self) -> &sea_orm::DatabaseConnection {
        self.platform.store().database()
    }

    fn own(&self) -> sea_orm::Select<stored::Entity> {
        stored::Entity::find().filter(stored::Column::OwnerId.eq(self.owner))
    }

    /// Those that have every word of `query`, the user's own first.
    pub async fn list(&self, query: &str) -> Result<Vec<Listed>> {
        let own = self.own().select_only().columns([stored::Column::Id, stored::Column::About]);
        let own = own.order_by_asc(stored::Column::Id).into_tuple::<(String, Packed<About>)>();
        let own = own.all(self.database()).await.cannot("list the motions")?.into_iter();
        let (own, words) = (own.map(|(id, about)| Listed { id, about: about.0, is_own: true }), words(query));
        Ok(own.chain(in_library()).filter(|listed| listed.matches(&words) == words.len()).collect())
    }

    /// Its text, and whether it is the user's own. That comes first, since a later library may take its id.
    pub async fn find(&self, name: &str) -> Result<(String, bool)> {
        let id = id_of(name).map_err(|_| missing(name))?;
        let own = self.own().filter(stored::Column::Id.eq(&id)).one(self.database()).await.cannot("read the motion")?;
        let from_library = || library::find(&id).map(|entry| (entry.source.to_owned(), false));
        own.map(|own| (own.source, true)).or_else(from_library).ok_or_else(|| missing(name))
    }

    /// It must load, and may have findings: work in progress can be kept. Returns its id.
    pub async fn save(&self, name: Option<&str>, source: String, replaces: bool) -> Result<String> {
        if source.len() > MAX_STORED_BYTES {
            let limit = MAX_STORED_BYTES >> 20;
            return Err(ErrorKind::TooLarge.error(format!("a stored motion has a limit of {limit} MiB")));
        }
        let (about, source) = off_the_runtime(move || Ok((Motion::parse(&source)?.about, source))).await?;
        let id = id_of(name.unwrap_or(&about.name))?;
        let others = self.own().filter(stored::Column::Id.ne(&id)).count(self.database()).await;
        if others.cannot("count the motions")? >= MAX_STORED {
            let error = ErrorKind::TooMany.error(format!("you have {MAX_STORED} motions, which is the limit"));
            return Err(error.hint("toolyard motion remove ID"));
        }
        if library::find(&id).is_some() && !self.find(&id).await?.1 {
            return Err(ErrorKind::Conflict.error(format!("the library has a motion {id}")).hint("choose another id"));
        }
        let (owner_id, updated_at) = (self.owner.into(), chrono::Utc::now());
        let row = stored::Model { owner_id, id: id.clone(), about: Packed(about), source, updated_at };
        let mut insert = stored::Entity::insert(row.into_active_model());
        if replaces {
            let mut again = OnConflict::columns([stored::Column::OwnerId, stored::Column::Id]);
            again.update_columns([stored::Column::About, stored::Column::Source, stored::Column::UpdatedAt]);
            insert = insert.on_conflict(again);
        }
        match insert.exec_without_returning(self.database()).await {
            Err(fault) if matches!(fault.sql_err(), Some(SqlErr::UniqueConstraintViolation(_))) => {
                Err(ErrorKind::Conflict
                    .error(format!("you have a motion {id}"))
                    .hint("choose another id, or replace it"))
            }
            written => written.cannot("store the motion").map(|_| id),
        }
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        let removal = stored::Entity::delete_by_id((self.owner.to_owned(), id_of(name)?)).exec(self.database());
        match removal.await.cannot("remove the motion")?.rows_affected {
            0 if library::find(name).is_some() => {
                Err(ErrorKind::Denied.error("the library's motions cannot be removed"))
            }
            0 => Err(missing(name)),
            _ => Ok(()),
        }
    }
}
