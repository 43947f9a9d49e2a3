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
// Threads. Any thread may call any function. An object must not be used during or after its `_free`.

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

// An ordered consumer's option, or a client's configuration, is refused.
#define KPART_ERROR_OPTION -9

// The client whose group decides the assignment.
#define KPART_ROLE_HOME 0

// The client of another cluster.
#define KPART_ROLE_FOLLOWER 1

// The client that reads parked keys again.
#define KPART_ROLE_REREADER 2

// Call the handler.
#define KPART_JOB_HANDLE 0

// Call the dead-letter handler.
#define KPART_JOB_DEAD_LETTER 1

// Call the handler for late records.
#define KPART_JOB_DIVERT 2

// The record is finished.
#define KPART_OUTCOME_DONE 0

// The handler failed. The options decide when it is tried again.
#define KPART_OUTCOME_FAILED 1

// Try again after `retry_after_ms`.
#define KPART_OUTCOME_RETRY_AFTER 2

// Give the record to the dead-letter handler now.
#define KPART_OUTCOME_DEAD_LETTER 3

// Outside the home cluster, assign `source` at `offset`. In any cluster, then set its epoch to `id`.
#define KPART_ACTION_ASSIGN 0

// Outside the home cluster, unassign `source`.
#define KPART_ACTION_UNASSIGN 1

// Seek `source` to `offset`, then set its cluster's epoch to `id`.
#define KPART_ACTION_SEEK 2

// Pause `source`.
#define KPART_ACTION_PAUSE 3

// Resume `source`.
#define KPART_ACTION_RESUME 4

// Commit `offset` with the metadata `text` for `source`, then call kpart_scheduler_committed with `id`.
#define KPART_ACTION_COMMIT 5

// Drop the payload `id`.
#define KPART_ACTION_RELEASE 6

// Assign `source` to the re-reader at `offset`, then set the re-reader's epoch to `id`.
#define KPART_ACTION_REREAD 7

// Remove `source` from the re-reader.
#define KPART_ACTION_STOP_REREAD 8

// Ask the broker for the first and end offsets of `source`, then call kpart_scheduler_bounds.
#define KPART_ACTION_QUERY_BOUNDS 9

// Ask the sink for the next sequence number of `key`, then call kpart_scheduler_expect with `id`.
#define KPART_ACTION_LOOKUP 10

// Tell the user: `code` is stable and `text` is a sentence.
#define KPART_ACTION_NOTICE 11

// As a notice, but the scheduler has begun to shut down.
#define KPART_ACTION_FATAL 12

// Close the clients. `id` is the number of handlers that still run.
#define KPART_ACTION_STOPPED 13

// The broker stored the commit.
#define KPART_COMMIT_STORED 0

// The commit failed.
#define KPART_COMMIT_FAILED 1

// The broker answered OFFSET_METADATA_TOO_LARGE.
#define KPART_COMMIT_METADATA_TOO_LARGE 2

// The record `id` is next.
#define KPART_OUTPUT_IN_ORDER 0

// The record `id` came too late for its place.
#define KPART_OUTPUT_LATE 1

// The record `id` repeats a sequence number.
#define KPART_OUTPUT_DUPLICATE 2

// The numbers of `key` from `from` up to, but without, `to` were given up.
#define KPART_OUTPUT_GAP 3

// Call kpart_resequencer_expect for `key`.
#define KPART_OUTPUT_LOOKUP 4

// The options of a scheduler or resequencer, which copies them.
typedef struct kpart_options kpart_options;

// Places keyed records by a scheme, and deals unkeyed ones round-robin. Threads may share one.
typedef struct kpart_partitioner kpart_partitioner;

// Orders one stream that arrives from several sources, and tracks no offsets. Threads may share one.
typedef struct kpart_resequencer kpart_resequencer;

// The state machine of an ordered consumer. docs/scheduler.md says when to make each call. `now` is Unix
// time in milliseconds, and an unknown offset or value is -1. Threads may share one.
typedef struct kpart_scheduler kpart_scheduler;

