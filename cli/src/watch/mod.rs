//! `kpart watch`: follows topics, and tells what is new in them and what it cannot see.

mod events;
mod follower;
mod lookout;
mod metrics;
mod topic;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use kpart::audit::Urgency;

use crate::commands::cluster_wide::WatchArgs;
use crate::kafka::{Cluster, Inbox, Settings};
use crate::output::Output;
use crate::signals::{self, SIGINT, SIGTERM, was_interrupted};
use crate::topic::{ReadArgs, live};
use events::{Events, Kind};
use lookout::Sighting;
use metrics::{Metrics, Snapshot};
use topic::{Topic, Upkeep};

const DEFAULTS: [(&str, usize); 3] = [
    // Each fetch names every partition, which is work for the broker even if all are idle.
    ("fetch.wait.max.ms", 500),
    // One busy partition must leave room in a fetch for the others.
    ("max.partition.fetch.bytes", 256 << 10),
    // librdkafka would otherwise take up to 10 s to notice that a broker is back.
    ("reconnect.backoff.max.ms", 1000),
];
/// A fetch of thousands of partitions is slow, so it must bring more than an audit's does.
const FETCHES_IN_MEMORY: usize = 64;
const MAX_FETCH_BYTES: usize = 32 << 20;
/// Reading and examining take turns of this length.
const TURN: Duration = Duration::from_millis(100);
/// Routine examinations take no more than one part in this many of the time.
const ROUTINE_ONE_IN: u32 = 10;
const METRICS_INTERVAL: Duration = Duration::from_secs(1);
/// The memory for each of a topic's two audits. With more, an examination would take too long, and
/// with less, it would keep too few keys to name a writer.
const MOST_MEMORY: usize = 4 << 20;
const LEAST_MEMORY: usize = 64 << 10;
/// What the two clients keep for each partition.
const PARTITION_MEMORY: usize = 6 << 10;

struct Watcher<'a> {
    read: &'a ReadArgs,
    window: Duration,
    inbox: Inbox<'a>,
    topics: BTreeMap<String, Topic>,
    events: Events,
    started: Instant,
    /// `None` until the brokers first answer or fail to.
    reaches_brokers: Option<bool>,
    /// When the latest sighting began.
    sighted_at: Option<Duration>,
    is_ready: bool,
    audit_memory: usize,
    next_routine: Instant,
}

pub fn run(args: &WatchArgs, out: &mut Output) -> Result<()> {
    let read = args.judging.read_args();
    let mut settings = Settings::new(&read.cluster, "kpart-watch")?;
    for (name, value) in DEFAULTS {
        settings.prefer(name, value);
    }
    let fetch_bytes = (read.max_memory / FETCHES_IN_MEMORY).min(MAX_FETCH_BYTES);
    let settings = live::for_reading(settings, fetch_bytes);
    let metrics = args.metrics.map(Metrics::serve).transpose()?;
    // The lookout's thread uses it until the process ends.
    let cluster: &'static Cluster = Box::leak(Box::new(Cluster::new(settings.clone())?));
    signals::stop_on(&[SIGINT, SIGTERM])?;
    let sightings = lookout::start(Cluster::new(settings)?, cluster, args.topics.clone());
    let mut watcher = Watcher {
        read: &read,
        window: args.window,
        inbox: Inbox::new(cluster)?,
        topics: BTreeMap::new(),
        events: Events::default(),
        started: Instant::now(),
        reaches_brokers: None,
        sighted_at: None,
        is_ready: false,
        audit_memory: MOST_MEMORY,
        next_routine: Instant::now(),
    };
    if let Some(metrics) = &metrics {
        let message = format!("metrics are at http://{}/metrics.", metrics.address);
        watcher.events.tell(Kind::Serving, None, message);
    }

    let mut next_snapshot = Instant::now();
    while !was_interrupted() && (metrics.is_some() || !out.is_closed()) {
        match sightings.try_recv() {
            Ok(sighting) => watcher.take(sighting),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => bail!("the thread that lists the topics has failed"),
        }
        watcher.read_records()?;
        watcher.examine();
        // The metrics come first, so that whoever has read an event finds it in them.
        if let Some(metrics) = &metrics
            && (!watcher.events.is_empty() || Instant::now() >= next_snapshot)
        {
            metrics.publish(watcher.snapshot());
            next_snapshot = Instant::now() + METRICS_INTERVAL;
        }
        watcher.events.print(out)?;
    }
    Ok(())
}

