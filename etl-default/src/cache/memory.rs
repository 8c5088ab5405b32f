use std::sync::OnceLock;
use std::time::Duration;

use etl_contract::{CacheEntry, CacheStore, Result};
use quick_cache::sync::Cache;

/// The default [`CacheStore`]: in memory, and bounded. When it is full, little-used entries go first.
pub struct MemoryCache {
    capacity: usize,
    /// Made on first use, since every registry has one and most never use it.
    entries: OnceLock<Cache<String, CacheEntry>>,
}

impl MemoryCache {
    /// Holds about this many entries at most.
    pub fn new(entries: usize) -> Self {
        Self { capacity: entries, entries: OnceLock::new() }
    }
}

/// Holds 100,000 entries.
impl Default for MemoryCache {
    fn default() -> Self {
        Self::new(100_000)
    }
}

impl CacheStore for MemoryCache {
    fn get(&self, key: &str) -> Result<Option<CacheEntry>> {
        Ok(self.entries.get().and_then(|entries| entries.get(key)))
    }

    fn set(&self, key: &str, entry: &CacheEntry, _: Option<Duration>) -> Result<()> {
        self.entries.get_or_init(|| Cache::new(self.capacity)).insert(key.into(), entry.clone());
        Ok(())
    }
}
