//! Placing many keys in one call.

mod backend;
mod buffer;
mod keys;
mod portable;
#[cfg(target_arch = "x86_64")]
mod simd;
#[cfg(test)]
mod tests;
mod values;

pub use backend::Backend;
pub use buffer::KeyBuffer;
pub use keys::Keys;
pub use values::Integers;

use crate::hash::{Digest, HashFunction, fnv1a, murmur2};
use crate::{Error, PartitionCount, Reduction, Rule, Scheme, UNKEYED};

impl Rule {
    /// Writes each key's partition, or [`UNKEYED`], to `out`, which must have one slot a key.
    pub fn partition_many(
        self,
        keys: &Keys<'_>,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        self.partition_many_on(Backend::fastest(), keys, partitions, out)
    }

    /// As [`partition_many`](Self::partition_many), on a given back end.
    pub fn partition_many_on(
        self,
        backend: Backend,
        keys: &Keys<'_>,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        check_room(keys.len(), out)?;
        let Some(scheme) = self.scheme() else {
            out.fill(UNKEYED);
            return Ok(());
        };
        let job = Job {
            keys,
            hash: scheme.hash_function(),
            placement: Some(Placement {
                reduction: scheme.reduction(),
                partitions,
                hashes_empty: self.hashes_empty(),
            }),
        };
        backend.run(&job, out)?;
        keys.fill_nulls(out, self.partition(None, partitions).unwrap_or(UNKEYED));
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
        self.hash_many_on(Backend::fastest(), keys)
    }

    fn hash_many_on(self, backend: Backend, keys: &Keys<'_>) -> Result<Vec<Digest>, Error> {
        let of_empty = self.hash(&[]);
        let mut digests: Vec<Digest> = match of_empty {
            Digest::Wide(_) => (0..keys.len())
                .map(|index| Ok(self.hash(keys.bytes(index)?)))
                .collect::<Result<_, _>>()?,
            Digest::Word(_) => {
                let job = Job {
                    keys,
                    hash: self.hash_function(),
                    placement: None,
                };
                let mut words = vec![0; keys.len()];
                backend.run(&job, &mut words)?;
                words.iter().map(|&w| Digest::Word(w as u32)).collect()
            }
        };
        keys.fill_nulls(&mut digests, of_empty);
        Ok(digests)
    }
}

fn check_room(keys: usize, out: &[i32]) -> Result<(), Error> {
    match out.len() {
        room if room == keys => Ok(()),
        room => Err(Error::InvalidBatch(format!(
            "there are {keys} keys but room for {room} partitions"
        ))),
    }
}

/// What a back end computes for each key. What it writes for a null key is overwritten.
struct Job<'a> {
    keys: &'a Keys<'a>,
    hash: HashFunction,
    /// Without one, the result is the bits of a 32-bit hash.
    placement: Option<Placement>,
}

#[derive(Clone, Copy)]
struct Placement {
    reduction: Reduction,
    partitions: PartitionCount,
    hashes_empty: bool,
}

impl Job<'_> {
    /// Fills `out` from key `first` on, one key at a time.
    fn run_scalar(&self, first: usize, out: &mut [i32]) -> Result<(), Error> {
        // The common hashes each get a loop that they are inlined in.
        match self.hash {
            HashFunction::Murmur2 => self.run_each(|key| Digest::Word(murmur2(key)), first, out),
            HashFunction::Fnv1a => self.run_each(|key| Digest::Word(fnv1a(key)), first, out),
            other => self.run_each(|key| other.digest(key), first, out),
        }
    }

    fn run_each(
        &self,
        hash: impl Fn(&[u8]) -> Digest,
        first: usize,
        out: &mut [i32],
    ) -> Result<(), Error> {
        for (index, slot) in (first..).zip(out) {
            let key = self.keys.bytes(index)?;
            *slot = match (self.placement, hash(key)) {
                (Some(to), _) if key.is_empty() && !to.hashes_empty => UNKEYED,
                (Some(to), digest) => to.reduction.apply(digest, to.partitions),
                (None, Digest::Word(hash) | Digest::Wide([hash, ..])) => hash as i32,
            };
        }
        Ok(())
    }
}
