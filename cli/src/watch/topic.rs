//! One watched topic: what is known of it, and whether it can be seen.

use std::time::Duration;

use anyhow::Result;
use kpart::audit::{News, Options, Urgency, Watch, Writer};
use kpart::words::counted;

use super::events::{Events, Kind};
use super::follower::Follower;
use super::lookout::Seen;
use super::metrics::TopicStatus;
use crate::input::names::parse_topic;
use crate::kafka::{Arrival, Inbox, Message};
use crate::report::{self, View};
use crate::topic::{Origin, ReadArgs};

/// A suspect record waits no longer than this for the brokers to say whether its topic has grown.
const SIGHTING_WAIT: Duration = Duration::from_secs(5);
/// Trouble that passes sooner, as with a new topic or an election, raises no alarm.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Topic {
    /// `None` until the topic has been readable.
    followed: Option<Followed>,
    trouble_since: Option<Duration>,
    is_blind: bool,
    status: TopicStatus,
}

struct Followed {
    watch: Watch,
    follower: Follower,
    id: Option<String>,
    /// Its records so far are from before the watch began.
    has_only_history: bool,
    suspect_since: Option<Duration>,
}

/// What a topic needs to act on a sighting.
pub struct Upkeep<'a, 'b> {
    pub name: &'a str,
    pub inbox: &'a mut Inbox<'b>,
    pub events: &'a mut Events,
    pub options: &'a Options,
    pub window: Duration,
    pub now: Duration,
    pub is_at_start: bool,
}

impl Topic {
    pub fn is_followed(&self) -> bool {
        self.followed.is_some()
    }

    /// Whether its state has been told: its history is examined, or it cannot be seen.
    pub fn is_settled(&self) -> bool {
        self.is_blind || (self.followed.as_ref()).is_some_and(|it| !it.has_only_history)
    }

    pub fn status(&self, reaches_brokers: bool) -> TopicStatus {
        TopicStatus {
            is_visible: reaches_brokers && self.is_followed() && !self.is_blind,
            ..self.status.clone()
        }
    }

    pub fn update(&mut self, seen: Result<Seen>, mut upkeep: Upkeep<'_, '_>) {
        let trouble = seen.and_then(|seen| self.follow(seen, &mut upkeep)).err();
        self.trouble_since = (trouble.as_ref()).map(|_| self.trouble_since.unwrap_or(upkeep.now));
        let is_blind =
            (self.trouble_since).is_some_and(|since| self.is_blind || upkeep.now >= since + GRACE);
        let name = Some(upkeep.name);
        match (&trouble, self.is_blind, is_blind) {
            (Some(reason), false, true) => {
                upkeep
                    .events
                    .tell(Kind::Blind, name, format!("{reason:#}."))
            }
            (_, true, false) => upkeep.events.tell(Kind::Seeing, name, "it is being read."),
            _ => {}
        }
        self.is_blind = is_blind;
    }

    /// For a name that the brokers no longer list, or a pattern that now matches some topic.
    pub fn take_leave(&self, name: &str, events: &mut Events) {
        if parse_topic(name).is_ok() {
            let message = "it was deleted, or the account may no longer describe it.";
            events.tell(Kind::Gone, Some(name), message);
        } else if self.is_blind {
            events.tell(Kind::Seeing, Some(name), "a topic matches it now.");
        }
    }

    /// After an outage of all brokers, which has an event of its own.
    pub fn forgive(&mut self) {
        self.trouble_since = None;
        self.followed
            .iter_mut()
            .for_each(|it| it.follower.forgive());
    }

    pub fn take(
        &mut self,
        message: &Message,
        arrival: Arrival,
        inbox: &mut Inbox<'_>,
    ) -> Result<()> {
        if let Some(followed) = &mut self.followed
            && followed.follower.take(message, arrival, inbox)
        {
            self.status.records += 1;
            message.with_record(|record| followed.watch.add(record))?;
        }
        Ok(())
    }

    /// With the time of its last examination. Records of only some partitions can look like another
    /// writer's, so it waits until those that it knows are read, and until it would know of new ones.
    pub fn due(
        &mut self,
        now: Duration,
        sighted_at: Duration,
    ) -> Option<(Urgency, Option<Duration>)> {
        let followed = self.followed.as_mut()?;
        if !self.is_blind && !followed.follower.has_caught_up() {
            return None;
        }
        let urgency = match followed.watch.due(now) {
            _ if followed.has_only_history => Urgency::Suspect,
            Some(Urgency::Suspect) => {
                let since = *followed.suspect_since.get_or_insert(now);
                (sighted_at >= since || now >= since + SIGHTING_WAIT).then_some(Urgency::Suspect)?
            }
            other => other?,
        };
        Some((urgency, followed.watch.examined_at()))
    }

    pub fn examine(&mut self, name: &str, now: Duration, read: &ReadArgs, events: &mut Events) {
        let Some(followed) = &mut self.followed else {
            return;
        };
        let (report, mut news) = followed.watch.examine(now);
        followed.suspect_since = None;
        if std::mem::take(&mut followed.has_only_history) && report.writers.len() == 1 {
            news.retain(|it| !matches!(it, News::Writer(_)));
        }
        let origin = Origin::of_live(name, Vec::new(), true);
        let report = report::prepared(report, &origin, read);
        let view = View::new(&report, &origin, read);
        news.into_iter()
            .for_each(|news| events.tell_news(name, news, &view));
        let share = |it: &Writer| (it.schemes[0], it.partitions, it.attribution.share);
        self.status.writers = report.writers.iter().map(share).collect();
        self.status.split_keys = report.split_keys;
        self.status.faults = followed.watch.faults().to_vec();
    }

    fn follow(&mut self, seen: Seen, upkeep: &mut Upkeep<'_, '_>) -> Result<()> {
        let Upkeep {
            name,
            now,
            is_at_start,
            ..
        } = *upkeep;
        let is_another = |old: &mut Followed| {
            (old.id.as_ref().zip(seen.id.as_ref())).is_some_and(|(old, new)| old != new)
                || (seen.id.is_none() && old.watch.options().partitions > Some(seen.topic.count))
        };
        if self.followed.take_if(is_another).is_some() {
            upkeep.inbox.close(name);
            self.status = TopicStatus::default();
            let message = "it was deleted and made again, and the new topic is being read.";
            upkeep.events.tell(Kind::Gone, Some(name), message);
        }
        let mut options = upkeep.options.clone();
        (options.partitions, options.compacted) = (Some(seen.topic.count), seen.is_compacted);
        let followed = self.followed.get_or_insert_with(|| Followed {
            watch: Watch::new(options.clone(), upkeep.window, now),
            follower: Follower::default(),
            id: None,
            has_only_history: is_at_start,
            suspect_since: None,
        });
        followed.id = seen.id.or(followed.id.take());
        // A broker that lags may still give the count from before the topic grew.
        options.partitions = options.partitions.max(followed.watch.options().partitions);
        followed.watch.refit(options);

        let missed = (followed.follower).keep_up(name, &seen.topic, is_at_start, upkeep.inbox);
        if missed > 0 {
            self.status.missed_offsets += missed;
            let offsets = counted(missed, "offset");
            let message = format!(
                "{offsets} went unread, because they were deleted first or lay too far back."
            );
            upkeep.events.tell(Kind::Missed, Some(name), message);
        }
        followed.follower.check(&seen.topic.log.ends, now)
    }
}
