//! Keys end in an empty value, which looks like a delete and is none.

use super::{Finding, about};
use crate::audit::collect::Ending;
use crate::audit::examine::Topic;

pub fn find(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let ends_empty = |&key: &usize| index.counted(key).any(|it| it.ending == Ending::Empty);
    let keys = Vec::from_iter(index.keys().filter(ends_empty));
    // Where nearly every value is empty, the key is the whole message.
    let has_content = topic
        .specimens
        .iter()
        .filter(|it| it.value.as_deref().is_some_and(|it| !it.is_empty()));
    let is_usual = has_content.count() * 10 < topic.specimens.len();
    let count = index.weigh(keys.iter().copied());
    let summary = format!(
        "The last value of {} is empty. That is no tombstone, so compaction keeps those keys for good.",
        about(index, count, "key"),
    );
    let fix = "To delete a key, send a null value, and not an empty string or array.";
    let sender = topic.sender(|it| it.value.as_deref().is_some_and(<[u8]>::is_empty));
    (count > 0 && !is_usual).then(|| {
        Finding::hint(summary, fix)
            .figure("keys", count)
            .keys(index, &keys)
            .sent_by(sender)
    })
}
