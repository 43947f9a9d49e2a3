//! Says how far a move is in the whole group, and when it is done.

use std::collections::BTreeMap;

use super::{Move, Survey};
use crate::order::checkpoint::Stage;
use crate::order::context::Context;
use crate::order::{MoveState, MoveStats, Notice, NoticeKind};

const PROGRESS_MS: i64 = 30_000;

#[derive(Default)]
pub struct Outlook {
    /// Since when every old partition's note has said that it is quiet.
    quiet_since: Option<i64>,
    /// Where their logs ended after that. A note is stale if its owner has stalled, so it counts only once its
    /// frontier has passed that end.
    last_ends: BTreeMap<i32, i64>,
    told: Option<MoveState>,
    next_progress: i64,
}

impl Move {
    fn stage(&self, source: i32, survey: &Survey) -> Stage {
        let note = survey.note(source);
        let Some(note) = note.filter(|it| it.placement.count == self.to.count) else {
            return Stage::Busy;
        };
        match note.progress.as_ref().filter(|it| !it.is_over) {
            Some(it) if it.from != self.from => Stage::Busy,
            Some(it) if self.is_automatic || note.placement == self.to => it.stage,
            None if self.is_automatic => Stage::Settled,
            _ => Stage::Busy,
        }
    }

    pub(super) fn has_reached(&self, stage: Stage, survey: &Survey) -> bool {
        (self.from.partitions()).all(|source| self.stage(source, survey) >= stage)
    }

    pub(super) fn check_the_end(&mut self, survey: &Survey, now: i64) {
        if !self.has_begun() || !self.has_reached(Stage::Quiet, survey) {
            (self.outlook.quiet_since, self.outlook.last_ends) = (None, BTreeMap::new());
            return;
        }
        let since = *self.outlook.quiet_since.get_or_insert(now);
        for (&source, end) in survey.ends.iter().filter(|(_, it)| it.asked_at >= since) {
            let last = self.outlook.last_ends.entry(source).or_insert(end.offset);
            *last = end.offset.min(*last);
        }
    }

    fn is_done_with(&self, source: i32, survey: &Survey) -> bool {
        let (end, natives) = (
            self.outlook.last_ends.get(&source),
            self.natives(source, survey),
        );
        match self.outlook.quiet_since {
            Some(_) => (end.zip(natives)).is_some_and(|(end, natives)| natives.frontier >= *end),
            None => self.has_begun() && self.stage(source, survey) >= Stage::Quiet,
        }
    }

    /// `waiting` counts this member's arrived records that are left in the log.
    pub fn stats(&self, survey: &Survey, waiting: u64) -> MoveStats {
        let sources = self.from.partitions();
        let left = Vec::from_iter(sources.filter(|&it| !self.is_done_with(it, survey)));
        let unfinished = |&source: &i32| {
            let finished = self.natives(source, survey)?.frontier;
            u64::try_from(survey.ends.get(&source)?.offset.saturating_sub(finished)).ok()
        };
        MoveStats {
            topic: self.topic.clone(),
            from: self.from.to_string(),
            to: self.to.to_string(),
            automatic: self.is_automatic,
            state: match left.is_empty() {
                _ if !self.has_begun() => MoveState::NotBegun,
                true if !self.is_automatic => MoveState::Done,
                _ => MoveState::Moving,
            },
            offsets_left: (left.iter().filter_map(unfinished)).fold(0, u64::saturating_add),
            partitions_left: left,
            waiting,
        }
    }

    pub fn report(&mut self, stats: &MoveStats, context: &mut Context) {
        let (from, to, outlook) = (self.from, self.to, &mut self.outlook);
        let is_news = outlook.told.replace(stats.state) != Some(stats.state);
        let is_due = context.now >= outlook.next_progress && !stats.partitions_left.is_empty();
        let (kind, text) = match stats.state {
            MoveState::Done if is_news => (
                NoticeKind::MoveDone,
                format!(
                    "the move from {from} to {to} is done: the old partitions have no unfinished record of \
                     a key that moves, and get no new ones. If all producers have switched, remove the move \
                     option"
                ),
            ),
            MoveState::Moving if is_news || is_due => (
                NoticeKind::MoveProgress,
                format!(
                    "keys are moving from {from} to {to}. Of the old partitions, {} of {} are done, and \
                     the rest have {} offsets to go. In this member, {} records wait",
                    from.partitions().len() - stats.partitions_left.len(),
                    from.count,
                    stats.offsets_left,
                    stats.waiting
                ),
            ),
            _ => return,
        };
        outlook.next_progress = context.now + PROGRESS_MS;
        context.tell(Notice::of_topic(kind, &self.topic, &text));
    }
}
