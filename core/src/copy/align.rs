//! Pairs each record of a source with its copy, while reading both once.
//!
//! A copy keeps every partition's order, so the next record of some source partition is always the
//! next of its destination partition. Only a record that one side has deleted breaks that step.
//! The oldest record in sight is then put aside, in case its partner is still to come.

use std::collections::{BTreeMap, VecDeque};

use super::Outline;

/// How many records of each side can wait for their partners.
const POOL_RECORDS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Destination,
}

/// A place in a destination partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub offset: i64,
    /// How many records lie before it.
    pub index: u64,
}

pub(super) enum Pairing {
    /// A source record, and where its copy is.
    Both(Outline, Spot),
    /// A source record, and about where its copy would be. Past the last copy, that is `None`.
    SourceOnly(Outline, Option<Spot>),
    CopyOnly(Outline, Spot),
}

/// Reads `counts` partitions of the source and the destination to their ends. Returns whether two
/// partners may have missed each other for want of room.
pub(super) fn align<E>(
    counts: [usize; 2],
    read: impl FnMut(Side, usize) -> Result<Option<Outline>, E>,
    visit: impl FnMut(Pairing),
) -> Result<bool, E> {
    let [sources, copies] = counts;
    let mut aligner = Aligner {
        read,
        visit,
        sources: vec![None; sources],
        copies: vec![None; copies],
        copies_read: vec![0; copies],
        waiting: vec![Vec::new(); copies],
        changed: Vec::new(),
        put_aside: [vec![0; sources], vec![0; copies]],
        source_pool: Pool::new(),
        copy_pool: Pool::new(),
    };
    (0..sources).try_for_each(|at| aligner.advance_source(at))?;
    (0..copies).try_for_each(|at| aligner.advance_copy(at))?;
    loop {
        aligner.pair_heads()?;
        if !aligner.put_oldest_aside()? {
            return Ok(aligner.finish());
        }
    }
}

struct Aligner<R, V> {
    read: R,
    visit: V,
    sources: Vec<Option<Outline>>,
    copies: Vec<Option<(Outline, Spot)>>,
    copies_read: Vec<u64>,
    /// For each destination partition, the source partitions whose next record belongs in it.
    waiting: Vec<Vec<usize>>,
    /// The destination partitions that may have a new pair.
    changed: Vec<usize>,
    put_aside: [Vec<u64>; 2],
    source_pool: Pool<Option<Spot>>,
    copy_pool: Pool<Spot>,
}

impl<E, R, V> Aligner<R, V>
where
    R: FnMut(Side, usize) -> Result<Option<Outline>, E>,
    V: FnMut(Pairing),
{
    fn advance_source(&mut self, at: usize) -> Result<(), E> {
        self.sources[at] = None;
        while let Some(record) = (self.read)(Side::Source, at)? {
            if let Some((_, spot)) = self.copy_pool.take(&record) {
                (self.visit)(Pairing::Both(record, spot));
                continue;
            }
            self.sources[at] = Some(record);
            self.waiting[record.target].push(at);
            self.changed.push(record.target);
            break;
        }
        Ok(())
    }

    fn advance_copy(&mut self, at: usize) -> Result<(), E> {
        self.copies[at] = None;
        while let Some(copy) = (self.read)(Side::Destination, at)? {
            let spot = Spot {
                offset: copy.offset,
                index: self.copies_read[at],
            };
            self.copies_read[at] += 1;
            if let Some((record, _)) = self.source_pool.take(&copy) {
                (self.visit)(Pairing::Both(record, spot));
                continue;
            }
            self.copies[at] = Some((copy, spot));
            self.changed.push(at);
            break;
        }
        Ok(())
    }

    fn pair_heads(&mut self) -> Result<(), E> {
        while let Some(target) = self.changed.pop() {
            let Some((copy, spot)) = self.copies[target] else {
                continue;
            };
            let mut heads = self.waiting[target].iter().flat_map(|&at| self.sources[at]);
            if let Some(record) = heads.find(|it| it.print == copy.print) {
                (self.visit)(Pairing::Both(record, spot));
                self.pass(&record)?;
                self.advance_copy(target)?;
                // Each pair adds two entries and takes one, so stale ones would pile up.
                if self.changed.len() > 2 * self.copies.len() {
                    self.changed.sort_unstable();
                    self.changed.dedup();
                }
            }
        }
        Ok(())
    }

    fn pass(&mut self, record: &Outline) -> Result<(), E> {
        self.waiting[record.target].retain(|&at| at != record.partition);
        self.advance_source(record.partition)
    }

    /// Among records of one time the partitions take turns, so that none runs far ahead.
    fn put_oldest_aside(&mut self) -> Result<bool, E> {
        let sources = self.sources.iter().flatten().map(|&it| (it, None));
        let copies = self.copies.iter().flatten().map(|it| (it.0, Some(it.1)));
        let oldest = sources.chain(copies).min_by_key(|(record, spot)| {
            let turns = self.put_aside[usize::from(spot.is_some())][record.partition];
            (record.timestamp, turns)
        });
        let Some((record, spot)) = oldest else {
            return Ok(false);
        };
        self.put_aside[usize::from(spot.is_some())][record.partition] += 1;
        if let Some(spot) = spot {
            if let Some((copy, spot)) = self.copy_pool.put(record, spot) {
                (self.visit)(Pairing::CopyOnly(copy, spot));
            }
            self.advance_copy(record.partition)?;
        } else {
            let near = self.copies[record.target].map(|it| it.1);
            if let Some((record, near)) = self.source_pool.put(record, near) {
                (self.visit)(Pairing::SourceOnly(record, near));
            }
            self.pass(&record)?;
        }
        Ok(true)
    }

    fn finish(mut self) -> bool {
        for (record, near) in self.source_pool.records.into_values() {
            (self.visit)(Pairing::SourceOnly(record, near));
        }
        for (copy, spot) in self.copy_pool.records.into_values() {
            (self.visit)(Pairing::CopyOnly(copy, spot));
        }
        self.source_pool.has_overflowed || self.copy_pool.has_overflowed
    }
}

/// Records by content, destination partition and arrival. When it is full, the earliest leaves.
struct Pool<T> {
    records: BTreeMap<(u64, usize, u64), (Outline, T)>,
    arrivals: VecDeque<(u64, usize, u64)>,
    arrived: u64,
    has_overflowed: bool,
}

impl<T> Pool<T> {
    fn new() -> Self {
        Self {
            records: BTreeMap::new(),
            arrivals: VecDeque::new(),
            arrived: 0,
            has_overflowed: false,
        }
    }

    fn put(&mut self, record: Outline, place: T) -> Option<(Outline, T)> {
        let id = (record.print, record.target, self.arrived);
        self.arrived += 1;
        self.records.insert(id, (record, place));
        self.arrivals.push_back(id);
        if self.arrivals.len() <= POOL_RECORDS {
            return None;
        }
        let evicted = self.records.remove(&self.arrivals.pop_front()?);
        self.has_overflowed |= evicted.is_some();
        evicted
    }

    fn take(&mut self, partner: &Outline) -> Option<(Outline, T)> {
        let id = |arrival| (partner.print, partner.target, arrival);
        let (&found, _) = self.records.range(id(0)..=id(u64::MAX)).next()?;
        self.records.remove(&found)
    }
}
