//! One reader for each way in which tools write a topic down.

mod columns;
pub mod console;
pub mod csv;
pub mod json;
mod json_record;
mod json_values;
mod json_window;
pub mod kcat_format;
pub mod parquet;
mod typed;

pub use kcat_format::KcatFormat;
pub use typed::{Cell, TypedTable};

/// What kcat starts its own messages with. They are in the dump after `2>&1`.
const KCAT_MESSAGE: u8 = b'%';
