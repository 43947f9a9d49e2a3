//! The group's coordinator. It moves a partition only when its owner has let go, or has been expelled.

#[derive(Default)]
pub struct Group {
    /// The members that have joined and not left.
    pub members: Vec<usize>,
    pub owners: Vec<Option<usize>>,
    /// Changing it moves partitions.
    pub turn: usize,
    /// It has yet to notice this many added partitions.
    pub hidden: usize,
}

impl Group {
    fn wanted_owner(&self, partition: usize) -> Option<usize> {
        let place = (partition + self.turn).checked_rem(self.members.len())?;
        Some(self.members[place])
    }

    pub fn owned_by(&self, member: usize) -> impl Iterator<Item = usize> {
        (0..self.owners.len()).filter(move |&partition| self.owners[partition] == Some(member))
    }

    pub fn to_revoke(&self, member: usize) -> Vec<usize> {
        let moves = |&partition: &usize| self.wanted_owner(partition) != Some(member);
        self.owned_by(member).filter(moves).collect()
    }

    /// Gives a member the partitions that are free and meant for it.
    pub fn assign(&mut self, member: usize) -> Vec<usize> {
        let is_due =
            |&each: &usize| self.owners[each].is_none() && self.wanted_owner(each) == Some(member);
        let partitions: Vec<usize> = (0..self.owners.len()).filter(is_due).collect();
        (partitions.iter()).for_each(|&partition| self.owners[partition] = Some(member));
        partitions
    }

    /// Returns the partitions that it had.
    pub fn remove(&mut self, member: usize) -> Vec<usize> {
        self.members.retain(|other| *other != member);
        let partitions: Vec<usize> = self.owned_by(member).collect();
        (partitions.iter()).for_each(|&partition| self.owners[partition] = None);
        partitions
    }
}
