//! The state machine behind every ordered consumer. It passes each event to the partition or cluster that it
//! concerns, and collects what those want done.

mod answers;
mod control;
mod handover;
mod health;
mod joined;
mod lease;
mod moving;
mod partitions;
mod readers;
mod report;
mod working;

use self::control::{Hooks, Pauses};
use self::handover::Handover;
use self::joined::Joined;
use self::lease::Lease;
use self::partitions::Partitions;
use super::cluster::{Class, Cluster, Counts, Origin};
use super::context::Context;
use super::notice::show_cause;
use super::partition::{Partition, Phase, Shared};
use super::settings::{Config, Settings};
use super::work::{Completion, Jobs, Queues};
use super::{
    Client, Error, ErrorKind, Event, NoticeKind, Options, Poll, Record, Request, Role, later,
};

/// How long a client waits before it asks again: when nothing is expected, and when something is.
const IDLE_MS: i64 = 50;
const BUSY_MS: i64 = 3;
/// No client waits longer than `IDLE_MS`, so a longer gap between two calls means that the process was
/// suspended.
const STALL_MS: i64 = IDLE_MS;
const FROZEN_MS: i64 = 2000;
const SWEEP_MS: i64 = 1000;

/// Makes every decision of an ordered consumer, with no threads, clock or Kafka client.
///
/// A driver runs one loop for each of the [`clients`](Self::clients). It performs what
/// [`next_request`](Self::next_request) gives, polls as [`next_poll`](Self::next_poll) says, and reports
/// what happened. Its workers [`take`](Self::take) jobs and [`complete`](Self::complete) them.
/// `now` is Unix time in milliseconds from a clock that does not jump.
pub struct Scheduler {
    shared: Shared,
    clusters: Vec<Cluster>,
    partitions: Partitions,
    counts: Counts,
    handover: Handover,
    lease: Lease,
    joined: Option<Joined>,
    pauses: Pauses,
    hooks: Hooks,
    /// Reused from job to job, to save allocations.
    completions: Vec<Completion>,
    /// When the home cluster's reader last asked for requests, and since when the user's side has not.
    reader_seen_at: Option<i64>,
    app_called_at: Option<i64>,
    /// The topics to subscribe to, until that is asked for.
    subscription: Option<Vec<String>>,
    /// A move's commits and questions could otherwise keep a slow group client from ever serving a rebalance.
    group_must_poll: bool,
    /// When the timers last ran, unless something has happened since.
    ticked_at: Option<i64>,
    next_sweep: i64,
}

/// Takes the records that a reader has polled from one partition.
pub struct Intake<'a> {
    client: Client,
    partition: Option<&'a mut Partition>,
    shared: &'a mut Shared,
}

impl Intake<'_> {
    /// Keep the record's payload under the id, which is from 1 to 2^53. Without an id, drop it.
    pub fn push(&mut self, record: &Record<'_>) -> Option<u64> {
        let partition = self.partition.as_mut()?;
        match self.client.role {
            Role::Reader => partition.push(self.client.cluster as usize, record, self.shared),
            Role::Rereader => partition.refill(record, self.shared),
            _ => None,
        }
    }
}

impl Scheduler {
    /// `configs` has each cluster's client settings, home first. A topic that starts with `^` is a pattern.
    /// Options and settings that would break the guarantee are refused.
    pub fn new(
        mut options: Options,
        topics: &[String],
        configs: Vec<Config>,
    ) -> Result<Self, Error> {
        if topics.is_empty() || topics.iter().any(String::is_empty) {
            let text = format!("topics must be one or more names, not {topics:?}");
            return Err(ErrorKind::InvalidOption.because(text));
        }
        options.set("clusters", &configs.len().to_string())?;
        options.check_combination()?;
        let is_read = |name: &&str| topics.iter().any(|it| it == name || it.starts_with('^'));
        if let Some(name) = options.moving_topics().find(|name| !is_read(name)) {
            let text = format!("the move names the topic {name:?}, which is not among {topics:?}");
            return Err(ErrorKind::InvalidOption.because(text));
        }
        let mut clusters = Vec::new();
        for (number, config) in configs.into_iter().enumerate() {
            clusters.push(Cluster::new(
                number,
                Settings::new(config)?,
                topics,
                &options,
            ));
        }
        if options.across_topics {
            clusters[0].settings.check_keeps_topics_together()?;
        }
        Ok(Self {
            joined: (options.across_topics.then(|| Joined::new(topics))).transpose()?,
            pauses: Pauses::default(),
            hooks: Hooks::default(),
            completions: Vec::new(),
            reader_seen_at: None,
            app_called_at: None,
            handover: Handover::new(&options, &clusters[0].settings),
            lease: Lease::new(clusters[0].settings.lease_ms()),
            shared: Shared {
                queues: Queues::new(&options),
                jobs: Jobs::default(),
                trackers: Vec::new(),
                context: Context::new(options),
            },
            clusters,
            partitions: Partitions::default(),
            counts: Counts::default(),
            subscription: Some(topics.to_vec()),
            group_must_poll: false,
            ticked_at: None,
            next_sweep: 0,
        })
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.shared.context.options
    }

