//! The connection, and what the brokers say about a topic before it is read.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use kpart::PartitionCount;
use kpart::words::shown;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::metadata::Metadata;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::Settings;

/// Brokers that have refused us by the end of the first wait get no second one.
const CONNECT_WAITS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(7)];
const OFFSETS_WAIT: Duration = Duration::from_secs(30);
/// A file that was written for an application cannot change these. With any other reset, records
/// that are deleted during the read would be passed over in silence.
const FORCED: [(&str, &str); 5] = [
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
];

/// Keeps the reason for the latest failure, which librdkafka tells only to a callback.
#[derive(Default)]
pub struct LastFailure(Mutex<Option<String>>);

impl ClientContext for LastFailure {
    fn error(&self, error: KafkaError, reason: &str) {
        let is_summary = matches!(
            error.rdkafka_error_code(),
            Some(Code::AllBrokersDown | Code::PartitionEOF)
        );
        if let (false, Ok(mut last)) = (is_summary, self.0.lock()) {
            *last = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for LastFailure {}

pub struct Cluster {
    /// Never dropped, because closing waits for any request that a stalled broker has not answered.
    pub consumer: ManuallyDrop<BaseConsumer<LastFailure>>,
    pub(super) settings: Settings,
}

/// A topic's size.
pub struct Shape {
    pub partitions: PartitionCount,
    pub replicas: usize,
}

impl Cluster {
    pub fn new(mut settings: Settings) -> Result<Self> {
        // The client's threads run until the process ends. Started this way, OpenSSL does not free
        // its state under them at exit.
        openssl_sys::init();
        for (name, value) in FORCED {
            settings.force(name, value);
        }
        match settings.config.create_with_context(LastFailure::default()) {
            Ok(consumer) => Ok(Self {
                consumer: ManuallyDrop::new(consumer),
                settings,
            }),
            Err(KafkaError::ClientCreation(reason) | KafkaError::ClientConfig(_, reason, ..)) => {
                bail!(
                    "librdkafka refused the settings: {}",
                    settings.safe(&reason)
                )
            }
            Err(other) => bail!("{}", settings.safe(&other.to_string())),
        }
    }

    /// `what` went wrong, with librdkafka's latest reason or else `fallback`.
    pub fn failure(&self, what: &str, fallback: impl ToString) -> Error {
        let last = self.consumer.context().0.lock().ok();
        let reason = last.and_then(|mut last| last.take());
        let reason = reason.unwrap_or_else(|| fallback.to_string());
        anyhow!("{what}: {}", self.settings.safe(&reason))
    }

    pub fn partition_count(&self, topic: &str) -> Result<PartitionCount> {
        let missing = || format!("the topic {} does not exist", shown(topic.as_bytes()));
        Ok(self.shape(topic)?.with_context(missing)?.partitions)
    }

    /// Of one topic, or of all.
    pub(super) fn metadata(&self, topic: Option<&str>) -> Result<Metadata> {
        let [first_wait, second_wait] = CONNECT_WAITS;
        let fetch = |wait| self.consumer.fetch_metadata(topic, wait);
        let metadata = fetch(first_wait).or_else(|error| match self.was_refused() {
            true => Err(error),
            false => fetch(second_wait),
        });
        metadata.map_err(|error| {
            self.was_refused();
            let brokers = self.settings.safe(self.settings.brokers());
            self.failure(&format!("cannot connect to {brokers}"), error)
        })
    }

    /// `None` if there is no such topic.
    pub fn shape(&self, topic: &str) -> Result<Option<Shape>> {
        let metadata = self.metadata(Some(topic))?;
        let found = metadata.topics().first();
        match found.map(|it| (it.error().map(Code::from), it.partitions())) {
            Some((None, partitions @ [first, ..])) => Ok(Some(Shape {
                partitions: PartitionCount::new(partitions.len() as i64)?,
                replicas: first.replicas().len(),
            })),
            None | Some((None | Some(Code::UnknownTopicOrPartition | Code::UnknownTopic), _)) => {
                Ok(None)
            }
            Some((Some(code), _)) => {
                let what = format!("cannot read the topic {}", shown(topic.as_bytes()));
                Err(self.refusal(code, "").context(what))
            }
        }
    }

    /// The same connection settings, but for the ends of the log whatever transactions are open.
    pub fn uncommitted(&self) -> Result<Self> {
        let mut settings = self.settings.clone();
        settings.force("isolation.level", "read_uncommitted");
        Self::new(settings)
    }

    /// The first or the next offset of every partition.
    pub fn edges(&self, topic: &str, count: PartitionCount, edge: Offset) -> Result<Vec<i64>> {
        let offsets = self.offsets(topic, count, edge)?;
        let offset = |partition| match offsets.get(&partition) {
            Some(&offset) => Ok(offset),
            None => bail!("the brokers gave no offset for partition {partition}"),
        };
        (0..count.get()).map(offset).collect()
    }

    /// To Kafka, the beginning and the end are special timestamps. A partition with nothing as new
    /// as `time` has no offset.
    pub fn offsets(
        &self,
        topic: &str,
        count: PartitionCount,
        time: Offset,
    ) -> Result<BTreeMap<i32, i64>> {
        let mut asked = TopicPartitionList::new();
        for partition in 0..count.get() {
            asked.add_partition_offset(topic, partition, time)?;
        }
        let answers = self.consumer.offsets_for_times(asked, OFFSETS_WAIT);
        let answers = answers.map_err(|error| {
            self.was_refused();
            self.failure("cannot get the offsets of every partition", error)
        })?;
        let mut offsets = BTreeMap::new();
        for answer in answers.elements() {
            let partition = answer.partition();
            if let Err(error) = answer.error() {
                bail!("cannot get the offsets of partition {partition}: {error}");
            }
            if let Offset::Offset(offset) = answer.offset() {
                offsets.insert(partition, offset);
            }
        }
        Ok(offsets)
    }

    /// Errors and the log's lines would otherwise pile up. The latest reason is kept.
    pub fn serve_events(&self) {
        while self.consumer.poll(Duration::from_millis(1)).is_some() {}
    }

    /// Serves the waiting errors, and says whether one shows that the brokers refuse the
    /// connection.
    fn was_refused(&self) -> bool {
        let events = std::iter::from_fn(|| self.consumer.poll(Duration::from_millis(20)));
        let codes = events
            .take(1000)
            .filter_map(|event| event.err()?.rdkafka_error_code());
        let refusals =
            codes.filter(|code| matches!(code, Code::AllBrokersDown | Code::Authentication));
        refusals.count() > 0
    }
}
