use log::{LevelFilter, Log, Metadata, Record};

use crate::terminal::{Tone, print_lines};

/// Prints what the pipeline asks to be logged, on standard error.
struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "etl"
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            print_lines([(Tone::Plain, &*format!("{}: {}", record.level().as_str().to_lowercase(), record.args()))]);
        }
    }

    fn flush(&self) {}
}

/// A program that embeds the command may have its own logger, which then stays.
pub(crate) fn install() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Trace);
    }
}
