use std::time::Duration;

use etl_contract::{Dataset, Error, Next, Reader, Record, Request, Result};
use flume::RecvTimeoutError;

/// A dataset that other threads or tasks feed. At most `capacity` rows wait in it; past that,
/// senders do. The input ends when the last sender is dropped.
///
/// ```
/// use etl_contract::row;
///
/// let (sender, dataset) = etl_default::channel(16);
/// let feeder = std::thread::spawn(move || (1..=3).try_for_each(|n| sender.send(row! { "n" => n })));
/// let report = etl_engine::Engine::builder().build()?.run(dataset, etl_default::Collect::new())?;
/// assert_eq!(report.written, 3);
/// # feeder.join().unwrap().unwrap();
/// # Ok::<(), etl_contract::Failure>(())
/// ```
pub fn channel(capacity: usize) -> (RowSender, Channel) {
    let (sender, receiver) = flume::bounded(capacity);
    (RowSender(sender), Channel(receiver))
}

/// Feeds a [`channel()`]. Clone it for several feeders.
#[derive(Clone, Debug)]
pub struct RowSender(flume::Sender<Result<Record>>);

impl RowSender {
    /// Sends a row or a record, and blocks while the channel is full. Fails once the dataset is gone.
    pub fn send(&self, row: impl Into<Record>) -> Result<()> {
        self.0.send(Ok(row.into())).map_err(|_| closed())
    }

    /// The same for async code, on any runtime. Run the engine on a thread of its own, such as
    /// tokio's `spawn_blocking` gives.
    pub async fn send_async(&self, row: impl Into<Record>) -> Result<()> {
        self.0.send_async(Ok(row.into())).await.map_err(|_| closed())
    }

    /// Fails the run after the rows sent so far. Merely dropping the sender would commit them.
    pub fn fail(self, error: impl Into<Error>) -> Result<()> {
        self.0.send(Err(error.into())).map_err(|_| closed())
    }
}

impl Drop for RowSender {
    /// A feeder that panics has not sent all its rows, and the run must not commit as if it had.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.0.send(Err(Error::other("the thread that feeds the channel panicked")));
        }
    }
}

fn closed() -> Error {
    Error::other("the run that read this channel is over")
}

/// The dataset of a [`channel()`].
#[derive(Debug)]
pub struct Channel(flume::Receiver<Result<Record>>);

impl Dataset for Channel {
    fn open(&mut self, _: Request) -> Result<impl Reader> {
        Ok(Receiving(&self.0))
    }
}

struct Receiving<'a>(&'a flume::Receiver<Result<Record>>);

impl Reader for Receiving<'_> {
    fn read(&mut self, wait: Duration) -> Result<Next> {
        match self.0.recv_timeout(wait) {
            Ok(record) => record.map(Next::Record),
            Err(RecvTimeoutError::Timeout) => Ok(Next::Idle),
            Err(RecvTimeoutError::Disconnected) => Ok(Next::End),
        }
    }

    fn is_prompt(&self) -> bool {
        true
    }
}
