//! What a commit says of the topic's placement, and of a move. It follows the checkpoint in the metadata, where a
//! release that does not know it ignores it.
//!
//! This is a stored format, described in `docs/commit-metadata.md`. Change it only under a new prefix.

use super::Cursor;
use super::bytes::{Reader, Writer, before_checksum};
use crate::order::UNKNOWN;
use crate::order::moves::Placement;
use crate::{PartitionCount, Scheme};

const VERSION_1: &str = "+move1:";
const IS_SURE: u64 = 1;
const HAS_PROGRESS: u64 = 2;
const IS_AUTOMATIC: u64 = 4;
const IS_OVER: u64 = 8;
/// The most stragglers in a note. It does not depend on the room, so that the frontier never goes back.
const STRAGGLERS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// How keys are placed now.
    pub placement: Placement,
    /// The scheme is more than a guess.
    pub is_sure: bool,
    pub progress: Option<Progress>,
}

/// One partition's part in a move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub from: Placement,
    pub is_automatic: bool,
    /// The owner holds no more records back, and keeps the note only for `natives`.
    pub is_over: bool,
    pub stage: Stage,
    /// When the group's first record of the new placement was written, or -1.
    pub first_arrival: i64,
    /// When a leaving record was last read here, or else when the move began.
    pub quiet_since: i64,
    pub natives: Natives,
}

/// How near a partition is to the end of a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Busy,
    /// Its leaving records are finished, and none has come for a few seconds.
    Quiet,
    /// None has come for as long as a producer may take to notice a growth.
    Settled,
}

/// How far a partition's native records are finished. Other members act on this, so it must stay true: no owner
/// may ever handle one of these records again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Natives {
    /// Those below this offset are finished, unless they belong to a straggler.
    pub frontier: i64,
    /// The keys that are behind the frontier, by rising offset.
    pub stragglers: Vec<Cursor>,
}

impl Natives {
    pub fn below(frontier: i64) -> Self {
        Self::of_cursors(frontier, Vec::new())
    }

    /// `cursors` has the first unfinished offset of each native key, and `read` is how far that is known.
    pub fn of_cursors(read: i64, mut cursors: Vec<Cursor>) -> Self {
        cursors.sort_unstable();
        cursors.dedup_by_key(|cursor| cursor.hash);
        cursors.sort_unstable_by_key(|cursor| (cursor.offset, cursor.hash));
        let left_out = cursors.get(STRAGGLERS);
        let frontier = left_out.map_or(read, |cursor| cursor.offset.min(read));
        cursors.retain(|cursor| cursor.offset < frontier);
        Self {
            frontier,
            stragglers: cursors,
        }
    }

    pub fn include(&self, offset: i64, hash: u64) -> bool {
        let is_behind = |cursor: &Cursor| cursor.hash == hash as u32 && cursor.offset <= offset;
        offset < self.frontier && !self.stragglers.iter().any(is_behind)
    }

    /// Forgets that anything from `offset` on was finished.
    pub fn truncate(&mut self, offset: i64) {
        let stragglers = std::mem::take(&mut self.stragglers);
        *self = Self::of_cursors(self.frontier.min(offset), stragglers);
    }
}

impl Note {
    /// The bytes that `append_to` adds.
    pub fn size(&self) -> usize {
        self.append_to(String::new()).len()
    }

    pub fn append_to(&self, checkpoint: String) -> String {
        let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
        let mut body = Writer(Vec::new());
        body.placement(self.placement);
        let flags = self.progress.as_ref().map_or(0, |it| {
            HAS_PROGRESS | flag(it.is_automatic, IS_AUTOMATIC) | flag(it.is_over, IS_OVER)
        });
        body.varint(flags | flag(self.is_sure, IS_SURE));
        if let Some(progress) = &self.progress {
            body.progress(progress);
        }
        let text = body.with_checksum(&checkpoint);
        checkpoint + VERSION_1 + &text
    }

    /// Reads the note in a commit's metadata, if it has a sound one.
    pub fn decode(metadata: &str) -> Option<Self> {
        let (checkpoint, text) = metadata.split_once(VERSION_1)?;
        let body = before_checksum(text, checkpoint)?;
        let mut reader = Reader(&body);
        let (placement, flags) = (reader.placement()?, reader.varint()?);
        let progress = match flags & HAS_PROGRESS {
            0 => None,
            _ => Some(reader.progress(flags)?),
        };
        Some(Self {
            placement,
            is_sure: flags & IS_SURE != 0,
            progress,
        })
    }
}

impl Writer {
    fn placement(&mut self, placement: Placement) {
        self.step(0, placement.count.get().into());
        self.step(UNKNOWN, placement.scheme.map_or(UNKNOWN, |it| it as i64));
    }

    fn progress(&mut self, progress: &Progress) {
        self.placement(progress.from);
        self.varint(progress.stage as u64);
        self.step(UNKNOWN, progress.first_arrival);
        self.step(UNKNOWN, progress.quiet_since);
        self.step(UNKNOWN, progress.natives.frontier);
        let mut previous = 0;
        for cursor in &progress.natives.stragglers {
            self.step(previous, cursor.offset);
            self.word(cursor.hash);
            previous = cursor.offset;
        }
    }
}

impl Reader<'_> {
    fn placement(&mut self) -> Option<Placement> {
        Some(Placement {
            count: PartitionCount::new(self.step(0)?).ok()?,
            scheme: match self.step(UNKNOWN)? {
                UNKNOWN => None,
                id => Some(Scheme::by_id(id.try_into().ok()?)?),
            },
        })
    }

    fn progress(&mut self, flags: u64) -> Option<Progress> {
        let mut progress = Progress {
            from: self.placement()?,
            is_automatic: flags & IS_AUTOMATIC != 0,
            is_over: flags & IS_OVER != 0,
            stage: *[Stage::Busy, Stage::Quiet, Stage::Settled].get(self.varint()? as usize)?,
            first_arrival: self.step(UNKNOWN)?,
            quiet_since: self.step(UNKNOWN)?,
            natives: Natives::below(self.step(UNKNOWN)?),
        };
        let mut offset = 0;
        while !self.0.is_empty() {
            offset = self.step(offset)?;
            let hash = self.word()?;
            progress.natives.stragglers.push(Cursor { hash, offset });
        }
        Some(progress)
    }
}
