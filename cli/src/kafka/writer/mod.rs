//! A transactional producer for one topic.
//!
//! It calls librdkafka itself, because rdkafka's producer takes header names only as text.
#![allow(unsafe_code)]

mod send;
mod zero_time;

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, ensure};
use kpart::copy::Commit;
use rdkafka::bindings as native;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::types::RDKafkaType;
use rdkafka::{Offset, TopicPartitionList};

use super::admin::{FINE, text};
use super::failure::PATIENCE;
use super::{Failure, Settings};

const BATCH_BYTES: usize = 1_000_000;
const QUEUED_RECORDS: usize = 50_000;
const CALL_WAIT_MS: i32 = 5000;
const CONNECT_WAIT: Duration = Duration::from_secs(1);
/// The brokers store one request's offsets as one batch, which has a limit of about 1 MB.
const COMMITS_IN_REQUEST: usize = 500;

/// The transaction has failed, but another may succeed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Aborted(pub String);

pub struct Writer {
    /// Never dropped, for the same reason as a cluster's consumer.
    client: ManuallyDrop<Client>,
    topic: NonNull<native::rd_kafka_topic_t>,
    settings: Settings,
    is_in_transaction: bool,
}

impl Writer {
    /// Ends any earlier writer with this `id`, and aborts its open transaction.
    pub fn new(
        mut settings: Settings,
        topic: &str,
        id: &str,
        max_batch_bytes: usize,
    ) -> Result<Self> {
        settings.prefer("transaction.timeout.ms", PATIENCE.as_millis());
        settings.prefer("linger.ms", 50);
        settings.force("batch.size", max_batch_bytes.min(BATCH_BYTES));
        settings.force("transactional.id", id);
        settings.force("enable.idempotence", true);
        settings.force("acks", "all");
        // If a group's coordinator dies, librdkafka waits for it with no timeout, and looks for the
        // next one only when some other connection opens or closes.
        settings.force("connections.max.idle.ms", 10_000);
        settings.force("allow.auto.create.topics", false);
        // The brokers judge a record's size, and a transaction's size bounds the queue's bytes.
        settings.force("message.max.bytes", 1_000_000_000);
        settings.force("queue.buffering.max.kbytes", i32::MAX);
        settings.force("queue.buffering.max.messages", QUEUED_RECORDS);
        for name in [
            "delivery.timeout.ms",
            "enable.gapless.guarantee",
            "max.in.flight",
            "retries",
        ] {
            settings.config.remove(name);
        }
        let refused =
            |error: rdkafka::error::KafkaError| anyhow!(settings.safe(&error.to_string()));
        let config = settings.config.create_native_config().map_err(refused)?;
        let name = CString::new(topic)?;
        zero_time::allow(&config);
        // SAFETY: the configuration is alive. Without this, a flush prints the log to standard error.
        unsafe { native::rd_kafka_conf_set_log_cb(config.ptr(), None) };
        let kind = RDKafkaType::RD_KAFKA_PRODUCER;
        let client = Client::new(&settings.config, config, kind, DefaultClientContext);
        let client = ManuallyDrop::new(client.map_err(refused)?);
        // SAFETY: the client is alive, and copies the name.
        let writer = unsafe {
            let topic =
                native::rd_kafka_topic_new(client.native_ptr(), name.as_ptr(), ptr::null_mut());
            Self {
                topic: NonNull::new(topic).context("librdkafka refused the topic's name")?,
                client,
                settings,
                is_in_transaction: false,
            }
        };
        // Without a connection, librdkafka looks for the coordinator only half a second later.
        drop(writer.client.fetch_metadata(Some(topic), CONNECT_WAIT));
        // SAFETY: the client is alive.
        let start = |client| unsafe { native::rd_kafka_init_transactions(client, CALL_WAIT_MS) };
        writer.call(start)?;
        Ok(writer)
    }

