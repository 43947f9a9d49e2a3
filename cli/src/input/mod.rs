//! Users' files and keys, as the commands take them.

mod doubts;
pub mod key_args;
pub mod key_file;
pub mod source;
