//! Errors from the brokers, and which of them are worth waiting out.

use std::time::{Duration, Instant};

use anyhow::Result;
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::output::tell;

/// Long enough for a broker to restart.
pub const PATIENCE: Duration = Duration::from_secs(120);
const QUIET_TIME: Duration = Duration::from_secs(5);
const RETRY_WAIT: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Failure {
    pub code: Code,
    /// Fit for a terminal.
    pub reason: String,
}

impl Failure {
    /// Whether the brokers no longer take transactions from this writer.
    pub fn is_fenced(&self) -> bool {
        matches!(
            self.code,
            Code::Fenced | Code::ProducerFenced | Code::InvalidProducerEpoch
        )
    }

    /// Whether the same request would be refused again.
    pub fn is_lasting(&self) -> bool {
        matches!(
            self.code,
            Code::ClusterAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::TopicAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
                | Code::GroupIdNotFound
                | Code::InvalidArgument
                | Code::InvalidConfig
                | Code::InvalidGroupId
                | Code::InvalidPartitions
                | Code::InvalidRecord
                | Code::InvalidReplicationFactor
                | Code::InvalidRequest
                | Code::InvalidTimestamp
                | Code::InvalidTopic
                | Code::MessageBatchTooLarge
                | Code::MessageSizeTooLarge
                | Code::OffsetMetadataTooLarge
                | Code::PolicyViolation
                | Code::UnknownMemberId
                | Code::UnsupportedFeature
                | Code::UnsupportedVersion
        )
    }
}

/// Asks again while brokers restart or leaders move.
pub fn patiently<T>(mut ask: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let mut has_told = false;
    loop {
        let error = match ask() {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let is_lasting = error.downcast_ref().is_some_and(Failure::is_lasting);
        if is_lasting || started.elapsed() > PATIENCE {
            return Err(error);
        }
        if started.elapsed() > QUIET_TIME && !std::mem::replace(&mut has_told, true) {
            tell(format_args!("Waiting for the brokers: {error:#}"));
        }
        std::thread::sleep(RETRY_WAIT);
    }
}