    /// Waits until the brokers have every record that was sent, or have refused one.
    pub fn flush(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            // SAFETY: the client is alive.
            if unsafe { native::rd_kafka_flush(self.client.native_ptr(), 100) } == FINE {
                return Ok(());
            }
            if let Some(fault) = self.transaction_fault() {
                return Err(fault.into());
            }
            let waited = started.elapsed();
            ensure!(
                waited < PATIENCE,
                "the brokers took no records for {} s",
                waited.as_secs()
            );
        }
    }

    /// Adds a group's offsets to the transaction, which it begins if none is open.
    pub fn send_commits(&mut self, group: &str, topic: &str, commits: &[Commit]) -> Result<()> {
        self.begin()?;
        let group = CString::new(group)?;
        for commits in commits.chunks(COMMITS_IN_REQUEST) {
            let mut list = TopicPartitionList::new();
            for commit in commits {
                let mut entry = list.add_partition(topic, commit.partition as i32);
                entry.set_offset(Offset::Offset(commit.offset))?;
                entry.set_metadata(str::from_utf8(&commit.metadata)?);
            }
            // SAFETY: the call copies the list and the group, which is released after it.
            self.call(|client| unsafe {
                let group = native::rd_kafka_consumer_group_metadata_new(group.as_ptr());
                let send = native::rd_kafka_send_offsets_to_transaction;
                let error = send(client, list.ptr(), group, CALL_WAIT_MS);
                native::rd_kafka_consumer_group_metadata_destroy(group);
                error
            })?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        // SAFETY: the client is alive.
        self.call(|client| unsafe { native::rd_kafka_commit_transaction(client, CALL_WAIT_MS) })?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// Does nothing if no transaction is open.
    pub fn abort(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_in_transaction) {
            return Ok(());
        }
        // SAFETY: the client is alive.
        self.call(|client| unsafe { native::rd_kafka_abort_transaction(client, CALL_WAIT_MS) })
    }

    /// Tries once to abort, so that readers need not wait for the transaction to time out.
    pub fn abandon(self) {
        if self.is_in_transaction {
            // SAFETY: the client is alive, and the error is ours.
            unsafe {
                let client = self.client.native_ptr();
                drop(self.outcome(native::rd_kafka_abort_transaction(client, CALL_WAIT_MS)));
            }
        }
    }

    fn begin(&mut self) -> Result<()> {
        if !self.is_in_transaction {
            // SAFETY: the client is alive.
            self.call(|client| unsafe { native::rd_kafka_begin_transaction(client) })?;
            self.is_in_transaction = true;
        }
        Ok(())
    }

    /// Within a transaction, asking for another changes nothing, and tells why it has failed.
    fn transaction_fault(&self) -> Option<Refusal> {
        if !self.is_in_transaction {
            return None;
        }
        // SAFETY: the client is alive, and the error is ours.
        let answer =
            unsafe { self.outcome(native::rd_kafka_begin_transaction(self.client.native_ptr())) };
        answer.err().filter(|it| it.failure.code != Code::State)
    }

    /// Makes a transactional call, and repeats it as long as librdkafka says to.
    fn call(
        &self,
        call: impl Fn(*mut native::rd_kafka_t) -> *mut native::rd_kafka_error_t,
    ) -> Result<()> {
        let started = Instant::now();
        loop {
            // SAFETY: each of these calls returns null or an error that is ours.
            match unsafe { self.outcome(call(self.client.native_ptr())) } {
                Err(refusal) if refusal.may_retry && started.elapsed() < PATIENCE => {}
                outcome => return Ok(outcome?),
            }
        }
    }

    /// # Safety
    ///
    /// `error` must be null, or ours to release.
    unsafe fn outcome(&self, error: *mut native::rd_kafka_error_t) -> Result<(), Refusal> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe {
            let reason = text(native::rd_kafka_error_string(error)).unwrap_or_default();
            let refusal = Refusal {
                failure: (self.settings)
                    .failure(native::rd_kafka_error_code(error).into(), &reason),
                may_retry: native::rd_kafka_error_is_retriable(error) != 0,
                needs_abort: native::rd_kafka_error_txn_requires_abort(error) != 0,
            };
            native::rd_kafka_error_destroy(error);
            Err(refusal)
        }
    }
}

struct Refusal {
    failure: Failure,
    may_retry: bool,
    needs_abort: bool,
}

impl From<Refusal> for Error {
    fn from(
        Refusal {
            failure,
            needs_abort,
            ..
        }: Refusal,
    ) -> Self {
        match needs_abort && !failure.is_lasting() && !failure.is_fenced() {
            true => Aborted(failure.reason).into(),
            false => failure.into(),
        }
    }
}
