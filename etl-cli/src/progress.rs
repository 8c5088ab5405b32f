use std::path::PathBuf;
use std::time::{Duration, Instant};

use etl_contract::Report;
use etl_io::Gauge;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

/// A run that is over sooner shows no bar.
const DELAY: Duration = Duration::from_millis(200);

/// What draws a progress bar while standard error is a terminal. It is cleared when this is dropped.
pub(crate) fn progress(gauge: Gauge, inputs: &[PathBuf]) -> impl FnMut(&Report) + use<> {
    let size = |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    let total: Option<u64> = inputs.iter().map(size).sum();
    let template = if total.is_some() { "{bar:24.cyan} {percent:>3}%  {msg}, {eta} left" } else { "{spinner} {msg}" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total.unwrap_or(0)).with_style(style).with_finish(ProgressFinish::AndClear);
    let (start, mut next) = (Instant::now(), DELAY);
    move |report| {
        if !bar.is_hidden() && start.elapsed() >= next {
            next = start.elapsed() + DELAY / 2;
            let rate = report.processed as f64 / start.elapsed().as_secs_f64();
            let [rows, rate, rejected] = [report.processed, rate as u64, report.rejected].map(HumanCount);
            bar.set_message(format!("{rows} rows, {rate} a second, {rejected} rejected"));
            bar.set_position(gauge.bytes_read());
        }
    }
}
