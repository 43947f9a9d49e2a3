//! The topic itself holds keys that a producer decoded as text, losing their bytes.

use bstr::ByteSlice;

use super::{Finding, about};
use crate::audit::examine::Topic;

pub fn find(topic: &Topic) -> Option<Finding> {
    // Binary keys can hold the bytes of U+FFFD by chance, but a key that was decoded is valid text
    // throughout.
    let is_damaged = |key: &[u8]| !key.is_ascii() && key.contains_str("\u{fffd}") && key.is_utf8();
    let index = topic.keys();
    let keys = Vec::from_iter(index.keys().filter(|&key| is_damaged(index.key(key))));
    if !topic.placed.replacements_are_real || keys.is_empty() {
        return None;
    }
    let count = index.weigh(keys.iter().copied());
    let summary = format!(
        "The topic itself holds {} with the replacement character U+FFFD (EF BF BD). A producer \
         decoded binary keys as UTF-8 text before it sent them. That merges distinct ids into one \
         key, and moves them to other partitions.",
        about(index, count, "key"),
    );
    let fix = "Keep the key as bytes in that producer, from where it is read to where it is sent. \
        The lost bytes cannot be recovered from the key, so send those records again from their source.";
    let sender = topic.sender(|it| it.key.as_deref().is_some_and(is_damaged));
    Some(
        Finding::fault(summary, fix)
            .figure("keys", count)
            .keys(index, &keys)
            .sent_by(sender),
    )
}
