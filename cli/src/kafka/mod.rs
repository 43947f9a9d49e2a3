//! Talks to brokers through librdkafka, for every command that does.

mod admin;
mod arrival;
mod cluster;
mod failure;
mod fetcher;
mod groups;
mod inbox;
mod java_settings;
mod listing;
mod settings;
mod streams;
mod topics;
mod views;
mod writer;

pub use arrival::Arrival;
pub use cluster::Cluster;
pub use failure::{Failure, PATIENCE, patiently};
pub use fetcher::{Fetcher, Message};
pub use groups::Commits;
pub use inbox::Inbox;
pub use listing::Edge;
pub use settings::Settings;
pub use streams::{Deleted, Streams};
pub use topics::{NewTopic, TopicSettings};
pub use views::Views;
pub use writer::{Aborted, Writer};
