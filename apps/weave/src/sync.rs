//! Brings the tables up to the files. Only what changed is read, and only what then differs is parsed.

use foldhash::HashMap;
use rayon::prelude::*;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, TransactionTrait};
use serde::Serialize;
use toolyard_app::off_the_runtime;
use toolyard_git::{Need, Origin, Repository};
use toolyard_store::Packed;
use toolyard_store::apps::put_all;
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, text};

use crate::facts::{self, Facts};
use crate::files::{self, Listed};
use crate::group::Group;
use crate::tables::file::{Column, Entity, Model as File};
use crate::tables::granted;
use crate::tables::repository::{self, Model as Member};

/// One batch is parsed while the last is stored.
const BATCH: usize = 128;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Synced {
    pub repository: String,
    pub files: usize,
    pub parsed: usize,
    pub removed: usize,
    /// What could not be read.
    pub notes: Vec<String>,
}

enum Outcome {
    Same { path: String, stamp: String },
    Read(Box<File>),
}

/// With what is wrong with it, if anything.
fn read(folder: &std::path::Path, id: &str, Listed { path, stamp }: Listed, known: &str) -> (Outcome, Option<String>) {
    let bytes = std::fs::read(folder.join(&path));
    let digest = bytes.as_ref().map(|it| format!("{} {}", facts::FORMAT, ContentHash::of(it).short()));
    if digest.as_ref().is_ok_and(|digest| digest == known) {
        return (Outcome::Same { path, stamp }, None);
    }
    let (facts, tokens, text) = Default::default();
    let mut file = File { repository_id: id.into(), path, stamp, digest: String::new(), facts, tokens, text };
    let fault = match bytes.as_ref().map(|bytes| text::decode(bytes).filter(|text| !text.contains('\0'))) {
        Err(fault) => Some(fault.to_string()),
        Ok(None) => Some("it is not text in UTF-8 or UTF-16".into()),
        Ok(Some(text)) if facts::is_code(&file.path) && files::is_generated(&file.path, &text) => None,
        Ok(Some(text)) => {
            let (facts, tokens, fault) = Facts::of(&file.path, &text);
            (file.facts, file.tokens, file.text) = (Packed(facts), tokens, facts::pack_text(&text));
            file.digest = digest.unwrap_or_default();
            fault
        }
    };
    let note = fault.map(|fault| format!("{} was not read: {}", file.path, text::head(&fault, 200)));
    (Outcome::Read(file.into()), note)
}

impl Group<'_> {
    pub async fn open(&self, member: &Member, progress: &dyn Progress) -> Result<Repository> {
        progress.step(&format!("Reading {}", member.name));
        let is_granted = granted::Entity::find_by_id(&member.id).one(self.database()).await;
        let granted = match is_granted.cannot("read the repositories")? {
            Some(_) => Some(self.opener.as_granted(crate::NAME).await?),
            None => None,
        };
        let (opener, origin) = (granted.as_ref().unwrap_or(self.opener), Origin::parse(&member.origin)?);
        let repository = opener.open(&origin, Need::Files, member.secret.as_deref()).await?;
        if matches!(&origin, Origin::Folder(folder) if *folder != repository.folder) {
            let error = format!("{origin} has become a link to {}", repository.folder.display());
            return Err(ErrorKind::Denied.error(error).hint("add it again, if that is what you want read"));
        }
        Ok(repository)
    }

    /// One that fails does not hold up the rest, and keeps what it had.
    pub async fn sync(&self, progress: &dyn Progress) -> Result<Vec<Synced>> {
        let mut all = Vec::new();
        for member in self.members().await? {
            let synced = async { self.take_in(&member, self.open(&member, progress).await?).await }.await;
            all.push(synced.map_err(|error| {
                let name = text::shell_word(&member.name);
                error.detail(format!("To go on without it: toolyard weave remove {name}{}", self.flag()))
            }));
        }
        all.into_iter().collect()
    }

    pub async fn take_in(&self, member: &Member, repository: Repository) -> Result<Synced> {
        let (folder, reach) = (repository.folder.clone(), self.opener.reach().clone());
        let own = || Column::RepositoryId.eq(&member.id);
        let known = Entity::find().filter(own()).select_only().columns([Column::Path, Column::Stamp, Column::Digest]);
        let (listed, known) = tokio::join!(
            off_the_runtime(move || files::list(&folder, reach)),
            known.into_tuple::<(String, String, String)>().all(self.database())
        );
        let ((listed, too_large), known) = (listed?, known.cannot("read the files")?);
        let mut known: HashMap<_, _> = known.into_iter().map(|(path, stamp, digest)| (path, (stamp, digest))).collect();
        let (mut synced, mut due) = (Synced { repository: member.name.clone(), ..Synced::default() }, Vec::new());
        synced.notes.extend(too_large.iter().map(|path| format!("{path} was not read: it is over 1 MiB")));
        for file in listed {
            match known.remove(&file.path).unwrap_or_default() {
                (stamp, digest) if stamp == file.stamp && !stamp.is_empty() => {
                    synced.files += usize::from(!digest.is_empty());
                }
                (_, digest) => due.push((file, digest)),
            }
        }
        let (sender, mut batches) = tokio::sync::mpsc::channel(2);
        let id = member.id.clone();
        let reading = off_the_runtime(move || {
            while !due.is_empty() {
                let batch = due.split_off(due.len().saturating_sub(BATCH)).into_par_iter().with_max_len(1);
                let batch = batch.map(|(file, digest)| read(&repository.folder, &id, file, &digest));
                if sender.blocking_send(batch.collect::<Vec<_>>()).is_err() {
                    break;
                }
            }
            // Its lock is held until here.
            drop(repository);
            Ok(())
        });
        let storing = async {
            while let Some(batch) = batches.recv().await {
                self.store(member, batch, &mut synced).await?;
            }
            Ok(())
        };
        tokio::try_join!(reading, storing)?;
        synced.removed = known.values().filter(|(_, digest)| !digest.is_empty()).count();
        for gone in Vec::from_iter(known.into_keys()).chunks(500) {
            let rows = Entity::delete_many().filter(own()).filter(Column::Path.is_in(gone));
            rows.exec(self.database()).await.cannot("forget files")?;
        }
        let row = repository::Entity::update_many().filter(repository::Column::Id.eq(&member.id));
        let row = row.col_expr(repository::Column::SyncedAt, Expr::value(chrono::Utc::now()));
        row.exec(self.database()).await.cannot("note the sync").map(|_| synced)
    }

    async fn store(&self, member: &Member, batch: Vec<(Outcome, Option<String>)>, synced: &mut Synced) -> Result<()> {
        let database = self.opener.platform.store().relaxed().await?;
        let store = async {
            let (change, mut rows) = (database.begin().await?, Vec::new());
            for (outcome, note) in batch {
                synced.notes.extend(note);
                match outcome {
                    Outcome::Same { path, stamp } => {
                        synced.files += 1;
                        let row = Entity::update_many().filter(Column::RepositoryId.eq(&member.id));
                        row.filter(Column::Path.eq(path))
                            .col_expr(Column::Stamp, Expr::value(stamp))
                            .exec(&change)
                            .await?;
                    }
                    Outcome::Read(file) => {
                        let is_kept = usize::from(!file.digest.is_empty());
                        (synced.files, synced.parsed) = (synced.files + is_kept, synced.parsed + is_kept);
                        rows.push(*file);
                    }
                }
            }
            put_all(&change, rows).await?;
            change.commit().await
        };
        store.await.cannot("store the files")
    }
}
