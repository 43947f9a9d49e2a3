import array
import sys
import threading
import uuid

import confluent_kafka
import kpart
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

LAYOUTS = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()]
INDEX_TYPES = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]

key_lists = st.lists(st.none() | st.text(max_size=40), max_size=70)
# One for each treatment of null and empty keys.
rules = st.sampled_from(["murmur2", "librdkafka", "consistent", "kafka-go"])


def one_by_one(keys, scheme="murmur2"):
    return [kpart.partition(key, 1000, scheme) for key in keys]


def by_librdkafka(keys):
    return [None if key is None else confluent_kafka.murmur2(key, 1000) for key in keys]


class Exporter:
    """Another library's column."""

    def __init__(self, export):
        self.__arrow_c_array__ = lambda requested_schema=None: export()


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@given(key_lists, rules, st.integers(0, 20), st.integers(0, 70))
def test_slices_and_chunks(layout, keys, scheme, start, length):
    column = pa.array(keys, pa.string()).cast(layout)
    part = column[start : start + length]
    placed = kpart.partition_many(part, 1000, scheme)
    assert placed.equals(pa.array(one_by_one(keys[start : start + length], scheme), pa.int32()))
    chunks = pa.chunked_array([column[:start], column[:0], column[start:]])
    placed = kpart.partition_many(chunks, 1000, scheme)
    assert placed.equals(pa.chunked_array([one_by_one(keys, scheme)], pa.int32()))


@given(st.data(), rules, st.sampled_from(LAYOUTS), st.sampled_from(INDEX_TYPES))
def test_dictionaries(data, scheme, layout, index_type):
    chunks, keys = [], []
    for values in data.draw(st.lists(key_lists.filter(len), min_size=1, max_size=3)):
        indices = data.draw(st.lists(st.none() | st.integers(0, len(values) - 1)))
        dictionary = pa.array(["cut off", *values], pa.string()).cast(layout)[1:]
        column = pa.DictionaryArray.from_arrays(pa.array(indices, index_type), dictionary)
        chunks += [column[:3], column[3:]]
        keys += [None if index is None else values[index] for index in indices]
    assert kpart.partition_many(pa.chunked_array(chunks), 1000, scheme).to_pylist() == one_by_one(
        keys, scheme
    )


@given(key_lists, rules, st.sampled_from([pl.String, pl.Binary, pl.Categorical]))
def test_polars(keys, scheme, dtype):
    series = pl.Series("id", keys, pl.String).cast(dtype)
    placed = kpart.partition_many(pl.concat([series[3:], series], rechunk=False), 1000, scheme)
    assert (placed.name, placed.dtype) == ("id", pl.Int32)
    assert placed.to_list() == one_by_one(keys[3:] + keys, scheme)


def test_polars_objects_are_placed_by_value():
    keys = [b"a", None, b"b"]
    assert kpart.partition_many(pl.Series(keys, dtype=pl.Object), 1000).to_list() == by_librdkafka(keys)


def test_views_over_many_buffers():
    keys = [b"%d" % number * 20 for number in range(10_000)]
    column = pa.array(keys, pa.binary_view())
    assert len(column.buffers()) > 4
    assert kpart.partition_many(column, 1000).to_pylist() == by_librdkafka(keys)


def test_fixed_size_and_null_columns():
    keys = [b"abc", b"def", None, b"ghi"]
    assert kpart.partition_many(pa.array(keys, pa.binary(3))[1:], 1000).to_pylist() == by_librdkafka(keys[1:])
    assert kpart.partition_many(pa.nulls(2), 1000).to_pylist() == [None, None]
    assert kpart.partition_many(pl.Series([None, None]), 1000).to_list() == [None, None]
    assert kpart.partition_many(pa.chunked_array([], pa.string()), 1000).to_pylist() == []


def test_unaligned_offsets():
    offsets = pa.py_buffer(b"\0" + array.array("i", [0, 2, 5]).tobytes())[1:]
    column = pa.Array.from_buffers(pa.binary(), 2, [None, offsets, pa.py_buffer(b"abcde")])
    assert kpart.partition_many(column, 1000).to_pylist() == by_librdkafka([b"ab", b"cde"])


def test_another_librarys_column():
    keys = [b"a", None, b"b"]
    placed = kpart.partition_many(Exporter(pa.array(keys).__arrow_c_array__), 1000)
    expected = by_librdkafka(keys)
    assert isinstance(placed, kpart.PartitionArray)
    assert list(placed) == pa.array(placed).to_pylist() == pl.Series(placed).to_list() == expected
    assert (len(placed), placed[1], placed[-1]) == (3, None, expected[-1])
    for index in 3, -4:
        with pytest.raises(IndexError):
            placed[index]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.array([1]), "key_type"),
        (pa.array([1]).dictionary_encode(), "key_type"),
        (pl.Series([1.5]), "rounded"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), "key_type"),
        (pa.table({"id": ["a"]}), "column of keys"),
        (pl.DataFrame({"id": ["a"]}), "column of keys"),
    ],
)
def test_columns_that_are_not_keys(column, cause):
    with pytest.raises(TypeError, match=cause):
        kpart.partition_many(column, 12)


def test_inconsistent_columns():
    offsets = pa.py_buffer(array.array("i", [0, 4, 2, 5]))
    backwards = pa.Array.from_buffers(pa.binary(), 3, [None, offsets, pa.py_buffer(b"abcde")])
    with pytest.raises(kpart.KpartError, match="offset 2"):
        kpart.partition_many(backwards, 12)
    for index in 1, -1, 2**32:
        stray = pa.DictionaryArray.from_arrays([index], ["a"], safe=False)
        with pytest.raises(kpart.KpartError, match="outside its dictionary"):
            kpart.partition_many(stray, 12)


def test_capsules_are_consumed_once():
    capsules = pa.array(["a"]).__arrow_c_array__()
    kpart.partition_many(Exporter(lambda: capsules), 12)
    with pytest.raises(kpart.KpartError, match="already consumed"):
        kpart.partition_many(Exporter(lambda: capsules), 12)


def test_the_column_is_released():
    before = pa.total_allocated_bytes()
    kpart.partition_many(pa.array(["key"] * 1000), 12)
    kpart.partition_many(pa.chunked_array([["key"] * 1000] * 2), 12)
    assert pa.total_allocated_bytes() <= before


def test_other_threads_run_during_a_batch():
    column = pa.repeat("key" * 20, 20_000)
    # Exporting may release the GIL too, so it is done beforehand, and only the batch calls can.
    exported = [column.__arrow_c_array__() for _ in range(2000)]
    go, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: (go.wait(), ran.set()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        while exported and not ran.is_set():
            kpart.partition_many(Exporter(exported.pop), 12, "sha1")
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()
