//! Keeps track of how one topic's keys are placed, and begins and ends its moves.

use super::fit::Fit;
use super::{METADATA_BYTES, Move, PROPAGATION_MS, Placement, Survey};
use crate::PartitionCount;
use crate::order::checkpoint::{Note, Progress, Stage};
use crate::order::context::Context;
use crate::order::options::OnGrowth;
use crate::order::{ErrorKind, Notice, NoticeKind, PartitionOffset};

/// A broker that lags gives a lower count for a moment. If that lasts this long, the topic is a new one.
const SHRUNK_MS: i64 = 20_000;

pub struct Tracker {
    pub topic: String,
    /// The highest count that the topic is known to have.
    count: Option<PartitionCount>,
    topic_id: Option<u32>,
    shrunk_since: Option<i64>,
    /// Its count stays the old one from a growth until the group's notes have been read.
    fit: Option<Fit>,
    /// When a record that does not fit was first held back.
    misfit_at: Option<i64>,
    /// Why a growth cannot be followed, if it cannot.
    hindrance: Option<String>,
    pub moving: Option<Move>,
    pub survey: Survey,
    told_of_removal: bool,
}

impl Tracker {
    pub fn new(topic: &str, context: &Context) -> Self {
        Self {
            topic: topic.to_owned(),
            count: None,
            topic_id: None,
            shrunk_since: None,
            fit: None,
            misfit_at: None,
            hindrance: context.options.hindrance_to_moves(),
            moving: None,
            survey: Survey::default(),
            told_of_removal: false,
        }
    }

    /// Whether a record may be taken in. One that may not must wait until `is_in_doubt` is false.
    #[inline]
    pub fn admits(&mut self, key: Option<&[u8]>, hash: u64, partition: i32, now: i64) -> bool {
        let (Some(fit), Some(key)) = (&mut self.fit, key) else {
            return true;
        };
        let can_judge = Some(fit.count) == self.count || fit.sure().is_some();
        let fits = can_judge && fit.accepts(key, hash, partition);
        if !fits {
            self.misfit_at.get_or_insert(now);
        }
        fits
    }

    pub fn is_in_doubt(&self) -> bool {
        self.misfit_at.is_some()
    }

    pub fn wants_description(&self) -> bool {
        self.is_in_doubt() || self.moving.as_ref().is_some_and(Move::wants_description)
    }

    /// The topic has grown, and the group's notes must show how to go on.
    pub fn is_undecided(&self) -> bool {
        (self.fit.as_ref()).is_some_and(|fit| Some(fit.count) != self.count)
    }

    /// Takes a description of the topic that was asked for at the time `at`.
    pub fn described(&mut self, count: usize, id: Option<u32>, at: i64, context: &mut Context) {
        let count = PartitionCount::new(count as i64).ok();
        self.shrunk_since = (count < self.count).then(|| self.shrunk_since.unwrap_or(at));
        let has_new_id = id.zip(self.topic_id).is_some_and(|(new, old)| new != old);
        if has_new_id || (self.shrunk_since).is_some_and(|since| at - since >= SHRUNK_MS) {
            let hindrance = self.hindrance.take();
            *self = Self {
                hindrance,
                ..Self::new(&self.topic, context)
            };
        }
        self.topic_id = id.or(self.topic_id);
        match count {
            Some(count) if Some(count) > self.count => self.count_is(count, context),
            Some(_) if count == self.count => self.count_is_confirmed(at, context),
            _ => {}
        }
    }

    fn count_is(&mut self, count: PartitionCount, context: &mut Context) {
        let Some(old) = self.count.replace(count) else {
            return self.begin_at(count, context);
        };
        let cause = match &mut self.moving {
            Some(moving) => (moving.grow(count)).then(|| "keys were still moving".to_owned()),
            None if context.options.on_growth == OnGrowth::Ignore => None,
            None => self.hindrance.clone(),
        };
        if let Some(cause) = cause {
            self.warn_of_growth(old, &cause, context);
        }
    }

