// kpart: same key, same partition, same order, in every language.
//
// Results. Zero or more is a partition, a scheme, a length, a count or success. KPART_UNKEYED is -1.
// Errors are below -1, and kpart_last_error() explains them.
//
// Keys. A key is `len` exact bytes. NULL with a length of 0 is the null key; any other pointer with a length
// of 0 is the empty key.
//
// Pointers. Each is NULL or valid for the length given, and an output overlaps no input. NULL where it has no
// meaning is an error. Names end in NUL. The library keeps no pointer after a call and never calls back.
// Strings that it returns are its own and last for good, unless a function says otherwise.
//
// Threads. Any thread may call any function, unless an object says otherwise.

#ifndef KPART_H
#define KPART_H

// Generated from bindings/c by `make c-header`. Do not edit.

#include <stddef.h>
#include <stdint.h>

// Success.
#define KPART_OK 0

// The key does not decide the partition. The same number as librdkafka's `RD_KAFKA_PARTITION_UA`.
#define KPART_UNKEYED -1

// A partition count is below 1.
#define KPART_ERROR_PARTITION_COUNT -2

// No scheme or client has this name or number.
#define KPART_ERROR_UNKNOWN_SCHEME -3

// No client has this name.
#define KPART_ERROR_UNKNOWN_CLIENT -4

// A batch's offsets decrease or lie outside its bytes.
#define KPART_ERROR_OFFSETS -5

// A value cannot be encoded as the requested kind of key.
#define KPART_ERROR_KEY -6

// Another argument is wrong: a NULL pointer, too small a buffer, a value out of range.
#define KPART_ERROR_ARGUMENT -7

// A fault in kpart, caught before it reached the caller.
#define KPART_ERROR_PANIC -8

// Places keyed records by a scheme, and deals unkeyed ones round-robin. Threads may share one.
typedef struct kpart_partitioner kpart_partitioner;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// What a result code means, in general. Never NULL.
const char *kpart_error_message(int32_t result);

// The cause of this thread's last error, or "" before the first. The string lasts until the thread's next
// error or its end.
const char *kpart_last_error(void);

// The library's version, such as "0.1.0".
const char *kpart_version(void);

// The number of the scheme with this name or, failing that, of the client or librdkafka mode. A client's
// number also carries what it does with null and empty keys. Numbers stay the same in every release.
int32_t kpart_scheme_from_name(const char *name);

// The same for clients and librdkafka modes alone. Here "murmur2" and "fnv1a" are librdkafka's modes, which
// hash a null key as empty.
int32_t kpart_scheme_from_client(const char *name);

// The name of a number's scheme: "crc32" for the client "librdkafka". NULL for an unknown number, and for a
// client that ignores the key.
const char *kpart_scheme_name(int32_t scheme);

// The schemes' names, the most widely used first. NULL past the last.
const char *kpart_list_schemes(size_t index);

// The names of the clients, tools and librdkafka modes. NULL past the last.
const char *kpart_list_clients(size_t index);

// How to make a client place keys as Java does, in one line. "" if it already does; NULL if it is unknown.
const char *kpart_client_fix(const char *name);

// A key's partition as Java places it, or KPART_UNKEYED for the null key.
int32_t kpart_murmur2_partition(const void *key, size_t len, int32_t partitions);

// A key's partition under "crc32", librdkafka's default hash, or KPART_UNKEYED for the null key.
int32_t kpart_crc32_partition(const void *key, size_t len, int32_t partitions);

// A key's partition as sarama places it, or KPART_UNKEYED for the null key.
int32_t kpart_fnv1a_partition(const void *key, size_t len, int32_t partitions);

// A key's partition under a number from kpart_scheme_from_name, or KPART_UNKEYED.
int32_t kpart_partition(int32_t scheme, const void *key, size_t len, int32_t partitions);

// MurmurHash2 with Kafka's seed, from 0 to 2^32-1, or an error.
int64_t kpart_murmur2(const void *bytes, size_t len);

// zlib's CRC-32, from 0 to 2^32-1, or an error.
int64_t kpart_crc32(const void *bytes, size_t len);

// 32-bit FNV-1a, from 0 to 2^32-1, or an error.
int64_t kpart_fnv1a(const void *bytes, size_t len);

// Stores a new partitioner in `*out`.
int32_t kpart_partitioner_new(int32_t scheme, struct kpart_partitioner **out);

// A record's partition, never KPART_UNKEYED. Unkeyed records go to the `available` partitions, or to all if
// none is given. A key keeps its partition whether that is available or not.
int32_t kpart_partitioner_partition(const struct kpart_partitioner *partitioner,
                                    const void *key,
                                    size_t len,
                                    int32_t partitions,
                                    const int32_t *available,
                                    size_t available_count);

// Frees a partitioner. NULL is allowed.
void kpart_partitioner_free(struct kpart_partitioner *partitioner);

// Places `count` keys in Arrow's layout: key i runs from `bytes + offsets[i]` to `bytes + offsets[i + 1]`,
// so there are `count + 1` offsets. `out[i]` becomes its partition or KPART_UNKEYED.
int32_t kpart_partition_many(int32_t scheme,
                             const uint8_t *bytes,
                             size_t bytes_len,
                             const int32_t *offsets,
                             size_t count,
                             int32_t partitions,
                             int32_t *out);

// The same with Arrow's validity bitmap, or NULL: key i is null if bit `i % 8` of `validity[i / 8]` is clear.
int32_t kpart_partition_many_nullable(int32_t scheme,
                                      const uint8_t *bytes,
                                      size_t bytes_len,
                                      const int32_t *offsets,
                                      const uint8_t *validity,
                                      size_t count,
                                      int32_t partitions,
                                      int32_t *out);

// As kpart_partition_many_nullable, with 64-bit offsets.
int32_t kpart_partition_many_large(int32_t scheme,
                                   const uint8_t *bytes,
                                   size_t bytes_len,
                                   const int64_t *offsets,
                                   const uint8_t *validity,
                                   size_t count,
                                   int32_t partitions,
                                   int32_t *out);

// Writes a key as Java's ShortSerializer does, and returns its length, 2. A value that does not fit is refused.
int32_t kpart_key_int16(int64_t value,
                        uint8_t *out,
                        size_t capacity);

// The same as IntegerSerializer: 4 bytes.
int32_t kpart_key_int32(int64_t value, uint8_t *out, size_t capacity);

// The same as LongSerializer: 8 bytes.
int32_t kpart_key_int64(int64_t value, uint8_t *out, size_t capacity);

// The same as UUIDSerializer: 36 lower-case characters and no NUL, however `text` spells the UUID.
int32_t kpart_key_uuid(const char *text, size_t len, uint8_t *out, size_t capacity);

// The same as Schema Registry's serializers: a zero, the schema's id, then the payload, in `5 + len` bytes.
int32_t kpart_key_schema_registry(int64_t schema_id,
                                  const void *payload,
                                  size_t len,
                                  uint8_t *out,
                                  size_t capacity);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KPART_H */
