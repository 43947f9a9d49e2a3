//! Shares the buffer between partitions.
//!
//! Half of it is split evenly, so that a partition always has room of its own. A partition may also borrow
//! three quarters of what the others have left of the second half. While any key is parked, parked keys get
//! half of the buffer, and the partitions share the rest in the same way.
//!
//! A record costs one slot, or its part of `max_buffered_bytes` if that is more. So one number keeps both limits.

use crate::order::Options;

/// The cost of a small record.
pub const SLOT: u64 = 1024;

#[derive(Clone, Copy, Default)]
struct Account {
    /// The cost of its records, apart from those of parked keys.
    load: u64,
    /// The part of that which its resequencer holds.
    held: u64,
}

pub struct Budget {
    capacity: u64,
    max_bytes: u64,
    small_bytes: u64,
    accounts: Vec<Account>,
    /// What the partitions share, and each one's own part of it.
    shared: u64,
    own: u64,
    partitions: u64,
    /// The sum of the loads above `own`.
    borrowed: u64,
    total: u64,
    held: u64,
    parked: u64,
    /// What the next record is expected to cost.
    typical: u64,
    /// The most that one parked key may ever hold. `key_share` is what each may hold now.
    max_key_share: u64,
    key_share: u64,
}

impl Budget {
    pub fn new(options: &Options) -> Self {
        let capacity = options.max_buffered as u64 * SLOT;
        let max_key_share = match options.max_per_key {
            // One batch runs while the next is read.
            0 => {
                (options.max_buffered.div_ceil(10) as u64).max(2 * u64::from(options.batch) - 1)
                    * SLOT
            }
            given => given as u64 * SLOT,
        };
        Self {
            max_key_share,
            key_share: max_key_share,
            capacity,
            max_bytes: options.max_buffered_bytes,
            small_bytes: options.max_buffered_bytes / options.max_buffered as u64,
            accounts: Vec::new(),
            shared: capacity,
            own: capacity / 2,
            partitions: 1,
            borrowed: 0,
            total: 0,
            held: 0,
            parked: 0,
            // Until records have been seen, polls are small.
            typical: (capacity / 16).max(SLOT),
        }
    }

    pub fn add_account(&mut self) {
        self.accounts.push(Account::default());
    }

    /// Divides the buffer anew. `feeding` counts the parked keys that are not failing.
    pub fn divide(&mut self, partitions: usize, any_parked: bool, feeding: usize) {
        let even = self.parking_space() * 3 / 4 / feeding.max(1) as u64;
        self.key_share = even.clamp(SLOT, self.max_key_share);
        self.shared = self.capacity / if any_parked { 2 } else { 1 };
        self.partitions = partitions.max(1) as u64;
        let own = (self.shared / 2 / self.partitions).max(1);
        if std::mem::replace(&mut self.own, own) != own {
            let above = |account: &Account| account.load.saturating_sub(own);
            self.borrowed = self.accounts.iter().map(above).sum();
        }
    }

    /// The cost of a record that has just been read.
    pub fn price(&mut self, size: u64) -> u64 {
        let cost = if size <= self.small_bytes {
            SLOT
        } else {
            let part =
                (u128::from(size) * u128::from(self.capacity)).div_ceil(self.max_bytes.into());
            part.min(self.capacity.into()) as u64
        };
        // The estimate rises at once and falls slowly, since too high a one costs only a smaller poll.
        self.typical = cost.max(self.typical - self.typical.div_ceil(16));
        cost
    }

    pub fn charge(&mut self, lane: usize, parked: bool, cost: u64) {
        self.total += cost;
        match parked {
            true => self.parked += cost,
            false => self.set_load(lane, self.load(lane) + cost),
        }
    }

    pub fn refund(&mut self, lane: usize, parked: bool, cost: u64) {
        self.total -= cost;
        match parked {
            true => self.parked -= cost,
            false => self.set_load(lane, self.load(lane) - cost),
        }
    }