// One property of a librdkafka configuration.
typedef struct kpart_setting {
  const char *name;
  const char *value;
} kpart_setting;

// A partition of a topic in a cluster. Cluster 0 is the home cluster.
typedef struct kpart_source {
  uint32_t cluster;
  // A number from kpart_scheduler_topic.
  uint32_t topic;
  int32_t partition;
} kpart_source;

// What the scheduler needs to know of a record. The payload stays with the caller.
typedef struct kpart_record {
  struct kpart_source source;
  // -1 for the null key.
  int32_t key_len;
  // Where the key begins in the batch's `keys`.
  size_t key_start;
  // The bytes that the caller keeps for the record.
  size_t size;
  int64_t offset;
  // The record's own.
  int64_t timestamp;
  // The sequence number or timestamp to order by, or -1. Only resequencing reads it.
  int64_t order;
  // The reader's epoch when it fetched the record.
  uint64_t epoch;
} kpart_record;

// One call of a handler.
typedef struct kpart_job {
  // The record's id.
  uint64_t id;
  // A KPART_JOB_ constant.
  int32_t kind;
  // Counts from 1.
  uint32_t attempt;
  // 1 if resequencing could not put the record in its place.
  uint8_t late;
} kpart_job;

// Something for the driver to do. Its pointers last until the next kpart_scheduler_actions.
typedef struct kpart_action {
  // A KPART_ACTION_ constant, which says what the other fields mean.
  int32_t kind;
  struct kpart_source source;
  int64_t offset;
  uint64_t id;
  // Never NULL.
  const char *code;
  // Never NULL.
  const char *text;
  // NULL if there is no key.
  const uint8_t *key;
  size_t key_len;
} kpart_action;

// A record for the resequencer. Fields without a comment are as in kpart_record.
typedef struct kpart_arrival {
  // Any number of the caller's choice.
  uint64_t id;
  // Below the option "clusters".
  uint32_t source;
  int32_t key_len;
  size_t key_start;
  size_t size;
  int64_t timestamp;
  int64_t order;
} kpart_arrival;

// What the resequencer has decided. Each id comes out once.
typedef struct kpart_output {
  // A KPART_OUTPUT_ constant, which says what the other fields mean.
  int32_t kind;
  uint64_t id;
  int64_t from;
  int64_t to;
  // It lasts until the next kpart_resequencer_pop.
  const uint8_t *key;
  size_t key_len;
} kpart_output;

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

// Stores the default options in `*out`.
int32_t kpart_options_new(struct kpart_options **out);

// Sets one option from text, such as "workers" to "16". docs/ordering.md lists them.
int32_t kpart_options_set(struct kpart_options *options, const char *name, const char *value);

// An option's value as text, which lasts until the next such call on `options`. NULL after an error.
const char *kpart_options_get(struct kpart_options *options, const char *name);

// The sequence number or timestamp in a header's value, by the option "header_format". -1 if it is unreadable.
int64_t kpart_options_parse_header(const struct kpart_options *options,
                                   const void *bytes,
                                   size_t len);

// Refuses a configuration that would break the guarantee, or returns how many settings to lay over it for a
// KPART_ROLE_. `*out` points at them until the next such call on `options`.
int32_t kpart_options_librdkafka_settings(struct kpart_options *options,
                                          int32_t role,
                                          const struct kpart_setting *config,
                                          size_t count,
                                          const struct kpart_setting **out);

// Frees options. NULL is allowed.
void kpart_options_free(struct kpart_options *options);

// Refuses a topic whose partition counts differ between clusters. The home cluster's comes first, and a
// negative count is unknown.
int32_t kpart_check_partition_counts(const char *topic, const int32_t *counts, size_t clusters);

// Stores a new scheduler in `*out`. Options that contradict each other are refused.
int32_t kpart_scheduler_new(const struct kpart_options *options, struct kpart_scheduler **out);

// Frees a scheduler, once no thread uses it. NULL is allowed.
void kpart_scheduler_free(struct kpart_scheduler *scheduler);

