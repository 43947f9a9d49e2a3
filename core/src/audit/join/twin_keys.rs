//! The topics encode the same ids differently, so a join never matches them.

use super::Pair;
use crate::audit::Finding;
use crate::audit::findings::TwinGroups;
use crate::audit::identity::find_twins;

pub fn find(pair: &Pair) -> Option<Finding> {
    let mut groups = find_twins(&pair.indexes());
    // Where the topics match on most ids, the rest of two dense ranges proves nothing.
    groups.retain(|group| !group.may_be_coincidence || group.pairs.len() > pair.common.len());
    let twins = TwinGroups::new(pair.indexes(), groups)?;
    let summary = twins.summary("The topics are not co-partitioned. Between them they have");
    let mut finding = twins.finding(summary);
    finding.fix.insert_str(0, "Repartition one side in the join, with the other's key serializer, or mend the producers. ");
    Some(finding)
}
