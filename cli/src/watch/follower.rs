//! Keeps a topic's partitions fetching, and knows whether it keeps up with them.

use std::time::Duration;

use anyhow::{Result, bail};
use kpart::words::counted;

use crate::kafka::{Arrival, Inbox, Message};
use crate::meter::offsets_between;
use crate::topic::live::{Surveyed, share_of};

/// At the start, a topic's newest records show who writes it.
const HISTORY_OFFSETS: i64 = 2000;
/// A partition that appears later is read from its start, unless it is longer than this.
const BACKLOG_OFFSETS: i64 = 100_000;
/// A record that has waited this long to be read means that the watch does not see the present.
const MAX_DELAY: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Follower {
    partitions: Vec<Position>,
    /// The ends of the partitions at some time, which the read has yet to reach.
    goal: Option<(Vec<i64>, Duration)>,
    has_reached_a_goal: bool,
    is_late: bool,
}

struct Position {
    next: i64,
    state: State,
    /// It stands until the partition gives a record or its end again.
    failure: Option<String>,
}

#[derive(PartialEq, Eq)]
enum State {
    Fetching,
    Stopped,
    OutOfRange,
}

impl Follower {
    /// Starts every partition that is new or has stopped. Returns how many offsets are lost to it.
    pub fn keep_up(
        &mut self,
        name: &str,
        topic: &Surveyed,
        is_at_start: bool,
        inbox: &mut Inbox<'_>,
    ) -> u64 {
        let (history, mut missed) = (share_of(HISTORY_OFFSETS, topic.count), 0);
        for ((&start, &end), at) in topic.log.starts.iter().zip(&topic.log.ends).zip(0..) {
            if at == self.partitions.len() {
                let next = start.max(
                    end - if is_at_start {
                        history
                    } else {
                        BACKLOG_OFFSETS
                    },
                );
                missed += if is_at_start { 0 } else { next - start };
                (self.goal, self.has_reached_a_goal) = (None, false);
                let (state, failure) = (State::Stopped, None);
                self.partitions.push(Position {
                    next,
                    state,
                    failure,
                });
            }
            let position = &mut self.partitions[at];
            if position.state == State::Fetching {
                continue;
            }
            // The log was truncated, and what has been written since lies before the position.
            if position.state == State::OutOfRange && position.next > end {
                position.next = start.max(end - BACKLOG_OFFSETS);
            }
            missed += (start - position.next).max(0);
            position.next = position.next.max(start);
            match inbox.start(name, at as i32, position.next) {
                Ok(()) => position.state = State::Fetching,
                Err(error) => position.failure = Some(error.to_string()),
            }
        }
        missed as u64
    }

    /// Says whether the message is a record to count.
    pub fn take(&mut self, message: &Message, arrival: Arrival, inbox: &mut Inbox<'_>) -> bool {
        let partition = message.partition();
        let Some(position) = self.partitions.get_mut(partition as usize) else {
            return false;
        };
        let is_record = matches!(arrival, Arrival::Record);
        match arrival {
            Arrival::Record | Arrival::End => {
                (position.next, position.failure) = (message.offset() + i64::from(is_record), None);
                return is_record;
            }
            Arrival::Hitch => return false,
            Arrival::OutOfRange => position.state = State::OutOfRange,
            Arrival::Failure(error) => {
                position.state = State::Stopped;
                position.failure = Some(format!("partition {partition}: {error:#}"));
            }
        }
        inbox.stop(message.topic(), partition);
        false
    }

    /// Fails with the reason, if the newest records are not being read. `ends` are those of `now`.
    pub fn check(&mut self, ends: &[i64], now: Duration) -> Result<()> {
        let is_overdue =
            (self.goal.as_ref()).is_some_and(|goal| now.saturating_sub(goal.1) > MAX_DELAY);
        if self.is_behind() {
            self.is_late |= is_overdue;
        } else {
            // Once late, it must reach a goal in time.
            self.is_late &= is_overdue;
            self.has_reached_a_goal |= self.goal.is_some();
            self.goal = Some((ends.to_vec(), now));
        }
        if let Some(failure) = self.partitions.iter().find_map(|it| it.failure.as_ref()) {
            bail!("{failure}");
        }
        let positions = Vec::from_iter(self.partitions.iter().map(|it| it.next));
        let unread = offsets_between(&positions, ends);
        if self.is_late && unread > 0 {
            bail!(
                "the read is more than {} s behind, by {}. Either a transaction is open, which \
                 -X isolation.level=read_uncommitted reads past, or records come faster than they can be read",
                MAX_DELAY.as_secs(),
                counted(unread, "offset"),
            );
        }
        Ok(())
    }

    /// Whether it has read what the topic held when its last partition was first seen.
    pub fn has_caught_up(&self) -> bool {
        self.has_reached_a_goal || (self.goal.is_some() && !self.is_behind())
    }

    /// The time of an outage is no delay of this topic's.
    pub fn forgive(&mut self) {
        self.has_reached_a_goal = self.has_caught_up();
        self.goal = None;
    }

    fn is_behind(&self) -> bool {
        let ends = self.goal.iter().flat_map(|goal| &goal.0);
        ends.zip(&self.partitions)
            .any(|(&end, position)| position.next < end)
    }
}