// A topic's number. The same name always gives the same number.
int32_t kpart_scheduler_topic(struct kpart_scheduler *scheduler, const char *name);

// A number's topic, which lasts as long as the scheduler. NULL after an error.
const char *kpart_scheduler_topic_name(struct kpart_scheduler *scheduler, uint32_t topic);

// The home group assigned a partition, with this committed offset and metadata. `log_ends` has an entry for
// each cluster; without the home cluster's, the metadata is ignored.
int32_t kpart_scheduler_assign(struct kpart_scheduler *scheduler,
                               uint32_t topic,
                               int32_t partition,
                               int64_t committed,
                               const void *metadata,
                               size_t metadata_len,
                               const int64_t *log_ends,
                               size_t clusters,
                               int64_t now);

// The group takes a partition back. Serve actions until kpart_scheduler_revoking gives 0.
int32_t kpart_scheduler_revoke(struct kpart_scheduler *scheduler,
                               uint32_t topic,
                               int32_t partition,
                               int64_t now);

// How many revoked partitions still wait for a handler or for their last commit.
int64_t kpart_scheduler_revoking(const struct kpart_scheduler *scheduler);

// A partition is gone already. Nothing is committed for it.
int32_t kpart_scheduler_lose(struct kpart_scheduler *scheduler, uint32_t topic, int32_t partition);

// The client lost all of a cluster's brokers, or KPART_ACTION_QUERY_BOUNDS failed.
int32_t kpart_scheduler_cluster_down(struct kpart_scheduler *scheduler, uint32_t cluster, int64_t now);

// Begins to stop. Serve actions until KPART_ACTION_STOPPED.
int32_t kpart_scheduler_shutdown(struct kpart_scheduler *scheduler, int64_t now);

// Statistics as JSON, which lasts until the next such call on `scheduler`. NULL after an error.
const char *kpart_scheduler_stats(struct kpart_scheduler *scheduler, int64_t now);

// The most records to ask a cluster for in the next poll. At 0, do not poll it.
int64_t kpart_scheduler_room(const struct kpart_scheduler *scheduler, uint32_t cluster);

// Reports polled records. `ids[i]` becomes the id to keep record i's payload under, or 0 to drop it. A batch
// with a bad record is refused whole.
int32_t kpart_scheduler_push(struct kpart_scheduler *scheduler,
                             const struct kpart_record *records,
                             size_t count,
                             const void *keys,
                             size_t keys_len,
                             int64_t now,
                             uint64_t *ids);

// The client has delivered everything before `offset`. `at_end` is 1 for an end-of-partition event.
int32_t kpart_scheduler_position(struct kpart_scheduler *scheduler,
                                 struct kpart_source source,
                                 int64_t offset,
                                 uint8_t at_end,
                                 uint64_t epoch,
                                 int64_t now);

// A poll returned less than was asked for. Only this lets a quiet source count as idle.
int32_t kpart_scheduler_drained(struct kpart_scheduler *scheduler, uint32_t cluster, int64_t poll_began);

// As kpart_scheduler_room, for the re-reader of parked keys.
int64_t kpart_scheduler_reread_room(const struct kpart_scheduler *scheduler);

// As kpart_scheduler_push, for the re-reader.
int32_t kpart_scheduler_refill(struct kpart_scheduler *scheduler,
                               const struct kpart_record *records,
                               size_t count,
                               const void *keys,
                               size_t keys_len,
                               int64_t now,
                               uint64_t *ids);

// As kpart_scheduler_position, for the re-reader.
int32_t kpart_scheduler_refill_position(struct kpart_scheduler *scheduler,
                                        struct kpart_source source,
                                        int64_t offset,
                                        uint64_t epoch);

// How many jobs kpart_scheduler_take would give.
int64_t kpart_scheduler_ready(const struct kpart_scheduler *scheduler);

