//! Records that the main reader has left in the log, for the scan to read again.

#[derive(Default)]
pub struct Backlog {
    /// Its records below this are in memory or finished.
    cursor: i64,
    /// The offset after the last of its records, and how many those are.
    pub end: i64,
    left: u64,
    /// The scan has skipped none of its records, so it can take the next one that the scan finds.
    pub riding: bool,
    /// The cost of the records that it has taken since the scan last went back.
    pub fed: u64,
}

impl Backlog {
    /// Where its records begin, unless there are none.
    pub fn resume_at(&self, scan: Option<i64>) -> Option<i64> {
        let passed = scan.filter(|_| self.riding).unwrap_or(0);
        Some(self.cursor.max(passed)).filter(|&offset| offset < self.end)
    }

    /// It has at most this many records from `offset` on.
    pub fn left_from(&self, offset: i64) -> u64 {
        let within = self.end - offset.max(self.cursor);
        self.left.min(u64::try_from(within).unwrap_or(0))
    }

    pub fn append(&mut self, offset: i64, scan: Option<i64>) {
        if self.resume_at(scan).is_none() {
            (self.cursor, self.left) = (offset, 0);
            self.riding = scan.is_some_and(|scan| scan <= offset);
        }
        (self.end, self.left) = (offset + 1, self.left + 1);
    }

    /// Takes back records that were in memory, which come before all that it has.
    pub fn prepend(&mut self, offsets: &[i64]) {
        if let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) {
            (self.cursor, self.riding) = (first, false);
            self.end = self.end.max(last + 1);
            self.left += offsets.len() as u64;
        }
    }

    /// Whether one of its kind that the scan finds is its next. What lies past its end is the main reader's to
    /// deliver.
    pub fn awaits(&self, offset: i64) -> bool {
        self.riding && (self.cursor..self.end).contains(&offset)
    }

    /// Its next record cannot be taken now, so the scan must come back for it.
    pub fn refuse(&mut self, offset: i64) {
        (self.cursor, self.riding) = (offset, false);
    }

    pub fn take(&mut self, offset: i64, cost: u64) {
        (self.cursor, self.left) = (offset + 1, self.left.saturating_sub(1));
        self.fed += cost;
    }

    pub fn scan_moves(&mut self, from: Option<i64>, to: Option<i64>) {
        self.cursor = self.resume_at(from).unwrap_or(self.end);
        self.riding = to.is_some_and(|to| to <= self.cursor);
    }

    /// Retention has deleted what lies below `log_start`. Returns the most records that this has cost.
    pub fn skip_to(&mut self, log_start: i64) -> u64 {
        let end = log_start.min(self.end);
        let count = self.left.min((end - self.cursor).max(0) as u64);
        self.cursor = self.cursor.max(end);
        count
    }
}