    /// The Kafka clients to run a loop for, besides the one for [`Client::APP`].
    pub fn clients(&self) -> Vec<Client> {
        let of =
            |cluster| [Role::Group, Role::Reader, Role::Probe].map(|role| Client { role, cluster });
        let rereader = self.options().rereads().then_some(Client {
            role: Role::Rereader,
            cluster: 0,
        });
        let clusters = 0..self.clusters.len() as u32;
        clusters.flat_map(of).chain(rereader).collect()
    }

    /// The next thing for a client to do. Call it before each poll, until it gives none.
    pub fn next_request(&mut self, client: Client, now: i64) -> Option<Request> {
        self.set_time(now);
        if self.ticked_at != Some(self.shared.context.now) {
            self.tick();
        }
        let Shared { context, .. } = &mut self.shared;
        let cluster = self.clusters.get_mut(client.cluster as usize)?;
        if client.role == Role::App {
            self.app_called_at = (!context.for_app.is_empty()).then_some(context.now);
            if let Some(request) = context.for_app.pop_front() {
                return Some(request);
            }
        } else if (client.role, client.cluster) == (Role::Reader, 0) {
            self.reader_seen_at = Some(context.now);
        }
        let request = context.for_anyone();
        if let Some(request) = request.or_else(|| {
            self.handover
                .request(client, &self.partitions, &self.hooks, context)
        }) {
            return Some(request);
        }
        if self.handover.has_stopped() {
            return None;
        }
        let is_needed = match client.role {
            Role::App => false,
            _ if self.handover.is_stopping() => false,
            Role::Rereader => self.partitions.iter().any(Partition::wants_rereading),
            _ => true,
        };
        if is_needed && let Some(request) = cluster.connect(client.role, &context.options) {
            self.partitions.forget_reading(client);
            return Some(request);
        }
        match client.role {
            _ if !cluster.is_connected(client.role) => None,
            Role::Group => self.group_request(client.cluster as usize),
            Role::Probe => self.probe_request(client.cluster as usize),
            _ => self.partitions.read_request(client, context.now),
        }
    }

    /// What a client does until it next asks for requests.
    pub fn next_poll(&mut self, client: Client, now: i64) -> Poll {
        self.set_time(now);
        let now = self.shared.context.now;
        let cluster = self.clusters.get(client.cluster as usize);
        let connected = cluster.is_some_and(|cluster| cluster.is_connected(client.role));
        let (room, wait_ms) = match client.role {
            Role::Reader | Role::Rereader if connected => self.reader_poll(client),
            _ if self.handover.is_stopping() => (connected.into(), BUSY_MS),
            Role::App => {
                let retry = self.shared.queues.ready.next_retry(now);
                (0, retry.map_or(IDLE_MS, |due| due - now))
            }
            _ if connected && self.partitions.expects_requests(client) => (1, BUSY_MS),
            Role::Group => (connected.into(), self.handover.commit_at - now),
            _ => (connected.into(), IDLE_MS),
        };
        let wait_ms = wait_ms.clamp(1, IDLE_MS) as u32;
        Poll { room, wait_ms }
    }

