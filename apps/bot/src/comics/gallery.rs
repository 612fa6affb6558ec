//! The gallery. A comic is its author's, and the admins' to approve, until it has been posted.

use askama::Template;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_types::{Context, ErrorKind, Result, Scope};

use super::FOLDER;
use crate::tables::comic::{Column, Entity, Model};

pub(crate) async fn page(platform: &Platform, Visit { caller, path, window, .. }: Visit<'_>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "gallery.html")]
    struct Gallery<'a> {
        /// Each with its id, its title, and whether it has been posted.
        comics: &'a [(String, String, bool)],
    }
    #[derive(Template)]
    #[template(path = "comic.html")]
    struct Shown<'a> {
        comic: &'a Model,
    }
    let own = Column::OwnerId.eq(if caller.has(Scope::Usage) { &caller.user } else { "" });
    let visible = Entity::find().apply_if((!caller.has(Scope::Admin)).then_some(own), |all, own| {
        all.filter(sea_orm::Condition::any().add(own).add(Column::IsPosted.eq(true)))
    });
    let database = platform.store().database();
    if ["", "comics"].contains(&path) {
        let newest = visible
            .select_only()
            .columns([Column::Id, Column::Title, Column::IsPosted])
            .order_by_desc(Column::CreatedAt);
        let found = window.ahead().of(newest).into_tuple().all(database).await.cannot("read the comics")?;
        let (comics, has_more) = window.cut(found);
        return Ok(Page::Shown { title: "Comics".into(), body: Html::of(&Gallery { comics: &comics }), has_more });
    }
    let id = path.strip_prefix("comics/").unwrap_or_default().trim_end_matches(".png");
    let comic = visible.filter(Column::Id.eq(id)).one(database).await.cannot("read the comic")?;
    let comic = comic.ok_or_else(|| ErrorKind::NotFound.error("there is no such comic"))?;
    Ok(match path.ends_with(".png") {
        true => Page::File { media_type: "image/png", content: comic.image },
        false => Page::Shown { body: Html::of(&Shown { comic: &comic }), title: comic.title, has_more: false },
    })
}
