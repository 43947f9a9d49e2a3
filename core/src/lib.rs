//! Same key, same partition, same order, in every language.
//!
//! ```
//! use kpart::{PartitionCount, Rule, Scheme};
//!
//! let twelve = PartitionCount::new(12)?;
//! assert_eq!(Scheme::Murmur2.partition(b"42", twelve), 4);
//!
//! // A client's rule also says what happens to null and empty keys.
//! let librdkafka = Rule::from_client("librdkafka")?;
//! assert_eq!(librdkafka.partition(Some(b""), twelve), None);
//! # Ok::<(), kpart::Error>(())
//! ```
//!
//! This crate does no I/O and uses no clock, environment, threads or randomness.
#![deny(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)]
#[allow(missing_docs)]
pub mod analysis;
#[doc(hidden)]
pub mod audit;
mod batch;
mod clients;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod copy;
mod count;
mod error;
pub mod hash;
pub mod key;
pub mod order;
mod partitioner;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod produce;
mod reduction;
mod rule;
mod scheme;
#[doc(hidden)]
pub mod words;

pub use batch::{Backend, Integers, KeyBuffer, Keys};
pub use clients::{Client, ClientKind, Evidence, JavaFix};
pub use count::PartitionCount;
pub use error::Error;
pub use partitioner::Partitioner;
pub use reduction::Reduction;
pub use rule::Rule;
pub use scheme::Scheme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

/// What a batch call writes for a key that does not decide its partition.
pub const UNKEYED: i32 = -1;