// Writes up to `capacity` jobs, and returns how many. At most "workers" jobs are out at once.
int32_t kpart_scheduler_take(struct kpart_scheduler *scheduler,
                             int64_t now,
                             struct kpart_job *jobs,
                             size_t capacity);

// Reports a job's KPART_OUTCOME_, exactly once. Returns 1 to drop the payload and 0 to keep it. An id that is
// not running is refused.
int32_t kpart_scheduler_complete(struct kpart_scheduler *scheduler,
                                 uint64_t id,
                                 int32_t outcome,
                                 int64_t retry_after_ms,
                                 int64_t now);

// Runs the timers, writes up to `capacity` actions and returns how many. Perform them in order, and call again
// until it returns 0.
int32_t kpart_scheduler_actions(struct kpart_scheduler *scheduler,
                                int64_t now,
                                struct kpart_action *actions,
                                size_t capacity);

// The latest time for the next kpart_scheduler_actions. Use it to bound a poll's timeout.
int64_t kpart_scheduler_deadline(const struct kpart_scheduler *scheduler);

// The answer to KPART_ACTION_COMMIT: a KPART_COMMIT_ constant.
int32_t kpart_scheduler_committed(struct kpart_scheduler *scheduler,
                                  uint64_t id,
                                  int32_t result,
                                  int64_t now);

// The answer to KPART_ACTION_QUERY_BOUNDS. It also marks the cluster as up.
int32_t kpart_scheduler_bounds(struct kpart_scheduler *scheduler,
                               struct kpart_source source,
                               int64_t log_start,
                               int64_t log_end,
                               int64_t now);

// The answer to KPART_ACTION_LOOKUP: the key's next sequence number, or -1 if the sink has none.
int32_t kpart_scheduler_expect(struct kpart_scheduler *scheduler, uint64_t id, int64_t next, int64_t now);

// Stores a new resequencer in `*out`. The option "order" must be set.
int32_t kpart_resequencer_new(const struct kpart_options *options, struct kpart_resequencer **out);

// Frees a resequencer, once no thread uses it. NULL is allowed.
void kpart_resequencer_free(struct kpart_resequencer *resequencer);

// Reports records as they arrive. A batch with a bad record is refused whole.
int32_t kpart_resequencer_push(struct kpart_resequencer *resequencer,
                               const struct kpart_arrival *arrivals,
                               size_t count,
                               const void *keys,
                               size_t keys_len,
                               int64_t now);

// Writes up to `capacity` outputs, and returns how many. Call again until it returns 0.
int32_t kpart_resequencer_pop(struct kpart_resequencer *resequencer,
                              int64_t now,
                              struct kpart_output *outputs,
                              size_t capacity);

// The answer to KPART_OUTPUT_LOOKUP: the key's next sequence number, or -1 if it is unknown.
int32_t kpart_resequencer_expect(struct kpart_resequencer *resequencer,
                                 const void *key,
                                 size_t len,
                                 int64_t next,
                                 int64_t now);

// A source is connected, not paused, and has nothing more to read. Repeat it while that holds.
int32_t kpart_resequencer_idle(struct kpart_resequencer *resequencer, uint32_t source, int64_t now);

// A source is unreachable (1), or back (0).
int32_t kpart_resequencer_set_down(struct kpart_resequencer *resequencer, uint32_t source, uint8_t down);

// 1 if a source runs ahead, else 0. Memory is bounded only if the caller then stops reading it.
int32_t kpart_resequencer_should_pause(const struct kpart_resequencer *resequencer, uint32_t source);

// When to call kpart_resequencer_idle and kpart_resequencer_pop again, or -1 if nothing waits on time.
int64_t kpart_resequencer_deadline(const struct kpart_resequencer *resequencer);

// Gives up waiting for all that is held, which kpart_resequencer_pop then hands out.
int32_t kpart_resequencer_flush(struct kpart_resequencer *resequencer);

// Statistics as JSON, which lasts until the next such call on `resequencer`. NULL after an error.
const char *kpart_resequencer_stats(struct kpart_resequencer *resequencer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KPART_H */
