//! Placing columns whose values must first be encoded as keys.

use std::borrow::Cow;

use super::keys::Validity;
use super::{KeyBuffer, Keys};
use crate::key::KeyFormat;
use crate::{Error, PartitionCount, Rule, UNKEYED};

/// Keys are encoded this many at a time, so that they stay in the CPU's cache.
const CHUNK_KEYS: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;

/// A column of whole numbers in Arrow layout. Nothing is copied.
#[derive(Clone, Copy, Debug)]
pub struct Integers<'a, T> {
    values: &'a [T],
    validity: Option<Validity<'a>>,
}

impl<'a, T> Integers<'a, T> {
    /// A column without nulls.
    pub fn new(values: &'a [T]) -> Self {
        let validity = None;
        Self { values, validity }
    }

    /// Marks value `i` as null where bit `first_bit + i` of Arrow's validity bitmap is clear.
    pub fn with_validity(mut self, bitmap: &'a [u8], first_bit: usize) -> Result<Self, Error> {
        self.validity = Some(Validity::new(bitmap, first_bit, self.values.len())?);
        Ok(self)
    }

    fn is_null(&self, index: usize) -> bool {
        self.validity.is_some_and(|it| it.is_null(index))
    }
}

impl Rule {
    /// As [`partition_many`](Self::partition_many), for values that `format` encodes as keys.
    pub fn partition_values(
        self,
        values: &Keys<'_>,
        format: KeyFormat,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        if format.is_plain() {
            return self.partition_many(values, partitions, out);
        }
        super::check_room(values.len(), out)?;
        self.place_encoded(partitions, out, |index| match values.is_null(index) {
            true => Ok(None),
            false => format.encode(values.bytes(index)?).map(Some),
        })
    }

    /// The same for numbers. `format` must have a key type that holds them.
    pub fn partition_integers<T: Copy + Into<i128>>(
        self,
        integers: &Integers<'_, T>,
        format: KeyFormat,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        super::check_room(integers.values.len(), out)?;
        match format.integer_type()?.integer_bytes() {
            Some(2) => self.place_binary::<T, 2>(integers, format, partitions, out),
            Some(4) => self.place_binary::<T, 4>(integers, format, partitions, out),
            Some(_) => self.place_binary::<T, 8>(integers, format, partitions, out),
            None => self.place_encoded(partitions, out, |index| {
                let digits = || integers.values[index].into().to_string().into_bytes();
                let key = (!integers.is_null(index)).then(|| format.frame(digits().into()));
                key.transpose()
            }),
        }
    }

    fn place_encoded<'a>(
        self,
        partitions: PartitionCount,
        out: &mut [i32],
        key_at: impl Fn(usize) -> Result<Option<Cow<'a, [u8]>>, Error>,
    ) -> Result<(), Error> {
        let mut chunk = KeyBuffer::new();
        for end in 1..=out.len() {
            chunk.push(key_at(end - 1)?.as_deref());
            if chunk.len() == CHUNK_KEYS || chunk.byte_len() >= CHUNK_BYTES || end == out.len() {
                self.partition_many(&chunk.keys(), partitions, &mut out[end - chunk.len()..end])?;
                chunk.clear();
            }
        }
        Ok(())
    }

    /// Keys of one size share their framing and their offsets, so only the numbers are written.
    fn place_binary<T: Copy + Into<i128>, const SIZE: usize>(
        self,
        integers: &Integers<'_, T>,
        format: KeyFormat,
        partitions: PartitionCount,
        out: &mut [i32],
    ) -> Result<(), Error> {
        let (template, room) = (format.encode_integer(0)?, out.len().min(CHUNK_KEYS));
        let mut bytes = template.repeat(room);
        let offsets = Vec::from_iter((0..=room).map(|index| (index * template.len()) as i32));
        let limit = 1_i128 << (8 * SIZE - 1);
        let fits = |value: &T| (-limit..limit).contains(&(*value).into());

        for (chunk, slots) in out.chunks_mut(CHUNK_KEYS).enumerate() {
            let first = chunk * CHUNK_KEYS;
            let values = &integers.values[first..first + slots.len()];
            // No early exit, so that the compiler vectorises the usual case.
            if !values.iter().fold(true, |all, value| all & fits(value)) {
                let mut rows = values.iter().zip(first..);
                if let Some((&value, _)) = rows.find(|it| !fits(it.0) && !integers.is_null(it.1)) {
                    format.encode(value.into().to_string().as_bytes())?;
                }
            }
            for (key, &value) in bytes.chunks_exact_mut(template.len()).zip(values) {
                let number = key.last_chunk_mut::<SIZE>().expect("a key ends in it");
                number.copy_from_slice(&(value.into() as i64).to_be_bytes()[8 - SIZE..]);
            }
            let keys = Keys::from_offsets(&bytes, &offsets[..=slots.len()])?;
            self.partition_many(&keys, partitions, slots)?;
        }
        if let Some(validity) = integers.validity {
            validity.fill_nulls(out, self.partition(None, partitions).unwrap_or(UNKEYED));
        }
        Ok(())
    }
}
