//! Decides when a partition's arrived records may run.
//!
//! From time to time a *fence* is put behind the arrived records that have been read. A little later the ends of
//! their sources' logs are noted. The fence is cleared once the sources' native records are finished up to those
//! ends. The few keys that a source names as stragglers stay blocked, each until it has caught up.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::order::moves::{Move, Placement, Survey};

const FENCE_MS: i64 = 100;
const MAX_FENCES: usize = 32;

struct Fence {
    /// It holds the arrived records below this offset.
    below: i64,
    put_at: i64,
    /// Each source, and the end of its log once that is known.
    ends: Vec<(i32, Option<i64>)>,
}

#[derive(Default)]
struct Source {
    /// Its end for the last fence that was cleared.
    cleared_to: i64,
    /// The hashes of its keys that are unfinished below that.
    stragglers: Vec<u32>,
}

pub struct Gate {
    pub from: Placement,
    /// The move is over, and the partition had been read this far by then.
    pub opened_at: Option<i64>,
    /// Arrived records below this offset wait no longer, unless their keys are blocked.
    cleared: i64,
    blocked: BTreeSet<u32>,
    fences: VecDeque<Fence>,
    sources: BTreeMap<i32, Source>,
}

impl Gate {
    pub fn new(from: Placement) -> Self {
        Self {
            from,
            opened_at: None,
            cleared: 0,
            blocked: BTreeSet::new(),
            fences: VecDeque::new(),
            sources: BTreeMap::new(),
        }
    }

    pub fn open(&mut self, position: i64) {
        *self = Self {
            opened_at: self.opened_at.or(Some(position)),
            cleared: i64::MAX,
            ..Self::new(self.from)
        };
    }

    pub fn has_cleared(&self, offset: i64) -> bool {
        offset < self.cleared
    }

    pub fn blocks(&self, hash: u64) -> bool {
        self.blocked.contains(&(hash as u32))
    }

    /// Whether any record waits for news of a source.
    pub fn is_waiting(&self) -> bool {
        !self.fences.is_empty() || !self.blocked.is_empty()
    }

    /// Since when the oldest fence has stood, and a source that it waits for.
    pub fn longest_wait(&self, moving: &Move, survey: &Survey) -> Option<(i64, i32)> {
        let fence = self.fences.front()?;
        Some((fence.put_at, fence.awaited(moving, survey)?))
    }

    /// A record of this key has arrived.
    pub fn expect(&mut self, key: &[u8]) {
        if self.sources.len() < self.from.partitions().len() {
            for source in self.from.of(key) {
                self.sources.entry(source).or_default();
            }
        }
    }

    /// Puts a fence behind the arrived records below `end`, if one is due.
    pub fn fence_in(&mut self, end: i64, now: i64) {
        let is_due = match self.fences.back() {
            Some(last) => end > last.below && now - last.put_at >= FENCE_MS,
            None => end > self.cleared,
        };
        if is_due {
            self.fences.truncate(MAX_FENCES - 1);
            self.fences.push_back(Fence {
                below: end,
                put_at: now,
                ends: self.sources.keys().map(|&source| (source, None)).collect(),
            });
        }
    }

    /// Takes the latest news of the sources. A record that was sent before the switch has `grace_ms` to land.
    pub fn advance(&mut self, moving: &Move, survey: &Survey, grace_ms: i64) {
        for fence in &mut self.fences {
            for (source, end) in &mut fence.ends {
                let latest = survey.ends.get(source);
                if let Some(latest) = latest.filter(|it| it.asked_at >= fence.put_at + grace_ms) {
                    // A log that was cut back may never reach its former end again.
                    *end = Some(end.map_or(latest.offset, |end| end.min(latest.offset)));
                }
            }
        }
        while (self.fences.front()).is_some_and(|it| it.awaited(moving, survey).is_none())
            && let Some(fence) = self.fences.pop_front()
        {
            self.cleared = fence.below;
            for (source, end) in fence.ends {
                self.sources.entry(source).or_default().cleared_to = end.unwrap_or(0);
            }
        }
        for (&number, source) in &mut self.sources {
            let end = survey.ends.get(&number).map_or(i64::MAX, |it| it.offset);
            let end = end.min(source.cleared_to);
            if let Some(natives) = moving
                .natives(number, survey)
                .filter(|it| it.frontier >= end)
            {
                let behind = natives.stragglers.iter().filter(|it| it.offset < end);
                source.stragglers = behind.map(|cursor| cursor.hash).collect();
            }
        }
        let stragglers = self.sources.values().flat_map(|it| &it.stragglers);
        self.blocked = stragglers.copied().collect();
    }
}

impl Fence {
    /// A source that it still waits for.
    fn awaited(&self, moving: &Move, survey: &Survey) -> Option<i32> {
        let is_through = |&&(source, end): &&(i32, Option<i64>)| {
            let natives = moving.natives(source, survey);
            (natives.zip(end)).is_some_and(|(natives, end)| natives.frontier >= end)
        };
        let (source, _) = self.ends.iter().find(|it| !is_through(it))?;
        Some(*source)
    }
}
