//! Lets a command end in good order when it is asked to stop. A second request exits at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};

use anyhow::Result;
pub use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const EXIT_ON_SIGNAL: i32 = 130;

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn was_interrupted() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// Only the first call counts.
pub fn stop_on(signals: &[i32]) -> Result<()> {
    static HANDLERS: Once = Once::new();
    let mut result = Ok(());
    HANDLERS.call_once(|| {
        result = signals.iter().try_for_each(|&signal| {
            flag::register_conditional_shutdown(signal, EXIT_ON_SIGNAL, STOP.clone())?;
            flag::register(signal, STOP.clone()).map(drop)
        });
    });
    Ok(result?)
}
