//! A rust-rdkafka producer that places keys by any of kpart's schemes or clients.
//!
//! `main` speaks the producer protocol of `tests/live/README.md`, so that it is tested on a real broker.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kpart::{PartitionCount, Rule};
use rdkafka::producer::{
    BaseProducer, BaseRecord, DeliveryResult, PARTITION_UA, Partitioner, Producer, ProducerContext,
};
use rdkafka::{ClientConfig, ClientContext};

struct Placement(kpart::Partitioner);

impl Partitioner for Placement {
    fn partition(
        &self,
        _topic: &str,
        key: Option<&[u8]>,
        partitions: i32,
        is_available: impl Fn(i32) -> bool,
    ) -> i32 {
        let place = |count| {
            self.0.rule().partition(key, count).or_else(|| {
                let available: Vec<i32> = (0..partitions).filter(|&p| is_available(p)).collect();
                self.0.partition(key, count, &available).ok()
            })
        };
        PartitionCount::new(partitions.into())
            .ok()
            .and_then(place)
            .unwrap_or(PARTITION_UA)
    }
}

struct Sending {
    placement: Option<Placement>,
    failed: AtomicBool,
}

impl ClientContext for Sending {}

impl ProducerContext<Placement> for Sending {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        self.failed.fetch_or(result.is_err(), Ordering::Relaxed);
    }

    fn get_custom_partitioner(&self) -> Option<&Placement> {
        self.placement.as_ref()
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [brokers, topic, scheme] = &arguments[..] else {
        bail!("usage: rdkafka_producer BROKERS TOPIC SCHEME");
    };
    let placement = match scheme.as_str() {
        "default" => None,
        name => Some(Placement(kpart::Partitioner::new(Rule::from_name(name)?))),
    };
    let producer: BaseProducer<Sending, Placement> = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        // rust-rdkafka 0.40 crashes on a custom partitioner unless some topic-level property is set.
        .set("acks", "all")
        .set("enable.idempotence", "true")
        .set("topic.metadata.refresh.interval.ms", "500")
        .set("metadata.max.age.ms", "900000")
        .create_with_context(Sending {
            placement,
            failed: AtomicBool::new(false),
        })?;

    for line in io::stdin().lines() {
        let line = line?;
        if line == "flush" {
            producer.flush(Duration::from_secs(120))?;
            ensure!(
                !producer.context().failed.load(Ordering::Relaxed),
                "a record was not delivered"
            );
            println!("ok");
            continue;
        }
        let (key, value) = line.split_once(' ').context("a line is KEY VALUE")?;
        let key = match key {
            "null" => None,
            "empty" => Some(Vec::new()),
            digits => Some(hex::decode(digits)?),
        };
        let mut record = BaseRecord::to(topic).payload(value);
        record.key = key.as_deref();
        producer.send(record).map_err(|(error, _)| error)?;
    }
    Ok(())
}
