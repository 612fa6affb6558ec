//! Verdicts, each with hashes of all that it rests on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolyard_types::{Context, ErrorKind, Json, Result};

use crate::record::Verdict;

const FORMAT: &str = "toolyard 1";
/// For one validator and one block. Undoing an edit, or applying a fix, then repeats a verdict too.
const KEPT: usize = 3;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Key {
    pub content: String,
    pub definition: String,
    /// Its version, shared rules and model.
    pub validator: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub key: Key,
    pub duration: u64,
    pub verdict: Verdict,
}

/// By validator, the newest first.
type OfBlock = BTreeMap<String, Vec<Entry>>;

/// Each block's part stays text until it is wanted, so that parts are parsed in parallel, or not at all.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: String,
    blocks: BTreeMap<String, Json>,
}

/// It is saved on drop too, so a run that is stopped keeps what it has paid for.
pub(crate) struct Cache {
    file: PathBuf,
    known: Stored,
    fresh: Mutex<BTreeMap<String, OfBlock>>,
}

impl Key {
    pub fn change_from(&self, earlier: Option<&Self>) -> &'static str {
        match earlier {
            None => "no verdict is cached",
            Some(earlier) if earlier.content != self.content => "its files changed",
            Some(earlier) if earlier.definition != self.definition => "its definition changed",
            Some(_) => "a validator, its rules or its model changed",
        }
    }
}

/// Blocks's own cache, or a damaged one, counts as empty.
fn read(file: &Path) -> Stored {
    let stored = std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
    stored.filter(|stored| stored.version == FORMAT).unwrap_or_default()
}

pub(crate) fn write(file: &Path, content: &str) -> Result<()> {
    toolyard_files::replace(file, content, toolyard_files::Keep::SharedCache)
}

impl Cache {
    /// `is_named` means that the rules chose the file, so it may be one that must not be written over.
    pub fn open(file: PathBuf, is_named: bool) -> Result<Self> {
        let known = read(&file);
        let is_of_blocks = || std::fs::read(&file).is_ok_and(|bytes| serde_json::from_slice::<Stored>(&bytes).is_ok());
        if is_named && known.version.is_empty() && file.exists() && !is_of_blocks() {
            let error = ErrorKind::Usage.error(format!("`cache.path` names {}, which is not a cache", file.display()));
            return Err(error.hint("delete that file, or name another"));
        }
        Ok(Self { file, known, fresh: Mutex::default() })
    }

    pub fn of_block(&self, block: &str) -> OfBlock {
        self.known.blocks.get(block).and_then(Json::parse).unwrap_or_default()
    }

    pub fn put(&self, block: &str, validator: &str, mut entry: Entry) {
        // A verdict that repeats sent nothing, and cost nothing.
        if let Some(mut ai) = entry.verdict.ai.as_ref().map(Json::fields) {
            ai.retain(|name, _| name != "cost");
            let nothing = serde_json::json!({"input": 0, "output": 0});
            ai.extend([("prompt".into(), Json::of("")), ("tokensUsed".into(), nothing.into())]);
            entry.verdict.ai = Some(Json::of(&ai));
        }
        self.fresh.lock().entry(block.into()).or_default().entry(validator.into()).or_default().insert(0, entry);
    }

    /// Adds to what the file has by now, since another run may have written it.
    pub fn save(&self) -> Result<()> {
        let fresh = std::mem::take(&mut *self.fresh.lock());
        let Some(folder) = self.file.parent().filter(|_| !fresh.is_empty()) else { return Ok(()) };
        let lock = std::fs::create_dir_all(folder).and_then(|()| std::fs::File::open(folder));
        let _lock =
            lock.and_then(|lock| lock.lock().map(|()| lock)).cannot(format_args!("write {}", self.file.display()))?;
        let mut stored = Stored { version: FORMAT.into(), ..read(&self.file) };
        for (block, fresh) in fresh {
            let mut all: OfBlock = stored.blocks.get(&block).and_then(Json::parse).unwrap_or_default();
            for (validator, mut entries) in fresh {
                let mut earlier = all.remove(&validator).unwrap_or_default();
                earlier.retain(|old| entries.iter().all(|new| new.key != old.key));
                entries.extend(earlier.into_iter().take(KEPT.saturating_sub(entries.len())));
                all.insert(validator, entries);
            }
            stored.blocks.insert(block, Json::of(&all));
        }
        write(&self.file, Json::of(&stored).as_str())
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let _ = self.save();
    }
}
