use std::time::Duration;

use etl_engine::Cancel;

use crate::Exit;
use crate::pipeline::OnSignal;
use crate::terminal::print;

/// How long an aborted run gets to clean up. It may be waiting for a lock or a query that never ends.
const GRACE: Duration = Duration::from_secs(3);

/// The first SIGINT or SIGTERM ends the run, and a second the process.
pub(crate) fn cancel_on_signal(on_signal: OnSignal) -> Cancel {
    let cancel = Cancel::new();
    let (handle, mut was_asked) = (cancel.clone(), false);
    let give_up = |message: &str| {
        print(&format!("error: the run was cancelled {message}"));
        std::process::exit(Exit::Failed as i32)
    };
    // A program that embeds the command may have its own handler, which then stays.
    let _ = ctrlc::set_handler(move || match (std::mem::replace(&mut was_asked, true), on_signal) {
        (false, OnSignal::Commit) => handle.stop(),
        (true, _) if handle.abort() => give_up("twice\nNothing was committed."),
        (true, _) => give_up("twice, while it was committing"),
        (false, OnSignal::Abort) if handle.abort() => {
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(GRACE);
                give_up("while it was waiting\nNothing was committed.")
            });
        }
        (false, OnSignal::Abort) => {}
    });
    cancel
}