    fn begin_at(&mut self, count: PartitionCount, context: &mut Context) {
        let Some((from, scheme)) = context.options.move_of(&self.topic) else {
            return self.learn_anew(context);
        };
        if let Some(cause) = &self.hindrance {
            return context.fail(ErrorKind::CommitFailed.because(cause));
        }
        if from.count > count {
            return context.fail(ErrorKind::InvalidOption.because(format!(
                "the move is from {from}, but topic {:?} has only {count} partitions, and a topic cannot \
                 shrink. Correct the count, or name the topics that move",
                self.topic
            )));
        }
        let to = Placement {
            scheme: Some(scheme),
            count,
        };
        self.moving = Some(Move::new(&self.topic, from, to, false));
    }

    fn learn_anew(&mut self, context: &Context) {
        let follows = self.hindrance.is_none() && context.options.on_growth == OnGrowth::KeepOrder;
        (self.fit, self.misfit_at) = (self.count.filter(|_| follows).map(Fit::new), None);
    }

    fn count_is_confirmed(&mut self, at: i64, context: &mut Context) {
        if let Some(moving) = &mut self.moving {
            moving.count_is_confirmed(at, context);
        }
        if let Some(fit) = self.fit.as_mut().filter(|it| Some(it.count) == self.count) {
            fit.count_is_confirmed();
            let is_older = |since: &mut i64| *since + PROPAGATION_MS <= at;
            if self.misfit_at.take_if(is_older).is_some() {
                fit.misfit_is_confirmed();
            }
        }
    }

    fn warn_of_growth(&self, old: PartitionCount, cause: &str, context: &mut Context) {
        let text = format!(
            "order is at risk: the topic has grown from {old} to {} partitions, and {cause}. A key's new \
             records may be handled before its older ones",
            self.count.unwrap_or(old)
        );
        context.tell(Notice::of_topic(
            NoticeKind::OrderAtRisk,
            &self.topic,
            &text,
        ));
    }

    /// Takes the commits of all the topic's partitions, in their order.
    pub fn read_commits(&mut self, commits: &[&PartitionOffset], context: &mut Context) {
        self.survey.read_commits(commits);
        if self.fit.is_some() {
            // Another member may have seen a growth first.
            self.count = (self.survey.notes().map(|it| it.placement.count).max()).max(self.count);
            self.decide(context);
        }
        match &mut self.moving {
            Some(moving) => moving.read_notes(&self.survey, context),
            None => self.warn_of_removal(context),
        }
        if let Some(moving) = &self.moving
            && moving.is_automatic
            && moving.has_reached(Stage::Settled, &self.survey)
        {
            let text = format!("the move from {} to {} is done", moving.from, moving.to);
            context.tell(Notice {
                routine: true,
                ..Notice::of_topic(NoticeKind::MoveDone, &self.topic, &text)
            });
            self.moving = None;
            self.learn_anew(context);
        }
    }

    /// Joins a move that the group has begun, begins one if the topic has grown, or else learns from the notes.
    fn decide(&mut self, context: &mut Context) {
        let (Some(count), Some(fit)) = (self.count, &mut self.fit) else {
            return;
        };
        let under_way = self.survey.notes().find_map(|note| {
            let progress = note.progress.as_ref()?;
            let goes_on = !progress.is_over && progress.stage < Stage::Settled;
            (progress.is_automatic && goes_on).then_some((note, progress.from))
        });
        if let Some((note, from)) = under_way {
            let (is_sure, known) = (note.is_sure, note.placement.count);
            if known < count {
                self.warn_of_growth(known, "keys were still moving", context);
            }
            return self.begin_move(from, is_sure, context);
        }
        // A member that had no partitions may have missed a whole move.
        let is_noted = |partition| self.survey.note(partition).is_some();
        let own = Some(fit.count).filter(|own| !(0..own.get()).all(is_noted));
        let counts = self.survey.notes().map(|note| note.placement.count);
        let old = counts.chain(own).min().unwrap_or(count);
        if fit.count != old {
            (*fit, self.misfit_at) = (Fit::new(old), None);
        }
        let mut others_guess = None;
        for note in self.survey.notes().filter(|it| it.placement.count == old) {
            others_guess = others_guess.or(note.placement.scheme);
            if let Some(scheme) = note.placement.scheme.filter(|_| note.is_sure) {
                fit.adopt(scheme);
            }
        }
        if old < count {
            let (mut from, is_sure) = (fit.guess(), fit.sure().is_some());
            from.scheme = from.scheme.or(others_guess);
            self.begin_move(from, is_sure, context);
        }
    }

