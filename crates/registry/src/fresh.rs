//! A cache that holds only while the database's change count stays where it was.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

/// Callers choose the keys, and can spell a range in endless ways.
const MAX_ENTRIES: usize = 10_000;

pub struct Fresh<K, V>(Mutex<(i64, HashMap<K, V>)>);

impl<K, V> Default for Fresh<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Fresh<K, V> {
    pub fn get(&self, change_count: i64, key: &K) -> Option<V> {
        let (cached_at, entries) = &mut *self.0.lock();
        if std::mem::replace(cached_at, change_count) != change_count || entries.len() > MAX_ENTRIES {
            entries.clear();
        }
        entries.get(key).cloned()
    }

    /// `change_count` is from before the value was read. Of several that were read at once, all get the first.
    pub fn put(&self, change_count: i64, key: K, value: V) -> V {
        let (cached_at, entries) = &mut *self.0.lock();
        if *cached_at == change_count { entries.entry(key).or_insert(value).clone() } else { value }
    }
}
