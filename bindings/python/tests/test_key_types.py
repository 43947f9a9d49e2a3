"""key_type and schema_id, for one key and for columns. librdkafka's murmur2 gives the expected partitions."""

import struct
import uuid

import confluent_kafka
import kpart
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

N = 1000
IDS = [42, None, -1, 0, 32_767] * 500
LAYOUTS = {"int16": ">h", "int32": ">i", "int64": ">q"}
ONE = uuid.UUID(int=1)


def as_java(values, key_type, schema_id=None):
    frame = b"" if schema_id is None else struct.pack(">bi", 0, schema_id)

    def encode(value):
        return struct.pack(LAYOUTS[key_type], value) if key_type in LAYOUTS else str(value).encode()

    return [None if value is None else confluent_kafka.murmur2(frame + encode(value), N) for value in values]


def listed(column):
    return column if isinstance(column, list) else pa.chunked_array(pl.Series(column)).to_pylist()


COLUMNS = {
    "list": list,
    "digits": lambda ids: pa.array(ids).cast(pa.string()),
    "pyarrow": lambda ids: pa.array([7, 7, 7, *ids], pa.int16())[3:],
    "chunked": lambda ids: pa.chunked_array([ids[:3], ids[3:]], pa.int32()),
    "dictionary": lambda ids: pa.array(ids).dictionary_encode(),
    "polars": pl.Series,
    "pandas": lambda ids: pd.Series(ids, dtype="Int64"),
    "categorical": lambda ids: pd.Series(ids, dtype="Int64").astype("category"),
}


@pytest.mark.parametrize("schema_id", [None, 7])
@pytest.mark.parametrize("key_type", [*LAYOUTS, "text"])
@pytest.mark.parametrize("column", COLUMNS)
def test_numbers_are_placed_as_their_serializer_writes_them(column, key_type, schema_id):
    expected = as_java(IDS, key_type, schema_id)
    assert listed(kpart.partition_many(COLUMNS[column](IDS), N, "murmur2", key_type, schema_id)) == expected
    assert [kpart.partition(id_, N, key_type=key_type, schema_id=schema_id) for id_ in IDS[:5]] == expected[
        :5
    ]


def test_bytes_may_be_spelt_out_or_only_framed():
    [expected] = as_java([42], "text", 1)
    for value, key_type in ("3432", "hex"), ("NDI=", "BASE64"), (b"42", None), (bytearray(b"42"), "text"):
        assert kpart.partition(value, N, key_type=key_type, schema_id=1) == expected


def test_a_number_that_does_not_fit_is_refused_unless_it_is_text():
    largest = 2**64 - 1
    for column in [largest], pa.array([largest], pa.uint64()), np.array([largest], np.uint64):
        assert listed(kpart.partition_many(column, N, key_type="text")) == as_java([largest], "text")
        with pytest.raises(kpart.KpartError, match=str(largest)):
            kpart.partition_many(column, N, key_type="int64")


def uuid_columns():
    plain = pa.array([ONE.bytes, None], pa.uuid())
    return [
        [ONE, None],
        plain,
        pa.DictionaryArray.from_arrays(pa.array([0, None]), plain),
        pd.Series([ONE, None]),
        pd.Series([ONE, None], dtype="category"),
    ]


@pytest.mark.parametrize("column", uuid_columns())
def test_uuids_are_refused_or_encoded_as_asked(column):
    with pytest.raises(TypeError, match="key_type"):
        kpart.partition_many(column, N)
    assert (
        listed(kpart.partition_many(column, N, key_type="uuid"))
        == as_java([ONE, None], "uuid")
        == [330, None]
    )


@pytest.mark.parametrize("key_type", [None, "int64", "text"])
@pytest.mark.parametrize(
    "column",
    [
        np.array(["2026-01-01"], "datetime64[ns]"),
        np.array([1], "timedelta64[ns]"),
        pd.Series(pd.to_datetime(["2026-01-01"])),
        pd.Series(pd.to_datetime(["2026-01-01"]), dtype="category"),
        pd.Series(pd.period_range("2026-01", periods=1, freq="M")),
        pd.Series(pd.period_range("2026-01", periods=1, freq="M"), dtype="category"),
        pd.Series([42, None]),
        pl.Series([1]).cast(pl.Duration),
        pa.array([True]),
        [True],
        [42.0],
    ],
)
def test_a_type_with_no_one_encoding_is_refused(column, key_type):
    with pytest.raises(TypeError):
        kpart.partition_many(column, N, key_type=key_type)


def test_pandas_gets_nullable_integers_on_its_own_index():
    orders = pd.DataFrame({"customer": ["42", None, "abc"]}, index=[5, 5, 1])
    orders["partition"] = kpart.partition_many(orders["customer"], 12)
    assert orders["partition"].dtype == "Int32"
    assert orders["partition"].tolist() == [4, pd.NA, 3]
    orders.loc[1, "partition"] = 0


def test_a_polars_expression_gives_an_expression():
    placed = kpart.partition_many(pl.col("id"), N, key_type="int64", schema_id=7)
    query = pl.LazyFrame({"id": IDS}).with_columns(partition=placed)
    assert query.collect_schema()["partition"] == pl.Int32
    for engine in "in-memory", "streaming":
        assert query.collect(engine=engine)["partition"].to_list() == as_java(IDS, "int64", 7)


@pytest.mark.parametrize("keys", [[], pa.array([], pa.string()), pl.col("id")])
def test_a_bad_format_is_refused_before_any_key(keys):
    with pytest.raises(kpart.KpartError, match="the types are text, hex"):
        kpart.partition_many(keys, N, key_type="int63")
    with pytest.raises(kpart.KpartError, match="schema id"):
        kpart.partition_many(keys, N, schema_id=-1)
    with pytest.raises(TypeError, match="schema_id"):
        kpart.partition_many(keys, N, schema_id=True)
