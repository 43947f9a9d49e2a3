//! Tells a fetched record from the events that come in its place.

use anyhow::Error;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::{Cluster, Message};

/// What a [`Message`] says of its partition.
pub enum Arrival {
    Record,
    /// The partition has nothing more for now. The message's offset is the next one.
    End,
    /// The log no longer has the offset that was asked for, or does not have it yet.
    OutOfRange,
    /// If the read went on, librdkafka might skip records.
    Failure(Error),
    /// librdkafka tries again by itself.
    Hitch,
}

impl Cluster {
    pub(super) fn arrival(&self, message: &Message) -> Arrival {
        match message.error() {
            None => Arrival::Record,
            Some(Code::PartitionEOF) => Arrival::End,
            Some(code) if is_out_of_range(code) => Arrival::OutOfRange,
            Some(code) if may_pass(code) => Arrival::Hitch,
            Some(code) => Arrival::Failure(self.refusal(code, &message.reason())),
        }
    }
}

fn is_out_of_range(code: Code) -> bool {
    matches!(
        code,
        Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation
    )
}

/// librdkafka reconnects by itself. After other errors it may skip records that it cannot decode.
fn may_pass(code: Code) -> bool {
    matches!(
        code,
        Code::BrokerTransportFailure
            | Code::AllBrokersDown
            | Code::Resolve
            | Code::OperationTimedOut
    )
}
