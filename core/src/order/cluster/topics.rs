//! What one cluster says of its topics, and where the group began on them.

use std::collections::{BTreeMap, BTreeSet};

use super::REQUEST_MS;
use crate::order::checkpoint::founding_count;
use crate::order::context::Context;
use crate::order::{ErrorKind, Notice, NoticeKind, PartitionOffset, Request};

const REFRESH_MS: i64 = 5000;
/// The interval while something is amiss.
const RETRY_MS: i64 = 500;
/// A topic that was made a moment ago may not have reached every broker.
const MISSING_MS: i64 = 2000;
const MAX_IN_FLIGHT: usize = 4;

#[derive(Default)]
pub struct Topic {
    /// The user named it. Otherwise it matched a pattern.
    named: bool,
    /// Each partition's leader, or -1. Empty while the topic is missing or was never described.
    pub leaders: Vec<i32>,
    id: Option<u32>,
    id_is_current: bool,
    /// A broker that lags may still give the id from before the topic was made again.
    former_id: Option<u32>,
    /// It was described since the last assignment.
    pub is_fresh: bool,
    was_found: bool,
    missing_since: Option<i64>,
    due_at: i64,
    in_flight: Option<InFlight>,
    /// Its partition count when the group began on it. Only those partitions follow `auto.offset.reset`.
    founding: Option<i32>,
    /// The partitions that the group is known to have had offsets for.
    committed: BTreeSet<i32>,
}

#[derive(Clone, Copy)]
struct InFlight {
    id: u64,
    sent_at: i64,
    /// Partitions were assigned after this request was sent, so its answer may be stale.
    overtaken: bool,
}

/// Why a partition has no stored offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoOffset {
    GroupIsNew,
    PartitionIsNew,
    /// Kafka deletes a topic's offsets with the topic.
    TopicWasDeleted,
}

pub struct Topics {
    by_name: BTreeMap<String, Topic>,
    had_assignment: bool,
}

impl Topic {
    pub fn leader(&self, partition: i32) -> Option<i32> {
        let leader = self.leaders.get(usize::try_from(partition).ok()?)?;
        Some(*leader).filter(|leader| *leader >= 0)
    }

    /// A hash of its id, if the client has just given that.
    pub fn id(&self) -> Option<u32> {
        self.id.filter(|_| self.is_fresh && self.id_is_current)
    }

    pub fn founding(&self) -> i32 {
        self.founding.unwrap_or(0)
    }

    /// The broker gave its partitions' leaders.
    pub fn found(&mut self, leaders: Vec<i32>, id: Option<&str>, now: i64) {
        // Brokers before 2.8 give an id of zeros, which is all "A" in base64.
        let id = id.filter(|id| !id.trim_matches(['A', '=']).is_empty());
        let id = id.map(|id| crc32fast::hash(id.as_bytes()));
        if id.is_some() && id != self.id && id != self.former_id {
            self.former_id = std::mem::replace(&mut self.id, id);
            if self.former_id.is_some() {
                self.founding = Some(0);
            }
        }
        self.id_is_current = id.is_some() && id == self.id;
        if leaders.iter().all(|leader| *leader >= 0) && self.is_fresh {
            self.due_at = now + REFRESH_MS;
        }
        (self.leaders, self.was_found, self.missing_since) = (leaders, true, None);
    }

    /// The broker does not know the topic. That is fatal for a topic that the user named and that was
    /// never found.
    pub fn missing(&mut self, name: &str, cluster: usize, context: &mut Context) {
        if !std::mem::take(&mut self.leaders).is_empty() {
            let text = format!("topic {name:?} is gone from cluster {cluster}, and is waited for");
            context.tell(Notice::new(NoticeKind::ClientError, cluster, text));
        }
        self.is_fresh = false;
        let since = *self.missing_since.get_or_insert(context.now);
        if self.was_found && self.founding.is_some() {
            self.founding = Some(0);
        } else if !self.was_found && self.named && context.now - since >= MISSING_MS {
            let text = format!("topic {name:?} does not exist in cluster {cluster}");
            context.fail(ErrorKind::UnknownTopic.because(text));
        }
    }

