mod cache;
mod dataset;
mod parts;
mod writer;

pub use cache::{FakeCacheStore, FakeClock};
pub use dataset::FakeDataset;
pub use parts::{
    FakeContextFactory, FakeErrorFactory, FakeErrorSink, FakeHeaderResolver, FakeOutputRowFactory, FakeStep,
    FakeTransformer, FakeValueResolver,
};
pub use writer::{FakeWriter, WriterCall};

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etl_contract::{Error, Result};

/// What a fake shares with its clones.
#[derive(Debug, Default)]
struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        // A fake may be scripted to panic, and is still asked afterwards.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

fn fail_if(is_scripted: bool, who: &str) -> Result<()> {
    if is_scripted { Err(Error::other(format!("the fake {who} was scripted to fail"))) } else { Ok(()) }
}
