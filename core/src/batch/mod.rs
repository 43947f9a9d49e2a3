//! Placing many keys in one call.

mod buffer;
mod keys;

pub use buffer::KeyBuffer;
pub use keys::Keys;

use crate::hash::Digest;
use crate::{Error, PartitionCount, Rule, Scheme, UNKEYED};

impl Rule {
    /// Writes each key's partition, or [`UNKEYED`], to `out`, which must have one slot a key.
    pub fn partition_many(
        self,
        keys: &Keys<'_>,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        if out.len() != keys.len() {
            return Err(Error::InvalidBatch(format!(
                "there are {} keys but room for {} partitions",
                keys.len(),
                out.len()
            )));
        }
        for (index, slot) in out.iter_mut().enumerate() {
            let key = (!keys.is_null(index)).then_some(keys.bytes(index)?);
            *slot = self.partition(key, partitions).unwrap_or(UNKEYED);
        }
        Ok(())
    }
}

impl Scheme {
    /// As [`Rule::partition_many`]: a null key is [`UNKEYED`], and an empty key is hashed.
    pub fn partition_many(
        self,
        keys: &Keys<'_>,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        Rule::from(self).partition_many(keys, partitions, out)
    }

    /// Each key's hash, for reducing at several counts. A null key is hashed as empty.
    pub fn hash_many(self, keys: &Keys<'_>) -> Result<Vec<Digest>, Error> {
        (0..keys.len())
            .map(|index| match keys.is_null(index) {
                true => Ok(self.hash(&[])),
                false => Ok(self.hash(keys.bytes(index)?)),
            })
            .collect()
    }
}
