//! Serves a watch's state to Prometheus. docs/watch.md lists the metrics, which are kept for good.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use kpart::words::{counted, number};
use kpart::{PartitionCount, Scheme};
use prometheus::{CounterVec, GaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use tiny_http::{Header, Request, Response, Server};

pub struct Metrics {
    pub address: SocketAddr,
    latest: Arc<Mutex<Arc<Snapshot>>>,
}

#[derive(Default)]
pub struct Snapshot {
    pub reaches_brokers: bool,
    pub taken: jiff::Timestamp,
    pub topics: Vec<(String, TopicStatus)>,
}

#[derive(Clone, Default)]
pub struct TopicStatus {
    pub is_visible: bool,
    pub records: u64,
    pub missed_offsets: u64,
    pub split_keys: u64,
    /// Each with its share.
    pub writers: Vec<(Scheme, PartitionCount, f64)>,
    pub faults: Vec<&'static str>,
}

impl Metrics {
    pub fn serve(address: SocketAddr) -> Result<Self> {
        let server = Server::http(address)
            .map_err(|it| anyhow!("cannot serve metrics at {address}: {it}"))?;
        let metrics = Self {
            address: server
                .server_addr()
                .to_ip()
                .context("the server has no address")?,
            latest: Arc::default(),
        };
        let latest = metrics.latest.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let snapshot = latest
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .clone();
                // A client that stops reading must not hold up the next one.
                std::thread::spawn(move || answer(request, &snapshot));
            }
        });
        Ok(metrics)
    }

    pub fn publish(&self, snapshot: Snapshot) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(snapshot);
    }
}

fn answer(request: Request, snapshot: &Snapshot) {
    let (status, text) = match request.url().split('?').next() {
        Some("/metrics") => snapshot
            .exposition()
            .map_or_else(|it| (500, it.to_string()), |it| (200, it)),
        _ => (404, "The metrics are at /metrics.\n".to_owned()),
    };
    let kind = Header::from_bytes("Content-Type", TEXT_FORMAT).expect("both are ASCII");
    // Only the client can learn that it has hung up.
    let _ = request.respond(
        Response::from_string(text)
            .with_status_code(status)
            .with_header(kind),
    );
}

impl Snapshot {
    pub fn summary(&self) -> String {
        let count = |is: fn(&TopicStatus) -> bool| {
            number(self.topics.iter().filter(|it| is(&it.1)).count() as u64)
        };
        format!(
            "{}: {} with a known writer, {} with a fault, and {} that cannot be seen.",
            counted(self.topics.len() as u64, "topic"),
            count(|it| !it.writers.is_empty()),
            count(|it| !it.faults.is_empty()),
            count(|it| !it.is_visible),
        )
    }

    fn exposition(&self) -> prometheus::Result<String> {
        let registry = Registry::new_custom(Some("kpart_watch".to_owned()), None)?;
        let gauge = |name, help, labels: &[&str]| {
            let family = GaugeVec::new(Opts::new(name, help), labels)?;
            registry.register(Box::new(family.clone())).map(|()| family)
        };
        let counter = |name, help| {
            let family = CounterVec::new(Opts::new(name, help), &["topic"])?;
            registry.register(Box::new(family.clone())).map(|()| family)
        };
        let overall = [
            (
                "brokers_reachable",
                "Whether the brokers answer.",
                f64::from(self.reaches_brokers),
            ),
            (
                "topics",
                "The topics that are chosen.",
                self.topics.len() as f64,
            ),
            (
                "last_update_timestamp_seconds",
                "When these figures were taken.",
                self.taken.as_second() as f64,
            ),
        ];
        for (name, help, value) in overall {
            gauge(name, help, &[])?
                .with_label_values::<&str>(&[])
                .set(value);
        }
        let visible = gauge(
            "topic_visible",
            "Whether the topic's newest records are being read.",
            &["topic"],
        )?;
        let faults = gauge(
            "faults",
            "The faults in the topic's recent records.",
            &["topic"],
        )?;
        let fault = gauge("fault", "One for each of those faults.", &["topic", "code"])?;
        let writers = gauge(
            "writers",
            "The writers of the topic's recent records.",
            &["topic"],
        )?;
        let shares = gauge(
            "writer_share",
            "A writer's share of the recent keyed records.",
            &["topic", "scheme", "partitions"],
        )?;
        let split_keys = gauge(
            "split_keys",
            "The keys with recent records in several partitions.",
            &["topic"],
        )?;
        let records = counter("records_total", "The records that were read.")?;
        let missed = counter("missed_offsets_total", "The offsets that went unread.")?;
        for (name, topic) in &self.topics {
            let name = name.as_str();
            visible
                .with_label_values(&[name])
                .set(topic.is_visible.into());
            faults
                .with_label_values(&[name])
                .set(topic.faults.len() as f64);
            writers
                .with_label_values(&[name])
                .set(topic.writers.len() as f64);
            split_keys
                .with_label_values(&[name])
                .set(topic.split_keys as f64);
            records
                .with_label_values(&[name])
                .inc_by(topic.records as f64);
            missed
                .with_label_values(&[name])
                .inc_by(topic.missed_offsets as f64);
            for code in &topic.faults {
                fault.with_label_values(&[name, *code]).set(1.0);
            }
            for (scheme, count, share) in &topic.writers {
                shares
                    .with_label_values(&[name, scheme.name(), count.to_string().as_str()])
                    .set(*share);
            }
        }
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}
