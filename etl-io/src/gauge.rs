use std::fs::File;
use std::io::Seek;
use std::sync::{Arc, Mutex};

/// Tells how far the files of some inputs have been read, as for a progress bar. Its clones share one count.
///
/// ```
/// let gauge = etl_io::Gauge::default();
/// let input = etl_io::Input::path("orders.csv.gz").gauge(&gauge);
/// assert_eq!(gauge.bytes_read(), 0);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Gauge(Arc<Mutex<(u64, Option<File>)>>);

impl Gauge {
    /// The sizes of the files that were opened earlier, and the position in the last.
    pub fn bytes_read(&self) -> u64 {
        self.0
            .lock()
            .map_or(0, |state| state.0 + state.1.as_ref().and_then(|mut file| file.stream_position().ok()).unwrap_or(0))
    }

    /// A second handle to a file shares its position, so the reader need not count.
    pub(crate) fn follow(&self, file: &File) {
        if let Ok(mut state) = self.0.lock() {
            let earlier = std::mem::replace(&mut state.1, file.try_clone().ok());
            state.0 += earlier.and_then(|earlier| earlier.metadata().ok()).map_or(0, |earlier| earlier.len());
        }
    }
}
