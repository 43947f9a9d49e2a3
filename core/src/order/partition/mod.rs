//! One partition, in every cluster, from its assignment until it is given up.

mod departures;
mod flow;
mod gate;
mod intake;
mod marks;
mod merging;
mod moving;
mod parking;
mod pressure;
mod progress;
mod resequencing;

use std::collections::VecDeque;

use self::flow::Lead;
use self::marks::Marks;
use self::merging::Unmerged;
use self::moving::Moving;
use self::parking::Parking;
use self::pressure::Pressure;
pub(super) use self::pressure::{Crowd, Pace};
use super::checkpoint::{Checkpoint, Note, Progress, Scope};
use super::cluster::Stream;
use super::context::Context;
use super::moves::Tracker;
use super::notice::Place;
use super::stats::Tally;
use super::work::{Jobs, Queues};
use super::{NoticeKind, Resequencer, UNKNOWN};

/// What the partitions have in common.
pub(super) struct Shared {
    pub context: Context,
    pub queues: Queues,
    pub jobs: Jobs,
    /// One for each topic.
    pub trackers: Vec<Tracker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Unassigned,
    /// Its stored offset is not known yet.
    Starting,
    Active,
    /// The partition is being given up, and its running handlers have until this time to finish.
    Draining(i64),
    /// The partition's last commit has until this time to succeed.
    Committing(i64),
}

pub(super) struct Partition {
    /// The partition's index in the scheduler's list. The queues and the budget know it by this number too.
    pub lane: usize,
    /// The index of its topic's tracker.
    pub tracker: usize,
    pub phase: Phase,
    /// The group has revoked the partition, and the rebalance waits for it.
    pub revoked: bool,
    /// The request that it waits for before it starts, which calls the user's hook.
    pub hook: Option<u64>,
    /// The user has paused the partition, as opposed to the scheduler pausing it for lack of room.
    pub on_hold: bool,
    /// Its next record may show that the topic has grown, so reading waits until that is known.
    withheld: bool,
    /// One for each cluster, home first.
    pub streams: Vec<Stream>,
    pub parking: Parking,
    pub moving: Option<Box<Moving>>,
    pub pressure: Pressure,
    pub resequencer: Option<Resequencer>,
    /// The counters of its earlier resequencers.
    pub past_tally: Tally,
    scope: Scope,
    /// What was finished before this assignment.
    restored: Checkpoint,
    restored_move: Option<Progress>,
    marks: Marks,
    leads: Vec<Lead>,
    /// With `across_topics`, the records that wait for the other topics to be read as far.
    unmerged: VecDeque<Unmerged>,
    /// When the re-reader last delivered, or was not needed.
    pub(super) rescanned_at: i64,
    /// When a wait was last cut short because other partitions had the room.
    cut_short_at: i64,
    /// When a pause or an outage last kept its handlers from working.
    stalled_at: i64,
    next_pause_notice: i64,
    next_key_notice: i64,
    warned_of_size: bool,
}

impl Partition {
    pub fn new(
        topic: &str,
        partition: i32,
        scope: Scope,
        tracker: usize,
        shared: &mut Shared,
    ) -> Self {
        let (lane, clusters) = (shared.queues.add_lane(), shared.context.options.clusters);
        let place = |cluster| Place {
            topic: topic.to_owned(),
            partition,
            cluster,
            one_of_several: clusters > 1,
        };
        let nothing = Checkpoint::plain(UNKNOWN, clusters);
        Self {
            lane,
            tracker,
            phase: Phase::Unassigned,
            revoked: false,
            hook: None,
            on_hold: false,
            withheld: false,
            streams: (0..clusters).map(place).map(Stream::new).collect(),
            parking: Parking::new(place(0), lane),
            moving: None,
            pressure: Pressure::default(),
            resequencer: None,
            past_tally: Tally::default(),
            scope,
            marks: Marks::new(nothing.clone()),
            restored: nothing,
            restored_move: None,
            leads: vec![Lead::None; clusters],
            unmerged: VecDeque::new(),
            rescanned_at: 0,
            cut_short_at: 0,
            stalled_at: 0,
            next_pause_notice: 0,
            next_key_notice: 0,
            warned_of_size: false,
        }
    }

