//! Users' files and keys, as the commands take them.

mod cluster_args;
mod doubts;
pub mod key_args;
pub mod key_file;
pub mod names;
pub mod patterns;
pub mod source;

pub use cluster_args::{ClusterArgs, is_secret};