    fn begin_move(&mut self, from: Placement, is_sure: bool, context: &mut Context) {
        let own = self.fit.take().filter(|fit| fit.count == from.count);
        let is_doubted = (own.zip(from.scheme)).is_some_and(|(fit, it)| fit.may_contradict(it));
        let is_sure = from.count.get() == 1 || (is_sure && !is_doubted);
        let cause = match from.scheme {
            _ if is_sure => None,
            Some(scheme) => Some(format!(
                "the consumer can only guess that {scheme} placed its keys"
            )),
            None => Some(
                "the consumer cannot tell which scheme placed its keys. It keeps the order only of keys \
                 that move to an added partition"
                    .to_owned(),
            ),
        };
        if let Some(cause) = cause {
            self.warn_of_growth(from.count, &cause, context);
        }
        let count = self.count.unwrap_or(from.count);
        let mut moving = Move::new(&self.topic, from, Placement { count, ..from }, true);
        moving.is_sure = is_sure;
        (self.moving, self.misfit_at) = (Some(moving), None);
    }

    fn warn_of_removal(&mut self, context: &mut Context) {
        let is_unfinished =
            |it: &&Progress| !it.is_over && it.first_arrival >= 0 && it.stage == Stage::Busy;
        let mut all = self.survey.notes().filter_map(|it| it.progress.as_ref());
        if let Some(progress) = all.find(is_unfinished)
            && !std::mem::replace(&mut self.told_of_removal, true)
        {
            let text = format!(
                "order is at risk, because the group's move from {} is not done, and this member does not \
                 follow it. Give every member the same move",
                progress.from
            );
            context.tell(Notice::of_topic(
                NoticeKind::OrderAtRisk,
                &self.topic,
                &text,
            ));
        }
    }

    /// The broker has refused the metadata that a move needs.
    pub fn lose_notes(&mut self, context: &mut Context) {
        let cause = format!(
            "a move needs {METADATA_BYTES} bytes of commit metadata, which the broker refuses"
        );
        match self.moving.take_if(|moving| moving.is_automatic) {
            Some(moving) => self.warn_of_growth(moving.from.count, &cause, context),
            None if self.moving.is_some() => {
                let text = format!(
                    "{cause}. Set metadata_bytes to its offset.metadata.max.bytes, and raise both if need be"
                );
                context.fail(ErrorKind::CommitFailed.because(text));
            }
            None => {}
        }
        if let Some(fit) = self.fit.as_ref().filter(|_| self.is_undecided()) {
            self.warn_of_growth(fit.count, &cause, context);
        }
        self.hindrance.get_or_insert(cause);
        self.learn_anew(context);
    }

    /// What a commit of one of the topic's partitions tells the other members, and the next owner.
    pub fn note(&self, progress: Option<Progress>) -> Option<Note> {
        let (placement, is_sure) = match (&self.moving, &self.fit) {
            // A partition that was draining when the move began has had no part in it, and must not seem done.
            (Some(moving), _) if progress.as_ref().is_none_or(|it| it.is_over) => {
                (moving.from, moving.is_sure)
            }
            (Some(moving), _) => (moving.to, moving.is_sure),
            (None, Some(fit)) => (fit.guess(), fit.sure().is_some()),
            (None, None) => {
                let (scheme, count) = (None, self.count.filter(|_| progress.is_some())?);
                (Placement { scheme, count }, false)
            }
        };
        Some(Note {
            placement,
            is_sure,
            progress,
        })
    }
}
