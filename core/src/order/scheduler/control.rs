//! The user's control over which partitions are worked on: pauses, and the hooks around an
//! assignment.

use std::collections::BTreeSet;

use super::Scheduler;
use crate::order::partition::Phase;
use crate::order::{Hook, PartitionOffset, Request, UNKNOWN};

/// What the user has paused. It outlasts rebalances.
#[derive(Default)]
pub(super) struct Pauses {
    pub all: bool,
    /// The partitions for which `all` does not hold.
    exceptions: BTreeSet<(String, i32)>,
}

#[derive(Default)]
pub(super) struct Hooks {
    /// The indexes of partitions that have been given up, and not yet passed to the user's hook.
    pub revoked: Vec<usize>,
    /// The last `Revoked` hook, until it has ended.
    running: Option<u64>,
    /// The rebalance waits for that hook until this time at most.
    pub until: i64,
}

impl Hooks {
    pub fn hold_up_the_group(&self, now: i64) -> bool {
        !self.revoked.is_empty() || (self.running.is_some() && now < self.until)
    }
}

impl Scheduler {
    pub(super) fn set_paused(&mut self, named: Option<Vec<PartitionOffset>>, paused: bool) {
        let pauses = &mut self.pauses;
        if named.is_none() {
            (pauses.all, pauses.exceptions) = (paused, BTreeSet::new());
        }
        for each in named.into_iter().flatten() {
            match paused == pauses.all {
                true => pauses.exceptions.remove(&(each.topic, each.partition)),
                false => pauses.exceptions.insert((each.topic, each.partition)),
            };
        }
        self.apply_pauses();
    }

    pub(super) fn apply_pauses(&mut self) {
        for partition in self.partitions.iter_mut() {
            let place = partition.place();
            let name = (place.topic.clone(), place.partition);
            let paused = self.pauses.all != self.pauses.exceptions.contains(&name);
            partition.set_on_hold(paused || self.lease.has_lapsed(), &mut self.shared);
        }
    }

    /// Asks for the user's hook, if there is one, to be called with these partitions. Returns the
    /// request's id.
    pub(super) fn call_hook(&mut self, hook: Hook, lanes: &[usize]) -> Option<u64> {
        if lanes.is_empty() || !self.options().has_hooks {
            return None;
        }
        if hook != Hook::Revoked {
            self.tell_of_revoked();
        }
        let places = lanes.iter().map(|&lane| self.partitions[lane].place());
        let partitions = places.map(|it| PartitionOffset::new(&it.topic, it.partition, UNKNOWN));
        let (id, partitions) = (self.shared.context.next_id(), partitions.collect());
        (self.shared.context.for_app).push_back(Request::CallHook {
            id,
            hook,
            partitions,
        });
        Some(id)
    }

    /// Partitions that were revoked together go to the hook in one call.
    pub(super) fn advance_hooks(&mut self) {
        let is_leaving = |phase| matches!(phase, Phase::Draining(_) | Phase::Committing(_));
        if !self.hooks.revoked.is_empty() && !self.partitions.iter().any(|it| is_leaving(it.phase))
        {
            self.tell_of_revoked();
        }
    }

    fn tell_of_revoked(&mut self) {
        let lanes = std::mem::take(&mut self.hooks.revoked);
        self.hooks.running = self.call_hook(Hook::Revoked, &lanes).or(self.hooks.running);
    }

    pub(super) fn hook_ended(&mut self, id: u64) {
        self.hooks.running.take_if(|running| *running == id);
        for partition in self.partitions.iter_mut() {
            partition.hook.take_if(|awaited| *awaited == id);
        }
    }
}