    fn set_load(&mut self, lane: usize, load: u64) {
        let before = std::mem::replace(&mut self.accounts[lane].load, load);
        self.borrowed += load.saturating_sub(self.own);
        self.borrowed -= before.saturating_sub(self.own);
    }

    pub fn hold(&mut self, lane: usize, cost: u64) {
        self.accounts[lane].held += cost;
        self.held += cost;
    }

    pub fn unhold(&mut self, lane: usize, cost: u64) {
        self.accounts[lane].held -= cost;
        self.held -= cost;
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn load(&self, lane: usize) -> u64 {
        self.accounts[lane].load
    }

    pub fn held(&self, lane: usize) -> u64 {
        self.accounts[lane].held
    }

    /// The part of a partition's load that workers can take away.
    pub fn queued(&self, lane: usize) -> u64 {
        self.load(lane) - self.held(lane)
    }

    pub fn all_queued(&self) -> u64 {
        self.total - self.held - self.parked
    }

    /// Whether the resequencers hold so much of the buffer that the workers can free almost none of it.
    pub fn is_nearly_all_held(&self) -> bool {
        self.all_queued() * 16 < self.total
    }

    /// The load that a partition may have now.
    pub fn limit(&self, lane: usize) -> u64 {
        let by_others = self.borrowed - self.load(lane).saturating_sub(self.own);
        self.own + (self.shared / 2).saturating_sub(by_others) * 3 / 4
    }

    /// How much more a partition may take.
    pub fn headroom(&self, lane: usize) -> u64 {
        self.headroom_below(lane, self.limit(lane))
    }

    fn headroom_below(&self, lane: usize, limit: u64) -> u64 {
        // Held records leave only when more is read, so they may go past the limit while little is queued.
        let past_limit = self.own.div_ceil(2).saturating_sub(self.queued(lane));
        let usual = limit
            .saturating_sub(self.load(lane))
            .max(past_limit)
            .min(self.spare());
        let reserved = self.own.div_ceil(4).saturating_sub(self.load(lane));
        usual.max(reserved.min(self.free()))
    }

    /// Whether to keep a record that was polled. The limit may have fallen a little since the poll began.
    pub fn admits(&self, lane: usize) -> bool {
        let limit = self.limit(lane);
        self.headroom_below(lane, limit + limit / 8) > 0
    }

    /// Whether a partition has taken what is reserved for it, so that a lack of room is due to its own records.
    pub fn has_its_reserve(&self, lane: usize) -> bool {
        self.load(lane) >= self.own.div_ceil(4)
    }

    /// What all parked keys may hold together.
    pub fn parking_space(&self) -> u64 {
        self.capacity / 2
    }

    pub fn key_share(&self) -> u64 {
        self.key_share
    }

    pub fn parked(&self) -> u64 {
        self.parked
    }

    /// How much more parked keys may take.
    pub fn parking_headroom(&self) -> u64 {
        let headroom = self.parking_space().saturating_sub(self.parked);
        headroom.min(match self.parked {
            0 => self.free(),
            _ => self.spare(),
        })
    }

    /// What so many records are expected to cost.
    pub fn cost_of(&self, records: u64) -> u64 {
        records * self.typical
    }

    /// How many records to poll for, to fill `headroom`.
    pub fn records_in(&self, headroom: u64) -> usize {
        headroom.div_ceil(self.typical) as usize
    }

    fn free(&self) -> u64 {
        self.capacity.saturating_sub(self.total)
    }

    /// The free room, less a reserve of one typical record for each partition. The reserve is at least an
    /// eighth of the buffer, and at most half.
    fn spare(&self) -> u64 {
        let one_each = if self.partitions > 1 {
            self.partitions * self.typical
        } else {
            0
        };
        let reserve = one_each.clamp(self.capacity / 8, self.capacity / 2);
        self.free().saturating_sub(reserve)
    }
}
