//! One key's sequence numbers: which comes next, which wait, and which are repeats.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::{Held, OutputKind, Stage};
use crate::order::options::UnknownKeys;

/// Beyond this many, a key's oldest gaps merge.
const REMEMBERED_GAPS: usize = 8;
/// The digests from before a longer gap are forgotten.
const BRIDGED_GAP: u64 = 64;

#[derive(Clone, Copy)]
pub(super) struct Item {
    pub record: Held,
    /// `None` makes it late.
    pub number: Option<u64>,
    /// `None` for a tombstone, and never 0.
    pub digest: Option<u32>,
    /// The record was late before a restart, so the sink may be past its number without having the
    /// record.
    pub was_late: bool,
}

/// Where a key's `next` number came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    /// Only `first_sequence`: the key may have been first seen midway.
    Guess,
    /// The sink has been asked, and has not answered yet.
    Asked,
    Known,
    /// A tombstone came last. The numbers start again, or go on at `resume`.
    Ended {
        resume: u64,
    },
}

pub(super) struct Numbering {
    basis: Basis,
    /// Unsigned, so that there is a number after the highest.
    next: u64,
    /// The sink has every number below this.
    in_sink: u64,
    /// The digests of the numbers just below `next`, with 0 for one that was passed over.
    pub digests: VecDeque<u32>,
    given_up: Vec<Range<u64>>,
    waiting: Option<Box<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    /// Records that came before their turn.
    early: BTreeMap<u64, Item>,
    /// Held records that cannot be ordered by number, and must not overtake `early`. In order of
    /// arrival.
    behind: VecDeque<Item>,
    /// Set while a tombstone is held. A first sequence number with a later timestamp than this belongs
    /// to the key as recreated after the delete.
    ends_at: Option<i64>,
    /// A record of the recreated key is held, so all that arrives now comes after the delete.
    next_life: bool,
}

impl Item {
    pub fn new(record: Held, number: Option<u64>, digest: Option<u64>) -> Self {
        Self {
            record,
            number,
            was_late: false,
            digest: digest.map(|digest| ((digest ^ digest >> 32) as u32).max(1)),
        }
    }
}