impl Watcher<'_> {
    fn take(&mut self, sighting: Result<Sighting>) {
        let reached = self.reaches_brokers.replace(sighting.is_ok());
        match (sighting, reached) {
            (Err(_), Some(false)) => {}
            (Err(reason), _) => {
                let message = format!("no topic can be seen: {reason:#}.");
                self.events.tell(Kind::Blind, None, message);
                self.topics.values_mut().for_each(Topic::forgive);
            }
            (Ok(sighting), _) => {
                if reached == Some(false) {
                    let message =
                        "the brokers answer again, and what was written meanwhile is being read.";
                    self.events.tell(Kind::Seeing, None, message);
                }
                self.follow(sighting);
            }
        }
    }

    fn follow(&mut self, sighting: Sighting) {
        self.topics.retain(|name, topic| {
            let stays = sighting.topics.contains_key(name);
            if !stays {
                self.inbox.close(name);
                topic.take_leave(name, &mut self.events);
            }
            stays
        });
        let mut options = self.read.options();
        let readable = sighting.topics.values().flatten();
        let partitions: usize = readable.map(|it| it.topic.leaders.len()).sum();
        let memory =
            (options.memory).saturating_sub(live::CLIENT_MEMORY + partitions * PARTITION_MEMORY);
        while self.audit_memory > LEAST_MEMORY
            && 2 * self.audit_memory * sighting.topics.len() > memory
        {
            self.audit_memory /= 2;
        }
        options.memory = self.audit_memory;
        let most_topics = memory / (2 * LEAST_MEMORY);
        let mut followed = self.topics.values().filter(|it| it.is_followed()).count();

        for (name, mut seen) in sighting.topics {
            let topic = self.topics.entry(name.clone()).or_default();
            if !topic.is_followed() && seen.is_ok() {
                followed += 1;
                if followed > most_topics {
                    seen = Err(anyhow!(
                        "--max-memory has room for {most_topics} topics, so raise it"
                    ));
                }
            }
            let upkeep = Upkeep {
                name: &name,
                inbox: &mut self.inbox,
                events: &mut self.events,
                options: &options,
                window: self.window,
                now: self.started.elapsed(),
                is_at_start: self.sighted_at.is_none(),
            };
            topic.update(seen, upkeep);
        }
        self.sighted_at = Some(sighting.began.duration_since(self.started));
    }

    fn read_records(&mut self) -> Result<()> {
        let turn_ends = Instant::now() + TURN;
        while let Some(left) = turn_ends.checked_duration_since(Instant::now())
            && let Some((message, arrival)) = self.inbox.next(left)
        {
            if let Some(topic) = self.topics.get_mut(message.topic()) {
                topic.take(&message, arrival, &mut self.inbox)?;
            }
        }
        Ok(())
    }

    /// The most urgent topics come first, and of those the one that has waited longest.
    fn examine(&mut self) {
        let Some(sighted_at) = self.sighted_at else {
            return;
        };
        let (turn, now) = (Instant::now(), self.started.elapsed());
        let due = (self.topics.iter_mut()).filter_map(|it| Some((it.1.due(now, sighted_at)?, it)));
        let mut due = Vec::from_iter(due);
        due.sort_by_key(|&((urgency, examined_at), _)| (Reverse(urgency), examined_at));
        let takes_routine = turn >= self.next_routine;
        for ((urgency, _), (name, topic)) in due {
            let began = Instant::now();
            if began > turn + TURN || (urgency == Urgency::Routine && !takes_routine) {
                break;
            }
            topic.examine(name, now, self.read, &mut self.events);
            if urgency == Urgency::Routine {
                self.next_routine = self.next_routine.max(turn) + began.elapsed() * ROUTINE_ONE_IN;
            }
        }
        if !self.is_ready && self.topics.values().all(Topic::is_settled) {
            self.is_ready = true;
            let snapshot = self.snapshot();
            self.events.tell(Kind::Watching, None, snapshot.summary());
        }
    }

    fn snapshot(&self) -> Snapshot {
        let reaches_brokers = self.reaches_brokers == Some(true);
        let topics = self
            .topics
            .iter()
            .map(|(name, topic)| (name.clone(), topic.status(reaches_brokers)));
        Snapshot {
            reaches_brokers,
            taken: jiff::Timestamp::now(),
            topics: topics.collect(),
        }
    }
}
