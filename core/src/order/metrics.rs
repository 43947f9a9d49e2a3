//! A consumer's figures as Prometheus metrics. Their names are here, so that every language has the same.

use serde::Serialize;

use super::stats::json;
use super::{Health, MoveStats, State, Stats};

/// The upper bounds of the handler's durations. The clock has whole milliseconds.
const BOUNDS_MS: [i64; 12] = [
    5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 60_000,
];

/// A family of samples.
#[derive(Clone, Debug, Serialize)]
pub struct Metric {
    /// Its whole name.
    pub name: String,
    /// A sentence about it.
    pub help: &'static str,
    /// How to read its values.
    pub kind: MetricKind,
    /// The names of its labels.
    pub labels: Vec<&'static str>,
    /// One for each set of their values.
    pub samples: Vec<Sample>,
}

super::coded! {
    /// Prometheus's type of a [`Metric`].
    MetricKind {
        /// It goes up and down.
        Gauge = "gauge",
        /// It only rises.
        Counter = "counter",
        /// It counts observations by size.
        Histogram = "histogram",
    }
}

/// A metric's value under some labels.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    /// In the order of the labels' names.
    pub labels: Vec<String>,
    /// Of a histogram, the sum.
    pub value: f64,
    /// Of a histogram, all observations.
    pub count: u64,
    /// Of a histogram, each finite upper bound and the observations up to it.
    pub buckets: Vec<(f64, u64)>,
}

#[derive(Default)]
pub(super) struct Histogram {
    counts: [u64; BOUNDS_MS.len() + 1],
    sum_ms: i64,
}

impl Histogram {
    pub fn observe(&mut self, millis: i64) {
        self.counts[BOUNDS_MS
            .iter()
            .take_while(|bound| **bound < millis)
            .count()] += 1;
        self.sum_ms = self.sum_ms.saturating_add(millis);
    }

    fn sample(&self, group: &str) -> Sample {
        let up_to = |(place, bound)| (bound as f64 / 1000.0, self.counts[..=place].iter().sum());
        Sample {
            count: self.counts.iter().sum(),
            buckets: BOUNDS_MS.into_iter().enumerate().map(up_to).collect(),
            ..Sample::of([group.to_owned()], self.sum_ms as f64 / 1000.0)
        }
    }
}

impl Sample {
    fn of(labels: impl Into<Vec<String>>, value: f64) -> Self {
        Self {
            labels: labels.into(),
            value,
            count: 0,
            buckets: Vec::new(),
        }
    }
}

impl Metric {
    /// A JSON array of objects, with the fields' names.
    pub fn to_json(metrics: &[Self]) -> String {
        json(&metrics)
    }

    fn new(name: &str, help: &'static str, labels: &[&'static str], samples: Vec<Sample>) -> Self {
        Self {
            name: format!("kpart_consumer_{name}"),
            help,
            kind: match name.ends_with("_total") {
                true => MetricKind::Counter,
                false => MetricKind::Gauge,
            },
            labels: [&["group"], labels].concat(),
            samples,
        }
    }

    pub(super) fn all(
        group: &str,
        stats: &Stats,
        health: &Health,
        durations: &Histogram,
    ) -> Vec<Self> {
        let of_moves = |figure: fn(&MoveStats) -> u64| stats.moves.iter().map(figure).sum();
        #[rustfmt::skip]
        let plain = [
            ("healthy", "1 unless the consumer has ended or hangs.", health.healthy.into()),
            ("outage", "1 while every key fails.", (health.state == State::Outage).into()),
            ("clusters_down", "Clusters of which no broker answers.", stats.clusters_down.len() as u64),
            ("buffered_records", "Unfinished records in memory.", stats.buffered as u64),
            ("buffered_bytes", "The bytes of the unfinished records in memory.", stats.buffered_bytes),
            ("running_calls", "Calls of handlers that have not ended.", stats.running as u64),
            ("parked_keys", "Keys whose records are left in the log, to be read again.", stats.parked_keys as u64),
            ("stuck_keys", "Keys that have been at one record for stuck_after_ms.", stats.stuck as u64),
            ("retrying_keys", "Keys that wait for a retry.", stats.retrying as u64),
            ("move_waiting_records", "Records that wait for their keys' old partitions.", of_moves(|it| it.waiting)),
            ("move_partitions_left", "Old partitions that moves are not done with.", of_moves(|it| it.partitions_left.len() as u64)),
            ("done_records_total", "Records that a handler finished.", stats.done),
            ("retries_total", "Calls that failed, or asked for a retry.", stats.failed),
            ("dead_lettered_records_total", "Records that were dead-lettered.", stats.dead_lettered),
            ("deleted_records_total", "At most this many records were deleted unhandled.", stats.deleted),
            ("commit_failures_total", "Commits that failed.", stats.commit_failures),
        ];
        let one = |value: u64| vec![Sample::of([group.to_owned()], value as f64)];
        let mut all =
            Vec::from(plain.map(|(name, help, value)| Self::new(name, help, &[], one(value))));
        let known = stats.partitions.iter().filter(|each| each.lag >= 0);
        let lags = known.map(|each| {
            let (cluster, partition) = (each.cluster.to_string(), each.partition.to_string());
            Sample::of(
                [group.to_owned(), cluster, each.topic.clone(), partition],
                each.lag as f64,
            )
        });
        let (help, labels) = (
            "Records of a partition that are not finished.",
            ["cluster", "topic", "partition"],
        );
        all.push(Self::new("lag_records", help, &labels, lags.collect()));
        let help = "How long the handler's calls took, with their futures.";
        all.push(Self {
            kind: MetricKind::Histogram,
            ..Self::new("handler_seconds", help, &[], vec![durations.sample(group)])
        });
        all
    }
}
