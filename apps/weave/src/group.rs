//! A user's named set of repositories.

use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, Select, TransactionTrait,
};
use toolyard_app::Platform;
use toolyard_git::{Need, Opener, Origin};
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, text};

use crate::sync::Synced;
use crate::tables::repository::{Column, Entity, Model as Member};
use crate::tables::{file, granted, run};

pub(crate) const USUAL: &str = "default";
const MAX_REPOSITORIES: usize = 200;

pub(crate) struct Group<'a> {
    pub opener: &'a Opener<'a>,
    pub name: String,
}

pub(crate) async fn all_members(platform: &Platform, user: &str) -> Result<Vec<Member>> {
    of(user).all(platform.store().database()).await.cannot("read the repositories")
}

pub(crate) async fn names(platform: &Platform, user: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = all_members(platform, user).await?.into_iter().map(|it| it.group_name).collect();
    names.dedup();
    Ok(names)
}

fn of(user: &str) -> Select<Entity> {
    Entity::find().filter(Column::OwnerId.eq(user)).order_by_asc(Column::GroupName)
}

/// As it was at the last sync.
pub(crate) async fn text_of(platform: &Platform, repository: &str, path: &str) -> Result<Option<String>> {
    let row = file::Entity::find_by_id((repository.to_owned(), path.to_owned())).select_only();
    let found = row.column(file::Column::Text).into_tuple::<Vec<u8>>().one(platform.store().database()).await;
    Ok(found.cannot("read a file")?.as_deref().map(crate::facts::unpack_text))
}

impl<'a> Group<'a> {
    pub fn named(opener: &'a Opener<'a>, name: Option<&str>) -> Result<Self> {
        let name = name.unwrap_or(USUAL).trim().to_lowercase();
        if !(1..=64).contains(&name.len()) || !name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) {
            let error = ErrorKind::InvalidInput.error(format!("`{}` cannot name a group", text::head(&name, 100)));
            return Err(error.hint("use up to 64 letters, digits, hyphens and underscores"));
        }
        Ok(Self { opener, name })
    }

    pub fn database(&self) -> &sea_orm::DatabaseConnection {
        self.opener.platform.store().database()
    }

    /// By name, which each database would order in its own way.
    async fn listed(&self) -> Result<Vec<Member>> {
        let all = of(self.opener.user).filter(Column::GroupName.eq(&self.name)).all(self.database()).await;
        let mut all = all.cannot("read the repositories")?;
        all.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }

    /// There is at least one.
    pub async fn members(&self) -> Result<Vec<Member>> {
        Some(self.listed().await?).filter(|all| !all.is_empty()).ok_or_else(|| {
            let error = ErrorKind::NotFound.error(format!("the group {} has no repositories", self.name));
            error.hint(format!("toolyard weave add PATH{}", self.flag()))
        })
    }

    pub fn flag(&self) -> String {
        if self.name == USUAL { String::new() } else { format!(" --group {}", self.name) }
    }

    /// Each is synced. One that cannot be is not added.
    pub async fn add(&self, typed: &[String], secret: Option<&str>, progress: &dyn Progress) -> Result<Vec<Synced>> {
        let (found, mut members) = (self.opener.find(typed, secret).await?, self.listed().await?);
        let is_new = |origin: &Origin| members.iter().all(|member| member.origin != origin.to_string());
        if members.len() + found.iter().filter(|found| is_new(&found.origin)).count() > MAX_REPOSITORIES {
            let error = ErrorKind::TooLarge.error(format!("a group has at most {MAX_REPOSITORIES} repositories"));
            return Err(error.hint("put the rest in another, with --group"));
        }
        let mut all = Vec::new();
        for origin in found.into_iter().map(|found| found.origin) {
            let known = members.iter().find(|member| member.origin == origin.to_string()).cloned();
            if known.is_none() {
                refuse_overlap(&origin, &members)?;
            }
            let mut member = known.clone().unwrap_or_else(|| Member {
                id: ContentHash::of_parts([self.opener.user, &self.name, &origin.to_string()]).short().into(),
                owner_id: self.opener.user.into(),
                group_name: self.name.clone(),
                name: origin.name_apart(|name| members.iter().any(|member| member.name == name)),
                origin: origin.to_string(),
                secret: None,
                synced_at: None,
            });
            member.secret = secret.map(String::from).or(member.secret);
            if self.opener.is_owner() {
                granted::Entity::delete_by_id(&member.id).exec(self.database()).await.cannot("add the repository")?;
            }
            let repository = self.open(&member, progress).await?;
            let row = Entity::insert(member.clone().into_active_model()).on_conflict(
                sea_orm::sea_query::OnConflict::column(Column::Id).update_column(Column::Secret).to_owned(),
            );
            let keep = async {
                let change = self.database().begin().await?;
                row.exec_without_returning(&change).await?;
                if known.is_none() && !self.opener.is_owner() {
                    let mark = granted::Model { repository_id: member.id.clone() }.into_active_model();
                    granted::Entity::insert(mark).on_conflict_do_nothing().exec_without_returning(&change).await?;
                }
                change.commit().await
            };
            keep.await.cannot("add the repository")?;
            match self.take_in(&member, repository).await {
                Err(error) if known.is_none() => return self.forget(&member).await.and(Err(error)),
                synced => all.push(synced?),
            }
            members.extend(known.is_none().then_some(member));
        }
        Ok(all)
    }

    async fn forget(&self, member: &Member) -> Result<()> {
        Entity::delete_by_id(&member.id).exec(self.database()).await.cannot("remove the repository")?;
        self.opener.drop_mirror(&member.origin, Need::Files).await
    }

    /// By its name or its origin. Its files go with it, and the group's history goes with the last.
    pub async fn remove(&self, typed: &str) -> Result<String> {
        let (members, origin) = (self.members().await?, Origin::parse(typed)?);
        let origin = std::fs::canonicalize(origin.to_string()).map_or(origin, Origin::Folder).to_string();
        let member = members.iter().find(|it| it.name == typed).or(members.iter().find(|it| it.origin == origin));
        let member = member.ok_or_else(|| {
            let error = format!("the group {} has no repository {}", self.name, text::head(typed, 200));
            ErrorKind::NotFound.error(error).hint("toolyard weave list")
        })?;
        self.forget(member).await?;
        if members.len() == 1 {
            let run = run::Entity::delete_by_id((self.opener.user.to_owned(), self.name.clone()));
            run.exec(self.database()).await.cannot("remove the group")?;
        } else if crate::run::last(self.opener.platform, self.opener.user, &self.name).await?.is_some() {
            // The last run quotes it.
            self.run(false).await?;
        }
        Ok(member.name.clone())
    }
}

/// Each file in both would match itself.
fn refuse_overlap(origin: &Origin, members: &[Member]) -> Result<()> {
    let Origin::Folder(folder) = origin else { return Ok(()) };
    let holds = |outer: &std::path::Path, inner: &std::path::Path| {
        // A repository inside another is left out of it.
        inner.starts_with(outer) && !inner.ancestors().take_while(|it| *it != outer).any(|it| it.join(".git").exists())
    };
    match members.iter().find(|it| holds(folder, it.origin.as_ref()) || holds(it.origin.as_ref(), folder)) {
        Some(member) => Err(ErrorKind::Conflict
            .error(format!("{origin} overlaps {}, which is in the group", member.origin))
            .hint("put it in another, with --group")),
        None => Ok(()),
    }
}