    pub fn place(&self) -> &Place {
        &self.streams[0].place
    }

    pub fn is_active(&self) -> bool {
        self.phase == Phase::Active
    }

    /// Goes on from what the home cluster has stored, and returns where each cluster resumes.
    pub fn start(&mut self, committed: i64, metadata: &str, shared: &mut Shared) -> Vec<i64> {
        let clusters = self.streams.len();
        let mut checkpoint = Checkpoint::plain(committed, clusters);
        if !metadata.is_empty() {
            match Checkpoint::decode(metadata, &self.scope, committed, clusters) {
                Ok(stored) => {
                    checkpoint = stored;
                    if !self.scope.shares_key_with(metadata) {
                        self.ignore_metadata("the ordering key has changed", shared);
                    } else if shared.context.options.hindrance_to_moves().is_none() {
                        self.restored_move = Note::decode(metadata).and_then(|it| it.progress);
                    }
                }
                Err(cause) => self.ignore_metadata(cause, shared),
            }
        }
        let bases = checkpoint.spans.iter().map(|span| span.base).collect();
        self.phase = Phase::Active;
        self.resume(checkpoint, shared);
        self.follow_move(shared);
        bases
    }

    fn ignore_metadata(&self, cause: &str, shared: &mut Shared) {
        let text = format!(
            "the commit metadata is ignored, because {cause}. Finished records may be handled again"
        );
        (shared.context).tell(self.place().notice(NoticeKind::MetadataIgnored, &text));
    }

    /// Goes on from a checkpoint, with nothing in memory.
    fn resume(&mut self, checkpoint: Checkpoint, shared: &Shared) {
        self.resequencer = Resequencer::resuming(&shared.context.options, checkpoint.released);
        for (stream, span) in self.streams.iter_mut().zip(&checkpoint.spans) {
            stream.resume(span);
        }
        self.pressure = Pressure::default();
        self.leads.fill(Lead::None);
        self.marks = Marks::new(checkpoint.clone());
        self.restored = checkpoint;
    }

    /// Drops all that is in memory, and goes on from a checkpoint. No note applies from the offset `cut` on.
    fn rewind(&mut self, checkpoint: Checkpoint, cut: i64, shared: &mut Shared) {
        self.restored_move = self.move_progress(UNKNOWN, shared);
        if let Some(stored) = &mut self.restored_move {
            stored.natives.truncate(cut);
        }
        self.drop_work(shared);
        self.resume(checkpoint, shared);
    }

    /// Pauses or resumes it for the user.
    pub fn set_on_hold(&mut self, on_hold: bool, shared: &mut Shared) {
        if std::mem::replace(&mut self.on_hold, on_hold) != on_hold {
            shared.queues.set_paused(self.lane, on_hold);
            shared.jobs.lookups.set_paused(self.lane, on_hold);
        }
    }

    /// Starts no more jobs. Queued records stay until the last commit, which must count them as unfinished.
    pub fn drain(&mut self, until: i64, shared: &mut Shared) {
        self.phase = Phase::Draining(until);
        shared.queues.ready.freeze(self.lane);
        shared.jobs.lookups.forget(self.lane);
        self.streams.iter_mut().for_each(Stream::interrupt);
        self.parking.reading.interrupt();
    }

    /// Ends the assignment.
    pub fn close(&mut self, shared: &mut Shared) {
        let place = self.place();
        (shared.context.given_up).push((place.topic.clone(), place.partition));
        self.drop_work(shared);
        self.streams.iter_mut().for_each(Stream::reset);
        (self.phase, self.revoked) = (Phase::Unassigned, false);
        (self.restored_move, self.withheld) = (None, false);
    }

    /// Releases every record that is not running.
    fn drop_work(&mut self, shared: &mut Shared) {
        self.moving = None;
        self.parking.clear(&mut shared.queues);
        self.drop_held(shared);
        self.drop_unmerged(shared);
        (shared.queues).clear(self.lane, &mut shared.context.released);
    }
}
