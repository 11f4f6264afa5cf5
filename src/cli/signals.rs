//! Process 1, which is how the image runs, ignores every signal that it has no handler for.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag::register_conditional_shutdown,
};

/// Exits at once, also in the middle of a blocking read, with the code that a shell would report.
pub struct ExitOnSignal(Arc<AtomicBool>);

impl ExitOnSignal {
    pub fn install() -> io::Result<Self> {
        let is_active = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            register_conditional_shutdown(signal, 128 + signal, is_active.clone())?;
        }
        Ok(Self(is_active))
    }

    /// For a command that now handles them itself.
    pub fn cancel(&self) {
        self.0.store(false, Ordering::SeqCst);
    }
}
