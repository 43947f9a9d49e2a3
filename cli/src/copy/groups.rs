//! Carries consumer groups over to the destination.

use anyhow::{Result, ensure};
use kpart::copy::Carried;
use kpart::words::{counted, shown};

use super::Job;
use super::report::Report;
use crate::meter::offsets_between;
use crate::output::tell;

impl Job<'_> {
    /// Each group's offsets in the source.
    pub(super) fn group_offsets(&self, must_be_idle: bool) -> Result<Vec<Vec<i64>>> {
        let offsets = |group: &String| self.offsets_of(group, must_be_idle);
        self.args.groups.iter().map(offsets).collect()
    }

    /// `committed` is what [`group_offsets`](Self::group_offsets) gave before the check.
    pub(super) fn carry(
        &self,
        committed: &[Vec<i64>],
        groups: Vec<Carried>,
        report: &mut Report,
    ) -> Result<()> {
        // A consumer that is given its partitions by hand is no member, and shows only by its commits.
        for (group, before) in self.args.groups.iter().zip(committed) {
            ensure!(
                self.offsets_of(group, true)?.starts_with(before),
                "the group {} is still active: it has committed during the check. Stop its \
                 consumers, and run the copy again",
                shown(group.as_bytes())
            );
        }
        let (brokers, to) = (&self.views.groups, &self.args.to);
        for (group, carried) in self.args.groups.iter().zip(groups) {
            let had_offsets = !brokers.commits(group)?.of(to).is_empty();
            if carried.deleted == 0 {
                brokers.set_offsets(group, to, &carried.offsets)?;
            }
            report.add_group(group, carried, had_offsets);
        }
        Ok(())
    }

    fn offsets_of(&self, group: &str, must_be_idle: bool) -> Result<Vec<i64>> {
        let (name, source) = (shown(group.as_bytes()), &self.source.name);
        ensure!(
            group != self.id,
            "the group {name} holds the copy's own progress: leave it out"
        );
        let members = self.views.groups.members(group)?;
        let active = format!(
            "is still active, with {}",
            counted(members as u64, "member")
        );
        ensure!(
            members == 0 || !must_be_idle,
            "the group {name} {active}. Stop its consumers, and run the copy again. One that was \
             killed stays a member until its session times out"
        );
        if members > 0 {
            tell(format_args!(
                "The group {name} {active}. Stop its consumers before you finish the copy."
            ));
        }
        let commits = self.views.groups.commits(group)?;
        ensure!(
            !commits.of(source).is_empty(),
            "the group {name} has no offsets in {source}, so there is nothing to carry over. Check \
             its name, or leave it out"
        );
        let count = self.source.count_again(&self.views)?;
        let offsets = commits.offsets(source, count.get() as usize);
        ensure!(
            offsets_between(&self.views.ends(source, count)?, &offsets) == 0,
            "the group {name} has committed offsets past the end of {source}, so they do not say \
             what it has read. Reset them, or leave it out"
        );
        Ok(offsets)
    }
}
