//! The place of one caller's copy of one server. Its folder holds the server's data, and what all
//! processes must agree on: who runs it, what it offers, and how it last failed.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::{UnixListener, UnixStream};
use toolyard_egress::scrub_key_patterns;
use toolyard_types::{Access, ContentHash, Context, Error, Result};

use super::running::Running;
use super::{McpSource, Offer};

const OFFER_FILE: &str = "offer.json";
const FAILURE_FILE: &str = "failure.json";
/// The cluster knows whether this copy has data. A backup leaves it out, since the restored cluster will not.
pub const WATCHED_FILE: &str = "watched";
const LOCK_FILE: &str = "lock";
const SOCKET_FILE: &str = "socket";
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Slot {
    pub folder: PathBuf,
    running: Mutex<Option<Arc<Running>>>,
    /// Held while it starts, so that a crowd of calls starts it once.
    pub starting: tokio::sync::Mutex<()>,
}

/// The right to run the server, and the way in for other processes.
pub(super) struct Claim {
    pub listener: Option<UnixListener>,
    _lock: File,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub error: Error,
    /// Since it last answered.
    pub count: u32,
    #[schemars(with = "String")]
    #[serde(with = "humantime_serde")]
    pub at: SystemTime,
    /// Of the version and the grants that it had.
    setup: ContentHash,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub source: String,
    pub is_running: bool,
    pub failure: Option<Failure>,
    pub data_folder: Option<PathBuf>,
}

impl Failure {
    /// One failure costs no wait. After that the pause doubles.
    pub(super) fn pause_left(&self) -> Duration {
        let pause =
            self.count.checked_sub(2).map_or(Duration::ZERO, |doublings| Duration::from_secs(1 << doublings.min(10)));
        pause.min(LONGEST_PAUSE).saturating_sub(self.at.elapsed().unwrap_or(LONGEST_PAUSE))
    }
}

impl Slot {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, running: Mutex::default(), starting: Default::default() }
    }

    pub fn running(&self) -> Option<Arc<Running>> {
        self.running.lock().clone()
    }

    pub fn occupy(&self, running: Arc<Running>) {
        *self.running.lock() = Some(running);
    }

    pub fn vacate(&self) {
        let _last = self.running.lock().take();
    }

    /// It is the same on every node.
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn mark_watched(&self) {
        let _ = File::create(self.folder.join(WATCHED_FILE));
    }

    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    pub fn file(&self, name: &str) -> Result<PathBuf> {
        fs::create_dir_all(&self.folder).cannot(format_args!("make {}", self.folder.display()))?;
        Ok(self.folder.join(name))
    }

    /// `None` means that another process has it.
    pub fn claim(&self) -> Result<Option<Claim>> {
        let lock = File::create(self.file(LOCK_FILE)?).cannot("lock the server's data")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.cannot("lock the server's data")?,
        }
        let _ = fs::remove_file(self.folder.join(SOCKET_FILE));
        let listener = UnixListener::bind(self.socket(&File::open(&self.folder).cannot("open the server's folder")?));
        let listener =
            listener.inspect_err(|error| tracing::warn!("other processes cannot share this server: {error}"));
        Ok(Some(Claim { listener: listener.ok(), _lock: lock }))
    }

    pub async fn reach_holder(&self) -> Option<UnixStream> {
        let folder = File::open(&self.folder).ok()?;
        UnixStream::connect(self.socket(&folder)).await.ok()
    }

    /// A socket's path has at most about 100 bytes.
    fn socket(&self, folder: &File) -> PathBuf {
        match cfg!(target_os = "linux") {
            true => format!("/proc/self/fd/{}/{SOCKET_FILE}", std::os::fd::AsRawFd::as_raw_fd(folder)).into(),
            false => self.folder.join(SOCKET_FILE),
        }
    }

    pub fn is_taken(&self) -> bool {
        self.running().is_some()
            || File::open(self.folder.join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    pub fn offer(&self) -> Option<Offer> {
        self.read(OFFER_FILE)
    }

    /// Returns the one that it replaces, if that differs.
    pub fn remember(&self, offer: &Offer) -> Option<Offer> {
        let earlier = self.offer();
        if earlier.as_ref() == Some(offer) {
            return None;
        }
        self.write(OFFER_FILE, offer);
        earlier
    }

    /// A failure under other grants, or of another version, says nothing of this one.
    pub fn failure(&self, source: &McpSource, access: &Access) -> Option<Failure> {
        self.read::<Failure>(FAILURE_FILE).filter(|failure| failure.setup == source.public_setup(access))
    }

    pub fn note_failure(&self, source: &McpSource, access: &Access, mut error: Error) {
        [Some(&mut error.message), error.detail.as_mut()].into_iter().flatten().for_each(scrub_key_patterns);
        let count = self.failure(source, access).map_or(1, |earlier| earlier.count.saturating_add(1));
        self.write(
            FAILURE_FILE,
            &Failure { error: error.bounded(), count, at: SystemTime::now(), setup: source.public_setup(access) },
        );
    }

    pub fn forget_failures(&self) {
        let _ = fs::remove_file(self.folder.join(FAILURE_FILE));
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) {
        let write = |path: PathBuf| {
            toolyard_files::replace(&path, toolyard_types::Json::of(value).as_str(), toolyard_files::Keep::Cache)
        };
        if let Err(error) = self.file(name).and_then(write) {
            tracing::warn!("{error}");
        }
    }
}
