//! Restores the order of records that several producers or clusters delivered out of order.

mod numbering;
mod sequence;
mod timestamp;

use std::collections::VecDeque;

use self::numbering::Item;
use self::sequence::BySequence;
use self::timestamp::ByTimestamp;
use super::checkpoint::Standing;
use super::options::{ClusterDown, Duplicates, Order};
use super::stats::Tally;
use super::{Error, ErrorKind, Options, OrderStats, UNKNOWN, bounded_size, later};

/// A record as the resequencer sees it.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// Any number, which comes back in the record's [`Output`].
    pub id: u64,
    /// Which of the `clusters` sources it came from.
    pub source: u32,
    /// Its key. By sequence, a record without one is passed on at once.
    pub key: Option<&'a [u8]>,
    /// The bytes that the caller keeps for it.
    pub size: usize,
    /// Its own timestamp, or -1. By sequence, this shows how far a source with a backlog has been read.
    pub timestamp: i64,
    /// The sequence number or timestamp to order by, or -1, which makes it late.
    pub order: i64,
}

/// What an [`Output`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// The record `id` is next.
    InOrder,
    /// The record `id` could not be put in its place.
    Late,
    /// The record `id` repeats a recent sequence number.
    Duplicate,
    /// The numbers `from..to` of `key` were given up.
    Gap,
    /// Call [`Resequencer::expect`] for `key`.
    Lookup,
}

/// A record that leaves the resequencer, or news about a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// What it says.
    pub kind: OutputKind,
    /// The record, or 0.
    pub id: u64,
    /// The key of a gap or lookup.
    pub key: Option<Vec<u8>>,
    /// A gap's first number, or -1.
    pub from: i64,
    /// The number after a gap's last, or -1.
    pub to: i64,
}

/// A record that waits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    id: u64,
    source: usize,
    size: u64,
    /// The timestamp that sources must be read past before its wait is over.
    stamp: i64,
    /// When its wait began.
    since: i64,
}

/// What is known of one source.
#[derive(Clone)]
struct Progress {
    /// The timestamp that it has been read up to.
    reach: i64,
    last_stamp: i64,
    /// When it last had nothing more to read, and whether a record has come since.
    idle_at: i64,
    quiet: bool,
    down: bool,
    held: usize,
}

/// The state that ordering by sequence and ordering by timestamp share.
struct Stage {
    options: Options,
    now: i64,
    sources: Vec<Progress>,
    held: usize,
    held_bytes: u64,
    outputs: VecDeque<Output>,
    tally: Tally,
}

enum Method {
    Timestamp(ByTimestamp),
    Sequence(BySequence),
}

/// Orders one stream that arrives from `clusters` sources: exactly by sequence number, or as well as it
/// can by timestamp.
///
/// ```
/// use kpart::order::{Arrival, Options, Resequencer};
///
/// let mut options = Options::default();
/// options.set("order", "sequence")?;
/// let mut resequencer = Resequencer::new(options)?;
/// for order in [1, 3, 2] {
///     let id = order as u64;
///     resequencer.push(&Arrival { id, source: 0, key: Some(b"a"), size: 0, timestamp: -1, order }, 0)?;
/// }
/// let ids: Vec<u64> = std::iter::from_fn(|| resequencer.pop(0)).map(|output| output.id).collect();
/// assert_eq!(ids, [1, 2, 3]);
/// # Ok::<(), kpart::order::Error>(())
/// ```
pub struct Resequencer {
    stage: Stage,
    method: Method,
}

impl Stage {
    /// How long a record waits for those that belong before it.
    fn patience(&self) -> i64 {
        match self.options.order {
            Order::Sequence => self.options.gap_timeout_ms,
            _ => self.options.max_disorder_ms,
        }
    }

    /// Whether a source can no longer bring a record that `held` must wait for.
    fn has_passed(&self, source: &Progress, held: &Held) -> bool {
        let due = held.since + self.patience();
        let read_past = source.reach >= held.stamp + self.patience();
        if source.down {
            return self.options.cluster_down == ClusterDown::Continue
                || (read_past && self.options.order == Order::Timestamp);
        }
        source.idle_at >= due
            || match self.options.order {
                Order::Sequence => self.now >= due && (read_past || held.stamp < 0),
                _ => read_past,
            }
    }

    fn wait_is_over(&self, held: &Held) -> bool {
        // A gap gets its whole timeout even when every source is down.
        (self.options.order == Order::Timestamp || self.now >= held.since + self.patience())
            && self
                .sources
                .iter()
                .all(|source| self.has_passed(source, held))
    }

    fn hold(&mut self, held: &Held) {
        self.held += 1;
        self.held_bytes += held.size;
        self.sources[held.source].held += 1;
    }

    fn unhold(&mut self, held: &Held) {
        self.held -= 1;
        self.held_bytes -= held.size;
        self.sources[held.source].held -= 1;
    }