    /// Begins to take records that `client` has polled from a partition, in their order.
    pub fn intake(&mut self, client: Client, topic: &str, partition: i32, now: i64) -> Intake<'_> {
        self.set_time(now);
        if client.role == Role::Rereader || self.joined.is_some() {
            self.ticked_at = None;
        }
        let goes_on = self.shared.context.failure.is_none();
        let exists = (client.cluster as usize) < self.clusters.len();
        Intake {
            client,
            partition: (self.partitions.active(topic, partition)).filter(|_| exists && goes_on),
            shared: &mut self.shared,
        }
    }

    /// Reports what happened to a client. What concerns a partition that is not assigned is ignored.
    pub fn handle(&mut self, client: Client, event: Event, now: i64) {
        self.set_time(now);
        let cluster = client.cluster as usize;
        if cluster >= self.clusters.len() {
            return;
        }
        if !matches!(event, Event::Reached { .. }) {
            self.ticked_at = None;
        }
        let context = &mut self.shared.context;
        match event {
            Event::Assigned { partitions } => self.assign(&partitions),
            Event::Revoked { partitions } => self.revoke(&partitions),
            Event::Lost { partitions } => self.lose(&partitions),
            Event::Answered { id, .. } if client.role == Role::App => self.hook_ended(id),
            Event::Answered {
                id,
                partitions,
                error,
            } => self.answered(cluster, id, &partitions, error.as_ref()),
            Event::Described {
                id,
                leaders,
                topic_id,
                error,
            } => self.described(cluster, id, leaders, topic_id.as_deref(), error.as_ref()),
            Event::Reached {
                topic,
                partition,
                offset,
                at_end,
            } => self.reached(client, &topic, partition, offset, at_end),
            Event::Error { error, partition } => {
                if self.client_error(client, &error, partition.as_ref())
                    == Class::Fatal(ErrorKind::Fenced)
                {
                    self.lose_all();
                }
            }
            Event::OrderUnreadable { record, cause } => {
                if let Some(partition) = self.partitions.active(&record.topic, record.partition) {
                    let (offset, cause) = (record.offset, show_cause(&cause));
                    let text = format!(
                        "the record at offset {offset} is late, as its order cannot be read: {cause}"
                    );
                    let place = &partition.streams[cluster].place;
                    context.tell(place.notice(NoticeKind::OrderUnreadable, &text).at(offset));
                }
            }
            Event::ClientFailed { cause } => {
                self.clusters[cluster].disconnect(client.role);
                let text = format!("cluster {cluster}: {}", show_cause(&cause));
                context.fail(ErrorKind::ClientFailed.because(text));
            }
            Event::CallbackFailed { cause } => {
                context.fail(ErrorKind::CallbackFailed.because(show_cause(&cause)));
            }
            Event::Pause { partitions } => self.set_paused(partitions, true),
            Event::Resume { partitions } => self.set_paused(partitions, false),
            Event::Stop => self.stop(),
        }
    }

    fn set_time(&mut self, now: i64) {
        let context = &mut self.shared.context;
        if now > context.now {
            let gap = now - context.now;
            if gap > STALL_MS {
                let streams = self
                    .partitions
                    .all_active()
                    .flat_map(|partition| &mut partition.streams);
                streams.for_each(|stream| stream.stand_still(gap > FROZEN_MS));
            }
            context.now = later(context.now, now);
        }
    }

    /// Runs the timers.
    fn tick(&mut self) {
        let any_unsaved = self.clusters[0].commits.any_unsaved();
        if self.lease.check(any_unsaved, &mut self.shared.context) {
            self.apply_pauses();
        }
        if let Some(joined) = &mut self.joined {
            joined.merge(&mut self.partitions, &self.clusters[0], &mut self.shared);
        }
        let Shared {
            context,
            queues,
            jobs,
            ..
        } = &mut self.shared;
        jobs.time_out(context);
        jobs.failures.tick(jobs.running(), queues, context);
        self.partitions.regulate(&mut self.shared);
        self.fit_prefetch();
        self.hurry_doubted_topics();
        self.advance_handovers();
        let now = self.shared.context.now;
        if now >= self.next_sweep {
            self.next_sweep = now + self.options().stuck_after_ms.min(SWEEP_MS);
            self.report_stuck_keys();
            self.mend_silent_reads();
            self.shared.queues.shrink();
        }
        self.ticked_at = Some(now);
    }

    fn group_request(&mut self, number: usize) -> Option<Request> {
        if number == 0 {
            if let Some(topics) = self.subscription.take() {
                return Some(Request::Subscribe { topics });
            }
            if std::mem::take(&mut self.group_must_poll) {
                return None;
            }
            self.offer_commits();
            if let Some(request) = self.survey_request(Role::Group) {
                return Some(request);
            }
        }
        // No record is handled before the partition counts have been compared.
        let clusters = &self.clusters;
        let is_compared = |topic: &str| {
            let is_heard =
                |cluster: &Cluster| cluster.health.down || cluster.topics.get(topic).is_fresh;
            clusters.iter().all(is_heard)
        };
        let phase = if number == 0 {
            Phase::Starting
        } else {
            Phase::Active
        };
        let unfetched = self.partitions.iter_mut().filter(|partition| {
            partition.phase == phase
                && partition.hook.is_none()
                && partition.streams[number].origin == Origin::Unfetched(None)
                && (number > 0 || is_compared(&partition.place().topic))
        });
        let streams: Vec<_> = unfetched
            .map(|partition| &mut partition.streams[number])
            .collect();
        let (cluster, context) = (&mut self.clusters[number], &mut self.shared.context);
        let fetch = cluster.fetch_commits(streams.into_iter(), context);
        fetch.or_else(|| cluster.commits.request(context))
    }

    fn probe_request(&mut self, number: usize) -> Option<Request> {
        if self.handover.is_stopping() {
            return None;
        }
        if let Some(request) = (number == 0)
            .then(|| self.survey_request(Role::Probe))
            .flatten()
        {
            return Some(request);
        }
        let (cluster, context) = (&mut self.clusters[number], &mut self.shared.context);
        let in_use = |topic: &str| self.partitions.has_topic(topic);
        cluster.topics.describe_due(in_use, context).or_else(|| {
            let active = self
                .partitions
                .iter_mut()
                .filter(|partition| partition.is_active());
            cluster.list_offsets(
                active.map(|partition| &mut partition.streams[number]),
                context,
            )
        })
    }
}
