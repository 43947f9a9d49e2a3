import array
import ctypes
import hashlib
import pickle
import subprocess
import sys
import uuid
import zlib

import confluent_kafka
import kafka.partitioner
import kpart
import pytest
from hypothesis import given
from hypothesis import strategies as st

counts = st.integers(1, 2**31 - 1)


@given(st.binary(max_size=300), counts)
def test_agrees_with_the_installed_clients(key, n):
    assert kpart.murmur2_partition(key, n) == confluent_kafka.murmur2(key, n)
    assert kpart.crc32_partition(key, n) == confluent_kafka.consistent(key, n)
    assert kpart.fnv1a_partition(key, n) == confluent_kafka.fnv1a(key, n)
    assert kpart.key_hash(key) == kafka.partitioner.murmur2(key)
    assert kpart.key_hash(key, "crc32") == zlib.crc32(key)
    assert kpart.key_hash(key, "sha1") == int.from_bytes(hashlib.sha1(key).digest())


@given(st.text(), counts, st.sampled_from(kpart.SCHEMES))
def test_every_type_of_key_means_its_bytes(text, n, scheme):
    class Text(str): ...

    class Bytes(bytes): ...

    key = text.encode()
    strided = memoryview(bytes(byte for byte in key for _ in range(2)))[::2]
    spellings = [text, Text(text), Bytes(key), bytearray(key), strided, array.array("b", key)]
    expected = kpart.partition(key, n, scheme)
    assert [kpart.partition(spelling, n, scheme) for spelling in spellings] == [expected] * 6
    assert kpart.partition_many(iter(spellings), n, scheme) == [expected] * 6


@pytest.mark.parametrize("key", [42, 1.5, True, uuid.UUID(int=1), ctypes.c_uint8(4), array.array("i", [4])])
def test_a_value_that_is_not_bytes_points_to_the_encoders(key):
    with pytest.raises(TypeError, match="encode_long"):
        kpart.murmur2_partition(key, 12)


def test_a_lone_surrogate_is_refused():
    with pytest.raises(UnicodeEncodeError):
        kpart.murmur2_partition("\ud800", 12)


def test_a_count_is_an_integer():
    class Twelve:
        def __index__(self):
            return 12

    assert kpart.murmur2_partition(key="42", n=Twelve()) == 4
    for n in "12", 12.0, None, True:
        with pytest.raises(TypeError, match="partition count"):
            kpart.murmur2_partition("42", n)
    for n in 10**5000, -(2**63), 0:
        with pytest.raises(kpart.KpartError, match="partition count") as caught:
            kpart.murmur2_partition("42", n)
        assert caught.value.code == "invalid_partition_count"


def test_an_error_suggests_a_name_and_survives_pickling():
    with pytest.raises(ValueError, match='did you mean "murmur2"') as caught:
        kpart.partition("a", 1, "Murmur2")
    assert pickle.loads(pickle.dumps(caught.value)).code == "unknown_scheme"


def test_a_bad_key_in_a_list_is_located():
    with pytest.raises(TypeError, match="at index 2"):
        kpart.partition_many(["a", None, 3], 12)


@pytest.mark.parametrize("key", ["abc", b"abc"])
def test_one_key_is_not_a_batch(key):
    with pytest.raises(TypeError, match="collection of keys"):
        kpart.partition_many(key, 12)


def test_a_long_list():
    keys = [f"customer-{number}".encode() for number in range(20_000)]
    assert kpart.partition_many(keys, 12) == [confluent_kafka.murmur2(key, 12) for key in keys]


def test_a_uuid_object_is_encoded_as_its_text():
    text = "ee7c5aad-3eb8-4707-be04-ef823ea95d34"
    assert kpart.encode_uuid(uuid.UUID(text)) == text.encode()


def test_clients():
    librdkafka = kpart.client("librdkafka")
    assert (librdkafka.scheme, librdkafka.hashes_null, librdkafka.hashes_empty) == ("crc32", False, False)
    assert (librdkafka.kind, librdkafka.evidence) == ("library", "ran")
    assert "murmur2_random" in librdkafka.java_fix
    assert librdkafka.traps
    assert kpart.client("java").java_fix is None
    assert set(pickle.loads(pickle.dumps(kpart.clients()))) == set(kpart.clients()) >= {librdkafka}


def test_a_partitioner_deals_unkeyed_records_and_never_reroutes_a_key():
    partitioner = kpart.Partitioner("librdkafka")
    assert [partitioner.partition(key, 3) for key in (None, b"", None, b"")] == [0, 1, 2, 0]
    assert {partitioner.partition(None, 12, [5, 7]) for _ in range(4)} == {5, 7}
    assert kpart.Partitioner().partition("42", 12, available=[5, 7]) == 4
    with pytest.raises(kpart.KpartError, match="available partition 12"):
        partitioner.partition(None, 12, [12])


@pytest.mark.parametrize("scheme", ["crc32", kpart.client("murmur2")])
def test_a_partitioner_pickles(scheme):
    copy = pickle.loads(pickle.dumps(kpart.Partitioner(scheme)))
    assert copy.scheme == scheme
    assert copy.partition("42", 1000) == kpart.partition("42", 1000, scheme)


def test_every_public_name_is_documented():
    assert [name for name in kpart.__all__ if not getattr(kpart, name).__doc__] == []


def test_importing_loads_no_optional_package():
    script = "import sys, kpart; kpart.partition_many(['a'], 1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"confluent_kafka", "kafka", "aiokafka", "pyarrow", "polars"} & set(loaded)
