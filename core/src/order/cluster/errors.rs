//! What a client's error means. The codes are Kafka's and, below -1, librdkafka's.

use crate::order::{ClientError, ErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A connection failed. The client reconnects by itself.
    Connection,
    /// The credentials were refused, which a broker that is starting may do too.
    Credentials,
    /// The offset is not in the log.
    OutOfRange,
    /// The broker does not know the topic or partition, at least not yet.
    Missing,
    MetadataTooLarge,
    /// An error that may go away by itself.
    Transient,
    Fatal(ErrorKind),
}

const OFFSET_OUT_OF_RANGE: i32 = 1;
const CORRUPT_MESSAGE: i32 = 2;
const UNKNOWN_TOPIC_OR_PARTITION: i32 = 3;
const OFFSET_METADATA_TOO_LARGE: i32 = 12;
const INVALID_TOPIC: i32 = 17;
const INCONSISTENT_GROUP_PROTOCOL: i32 = 23;
const INVALID_GROUP_ID: i32 = 24;
const INVALID_SESSION_TIMEOUT: i32 = 26;
const REBALANCE_IN_PROGRESS: i32 = 27;
const TOPIC_AUTHORIZATION_FAILED: i32 = 29;
const GROUP_AUTHORIZATION_FAILED: i32 = 30;
const CLUSTER_AUTHORIZATION_FAILED: i32 = 31;
const UNSUPPORTED_SASL_MECHANISM: i32 = 33;
const SASL_AUTHENTICATION_FAILED: i32 = 58;
const UNSUPPORTED_COMPRESSION_TYPE: i32 = 76;
const GROUP_MAX_SIZE_REACHED: i32 = 81;
const FENCED_INSTANCE_ID: i32 = 82;
const UNKNOWN_TOPIC_ID: i32 = 100;
const UNRELEASED_INSTANCE_ID: i32 = 111;
const UNSUPPORTED_ASSIGNOR: i32 = 112;

const BAD_MESSAGE: i32 = -199;
const BAD_COMPRESSION: i32 = -198;
const TRANSPORT: i32 = -195;
const RESOLVE: i32 = -193;
const UNKNOWN_PARTITION: i32 = -190;
const UNKNOWN_TOPIC: i32 = -188;
const ALL_BROKERS_DOWN: i32 = -187;
const TIMED_OUT: i32 = -185;
const SSL: i32 = -181;
const NOT_IMPLEMENTED: i32 = -170;
const AUTHENTICATION: i32 = -169;
const FATAL: i32 = -150;
const AUTO_OFFSET_RESET: i32 = -140;
const LOG_TRUNCATION: i32 = -139;

impl ClientError {
    /// Whether a commit was refused for a reason that casts no doubt on its sender's place in the group.
    pub(in crate::order) fn spares_membership(&self) -> bool {
        self.code == REBALANCE_IN_PROGRESS
            || matches!(self.class(), Class::Missing | Class::MetadataTooLarge)
    }

    pub(in crate::order) fn class(&self) -> Class {
        let says = |words: &[&str]| {
            let text = self.text.to_lowercase();
            words.iter().any(|word| text.contains(word))
        };
        match self.code {
            TRANSPORT | RESOLVE | ALL_BROKERS_DOWN | TIMED_OUT | SSL => Class::Connection,
            // Clients report a connection that drops during the handshake under the same code.
            AUTHENTICATION | SASL_AUTHENTICATION_FAILED
                if says(&["disconnect", "transport", "timed out", "connection"]) =>
            {
                Class::Connection
            }
            AUTHENTICATION | SASL_AUTHENTICATION_FAILED | UNSUPPORTED_SASL_MECHANISM => {
                Class::Credentials
            }
            OFFSET_OUT_OF_RANGE | AUTO_OFFSET_RESET | LOG_TRUNCATION => Class::OutOfRange,
            UNKNOWN_TOPIC_OR_PARTITION | UNKNOWN_TOPIC_ID | UNKNOWN_PARTITION | UNKNOWN_TOPIC => {
                Class::Missing
            }
            OFFSET_METADATA_TOO_LARGE => Class::MetadataTooLarge,
            INVALID_TOPIC => Class::Fatal(ErrorKind::UnknownTopic),
            TOPIC_AUTHORIZATION_FAILED
            | GROUP_AUTHORIZATION_FAILED
            | CLUSTER_AUTHORIZATION_FAILED => Class::Fatal(ErrorKind::AccessDenied),
            INCONSISTENT_GROUP_PROTOCOL
            | INVALID_GROUP_ID
            | INVALID_SESSION_TIMEOUT
            | GROUP_MAX_SIZE_REACHED
            | UNSUPPORTED_ASSIGNOR => Class::Fatal(ErrorKind::GroupRefused),
            FENCED_INSTANCE_ID | UNRELEASED_INSTANCE_ID => Class::Fatal(ErrorKind::Fenced),
            // Some of librdkafka's bindings give the real error only in words.
            FATAL if says(&["fenced", "instance"]) => Class::Fatal(ErrorKind::Fenced),
            FATAL if says(&["assignor", "group size"]) => Class::Fatal(ErrorKind::GroupRefused),
            FATAL if says(&["authoriz"]) => Class::Fatal(ErrorKind::AccessDenied),
            FATAL => Class::Fatal(ErrorKind::ClientFailed),
            // librdkafka goes on with the next batch, which would skip these records.
            BAD_MESSAGE
            | BAD_COMPRESSION
            | NOT_IMPLEMENTED
            | CORRUPT_MESSAGE
            | UNSUPPORTED_COMPRESSION_TYPE => Class::Fatal(ErrorKind::Undecodable),
            _ => Class::Transient,
        }
    }
}
