//! Reads the buffers of an imported column in place.
//!
//! The C interface carries no buffer sizes. They follow from the type and length, which the exporter is
//! trusted to give correctly.

use std::borrow::Cow;

use arrow_buffer::{ArrowNativeType, bit_util};
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use kpart::key::KeyFormat;
use kpart::{Error, Integers, KeyBuffer, Keys, PartitionCount, Rule};

pub struct Column {
    pub key_type: DataType,
    /// Its values are UUIDs, in 16 bytes each.
    pub holds_uuids: bool,
    pub chunks: Vec<FFI_ArrowArray>,
}

/// What is asked of every value of a column.
#[derive(Clone, Copy)]
pub struct Job {
    pub rule: Rule,
    pub format: KeyFormat,
    pub partitions: PartitionCount,
}

const VALIDITY: usize = 0;
const SLOTS: usize = 1;
const DATA: usize = 2;

/// The first `count` values of a buffer. They are copied only if the exporter left them unaligned.
///
/// # Safety
/// The array's type must give that buffer at least `count` values of `T`.
unsafe fn buffer<T: ArrowNativeType>(
    array: &FFI_ArrowArray,
    index: usize,
    count: usize,
) -> Result<Cow<'_, [T]>, Error> {
    if count == 0 {
        return Ok(Cow::Borrowed(&[]));
    }
    if index >= array.num_buffers() || array.buffer(index).is_null() {
        return Err(Error::InvalidBatch(format!(
            "Arrow buffer {index} is missing"
        )));
    }
    let start = array.buffer(index).cast::<T>();
    // SAFETY: the caller vouches for the size, and the buffer is immutable while `array` lives.
    Ok(unsafe {
        match start.is_aligned() {
            true => std::slice::from_raw_parts(start, count).into(),
            false => (0..count).map(|i| start.add(i).read_unaligned()).collect(),
        }
    })
}

/// A chunk that is not empty, and the type that its exporter gave it.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub array: &'a FFI_ArrowArray,
    pub key_type: &'a DataType,
}

impl<'a> Chunk<'a> {
    /// One past the last slot, counted from the start of the buffers.
    fn end(self) -> usize {
        self.array.offset() + self.array.len()
    }

