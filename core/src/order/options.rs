//! The options of the scheduler and the resequencer, by name, so that every language shares their defaults.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::moves::{METADATA_BYTES, Placement};
use super::{Error, ErrorKind, UNKNOWN};
use crate::{Rule, Scheme};

const DAY_MS: i64 = 86_400_000;
/// The least metadata that holds a checkpoint of resequenced records.
const CHECKPOINT_BYTES: usize = 512;

fn invalid(text: String) -> Error {
    ErrorKind::InvalidOption.because(text)
}

/// An option's value, which can be read from text and written back.
trait Value: Sized {
    type Allowed;
    /// On failure, says what would have been accepted.
    fn read(text: &str, allowed: Self::Allowed) -> Result<Self, String>;
    fn write(&self) -> String;
}

fn read_number<T: FromStr + PartialOrd + Display>(
    text: &str,
    allowed: RangeInclusive<T>,
) -> Result<T, String> {
    text.parse()
        .ok()
        .filter(|number| allowed.contains(number))
        .ok_or_else(|| {
            format!(
                "a whole number from {} to {}",
                allowed.start(),
                allowed.end()
            )
        })
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Value for $number {
            type Allowed = RangeInclusive<Self>;
            fn read(text: &str, allowed: Self::Allowed) -> Result<Self, String> {
                read_number(text, allowed)
            }
            fn write(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
numbers!(u32, u64, usize, i64);

impl Value for bool {
    type Allowed = ();
    fn read(text: &str, (): ()) -> Result<Self, String> {
        (text.to_lowercase().parse()).map_err(|_| "true or false".to_owned())
    }
    fn write(&self) -> String {
        self.to_string()
    }
}

impl Value for String {
    type Allowed = ();
    fn read(text: &str, (): ()) -> Result<Self, String> {
        Ok(text.to_owned())
    }
    fn write(&self) -> String {
        self.clone()
    }
}

/// A scheme's name, or a client's. Empty text is none.
impl Value for Option<Scheme> {
    type Allowed = ();
    fn read(text: &str, (): ()) -> Result<Self, String> {
        let wanted = "a scheme, or a client that places by key";
        let read = || {
            let rule = Rule::from_name(text).map_err(|cause| format!("{wanted} ({cause})"))?;
            rule.scheme().ok_or(wanted.to_owned())
        };
        (!text.is_empty()).then(read).transpose()
    }
    fn write(&self) -> String {
        self.map_or("", Scheme::name).to_owned()
    }
}

impl Value for Option<Placement> {
    type Allowed = ();
    fn read(text: &str, (): ()) -> Result<Self, String> {
        let wanted = "a scheme and a partition count, such as crc32:6";
        let read = || {
            let (name, count) =
                (text.rsplit_once(':').filter(|it| !it.0.is_empty())).ok_or(wanted)?;
            Ok(Placement {
                scheme: Value::read(name, ())?,
                count: count.parse().map_err(|_| wanted)?,
            })
        };
        (!text.is_empty()).then(read).transpose()
    }
    fn write(&self) -> String {
        self.as_ref().map(Placement::to_string).unwrap_or_default()
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $visibility:vis $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name { $($(#[$about])* $variant),* }

        impl Value for $name {
            type Allowed = ();
            fn read(text: &str, (): ()) -> Result<Self, String> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(format!("one of {}", [$($text),*].join(", "))),
                }
            }
            fn write(&self) -> String {
                match self { $(Self::$variant => $text),* }.to_owned()
            }
        }
    )*};
}

choices! {
    /// How a header holds a sequence number or timestamp.
    pub HeaderFormat {
        /// ASCII digits.
        Decimal = "decimal",
        /// Four bytes, big-endian, as Java's `IntegerSerializer` writes.
        Int32 = "int32",
        /// Eight bytes, big-endian, as Java's `LongSerializer` writes.
        Int64 = "int64"
    }
    pub(super) HotKeys { ParkIfPossible = "auto", Park = "park", Pause = "pause" }
    pub(super) OrderBy { Key = "key", Partition = "partition" }
    pub(super) Order { None = "none", Timestamp = "timestamp", Sequence = "sequence" }
    pub(super) UnknownKeys { Wait = "wait", Lookup = "lookup", Adopt = "adopt" }
    pub(super) Late { Flag = "flag", Divert = "divert", Fail = "fail" }
    pub(super) Duplicates { Drop = "drop", Late = "late" }
    pub(super) ClusterDown { Wait = "wait", Continue = "continue" }
    pub(super) OnGrowth { KeepOrder = "keep_order", Ignore = "ignore" }
}

impl HeaderFormat {
    /// The number in a header's value, or -1 if it is unreadable or negative.
    pub fn parse(self, bytes: &[u8]) -> i64 {
        let number = match self {
            Self::Decimal => str::from_utf8(bytes)
                .ok()
                .and_then(|text| text.parse().ok()),
            Self::Int32 => bytes
                .try_into()
                .ok()
                .map(|bytes| i32::from_be_bytes(bytes).into()),
            Self::Int64 => bytes.try_into().ok().map(i64::from_be_bytes),
        };
        number.unwrap_or(UNKNOWN).max(UNKNOWN)
    }
}

macro_rules! options {
    ($($(#[$doc:meta])* $visibility:vis $name:ident: $type:ty = $default:expr, $allowed:expr;)*) => {
        /// How to schedule and resequence. `docs/ordering.md` lists the options.
        #[derive(Clone, Debug)]
        pub struct Options { $($(#[$doc])* $visibility $name: $type),* }

        impl Default for Options {
            fn default() -> Self {
                Self { $($name: $default),* }
            }
        }

        impl Options {
            /// Sets an option from text.
            pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
                let refuse = |wanted| invalid(format!("{name} must be {wanted}, not {value:?}"));
                match name {
                    $(stringify!($name) => self.$name = Value::read(value, $allowed).map_err(refuse)?,)*
                    _ => {
                        let known = [$(stringify!($name)),*].join(", ");
                        return Err(invalid(format!("unknown option {name:?}; the options are {known}")));
                    }
                }
                Ok(())
            }

            /// An option's value as text, or `None` if there is no such option.
            pub fn get(&self, name: &str) -> Option<String> {
                match name {
                    $(stringify!($name) => Some(self.$name.write()),)*
                    _ => None,
                }
            }
        }
    };
}

options! {
    pub(super) workers: usize = 16, 1..=100_000;
    pub(super) batch: u32 = 1, 1..=1_000_000;
    pub(super) max_buffered: usize = 10_000, 1..=100_000_000;
    pub(super) max_buffered_bytes: u64 = 64 << 20, 1..=1 << 50;
    pub(super) hot_keys: HotKeys = HotKeys::ParkIfPossible, ();
    pub(super) max_per_key: usize = 0, 0..=100_000_000;
    pub(super) retry_backoff_ms: i64 = 100, 0..=DAY_MS;
    pub(super) retry_backoff_max_ms: i64 = 30_000, 0..=DAY_MS;
    pub(super) dead_letter_after: u32 = 0, 0..=u32::MAX;
    pub(super) poison_wait_ms: i64 = 11_000, 0..=DAY_MS;
    pub(super) handler_timeout_ms: i64 = 0, 0..=DAY_MS;
    pub(super) commit_interval_ms: i64 = 1000, 1..=DAY_MS;
    pub(super) drain_timeout_ms: i64 = DAY_MS, 0..=DAY_MS;
    pub(super) stuck_after_ms: i64 = 60_000, 1..=DAY_MS;
    pub(super) metadata_bytes: usize = 4096, 0..=32_767;
    pub(super) order_by: OrderBy = OrderBy::Key, ();
    /// The header that holds a record's ordering key. Empty if none does.
    pub key_header: String = String::new(), ();
    pub(super) key_name: String = String::new(), ();
    pub(super) across_topics: bool = false, ();
    pub(super) order: Order = Order::None, ();
    /// The header that holds a record's sequence number or timestamp. Empty if none does.
    pub header: String = String::new(), ();
    /// How to read that header.
    pub header_format: HeaderFormat = HeaderFormat::Decimal, ();
    pub(super) max_disorder_ms: i64 = 20, 0..=DAY_MS;
    pub(super) max_future_ms: i64 = 1000, 0..=DAY_MS;
    pub(super) gap_timeout_ms: i64 = 5000, 0..=DAY_MS;
    pub(super) first_sequence: i64 = 1, 0..=i64::MAX;
    pub(super) unknown_keys: UnknownKeys = UnknownKeys::Wait, ();
    pub(super) max_idle_keys: usize = 100_000, 1..=100_000_000;
    pub(super) late: Late = Late::Flag, ();
    pub(super) duplicates: Duplicates = Duplicates::Drop, ();
    pub(super) clusters: usize = 1, 1..=16;
    pub(super) cluster_down: ClusterDown = ClusterDown::Wait, ();
    pub(super) move_from: Option<Placement> = None, ();
    pub(super) move_to: Option<Scheme> = None, ();
    pub(super) move_topics: String = String::new(), ();
    pub(super) move_grace_ms: i64 = 1000, 0..=DAY_MS;
    pub(super) on_growth: OnGrowth = OnGrowth::KeepOrder, ();
    // sarama's producers refresh their metadata every ten minutes, and most others every five.
    pub(super) growth_wait_ms: i64 = 660_000, 0..=DAY_MS;
    // A driver sets these, by the functions that it was given and what its language can do.
    pub(super) has_dead_letter: bool = false, ();
    pub(super) has_key_function: bool = false, ();
    pub(super) has_hooks: bool = false, ();
    pub(super) can_cancel: bool = false, ();
}

impl Options {
    /// How many jobs may run at once.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// How many clusters are read.
    pub fn clusters(&self) -> usize {
        self.clusters
    }

    /// Whether records need their [`digest`](super::Record::digest).
    pub fn needs_digests(&self) -> bool {
        self.order == Order::Sequence
    }

    /// Whether records need their [`ordering_key`](super::Record::ordering_key).
    pub fn has_ordering_key(&self) -> bool {
        self.has_key_function || !self.key_header.is_empty()
    }

    pub(super) fn parks(&self) -> bool {
        self.hot_keys != HotKeys::Pause && self.can_park()
    }

    fn can_park(&self) -> bool {
        !self.merges() && !self.across_topics && self.order_by == OrderBy::Key
    }

    /// What records are ordered by, unless that is their own key.
    pub(super) fn ordering_key_name(&self) -> Option<String> {
        match self.order_by {
            OrderBy::Partition => Some("partition".to_owned()),
            _ if self.has_key_function => Some(format!("function {}", self.key_name)),
            _ => (!self.key_header.is_empty()).then(|| format!("header {}", self.key_header)),
        }
    }

    /// Whether a key's records are handled in another order than one log's offsets give.
    pub(super) fn merges(&self) -> bool {
        self.order != Order::None || self.clusters > 1
    }

    /// Whether some records may be left in the log, and read again.
    pub(super) fn rereads(&self) -> bool {
        self.parks() || self.hindrance_to_moves().is_none()
    }

    /// The old placement and the new scheme, if the user has given a move of this topic.
    pub(super) fn move_of(&self, topic: &str) -> Option<(Placement, Scheme)> {
        let is_meant = self.move_topics.is_empty() || self.moving_topics().any(|it| it == topic);
        self.move_from.zip(self.move_to).filter(|_| is_meant)
    }

    pub(super) fn moving_topics(&self) -> impl Iterator<Item = &str> {
        let names = self.move_topics.split(',').map(str::trim);
        names.filter(|name| !name.is_empty())
    }

    /// Why no move can be followed, if none can. A move lets native records overtake arrived ones, which only
    /// an order by each record's own key in one log allows.
    pub(super) fn hindrance_to_moves(&self) -> Option<String> {
        let hindrances = [
            (self.clusters > 1, "several clusters"),
            (self.order != Order::None, "resequencing"),
            (self.across_topics, "across_topics"),
            (self.order_by == OrderBy::Partition, "order_by=partition"),
            (self.has_ordering_key(), "key_header or a key function"),
        ];
        match hindrances.into_iter().find(|(applies, _)| *applies) {
            Some((_, name)) => Some(format!("a consumer with {name} cannot follow a move")),
            None => (self.metadata_bytes < METADATA_BYTES)
                .then(|| format!("a move needs metadata_bytes of at least {METADATA_BYTES}")),
        }
    }

    /// Whether `records` or `bytes` reach this fraction of the budget.
    pub(super) fn reaches(&self, records: usize, bytes: u64, (part, whole): (u64, u64)) -> bool {
        records as u64 * whole >= self.max_buffered as u64 * part
            || bytes.saturating_mul(whole) >= self.max_buffered_bytes * part
    }

    /// A source that runs ahead is paused once held records fill 1/n of the room. This returns n.
    pub(super) fn ahead_share(&self) -> u64 {
        match self.order {
            // The missing number may be in any source, so each must have room left for another turn.
            Order::Sequence => 2 * self.clusters as u64,
            _ => 2,
        }
    }

    pub(super) fn check_combination(&self) -> Result<(), Error> {
        let by_partition = self.order_by == OrderBy::Partition;
        let keys = [
            by_partition,
            self.has_key_function,
            !self.key_header.is_empty(),
        ];
        let cause = if !self.can_park() && self.hot_keys == HotKeys::Park {
            "hot_keys=park needs one cluster and no resequencing, across_topics or \
             order_by=partition, because a parked key is re-read in one log's order"
                .to_owned()
        } else if self.dead_letter_after > 0 && !self.has_dead_letter {
            "dead_letter_after needs a dead-letter function, or records would be lost".to_owned()
        } else if self.handler_timeout_ms > 0 && !self.can_cancel {
            "handler_timeout_ms needs a handler that can be cancelled, and one on a thread cannot be. \
             Set timeouts on the calls that it makes"
                .to_owned()
        } else if keys.into_iter().filter(|chosen| *chosen).count() > 1 {
            "choose one ordering key: key_header, a key function or order_by=partition".to_owned()
        } else if self.has_key_function == self.key_name.is_empty() {
            "a key function and key_name go together. Change the name whenever the function changes"
                .to_owned()
        } else if by_partition && self.order == Order::Sequence {
            "sequence numbers count each key's records, so they cannot go with order_by=partition"
                .to_owned()
        } else if self.across_topics && self.merges() {
            "across_topics needs one cluster and no resequencing, as it merges the topics by timestamp itself"
                .to_owned()
        } else if self.merges() && self.metadata_bytes < CHECKPOINT_BYTES {
            format!(
                "resequencing and several clusters keep their checkpoint in the commit metadata, so \
                 metadata_bytes must be at least {CHECKPOINT_BYTES}"
            )
        } else if self.parks() && self.max_per_key >= self.max_buffered {
            "max_per_key must be below max_buffered, or one key fills the buffer before it is parked".to_owned()
        } else if self.move_from.is_some() != self.move_to.is_some()
            || (self.move_from.is_none() && !self.move_topics.is_empty())
        {
            "a move needs both move_from, such as crc32:6, and move_to, such as murmur2".to_owned()
        } else if let Some(cause) = self.move_from.and(self.hindrance_to_moves()) {
            format!("{cause}. Stop the producers and let the group catch up before they switch")
        } else {
            return Ok(());
        };
        Err(invalid(cause))
    }
}