    /// Learns from the group's offsets of all its partitions.
    pub fn read_offsets(&mut self, stored: &[&PartitionOffset]) {
        let (with, without): (Vec<_>, Vec<&PartitionOffset>) =
            stored.iter().partition(|stored| stored.offset >= 0);
        let was_deleted = |stored: &&PartitionOffset| self.committed.contains(&stored.partition);
        let told = with.iter().map(|stored| {
            // Offsets without a partition count were committed by another program, before this one
            // began.
            founding_count(&stored.metadata).unwrap_or(0)
        });
        let known = told.chain(self.founding).min();
        self.founding = match without.iter().any(was_deleted) {
            true => Some(0),
            false => known.or(Some(self.leaders.len() as i32)),
        };
        self.committed
            .extend(with.iter().map(|stored| stored.partition));
    }

    pub fn note_commit(&mut self, partition: i32) {
        self.committed.insert(partition);
    }

    pub fn why_no_offset(&self, partition: i32) -> NoOffset {
        if self.committed.contains(&partition) {
            NoOffset::TopicWasDeleted
        } else if partition < self.founding() {
            NoOffset::GroupIsNew
        } else {
            NoOffset::PartitionIsNew
        }
    }

    /// Asks about it soon.
    pub fn hurry(&mut self, now: i64) {
        self.due_at = self.due_at.min(now + RETRY_MS);
    }
}

impl Topics {
    pub fn new(subscription: &[String]) -> Self {
        let named = |name: &String| {
            let topic = Topic {
                named: true,
                ..Topic::default()
            };
            (!name.starts_with('^')).then(|| (name.clone(), topic))
        };
        Self {
            by_name: subscription.iter().filter_map(named).collect(),
            had_assignment: false,
        }
    }

    /// A topic that is named or was assigned.
    pub fn get(&self, name: &str) -> &Topic {
        &self.by_name[name]
    }

    pub fn get_mut(&mut self, name: &str) -> &mut Topic {
        self.by_name.get_mut(name).expect("it is named or assigned")
    }

    /// Marks these topics for a refresh, since their previous owners may have had newer metadata.
    pub fn assigned<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        for name in names {
            let topic = self.by_name.entry(name.to_owned()).or_insert(Topic {
                // A topic that matches a pattern only later is new while the group is not, so all its
                // partitions count as new.
                founding: self.had_assignment.then_some(0),
                ..Topic::default()
            });
            (topic.is_fresh, topic.due_at) = (false, 0);
            if let Some(sent) = &mut topic.in_flight {
                sent.overtaken = true;
            }
        }
        self.had_assignment |= !self.by_name.is_empty();
    }

    pub fn hurry(&mut self, now: i64) {
        self.by_name.values_mut().for_each(|topic| topic.hurry(now));
    }

    /// Asks about the topic that is longest overdue, among those that are named or `in_use`.
    pub fn describe_due(
        &mut self,
        in_use: impl Fn(&str) -> bool,
        context: &mut Context,
    ) -> Option<Request> {
        let now = context.now;
        let (busy, idle): (Vec<_>, Vec<_>) = (self.by_name.iter_mut())
            .filter(|(_, topic)| topic.in_flight.is_some() || topic.due_at <= now)
            .partition(|(_, topic)| topic.in_flight.is_some());
        let wanted = idle
            .into_iter()
            .filter(|(name, topic)| busy.len() < MAX_IN_FLIGHT && (topic.named || in_use(name)));
        let (name, topic) = wanted.min_by_key(|(_, topic)| topic.due_at)?;
        let id = context.next_id();
        topic.in_flight = Some(InFlight {
            id,
            sent_at: now,
            overtaken: false,
        });
        Some(Request::Describe {
            id,
            topic: name.clone(),
            timeout_ms: REQUEST_MS,
        })
    }

    /// The topic that the request `id` was about, and when it was sent.
    pub fn answered(&mut self, id: u64, success: bool, now: i64) -> Option<(String, i64)> {
        self.by_name.iter_mut().find_map(|(name, topic)| {
            let sent = topic.in_flight.take_if(|sent| sent.id == id)?;
            topic.is_fresh |= success && !sent.overtaken;
            topic.due_at = now + if sent.overtaken { 0 } else { RETRY_MS };
            Some((name.clone(), sent.sent_at))
        })
    }
}
