//! Decides how far each step of a copy reads the source.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, bail};
use kpart::copy::Round;

use super::resume::start_over;
use super::{Job, now};
use crate::kafka::Deleted;
use crate::output::tell;
use crate::signals::was_interrupted;

/// How long a record may take from its producer's clock to the log, and still go before the newer
/// records of its key in other partitions.
const GRACE: Duration = Duration::from_secs(1);

/// The source's ends at one moment.
pub struct Rounds {
    ends: Vec<i64>,
    taken: Instant,
    time: i64,
}

pub struct Step {
    pub round: Round,
    /// When the source ended at the round's due offsets.
    pub time: i64,
    pub is_last: bool,
}

impl Job<'_> {
    pub(super) fn rounds(&self) -> Result<Rounds> {
        let (taken, time) = (Instant::now(), now());
        let count = self.source.count_again(&self.views)?;
        Ok(Rounds {
            ends: self.views.ends(&self.source.name, count)?,
            taken,
            time,
        })
    }

    /// All that the source held when `rounds` last looked.
    pub(super) fn present_round(&self, rounds: &Rounds) -> Result<Round> {
        self.settle(&rounds.ends, true)?;
        Ok(Round {
            due: rounds.ends.clone(),
            visible: rounds.ends.clone(),
        })
    }

    /// `positions` are where the copy is.
    pub(super) fn next_step(&self, rounds: &mut Rounds, positions: &[i64]) -> Result<Step> {
        let is_last = !self.args.follow || was_interrupted();
        let mut is_quiet = false;
        if is_last {
            let earlier = std::mem::replace(rounds, self.rounds()?);
            is_quiet = earlier.ends == rounds.ends;
        }
        let (due, time) = (rounds.ends.clone(), rounds.time);
        if !is_quiet {
            std::thread::sleep(GRACE.saturating_sub(rounds.taken.elapsed()));
            *rounds = self.rounds()?;
        }
        let visible = rounds.ends.clone();
        let is_cut = |&at: &usize| visible.get(at).is_none_or(|&end| end < positions[at]);
        if let Some(partition) = (0..positions.len()).find(is_cut) {
            bail!(
                "partition {partition} of {} has been truncated to before what was copied. {}",
                self.source.name,
                start_over(&self.args.to)
            );
        }
        self.settle(&visible, is_last)?;
        let round = Round { due, visible };
        Ok(Step {
            round,
            time,
            is_last,
        })
    }

    /// Adds the way out to an error from reading the source.
    pub(super) fn explain_read(&self, error: Error) -> Error {
        match error.downcast_ref::<Deleted>() {
            Some(deleted) => Error::msg(format!(
                "{} has deleted records before they were copied: {deleted}. {}",
                self.source.name,
                start_over(&self.args.to)
            )),
            None => error,
        }
    }

    /// A record behind an open transaction cannot be read, and may be the next of its key.
    fn settle(&self, ends: &[i64], is_last: bool) -> Result<()> {
        let (topic, wait) = (&self.source.name, self.transaction_wait());
        let mut open = self.views.settle(topic, ends, wait)?;
        if let Some(partition) = open.filter(|_| !is_last) {
            tell(format_args!(
                "Waiting for a transaction in partition {partition} of {topic} to end."
            ));
            while open.is_some() && !was_interrupted() {
                open = self.views.settle(topic, ends, GRACE)?;
            }
        }
        let Some(partition) = open else { return Ok(()) };
        bail!(
            "a transaction in partition {partition} of {topic} is still open after {} s, and \
                 the records behind it cannot be read. End it or raise --transaction-wait, and \
                 run the copy again",
            wait.as_secs()
        )
    }
}