    /// The validity bitmap, if there may be nulls. The chunk's bits start at its offset.
    pub fn validity(self) -> Result<Option<Cow<'a, [u8]>>, Error> {
        let array = self.array;
        if array.null_count_opt() == Some(0)
            || array.num_buffers() == 0
            || array.buffer(VALIDITY).is_null()
        {
            return Ok(None);
        }
        // SAFETY: a bitmap has one bit a slot.
        unsafe { buffer(array, VALIDITY, self.end().div_ceil(8)) }.map(Some)
    }

    /// Lends the keys of a chunk of strings or bytes to `use_keys`.
    pub fn with_keys(
        self,
        use_keys: impl FnOnce(Keys<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (array, first, end) = (self.array, self.array.offset(), self.end());
        let validity = self.validity()?;
        let lend = |keys: Keys<'_>| match &validity {
            Some(bitmap) => use_keys(keys.with_validity(bitmap, first)?),
            None => use_keys(keys),
        };
        // SAFETY: each arm reads the buffers that the Arrow format gives its type, at their sizes.
        unsafe {
            match self.key_type {
                DataType::Utf8 | DataType::Binary => {
                    let offsets = buffer::<i32>(array, SLOTS, end + 1)?;
                    let bytes = buffer(array, DATA, offsets[end].max(0) as usize)?;
                    lend(Keys::from_offsets(&bytes, &offsets[first..])?)
                }
                DataType::LargeUtf8 | DataType::LargeBinary => {
                    let offsets = buffer::<i64>(array, SLOTS, end + 1)?;
                    let bytes = buffer(array, DATA, offsets[end].max(0) as usize)?;
                    lend(Keys::from_large_offsets(&bytes, &offsets[first..])?)
                }
                DataType::Utf8View | DataType::BinaryView => {
                    let views = buffer::<u8>(array, SLOTS, end * 16)?;
                    // Any number of data buffers follow the views, then one that lists their sizes.
                    let data_buffers = array.num_buffers().saturating_sub(DATA + 1);
                    let data = buffer::<i64>(array, DATA + data_buffers, data_buffers)?
                        .iter()
                        .zip(DATA..)
                        .map(|(&size, index)| buffer(array, index, size.max(0) as usize))
                        .collect::<Result<Vec<_>, _>>()?;
                    let data: Vec<&[u8]> = data.iter().map(AsRef::as_ref).collect();
                    lend(Keys::from_views(&views.as_chunks().0[first..], &data))
                }
                &DataType::FixedSizeBinary(width) => {
                    let width = width.max(0) as usize;
                    let bytes = buffer(array, SLOTS, end * width)?;
                    let offsets: Vec<_> = (first..=end).map(|slot| (slot * width) as i64).collect();
                    lend(Keys::from_large_offsets(&bytes, &offsets)?)
                }
                other => Err(Error::InvalidBatch(format!("{other} does not hold keys"))),
            }
        }
    }

    /// The UUIDs of a chunk of 16-byte values, as text.
    pub fn uuids(self) -> Result<KeyBuffer, Error> {
        assert_eq!(self.key_type, &DataType::FixedSizeBinary(16));
        // SAFETY: that type has 16 bytes a slot.
        let bytes = unsafe { buffer::<u8>(self.array, SLOTS, self.end() * 16) }?;
        let (validity, mut uuids) = (self.validity()?, KeyBuffer::new());
        for (slot, uuid) in bytes
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .skip(self.array.offset())
        {
            let is_valid = validity
                .as_ref()
                .is_none_or(|it| bit_util::get_bit(it, slot));
            let text = format!("{:032x}", u128::from_be_bytes(*uuid));
            uuids.push(is_valid.then_some(text.as_bytes()));
        }
        Ok(uuids)
    }

    /// Places a chunk of integers.
    pub fn place_integers(self, job: Job, out: &mut [i32]) -> Result<(), Error> {
        // SAFETY: each arm names the type that the schema gives the slots.
        unsafe {
            match self.key_type {
                DataType::Int8 => self.place_slots::<i8>(job, out),
                DataType::UInt8 => self.place_slots::<u8>(job, out),
                DataType::Int16 => self.place_slots::<i16>(job, out),
                DataType::UInt16 => self.place_slots::<u16>(job, out),
                DataType::Int32 => self.place_slots::<i32>(job, out),
                DataType::UInt32 => self.place_slots::<u32>(job, out),
                DataType::Int64 => self.place_slots::<i64>(job, out),
                DataType::UInt64 => self.place_slots::<u64>(job, out),
                other => unreachable!("{other} is no integer"),
            }
        }
    }

    /// # Safety
    /// The chunk's slots must be of type `T`.
    unsafe fn place_slots<T: ArrowNativeType + Into<i128>>(
        self,
        job: Job,
        out: &mut [i32],
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for the type, and there is one value a slot.
        let values = unsafe { buffer::<T>(self.array, SLOTS, self.end()) }?;
        let (first, validity) = (self.array.offset(), self.validity()?);
        let mut integers = Integers::new(&values[first..]);
        if let Some(bitmap) = &validity {
            integers = integers.with_validity(bitmap, first)?;
        }
        job.rule
            .partition_integers(&integers, job.format, job.partitions, out)
    }

    /// Writes a dictionary chunk's indices to `out`. Null slots' are arbitrary, and -1 is out of range.
    pub fn read_indices(self, out: &mut [i32]) -> Result<(), Error> {
        let DataType::Dictionary(index_type, _) = self.key_type else {
            unreachable!("only dictionaries have indices");
        };
        // SAFETY: each arm names the type that the schema gives the indices.
        unsafe {
            match **index_type {
                DataType::Int8 => self.narrow_indices::<i8>(out),
                DataType::UInt8 => self.narrow_indices::<u8>(out),
                DataType::Int16 => self.narrow_indices::<i16>(out),
                DataType::UInt16 => self.narrow_indices::<u16>(out),
                DataType::Int32 => self.narrow_indices::<i32>(out),
                DataType::UInt32 => self.narrow_indices::<u32>(out),
                DataType::Int64 => self.narrow_indices::<i64>(out),
                DataType::UInt64 => self.narrow_indices::<u64>(out),
                ref other => Err(Error::InvalidBatch(format!(
                    "{other} cannot index a dictionary"
                ))),
            }
        }
    }

    /// # Safety
    /// The chunk's slots must be of type `T`.
    unsafe fn narrow_indices<T: ArrowNativeType + TryInto<i32>>(
        self,
        out: &mut [i32],
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for the type, and there is one index a slot.
        let indices = unsafe { buffer::<T>(self.array, SLOTS, self.end()) }?;
        for (slot, &index) in out.iter_mut().zip(&indices[self.array.offset()..]) {
            *slot = index.try_into().unwrap_or(-1);
        }
        Ok(())
    }

    /// Equal for two live chunks of one type only if they hold the same values.
    pub fn identity(self) -> Vec<usize> {
        let is_view = matches!(self.key_type, DataType::Utf8View | DataType::BinaryView);
        // A view's last buffer is made anew for each export.
        let shared = self.array.num_buffers().saturating_sub(is_view.into());
        let addresses = (0..shared).map(|index| self.array.buffer(index).addr());
        addresses
            .chain([self.array.offset(), self.array.len()])
            .collect()
    }
}
