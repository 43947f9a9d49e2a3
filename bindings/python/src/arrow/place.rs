//! Runs core's batch call over each chunk of a column.

use arrow_buffer::bit_util;
use arrow_schema::DataType;
use kpart::key::{KeyFormat, KeyType};
use kpart::{Error, UNKEYED};

use super::column::{Chunk, Column, Job};

pub struct Placed {
    pub partitions: Vec<i32>,
    /// False spares the caller a pass over the partitions.
    pub may_have_unkeyed: bool,
}

pub fn column(column: &Column, job: Job) -> Result<Placed, Error> {
    let Job {
        rule, partitions, ..
    } = job;
    let mut placer = Placer {
        job,
        holds_uuids: column.holds_uuids,
        null_partition: rule.partition(None, partitions).unwrap_or(UNKEYED),
        saw_nulls: false,
        dictionary: Default::default(),
    };
    let mut placed = vec![0; column.chunks.iter().map(|chunk| chunk.len()).sum()];
    let mut rest = &mut placed[..];
    for array in &column.chunks {
        let key_type = &column.key_type;
        let out = rest
            .split_off_mut(..array.len())
            .expect("a slot for each key");
        placer.place(Chunk { array, key_type }, out)?;
    }
    Ok(Placed {
        partitions: placed,
        may_have_unkeyed: placer.saw_nulls || !rule.hashes_empty(),
    })
}

struct Placer {
    job: Job,
    holds_uuids: bool,
    null_partition: i32,
    saw_nulls: bool,
    /// The last dictionary's identity and its values' partitions: chunks usually share one.
    dictionary: (Vec<usize>, Vec<i32>),
}

impl Placer {
    fn place(&mut self, chunk: Chunk<'_>, out: &mut [i32]) -> Result<(), Error> {
        if out.is_empty() {
            return Ok(());
        }
        self.saw_nulls |= chunk.array.null_count_opt() != Some(0);
        let Job {
            rule,
            format,
            partitions,
        } = self.job;
        match chunk.key_type {
            DataType::Null => {
                self.saw_nulls = true;
                out.fill(self.null_partition);
                Ok(())
            }
            DataType::Dictionary(_, values) => {
                self.place_dictionary(chunk, values)?;
                self.look_up(chunk, out)
            }
            other if other.is_integer() => chunk.place_integers(self.job, out),
            _ if self.holds_uuids => {
                let key_type = Some(KeyType::Uuid);
                let format = KeyFormat { key_type, ..format };
                rule.partition_values(&chunk.uuids()?.keys(), format, partitions, out)
            }
            _ => chunk.with_keys(|keys| rule.partition_values(&keys, format, partitions, out)),
        }
    }

    fn place_dictionary(&mut self, chunk: Chunk<'_>, key_type: &DataType) -> Result<(), Error> {
        let missing = || Error::InvalidBatch("the dictionary is missing".into());
        let array = chunk.array.dictionary().ok_or_else(missing)?;
        let values = Chunk { array, key_type };
        let identity = values.identity();
        if identity != self.dictionary.0 {
            let mut placed = vec![0; array.len()];
            self.place(values, &mut placed)?;
            self.dictionary = (identity, placed);
        }
        Ok(())
    }

    fn look_up(&self, chunk: Chunk<'_>, out: &mut [i32]) -> Result<(), Error> {
        chunk.read_indices(out)?;
        let validity = chunk.validity()?;
        for (row, slot) in out.iter_mut().enumerate() {
            let bit = chunk.array.offset() + row;
            *slot = if validity
                .as_ref()
                .is_some_and(|bits| !bit_util::get_bit(bits, bit))
            {
                self.null_partition
            } else {
                *self.dictionary.1.get(*slot as usize).ok_or_else(|| {
                    Error::InvalidBatch(format!("the index of key {row} is outside its dictionary"))
                })?
            };
        }
        Ok(())
    }
}
