//! The models and clips that users bring. Only its owner sees one, since most models may not be passed on.

use sea_orm::{
    ActiveModelTrait, ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, TransactionTrait,
};
use serde::{Deserialize, Serialize};
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_kinetics::{Clip, Glb, Terms, Vrm};
use toolyard_store::apps::{Migration, index, part_of, table};
use toolyard_types::{ContentHash, Context, Error, ErrorKind, Result, text};

use crate::judge::Reaction;

const MAX_BYTES: usize = 100 << 20;
const MAX_BYTES_A_USER: usize = 2 << 30;
const MAX_FILES_A_USER: usize = 500;
const MAX_NAME_BYTES: usize = 100;

toolyard_store::table! {
    listing = "avatar_uploads" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// An [`Upload`], in JSON.
        pub about: String,
    }
}

toolyard_store::table! {
    file = "avatar_files" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub content: Vec<u8>,
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Upload {
    /// From its owner and its content, so the same file again takes its own place.
    pub id: String,
    pub name: String,
    pub bytes: usize,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    Character { terms: Box<Terms>, expressions: Vec<String> },
    Motion { seconds: f32, reaction: Option<String> },
}

/// What the user says of a file. Any may be empty.
pub(crate) struct Label {
    pub file_name: String,
    pub name: String,
    pub reaction: String,
}

pub(crate) fn migration() -> Migration {
    let files = table("avatar_files", "*id content:bytes").foreign_key(&mut part_of("avatar_uploads", "id")).take();
    Migration {
        tables: vec![table("avatar_uploads", "*id owner_id about"), files],
        indexes: vec![index("avatar_uploads", &["owner_id"])],
    }
}

/// What a file is, by its content, and what it calls itself.
fn examine(content: &[u8], reaction: Option<String>) -> Result<(Kind, String)> {
    let json = Glb::read(content)?.json;
    // A browser would fetch whatever address the file names.
    let mut parts = ["buffers", "images"].into_iter().filter_map(|list| json[list].as_array()).flatten();
    if parts.any(|part| part["uri"].as_str().is_some_and(|uri| !uri.starts_with("data:"))) {
        return Err(ErrorKind::InvalidInput.error("the file keeps data in another file").hint("export it whole"));
    }
    if json["extensions"]["VRMC_vrm_animation"].is_object() {
        return Ok((Kind::Motion { seconds: Clip::from_vrma(content)?.duration, reaction }, String::new()));
    }
    let Vrm { terms, mut expressions, .. } = Vrm::read(content)?;
    if json["meshes"][0].is_null() {
        return Err(ErrorKind::InvalidInput.error("the model has no mesh to show").hint("export it with its meshes"));
    }
    expressions.retain(|name| toolyard_kinetics::EXPRESSIONS.contains(&name.as_str()));
    expressions.sort();
    expressions.dedup();
    let name = terms.name.clone();
    Ok((Kind::Character { terms: terms.into(), expressions }, name))
}

pub(crate) async fn add(platform: &Platform, owner: &str, content: Vec<u8>, label: Label) -> Result<Upload> {
    if content.len() > MAX_BYTES {
        let error = ErrorKind::TooLarge.error(format!("the file passes the limit of {} MiB", MAX_BYTES >> 20));
        return Err(error.hint("export it with smaller textures"));
    }
    let reaction = Some(label.reaction.trim()).filter(|name| !name.is_empty()).map(Reaction::named).transpose()?;
    let owner_id = owner.to_owned();
    let (upload, content) = off_the_runtime(move || {
        let (kind, own_name) = examine(&content, reaction.map(|reaction| reaction.name.clone()))?;
        let stem = label.file_name.rsplit_once('.').map_or(&*label.file_name, |(stem, _)| stem);
        let name = [&*label.name, &*own_name, stem].into_iter().map(str::trim).find(|name| !name.is_empty());
        let name = text::head(&name.unwrap_or("Unnamed").replace(char::is_control, " "), MAX_NAME_BYTES);
        let id = format!("own-{}", &ContentHash::of_parts([owner_id.as_bytes(), &content]).as_str()[..20]);
        Ok((Upload { id, name, bytes: content.len(), kind }, content))
    })
    .await?;
    let mut others = all(platform, owner).await?;
    others.retain(|other| other.id != upload.id);
    if others.len() >= MAX_FILES_A_USER
        || others.iter().chain([&upload]).map(|it| it.bytes).sum::<usize>() > MAX_BYTES_A_USER
    {
        let limits = format!("{MAX_FILES_A_USER} files and {} GiB", MAX_BYTES_A_USER >> 30);
        return Err(ErrorKind::TooLarge.error(format!("your uploads would pass {limits}")).hint("remove some first"));
    }
    let about = serde_json::to_string(&upload).cannot("describe the file")?;
    let store = async {
        let change = platform.store().database().begin().await?;
        listing::Entity::delete_by_id(&upload.id).exec(&change).await?;
        let listed = listing::Model { id: upload.id.clone(), owner_id: owner.into(), about };
        listing::Entity::insert(listed.into_active_model().reset_all()).exec_without_returning(&change).await?;
        let kept = file::Model { id: upload.id.clone(), content };
        file::Entity::insert(kept.into_active_model().reset_all()).exec_without_returning(&change).await?;
        change.commit().await
    };
    let stored: Result<(), DbErr> = store.await;
    stored.cannot("store the file").map(|()| upload)
}

pub(crate) async fn all(platform: &Platform, owner: &str) -> Result<Vec<Upload>> {
    let rows = listing::Entity::find().filter(listing::Column::OwnerId.eq(owner)).order_by_asc(listing::Column::Id);
    let rows = rows.all(platform.store().database()).await.cannot("list the uploads")?;
    rows.iter().map(|row| serde_json::from_str(&row.about).cannot("read an upload")).collect()
}

fn missing(id: &str) -> Error {
    ErrorKind::NotFound.error(format!("you have no upload {}", text::head(id, 100))).hint("toolyard avatar list")
}

pub(crate) async fn content(platform: &Platform, owner: &str, id: &str) -> Result<Vec<u8>> {
    let database = platform.store().database();
    let listed = listing::Entity::find_by_id(id).filter(listing::Column::OwnerId.eq(owner));
    listed.one(database).await.cannot("read the upload")?.ok_or_else(|| missing(id))?;
    let kept = file::Entity::find_by_id(id).one(database).await.cannot("read the upload")?;
    kept.map(|row| row.content).ok_or_else(|| missing(id))
}

pub(crate) async fn remove(platform: &Platform, owner: &str, id: &str) -> Result<()> {
    let rows = listing::Entity::delete_many().filter(listing::Column::Id.eq(id));
    let removed = rows.filter(listing::Column::OwnerId.eq(owner)).exec(platform.store().database()).await;
    if removed.cannot("remove the upload")?.rows_affected == 0 { Err(missing(id)) } else { Ok(()) }
}
