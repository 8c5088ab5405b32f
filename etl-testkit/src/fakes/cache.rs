use std::collections::BTreeMap;
use std::time::Duration;

use etl_contract::{CacheEntry, CacheStore, Clock, Result, Timestamp};

use super::{Shared, fail_if};

/// Keeps every entry for ever.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FakeCacheStore {
    entries: Shared<BTreeMap<String, CacheEntry>>,
    asked: Shared<Vec<String>>,
    fails_on_get: bool,
    fails_on_set: bool,
}

impl FakeCacheStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails every `get`.
    pub fn fail_on_get(self) -> Self {
        Self { fails_on_get: true, ..self }
    }

    /// Fails every `set`.
    pub fn fail_on_set(self) -> Self {
        Self { fails_on_set: true, ..self }
    }

    /// The key of each `get`.
    pub fn calls(&self) -> Vec<String> {
        self.asked.lock().clone()
    }

    /// What it holds, by key.
    pub fn entries(&self) -> BTreeMap<String, CacheEntry> {
        self.entries.lock().clone()
    }
}

impl CacheStore for FakeCacheStore {
    fn get(&self, key: &str) -> Result<Option<CacheEntry>> {
        self.asked.lock().push(key.into());
        fail_if(self.fails_on_get, "store").map(|()| self.entries.lock().get(key).cloned())
    }

    fn set(&self, key: &str, entry: &CacheEntry, _: Option<Duration>) -> Result<()> {
        fail_if(self.fails_on_set, "store").map(|()| _ = self.entries.lock().insert(key.into(), entry.clone()))
    }
}

/// A clock that moves only when it is told to. It starts at the Unix epoch.
#[derive(Clone, Debug, Default)]
pub struct FakeClock(Shared<Timestamp>);

impl FakeClock {
    /// A clock at the Unix epoch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves it, and its clones, forward.
    pub fn advance(&self, by: Duration) {
        *self.0.lock() += by;
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}
