//! Ways to break the scheduler, by bending what goes in and out, to show that the simulation notices.

use kpart::order::{Client, Edge, Event, Request, Role, Scheduler};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    IgnoresKeys,
    CommitsWhatItRead,
    SkipsFailedRecords,
    SkipsFailedBatches,
    /// Its ordering key changes, and the key's name does not.
    KeepsItsKeyName,
    TrustsFailedCommits,
    LeaksPayloads,
    RereadsOneTooLate,
    CommitsOffsetsAlone,
    HidesLateness,
    /// It goes on at its old offset, whatever the log now holds.
    TrustsItsOffset,
    /// One dead partition stops them all.
    WaitsForEveryPartition,
    /// In a move, it takes every old partition for finished.
    NeverWaits,
    /// In a move, it waits for committed offsets.
    WaitsForOffsetsAlone,
}

impl Flaw {
    pub fn bend_request(self, request: &mut Request, client: Client, scheduler: &Scheduler) {
        match (self, request) {
            (Self::LeaksPayloads, Request::Release { records }) => records.clear(),
            (Self::CommitsWhatItRead, Request::Commit { partitions, .. }) => {
                for each in partitions {
                    let mut all = scheduler.stats(0).partitions.into_iter();
                    let read = all.find(|stats| stats.partition == each.partition);
                    each.offset = read.map_or(each.offset, |stats| stats.position);
                }
            }
            (
                Self::CommitsOffsetsAlone | Self::TrustsItsOffset,
                Request::Commit { partitions, .. },
            ) => {
                partitions.iter_mut().for_each(|each| each.metadata.clear());
            }
            (Self::RereadsOneTooLate, Request::Read { start, .. })
                if client.role == Role::Rereader =>
            {
                start.iter_mut().for_each(|each| each.offset += 1);
            }
            (
                Self::NeverWaits,
                Request::ListOffsets {
                    edge,
                    committed_only: false,
                    ..
                },
            ) => *edge = Edge::Start,
            (Self::WaitsForOffsetsAlone, Request::Commit { partitions, .. }) => {
                for each in partitions {
                    each.metadata.truncate(each.metadata.find('+').unwrap_or(0));
                }
            }
            _ => {}
        }
    }

    pub fn bend_answer(self, answer: &mut Event) {
        if let (Self::TrustsFailedCommits, Event::Answered { partitions, .. }) = (self, answer) {
            partitions.iter_mut().for_each(|each| each.error = None);
        }
    }
}
