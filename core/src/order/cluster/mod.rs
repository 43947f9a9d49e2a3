//! All that depends on how a cluster behaves: its health, its topics, its logs and its commits.

mod commits;
mod continuity;
mod counts;
mod errors;
mod health;
mod reading;
mod stream;
mod suspicion;
mod topics;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::commits::Commit;
use self::commits::Commits;
pub(super) use self::continuity::Verdict;
pub(super) use self::counts::Counts;
pub(super) use self::errors::Class;
use self::health::Health;
pub(super) use self::reading::{Change, Reading};
pub(super) use self::stream::{Finding, Origin, Stream};
use self::topics::Topics;
pub(super) use self::topics::{NoOffset, Topic};
use super::context::Context;
use super::settings::{Settings, Tuning};
use super::{Edge, Notice, NoticeKind, Options, PartitionOffset, Request, Role, UNKNOWN};

/// How long a broker gets to answer.
pub(super) const REQUEST_MS: u32 = 5000;
const RETRY_MS: i64 = 500;

pub(super) struct Cluster {
    pub number: usize,
    pub settings: Settings,
    pub health: Health,
    pub topics: Topics,
    pub commits: Commits,
    /// The clients that have been told to connect.
    connected: BTreeSet<Role>,
    tuning: Tuning,
    /// When each reader last skipped a poll because the buffer had no room.
    pub rested_at: BTreeMap<Role, i64>,
    /// The `FetchCommits` in flight, and its topic.
    fetching: Option<(u64, String)>,
    fetch_at: i64,
    /// The `ListOffsets` in flight, and the broker that each went to.
    listing: BTreeMap<u64, (i32, Edge)>,
}

impl Cluster {
    pub fn new(number: usize, settings: Settings, topics: &[String], options: &Options) -> Self {
        Self {
            number,
            settings,
            health: Health::new(number),
            topics: Topics::new(topics),
            commits: Commits::default(),
            connected: BTreeSet::new(),
            tuning: Tuning::new(options),
            rested_at: BTreeMap::new(),
            fetching: None,
            fetch_at: 0,
            listing: BTreeMap::new(),
        }
    }

    pub fn is_connected(&self, role: Role) -> bool {
        self.connected.contains(&role)
    }

    /// Asks the driver to create a client, unless it exists.
    pub fn connect(&mut self, role: Role, options: &Options) -> Option<Request> {
        self.connected.insert(role).then(|| Request::Connect {
            settings: self.settings.overlay(options, role, self.tuning),
        })
    }

    /// The client gets no more requests, unless it is made again.
    pub fn disconnect(&mut self, role: Role) {
        self.connected.remove(&role);
    }

    /// Asks the driver to recreate the readers with a longer fetch wait, if that can still help.
    pub fn become_patient(&mut self, context: &mut Context) {
        if !self.tuning.patient && self.settings.leaves("fetch.wait.max.ms") {
            self.tuning.patient = true;
            self.remake_readers();
            let text = format!(
                "cluster {} has records that its fetches do not bring, as when they are in tiered storage. \
                 Fetches wait longer from now on",
                self.number
            );
            context.tell(Notice::new(NoticeKind::SlowFetch, self.number, text));
        }
    }

    /// librdkafka's limit on prefetched bytes leaves out keys and headers. So when records are found to be
    /// large, the readers are made again with a lower limit on their number.
    pub fn fit_prefetch(&mut self, record_bytes: u64, options: &Options) {
        let fitting = (options.max_buffered_bytes / 4 / record_bytes.max(1)).max(16);
        if self.tuning.prefetch > fitting * 8 && self.settings.leaves("queued.min.messages") {
            self.tuning.prefetch = fitting;
            self.remake_readers();
        }
    }

    fn remake_readers(&mut self) {
        self.disconnect(Role::Reader);
        self.disconnect(Role::Rereader);
    }

    /// Asks for the stored offsets that some of `streams` need. It asks about every partition of their
    /// topic, since the others tell a new group from a new partition.
    pub fn fetch_commits<'a>(
        &mut self,
        streams: impl Iterator<Item = &'a mut Stream>,
        context: &mut Context,
    ) -> Option<Request> {
        if self.fetching.is_some() || context.now < self.fetch_at {
            return None;
        }
        let mut count = 0;
        for stream in streams.filter(|stream| stream.origin == Origin::Unfetched(None)) {
            let (name, partition) = (&stream.place.topic, stream.place.partition);
            let topic = self.topics.get_mut(name);
            if !topic.is_fresh || partition as usize >= topic.leaders.len() {
                topic.hurry(context.now);
                continue;
            }
            let (id, asked) =
                (self.fetching).get_or_insert_with(|| (context.next_id(), name.clone()));
            if asked == name {
                (stream.origin, count) = (Origin::Unfetched(Some(*id)), topic.leaders.len());
            }
        }
        let (id, topic) = self.fetching.as_ref()?;
        let each = |partition| PartitionOffset::new(topic, partition as i32, UNKNOWN);
        Some(Request::FetchCommits {
            id: *id,
            partitions: (0..count).map(each).collect(),
            timeout_ms: REQUEST_MS,
        })
    }

    /// The topic of the request `id`, if it was a `FetchCommits`.
    pub fn fetched(&mut self, id: u64) -> Option<String> {
        Some(self.fetching.take_if(|(sent, _)| *sent == id)?.1)
    }

    pub fn fetch_failed(&mut self, now: i64) {
        self.fetch_at = now + RETRY_MS;
    }

    /// Asks one leader for the start or end offsets that some of `streams` need. A dead broker then delays
    /// no other.
    pub fn list_offsets<'a>(
        &mut self,
        streams: impl Iterator<Item = &'a mut Stream>,
        context: &mut Context,
    ) -> Option<Request> {
        let (mut chosen, mut partitions) = (None, Vec::new());
        for stream in streams {
            let Some(edge) = stream.edge_wanted(context.now) else {
                continue;
            };
            let (name, partition) = (&stream.place.topic, stream.place.partition);
            let topic = self.topics.get_mut(name);
            let Some(leader) = topic.leader(partition) else {
                topic.hurry(context.now);
                continue;
            };
            if self.listing.values().any(|busy| *busy == (leader, edge)) {
                continue;
            }
            let (id, to) = *chosen.get_or_insert_with(|| (context.next_id(), (leader, edge)));
            if to == (leader, edge) {
                partitions.push(PartitionOffset::new(name, partition, UNKNOWN));
                stream.asked(id, context.now);
            }
        }
        let (id, (leader, edge)) = chosen?;
        self.listing.insert(id, (leader, edge));
        Some(Request::ListOffsets {
            id,
            edge,
            committed_only: self.settings.committed_only(),
            partitions,
            timeout_ms: REQUEST_MS,
        })
    }

    /// Whether the request `id` was a `ListOffsets`.
    pub fn listed(&mut self, id: u64) -> bool {
        self.listing.remove(&id).is_some()
    }
}