    fn emit(&mut self, mut kind: OutputKind, id: u64) {
        if kind == OutputKind::Duplicate {
            self.tally.counts.duplicates += 1;
            if self.options.duplicates == Duplicates::Late {
                kind = OutputKind::Late;
            }
        }
        self.tally.counts.late += u64::from(kind == OutputKind::Late);
        self.outputs.push_back(Output {
            kind,
            id,
            key: None,
            from: UNKNOWN,
            to: UNKNOWN,
        });
    }
}

impl Resequencer {
    /// Refuses options whose `order` is not set.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::resuming(&options, UNKNOWN).ok_or_else(|| {
            ErrorKind::InvalidOption
                .because("a resequencer needs order=timestamp or order=sequence")
        })
    }

    /// Takes a record. Its id comes out of [`pop`](Self::pop) exactly once.
    pub fn push(&mut self, arrival: &Arrival<'_>, now: i64) -> Result<(), Error> {
        let sources = self.stage.sources.len();
        if arrival.source as usize >= sources {
            return Err(ErrorKind::InvalidOption.because(format!(
                "source {} does not exist: the option clusters is {sources}",
                arrival.source
            )));
        }
        // Values are not visible here, so a repeated sequence number counts as a duplicate.
        self.accept(arrival, Some(0), Standing::New, now);
        self.forget_idle_keys(self.stage.options.max_idle_keys, |_| false);
        Ok(())
    }

    /// The next output, if there is one by `now`.
    pub fn pop(&mut self, now: i64) -> Option<Output> {
        if self.stage.outputs.is_empty() {
            self.stage.now = later(self.stage.now, now);
            let full = self
                .stage
                .options
                .reaches(self.stage.held, self.stage.held_bytes, (1, 1));
            if self
                .front()
                .is_some_and(|front| self.stage.wait_is_over(&front))
            {
                self.release_front();
            } else if full {
                self.make_room();
            }
        }
        self.stage.outputs.pop_front()
    }

    /// Answers a lookup with the key's next sequence number, or -1 if the sink has none.
    pub fn expect(&mut self, key: &[u8], next: i64, now: i64) {
        self.stage.now = later(self.stage.now, now);
        if let Method::Sequence(method) = &mut self.method {
            method.expect(&mut self.stage, key, next);
        }
    }

    /// Reports that a source is connected, not paused, and has nothing more to read as of `now`.
    pub fn idle(&mut self, source: u32, now: i64) {
        if let Some(source) = self.stage.sources.get_mut(source as usize) {
            source.idle_at = later(source.idle_at, now);
            source.quiet = true;
        }
    }

    /// Reports that a source is unreachable, or back.
    pub fn set_down(&mut self, source: u32, down: bool) {
        if let Some(source) = self.stage.sources.get_mut(source as usize) {
            source.down = down;
            source.quiet = false;
        }
    }

    /// Whether to stop reading a source for now, because it runs ahead and much of the budget is held.
    pub fn should_pause(&self, source: u32) -> bool {
        let Stage {
            options,
            held,
            held_bytes,
            ..
        } = &self.stage;
        options.reaches(*held, *held_bytes, (1, options.ahead_share()))
            && self.runs_ahead(source as usize)
    }

    /// When the next wait ends, if every source is idle by then.
    pub fn deadline(&self) -> Option<i64> {
        if !self.stage.outputs.is_empty() {
            return Some(self.stage.now);
        }
        self.front()
            .map(|front| front.since + self.stage.patience())
    }

    /// Gives up every wait, so that `pop` returns all that is held.
    pub fn flush(&mut self) {
        if let Method::Sequence(method) = &mut self.method {
            method.abandon_lookups(&mut self.stage);
        }
        while self.front().is_some() {
            self.release_front();
        }
    }

    /// Its counters.
    pub fn stats(&self) -> OrderStats {
        self.stage.tally.stats(self.stage.held)
    }

    /// A resequencer for which stamps up to `released` have gone by, or `None` if no order is set.
    pub(super) fn resuming(options: &Options, released: i64) -> Option<Self> {
        let method = match options.order {
            Order::None => return None,
            Order::Timestamp => Method::Timestamp(ByTimestamp::new(released)),
            Order::Sequence => Method::Sequence(BySequence::default()),
        };
        let source = Progress {
            reach: UNKNOWN,
            last_stamp: UNKNOWN,
            idle_at: UNKNOWN,
            quiet: false,
            down: false,
            held: 0,
        };
        let stage = Stage {
            options: options.clone(),
            now: 0,
            sources: vec![source; options.clusters],
            held: 0,
            held_bytes: 0,
            outputs: VecDeque::new(),
            tally: Tally::default(),
        };
        Some(Self { stage, method })
    }

    /// Whether a record is late because of what was released before a restart.
    pub(super) fn missed_its_turn(&self, order: i64, standing: Standing) -> bool {
        match &self.method {
            Method::Timestamp(method) => method.missed_its_turn(order, standing),
            Method::Sequence(_) => standing == Standing::Late,
        }
    }

    /// `push` for a source that is known to exist, with the value's digest and what a checkpoint said.
    pub(super) fn accept(
        &mut self,
        arrival: &Arrival<'_>,
        digest: Option<u64>,
        standing: Standing,
        now: i64,
    ) {
        let stage = &mut self.stage;
        stage.now = later(stage.now, now);
        let source = arrival.source as usize;
        let record = Held {
            id: arrival.id,
            source,
            size: bounded_size(arrival.size),
            stamp: UNKNOWN,
            since: stage.now,
        };
        let order = u64::try_from(arrival.order).ok();
        match (&mut self.method, arrival.key) {
            (Method::Sequence(_), None) => stage.emit(OutputKind::InOrder, arrival.id),
            (Method::Sequence(method), Some(key)) => {
                stage.tally.counts.unreadable += u64::from(order.is_none());
                let stamp = arrival.timestamp.min(stage.now);
                stage.sources[source].reach = stage.sources[source].reach.max(stamp);
                let item = Item::new(Held { stamp, ..record }, order, digest);
                let item = Item {
                    was_late: standing == Standing::Late,
                    ..item
                };
                method.push(stage, key, item);
            }
            (Method::Timestamp(method), _) if order.is_some() => {
                let stamp = arrival.order;
                method.push(stage, Held { stamp, ..record }, standing);
            }
            (Method::Timestamp(_), _) => {
                stage.tally.counts.unreadable += 1;
                stage.emit(OutputKind::Late, arrival.id);
            }
        }
        stage.sources[source].quiet = false;
    }

    /// The record whose wait ends first.
    fn front(&self) -> Option<Held> {
        match &self.method {
            Method::Timestamp(method) => method.front(),
            Method::Sequence(method) => method.front(),
        }
    }

    fn release_front(&mut self) {
        match &mut self.method {
            Method::Timestamp(method) => method.release_front(&mut self.stage),
            Method::Sequence(method) => method.release_front(&mut self.stage),
        }
    }

    /// Ends the first wait early, to free room. It does nothing while waiting for a lookup, or for a cluster
    /// that the user chose to wait for, since those will free room without breaking the order.
    pub(super) fn make_room(&mut self) -> bool {
        let awaits_cluster = self.stage.options.cluster_down == ClusterDown::Wait
            && self.stage.sources.iter().any(|source| source.down);
        let awaits_answer =
            matches!(&self.method, Method::Sequence(method) if method.awaits_answer());
        let possible = !awaits_cluster && !awaits_answer && self.front().is_some();
        if possible {
            self.release_front();
        }
        possible
    }

    /// Whether held records wait for another source that is behind this one. While all are up, the one
    /// furthest behind never runs ahead, so pausing cannot stop them all.
    pub(super) fn runs_ahead(&self, source: usize) -> bool {
        let (Some(this), Some(front)) = (self.stage.sources.get(source), self.front()) else {
            return false;
        };
        let is_behind = |other: &Progress| match self.method {
            _ if other.down => true,
            Method::Timestamp(_) => other.reach + self.stage.patience() < this.reach,
            // Clocks may be skewed, but the source that is ahead is the one whose records wait.
            Method::Sequence(_) => other.held < this.held,
        };
        // A source that is thought to be down can run ahead too: records may come before word that it is back.
        let mut others = self
            .stage
            .sources
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != source);
        others.any(|(_, other)| is_behind(other) && !self.stage.has_passed(other, &front))
    }

    /// If the first wait depends on a source, the time from which its being idle would end that.
    pub(super) fn awaits(&self, source: usize) -> Option<i64> {
        let front = self.front()?;
        let has_passed = self.stage.has_passed(&self.stage.sources[source], &front);
        (!has_passed).then(|| front.since + self.stage.patience())
    }

    /// `set_down`, for a caller that does not know whether the state has changed.
    pub(super) fn note_down(&mut self, source: usize, down: bool) {
        if self.stage.sources[source].down != down {
            self.set_down(source as u32, down);
        }
    }

    pub(super) fn held(&self) -> usize {
        self.stage.held
    }

    /// Each held record's id, and whether `released` alone shows that it is unfinished.
    pub(super) fn held_ids(&self) -> Vec<(u64, bool)> {
        match &self.method {
            Method::Timestamp(method) => {
                let each = |held: &Held| (held.id, held.stamp > method.released());
                method.held().map(each).collect()
            }
            Method::Sequence(method) => method.held().map(|held| (held.id, false)).collect(),
        }
    }

    /// By timestamp, the latest stamp that was released in order. Otherwise -1.
    pub(super) fn released(&self) -> i64 {
        match &self.method {
            Method::Timestamp(method) => method.released(),
            Method::Sequence(_) => UNKNOWN,
        }
    }

    pub(super) fn tally(&self) -> &Tally {
        &self.stage.tally
    }

    /// Keeps to about `limit` idle keys. A key that `is_busy` has unfinished work, and is not idle.
    pub(super) fn forget_idle_keys(&mut self, limit: usize, is_busy: impl Fn(&[u8]) -> bool) {
        if let Method::Sequence(method) = &mut self.method {
            method.forget_idle_keys(limit.max(1), is_busy);
        }
    }
}