impl Numbering {
    pub fn new(stage: &Stage, asks: bool) -> Self {
        Self {
            basis: if asks { Basis::Asked } else { Basis::Guess },
            next: stage.options.first_sequence as u64,
            in_sink: 0,
            digests: VecDeque::new(),
            given_up: Vec::new(),
            waiting: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// The first record after the key's gap.
    pub fn front(&self) -> Option<Held> {
        Some(self.waiting.as_ref()?.early.values().next()?.record)
    }

    pub fn held(&self) -> impl Iterator<Item = &Held> {
        let waiting = self.waiting.iter();
        let items = waiting.flat_map(|waiting| waiting.early.values().chain(&waiting.behind));
        items.map(|item| &item.record)
    }

    pub fn push(&mut self, stage: &mut Stage, item: Item) {
        self.place(stage, item);
        self.settle(stage);
    }

    /// The sink needs `next`, if it has the key at all.
    pub fn answer(&mut self, stage: &mut Stage, next: Option<u64>) {
        self.basis = Basis::Known;
        if let Some(next) = next {
            (self.next, self.in_sink) = (next, next);
        }
        self.settle(stage);
    }

    /// Waits no longer for the numbers before `front`, and returns them if they are known to be missing.
    pub fn give_up(&mut self, stage: &mut Stage) -> Option<Range<u64>> {
        let first = self.waiting.as_mut()?.early.first_entry()?;
        let to = *first.key();
        let from = match self.basis {
            // The record is from before the delete, or the recreated key's first records are lost.
            // Nothing shows which.
            Basis::Ended { resume } if to < resume => {
                let item = first.remove();
                stage.unhold(&item.record);
                stage.emit(OutputKind::Late, item.record.id);
                self.settle(stage);
                return None;
            }
            Basis::Ended { resume } => Some(resume),
            Basis::Known => Some(self.next),
            Basis::Guess | Basis::Asked => None,
        };
        self.skip(from.unwrap_or(0)..to);
        self.settle(stage);
        from.map(|from| from..to)
    }

    fn skip(&mut self, gap: Range<u64>) {
        match gap.end - gap.start {
            length if length > BRIDGED_GAP || self.digests.is_empty() => self.digests.clear(),
            length => self.digests.extend((0..length).map(|_| 0)),
        }
        (self.next, self.basis) = (gap.end, Basis::Known);
        self.given_up.push(gap);
        if self.given_up.len() > REMEMBERED_GAPS {
            self.given_up[0].end = self.given_up.remove(1).end;
        }
    }

    fn place(&mut self, stage: &mut Stage, item: Item) {
        let must_wait = self.basis == Basis::Asked || self.must_stay_behind(stage, &item);
        let number = match item.number {
            _ if must_wait => return self.hold(stage, item, None),
            Some(number) if !item.was_late || number >= self.next => number,
            _ => return self.pass_late(stage, &item),
        };
        let adopts = stage.options.unknown_keys == UnknownKeys::Adopt;
        if self.basis == Basis::Guess && adopts && number > self.next {
            self.skip(0..number);
        }
        if self.is_repeat(number, item.digest) {
            stage.emit(OutputKind::Duplicate, item.record.id);
        } else if self.is_due(number) {
            self.pass(stage, number, &item);
        } else if number < self.next {
            self.pass_late(stage, &item);
        } else {
            stage.tally.counts.out_of_order += u64::from(self.basis == Basis::Known);
            self.hold(stage, item, Some(number));
        }
    }

    fn must_stay_behind(&mut self, stage: &Stage, item: &Item) -> bool {
        let Some(waiting) = &mut self.waiting else {
            return false;
        };
        let Some(number) = item.number else {
            return true;
        };
        let is_first = number == stage.options.first_sequence as u64;
        let is_after = |end| number < self.next || item.record.stamp > end;
        waiting.next_life |= is_first && waiting.ends_at.is_some_and(is_after);
        let highest = waiting.early.keys().next_back().copied();
        let has_a_place = number >= self.next
            && !waiting.early.contains_key(&number)
            && (waiting.behind.is_empty() || Some(number) < highest);
        let (next_life, ends) = (waiting.next_life, waiting.ends_at.is_some());
        let goes_now = has_a_place
            || self.was_given_up(number)
            || (!ends && self.is_repeat(number, item.digest));
        next_life || !goes_now
    }

    fn was_given_up(&self, number: u64) -> bool {
        self.given_up.iter().any(|gap| gap.contains(&number))
    }

    fn is_due(&self, number: u64) -> bool {
        number == self.next || self.basis == Basis::Ended { resume: number }
    }

    /// Whether the same number has come with the same value, or the sink has it.
    fn is_repeat(&self, number: u64, digest: Option<u32>) -> bool {
        if digest.is_none() && self.basis == (Basis::Ended { resume: number + 1 }) {
            return true;
        }
        let Some(back) = self.next.checked_sub(number + 1) else {
            let early = (self.waiting.as_ref()).and_then(|waiting| waiting.early.get(&number));
            return early.is_some_and(|early| early.digest == digest);
        };
        let place = (self.digests.len() as u64).checked_sub(back + 1);
        number < self.in_sink || place.is_some_and(|at| Some(self.digests[at as usize]) == digest)
    }

    fn hold(&mut self, stage: &mut Stage, item: Item, early: Option<u64>) {
        stage.hold(&item.record);
        let waiting = self.waiting.get_or_insert_default();
        if item.digest.is_none() {
            // A numbered tombstone may merely have overtaken its row's first record.
            let skew = stage.options.max_future_ms;
            let end = item.number.map_or(i64::MIN, |_| item.record.stamp + skew);
            waiting.ends_at.get_or_insert(end);
        }
        match early {
            Some(number) => drop(waiting.early.insert(number, item)),
            None => waiting.behind.push_back(item),
        }
    }

    fn pass(&mut self, stage: &mut Stage, number: u64, item: &Item) {
        (self.next, self.basis) = (number + 1, Basis::Known);
        stage.tally.observe(stage.now - item.record.since);
        stage.emit(OutputKind::InOrder, item.record.id);
        match item.digest {
            Some(digest) => self.digests.push_back(digest),
            None => self.end(stage),
        }
    }

    fn pass_late(&mut self, stage: &mut Stage, item: &Item) {
        stage.emit(OutputKind::Late, item.record.id);
        let is_stale = item.number.is_some_and(|number| self.was_given_up(number));
        if item.digest.is_none() && !is_stale {
            self.end(stage);
        }
    }

    /// Resets the key after a tombstone, since a recreated row may repeat the same numbers and values.
    fn end(&mut self, stage: &Stage) {
        if self.basis == Basis::Known {
            self.basis = Basis::Ended { resume: self.next };
        }
        (self.next, self.in_sink) = (stage.options.first_sequence as u64, 0);
        self.digests.clear();
        self.given_up.clear();
    }

    /// Lets out all that need wait no longer.
    fn settle(&mut self, stage: &mut Stage) {
        let mut again = VecDeque::new();
        loop {
            while let Some(number) = self.first_early().filter(|&number| self.is_due(number))
                && let Some((_, item)) = self.waiting.as_mut().and_then(|w| w.early.pop_first())
            {
                stage.unhold(&item.record);
                self.pass(stage, number, &item);
            }
            let is_free = |waiting: &mut Box<Waiting>| waiting.early.is_empty();
            if self.basis != Basis::Asked
                && let Some(waiting) = self.waiting.take_if(is_free)
            {
                (waiting.behind.into_iter().rev()).for_each(|item| again.push_front(item));
            }
            let Some(item) = again.pop_front() else {
                return;
            };
            stage.unhold(&item.record);
            self.place(stage, item);
        }
    }

    fn first_early(&self) -> Option<u64> {
        self.waiting.as_ref()?.early.keys().next().copied()
    }
}
