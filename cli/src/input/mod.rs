//! Users' files and keys, as the commands take them.

pub mod key_args;
pub mod key_file;
pub mod source;
