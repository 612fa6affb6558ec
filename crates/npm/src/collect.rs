//! Keeps the cache under its size. All that goes can be installed again from the database.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use walkdir::os::unix::MetadataExt;

use bytesize::ByteSize;
use toolyard_types::{ContentHash, Context, Result};

use crate::Npm;
use crate::cache::Cache;

const INTERVAL: Duration = Duration::from_secs(10 * 60);
/// Covers the time between a version's install and its first worker.
const GRACE: Duration = Duration::from_secs(10 * 60);

impl Npm {
    /// Returns the cache's size before and after. With no `limit`, it is that of the settings.
    pub async fn collect(&self, limit: Option<ByteSize>) -> Result<(ByteSize, ByteSize)> {
        let (cache, limit) = (self.cache.clone(), limit.unwrap_or(self.config.cache_settings.max_size));
        tokio::task::spawn_blocking(move || cache.collect(limit.as_u64())).await.cannot("collect the cache")?
    }

    /// Only an install makes the cache grow, so each begins with this.
    pub(crate) async fn collect_if_due(&self) {
        let stamp = self.cache.root().join("collected");
        if age_of(&stamp).is_none_or(|age| age > INTERVAL)
            && fs::write(stamp, "now").is_ok()
            && let Err(error) = self.collect(None).await
        {
            tracing::warn!("{error}");
        }
    }
}

fn age_of(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// A file's space is shared evenly between its links.
fn size_of(folder: &Path) -> u64 {
    let all = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    all.map(|file| file.blocks() * 512 / if file.is_dir() { 1 } else { file.nlink().max(1) }).sum()
}

impl Cache {
    fn collect(&self, limit: u64) -> Result<(ByteSize, ByteSize)> {
        let measure = || ["packages", "builds", "npm"].iter().map(|part| size_of(&self.root().join(part))).sum::<u64>();
        let (before, bin) = (measure(), self.stage()?);
        if before <= limit {
            return Ok((ByteSize(before), ByteSize(before)));
        }
        // Packages keep their own links to the store's files.
        if let Ok(area) = File::open(self.package_manager_area())
            && area.try_lock().is_ok()
        {
            for part in ["store", "metadata"] {
                let _ = fs::rename(self.package_manager_area().join(part), bin.path().join(part));
            }
        }
        drop(bin);
        let packages = fs::read_dir(self.root().join("packages")).into_iter().flatten().flatten();
        let mut idle: Vec<_> =
            packages.filter_map(|it| Some((age_of(&it.path()).filter(|age| *age > GRACE)?, it))).collect();
        idle.sort_by_key(|(age, _)| *age);
        // Room is left, so that the next install does not bring this about again.
        let (goal, mut size) = (limit - limit / 5, measure());
        while size > goal && !idle.is_empty() {
            while size > goal
                && let Some((_, package)) = idle.pop()
            {
                let version = ContentHash::from_stored(package.file_name().to_string_lossy().into_owned());
                let share = size_of(&package.path()) + size_of(&self.builds(&version));
                size = size.saturating_sub(share * u64::from(self.remove_unless_held(&version)?));
            }
            size = measure();
        }
        Ok((ByteSize(before), ByteSize(size)))
    }
}
