<?php

/**
 * The kpart extension's API, for editors and static analysers. Do not load this file.
 *
 * No argument is coerced. A wrong type throws TypeError, and a wrong value throws KpartError.
 */

namespace Kpart;

/**
 * The partition that Java's producer picks, or null for a null key.
 *
 * @param int $n The topic's partition count, from 1 to 2^31-1.
 * @return ($key is null ? null : int)
 */
function murmur2_partition(?string $key, int $n): ?int
{
}

/**
 * The partition by CRC-32, as librdkafka reduces it, or null for a null key.
 *
 * @return ($key is null ? null : int)
 */
function crc32_partition(?string $key, int $n): ?int
{
}

/**
 * The partition that sarama picks, or null for a null key.
 *
 * @return ($key is null ? null : int)
 */
function fnv1a_partition(?string $key, int $n): ?int
{
}

/**
 * The partition by any scheme or client, or null where the key does not decide it.
 *
 * @param string|Client $scheme A scheme's or a client's name, or a client.
 * @param string|int|null $key An int needs a $keyType.
 * @param ?string $keyType How the producer turns the value into bytes: "text", "hex", "base64", "int16",
 *     "int32", "int64" or "uuid".
 * @param ?int $schemaId Puts Schema Registry's framing, with this id, before those bytes.
 */
function partition(mixed $key, int $n, mixed $scheme = 'murmur2', ?string $keyType = null, ?int $schemaId = null): ?int
{
}

/**
 * As partition(), for each element. The result has the same indexes in the same order.
 *
 * @template Index of array-key
 * @param array<Index, string|int|null> $keys
 * @param string|Client $scheme
 * @return array<Index, ?int>
 */
function partition_many(
    array $keys,
    int $n,
    mixed $scheme = 'murmur2',
    ?string $keyType = null,
    ?int $schemaId = null,
): array {
}

/** A scheme's unsigned 32-bit hash, before the reduction. sha1 has none, and is refused. */
function key_hash(string $key, string $scheme = 'murmur2'): int
{
}

/**
 * Every scheme's name, the most widely used first.
 *
 * @return list<string>
 */
function schemes(): array
{
}

/** A client, tool or librdkafka mode, by its name. */
function client(string $name): Client
{
}

/** @return list<Client> */
function clients(): array
{
}

/** As Java's StringSerializer. Text that is not UTF-8 is refused. */
function encode_text(string $value): string
{
}

/** As Java's ShortSerializer: two bytes, big-endian. */
function encode_short(int $value): string
{
}

/** As Java's IntegerSerializer: four bytes, big-endian. */
function encode_int(int $value): string
{
}

/** As Java's LongSerializer: eight bytes, big-endian. */
function encode_long(int $value): string
{
}

/** As Java's UUIDSerializer: 36 lower-case characters. */
function encode_uuid(string $value): string
{
}

/** As Schema Registry's serializers frame an encoded key: a zero, the schema's id, then the payload. */
function encode_schema_registry(int $id, string $payload): string
{
}

/** Places keyed records by a scheme, and deals unkeyed ones round-robin from the first choice on. */
final class Partitioner
{
    /** @param string|Client $scheme */
    public function __construct(mixed $scheme = 'murmur2')
    {
    }

    /** @param array<int> $available Where unkeyed records may go. Empty means every partition. */
    public function partition(?string $key, int $n, array $available = []): int
    {
    }
}

/** What a library, tool or librdkafka mode does by default. client() and clients() give these. */
final class Client
{
    public readonly string $name;
    /** "library", "tool" or "mode". */
    public readonly string $kind;
    /** The release that was checked. */
    public readonly ?string $version;
    /** "ran" or "read". */
    public readonly string $evidence;
    /** Null if it ignores the key. */
    public readonly ?string $scheme;
    public readonly bool $hashesNull;
    public readonly bool $hashesEmpty;
    /** How to make it agree with Java, or null if it does. */
    public readonly ?string $javaFix;
    /** @var list<string> */
    public readonly array $traps;

    /** Always throws. */
    public function __construct()
    {
    }
}

final class KpartError extends \ValueError
{
    /** The same in every language, such as "invalid_partition_count". */
    public string $errorCode;
}

namespace Kpart\Internal;

/** @internal It serves the package kpart/rdkafka. Options, calls and results are JSON. */
final class Router
{
    public function __construct(mixed $scheme, string $options)
    {
    }

    public function route(string $topic, ?string $key, int $partition): ?int
    {
    }

    public function admit(string $topic, ?string $key, int $partition): string
    {
    }

    public function refused(string $topic, ?string $key, int $partition, int $code): bool
    {
    }

    public function call(string $call): string
    {
    }
}
