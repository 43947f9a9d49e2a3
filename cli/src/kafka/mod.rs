//! Talks to brokers through librdkafka, for every command that does.

mod admin;
mod cluster;
mod failure;
mod fetcher;
mod groups;
mod java_settings;
mod settings;
mod streams;
mod topics;
mod views;
mod writer;

pub use cluster::{Cluster, is_out_of_range, may_pass};
pub use failure::{Failure, PATIENCE, patiently};
pub use fetcher::{Fetcher, Message, headers};
pub use groups::Commits;
pub use settings::Settings;
pub use streams::{Deleted, Streams};
pub use topics::{NewTopic, TopicSettings};
pub use views::Views;
pub use writer::{Aborted, Writer};
