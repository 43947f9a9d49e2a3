//! A move that is under way, and what contradicts it.

use super::outlook::Outlook;
use super::sightings::{Sighting, Suspicion};
use super::{PROPAGATION_MS, Placement, Survey};
use crate::PartitionCount;
use crate::order::checkpoint::Natives;
use crate::order::context::Context;
use crate::order::notice::{Place, show_key};
use crate::order::{Notice, NoticeKind, UNKNOWN};

/// The leaving record that was written last, of those that this member has read.
struct Latest {
    partition: i32,
    offset: i64,
    key: Vec<u8>,
    written_at: i64,
}

pub struct Move {
    pub(super) topic: String,
    pub from: Placement,
    pub to: Placement,
    /// The consumer began it when the topic grew, and ends it too. Otherwise an option gives it.
    pub is_automatic: bool,
    /// `from` is more than a guess.
    pub is_sure: bool,
    /// When the group's first record of the new placement was written, or -1.
    pub first_arrival: i64,
    /// When this member learnt of such a record, and whether the count has been confirmed since.
    began_at: Option<i64>,
    began_at_this_count: bool,
    latest: Option<Latest>,
    old_producer: Suspicion,
    stray: Suspicion,
    pub(super) outlook: Outlook,
    told_of_disagreement: bool,
}

impl Move {
    pub fn new(topic: &str, from: Placement, to: Placement, is_automatic: bool) -> Self {
        Self {
            topic: topic.to_owned(),
            from,
            to,
            is_automatic,
            is_sure: false,
            first_arrival: UNKNOWN,
            began_at: None,
            began_at_this_count: is_automatic,
            latest: None,
            old_producer: Suspicion::default(),
            stray: Suspicion::default(),
            outlook: Outlook::default(),
            told_of_disagreement: false,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.is_automatic || self.first_arrival >= 0
    }

    fn arrival_at(&mut self, written_at: i64, now: i64) {
        if self.first_arrival < 0 || written_at < self.first_arrival {
            self.first_arrival = written_at.min(now);
            self.began_at.get_or_insert(now);
        }
    }

    pub fn saw_arrival(&mut self, record: Sighting<'_>, now: i64) {
        if self.to.allows(Some(record.key), record.partition) {
            return self.arrival_at(record.written_at, now);
        }
        self.stray.raise(now, || {
            let text = format!(
                "{} at offset {} lies where neither {} nor {} puts it, so its order is at risk. Run kpart \
                 audit to see how the topic is written",
                show_key(Some(record.key)),
                record.offset,
                self.from,
                self.to
            );
            let place = Place::home(&self.topic, record.partition);
            let notice = place.notice(NoticeKind::OrderAtRisk, &text);
            notice.at(record.offset).about(Some(record.key))
        });
    }

    pub fn saw_leaving(&mut self, record: Sighting<'_>) {
        if (self.latest.as_ref()).is_none_or(|latest| record.written_at > latest.written_at) {
            self.latest = Some(Latest {
                partition: record.partition,
                offset: record.offset,
                key: record.key.to_vec(),
                written_at: record.written_at,
            });
        }
    }

    pub fn wants_description(&self) -> bool {
        self.stray.is_raised() || self.old_producer.is_raised()
    }

    /// The topic's count had not changed at the time `at`.
    pub fn count_is_confirmed(&mut self, at: i64, context: &mut Context) {
        self.began_at_this_count |= (self.began_at).is_some_and(|it| it + PROPAGATION_MS <= at);
        if let Some(notice) = self.stray.confirm(at) {
            context.tell(notice);
            // Some schemes agree at one count and differ at the next.
            self.to.scheme.take_if(|_| self.is_automatic);
        }
        if let Some(notice) = self.old_producer.confirm(at) {
            context.tell(notice);
        }
    }

    /// Returns whether keys had already moved at the former count.
    pub fn grow(&mut self, count: PartitionCount) -> bool {
        (self.to.count, self.latest) = (count, None);
        self.stray.dismiss();
        self.old_producer.dismiss();
        self.began_at_this_count
    }

    /// Learns what the other members know.
    pub fn read_notes(&mut self, survey: &Survey, context: &mut Context) {
        for note in survey.notes() {
            let Some(progress) = note.progress.as_ref().filter(|it| !it.is_over) else {
                continue;
            };
            if progress.from == self.from {
                if progress.first_arrival >= 0 && note.placement.count == self.to.count {
                    self.arrival_at(progress.first_arrival, context.now);
                }
                let is_unknown = self.is_automatic && note.placement.scheme.is_none();
                self.to.scheme.take_if(|_| is_unknown);
            } else if !std::mem::replace(&mut self.told_of_disagreement, true) {
                let text = format!(
                    "order is at risk, because this member follows a move from {}, and a commit of the \
                     group names one from {}. Give every member the same move",
                    self.from, progress.from
                );
                context.tell(Notice::of_topic(
                    NoticeKind::OrderAtRisk,
                    &self.topic,
                    &text,
                ));
            }
        }
        self.look_for_old_producer(context);
        self.check_the_end(survey, context.now);
    }

    /// How far a source's native records are finished. An owner that follows no move holds nothing back, so
    /// its plain offset advances. One that follows another move must be taken at its word, or two members could
    /// wait for each other.
    pub fn natives<'a>(&self, source: i32, survey: &'a Survey) -> Option<&'a Natives> {
        let stored = survey.stored.get(source as usize)?;
        let progress = stored.note.as_ref().and_then(|note| note.progress.as_ref());
        let progress = progress.filter(|it| it.from == self.from || !it.is_over);
        Some(progress.map_or(&stored.committed, |it| &it.natives))
    }

    /// Raises the suspicion of a producer that has not switched.
    fn look_for_old_producer(&mut self, context: &Context) {
        // Half, since a record may have landed somewhat later than it is known to have.
        let allowed = self.first_arrival + context.options.move_grace_ms / 2;
        let is_late = |it: &&Latest| self.first_arrival >= 0 && it.written_at > allowed;
        let Some(late) = self.latest.as_ref().filter(is_late) else {
            return;
        };
        let is_raised = self.old_producer.raise(context.now, || {
            let text = format!(
                "a producer still places keys by {}: it wrote {} at offset {}, {} ms after the first record \
                 that {} placed. If another producer has already written that key to its new partition, \
                 the key's order is lost",
                self.from,
                show_key(Some(&late.key)),
                late.offset,
                late.written_at - self.first_arrival,
                self.to
            );
            let place = Place::home(&self.topic, late.partition);
            let notice = place.notice(NoticeKind::OldPlacement, &text);
            notice.at(late.offset).about(Some(&late.key))
        });
        self.latest.take_if(|_| is_raised);
    }
}
