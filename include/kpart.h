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

// In place of a schema's id, for a key without Schema Registry's framing.
#define KPART_NO_SCHEMA_ID -1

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

// An option, a key type or a client's configuration is refused.
#define KPART_ERROR_OPTION -9

// Not a Kafka client. It stands for the application, and gets notices and the end of the run.
#define KPART_ROLE_APP 0

// Fetches and commits offsets. In the home cluster it is the group's member. It reads no records.
#define KPART_ROLE_GROUP 1

// Reads the partitions that it is told to, and is in no group.
#define KPART_ROLE_READER 2

// A reader for the records of parked keys.
#define KPART_ROLE_REREADER 3

// Asks about topics and the ends of logs. Its requests run side by side.
#define KPART_ROLE_PROBE 4

// Call the handler.
#define KPART_JOB_HANDLE 0

// Call the dead-letter handler.
#define KPART_JOB_DEAD_LETTER 1

// Call the handler for late records.
#define KPART_JOB_DIVERT 2

// Ask the sink for the next sequence number of the record's key.
#define KPART_JOB_LOOKUP 3

// The job's records are finished.
#define KPART_OUTCOME_DONE 0

// The call failed because of `cause`. The options decide when it is tried again.
#define KPART_OUTCOME_FAILED 1

// Try again after `number` milliseconds.
#define KPART_OUTCOME_RETRY_AFTER 2

// Give the record to the dead-letter handler now, because of `cause`.
#define KPART_OUTCOME_DEAD_LETTER 3

// A lookup's answer: `number` is next, or is -1 if the sink has none.
#define KPART_OUTCOME_NEXT 4

// The payloads of the job's records can be dropped.
#define KPART_COMPLETED_RELEASE 1

// A "handler_failed" notice will report this failure. Notices come in the order of the failures.
#define KPART_COMPLETED_TOLD 2

// The group gave this member `partitions`.
#define KPART_EVENT_ASSIGNED 0

// The group wants `partitions` back. Keep it waiting, and serve requests, until KPART_REQUEST_LET_GO.
#define KPART_EVENT_REVOKED 1

// `partitions` may have another owner already.
#define KPART_EVENT_LOST 2

// `partitions` answer the request `id`. `error` stands for every partition that is not listed.
#define KPART_EVENT_ANSWERED 3

// `leaders` and `topic_id`, or else `error`, answer the KPART_REQUEST_DESCRIBE `id`.
#define KPART_EVENT_DESCRIBED 4

// A reader has delivered everything before the offset of `partitions[0]`. With `at_end`, the log ends there.
#define KPART_EVENT_REACHED 5

// The client reported `error`, about `partitions[0]` if it says which.
#define KPART_EVENT_ERROR 6

// The user's function failed to give the number or stamp of the record at `partitions[0]`, because of `cause`.
#define KPART_EVENT_ORDER_UNREADABLE 7

// The client cannot be made, or refused a request that has no answer, because of `cause`.
#define KPART_EVENT_CLIENT_FAILED 8

// A function of the user's failed for good, because of `cause`.
#define KPART_EVENT_CALLBACK_FAILED 9

// The user asks to stop.
#define KPART_EVENT_STOP 10

// The user asks to start no more jobs of `partitions` or, if that is NULL, of any partition.
#define KPART_EVENT_PAUSE 11

// The user takes that back.
#define KPART_EVENT_RESUME 12

// Make the client, in place of any earlier one, with `settings` over the user's.
#define KPART_REQUEST_CONNECT 0

// Join the group, for `topics`.
#define KPART_REQUEST_SUBSCRIBE 1

// Get the group's stored offset and metadata of `partitions`, within `timeout_ms`. Answer `id`.
#define KPART_REQUEST_FETCH_COMMITS 2

// Commit the offset, leader epoch and metadata of `partitions`. Answer `id`.
#define KPART_REQUEST_COMMIT 3

// The scheduler has finished with the revoked partitions, so the rebalance may go on.
#define KPART_REQUEST_LET_GO 4

// Stop reading `stop`, and drop what was fetched of them. Then read `partitions`, each from its offset.
#define KPART_REQUEST_READ 5

// Get the leaders and id of `topics[0]`, within `timeout_ms`. Answer `id`.
#define KPART_REQUEST_DESCRIBE 6

// Get the first offset of `partitions`, or with `at_end` their end, within `timeout_ms`. Answer `id`.
#define KPART_REQUEST_LIST_OFFSETS 7

// Drop the payloads of `records`.
#define KPART_REQUEST_RELEASE 8

// `partitions[0]` is given up. Cancel its running handlers, if that is possible.
#define KPART_REQUEST_CANCEL 9

// Tell the user `notice`.
#define KPART_REQUEST_NOTIFY 10

// Close the client. Nothing follows.
#define KPART_REQUEST_CLOSE 11

// End the run when the clients have closed, or after `timeout_ms`. It has failed if `error_code` is not NULL.
#define KPART_REQUEST_STOPPED 12

// Cancel the running job `id`, which has had its "handler_timeout_ms".
#define KPART_REQUEST_TIME_OUT 13

// Call the user's hook for `partitions`, which were assigned. Answer `id` when it has ended.
#define KPART_REQUEST_HOOK_ASSIGNED 14

// The same for `partitions` that were given up.
#define KPART_REQUEST_HOOK_REVOKED 15

// The same for `partitions` that may have another owner already.
#define KPART_REQUEST_HOOK_LOST 16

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

// Keeps a producer's partition counts. It serves kpart's Go package, and may change in any release.
typedef struct kpart_router kpart_router;

// The state machine of an ordered consumer. docs/scheduler.md says when to make each call. `now` is Unix
// time in milliseconds, and an unknown offset or value is -1. Threads may share one.
typedef struct kpart_scheduler kpart_scheduler;

// One property of a cluster's librdkafka configuration.
typedef struct kpart_setting {
  uint32_t cluster;
  const char *name;
  const char *value;
} kpart_setting;

// One of a driver's clients.
typedef struct kpart_client {
  // A KPART_ROLE_ constant.
  int32_t role;
  // The home cluster is 0.
  uint32_t cluster;
} kpart_client;

// What the scheduler needs to know of a record. The payload stays with the caller.
typedef struct kpart_record {
  // -1 if the client does not say.
  int32_t leader_epoch;
  // -1 for the null key.
  int32_t key_len;
  // Where the key begins in the batch's `keys`.
  size_t key_start;
  // The length of the key from "key_header" or the user's key function, or -1. Without either, it is not
  // read.
  int32_t ordering_key_len;
  size_t ordering_key_start;
  // The bytes of its key, value and headers.
  size_t size;
  int64_t offset;
  // The record's own timestamp.
  int64_t timestamp;
  // The sequence number or timestamp to order by, or -1. Only resequencing reads it.
  int64_t order;
  // Any good hash of its value. Only ordering by sequence reads it, and `is_tombstone`.
  uint64_t digest;
  uint8_t is_tombstone;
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
  // How many records kpart_scheduler_batch gives. At 0, the job has only the record `id`.
  uint32_t batch_count;
} kpart_job;

// One record of a batch. The fields are as in a job.
typedef struct kpart_job_record {
  uint64_t id;
  uint32_t attempt;
  uint8_t late;
} kpart_job_record;

// An error as a client reported it.
typedef struct kpart_client_error {
  // Kafka's or librdkafka's code, or 0 for no error.
  int32_t code;
  // It may be NULL.
  const char *text;
} kpart_client_error;

// A partition, with whichever of the other fields its event or request mentions.
typedef struct kpart_partition_offset {
  const char *topic;
  int32_t partition;
  int32_t leader_epoch;
  int64_t offset;
  // In an event it may be NULL.
  const char *metadata;
  struct kpart_client_error error;
} kpart_partition_offset;

// Something that happened. Fields that its kind does not mention may be zero.
typedef struct kpart_event {
  // A KPART_EVENT_ constant.
  int32_t kind;
  uint8_t at_end;
  uint64_t id;
  const struct kpart_partition_offset *partitions;
  size_t partition_count;
  struct kpart_client_error error;
  // Each partition's leader, or -1.
  const int32_t *leaders;
  size_t leader_count;
  // NULL if the client does not give it.
  const char *topic_id;
  const char *cause;
} kpart_event;

// Something that the operator should know. What does not apply is NULL or -1.
typedef struct kpart_notice {
  const char *code;
  const char *text;
  // 1 if the notice is for information, and need not be logged as a warning.
  uint8_t routine;
  uint32_t cluster;
  const char *topic;
  int32_t partition;
  int64_t offset;
  const uint8_t *key;
  size_t key_len;
} kpart_notice;

// Something for a client to do. Fields that its kind does not mention are zero.
typedef struct kpart_request {
  // A KPART_REQUEST_ constant.
  int32_t kind;
  int32_t timeout_ms;
  uint64_t id;
  uint8_t at_end;
  // A log's end is before any open transaction.
  uint8_t committed_only;
  const struct kpart_partition_offset *partitions;
  size_t partition_count;
  const struct kpart_partition_offset *stop;
  size_t stop_count;
  const struct kpart_setting *settings;
  size_t setting_count;
  const char *const *topics;
  size_t topic_count;
  const uint64_t *records;
  size_t record_count;
  struct kpart_notice notice;
  const char *error_code;
  const char *error_text;
} kpart_request;

// A record for the resequencer. Fields without a comment are as in kpart_record.
typedef struct kpart_arrival {
  // Any number of the caller's choice.
  uint64_t id;
  // The source that the record came from: a number below the option "clusters".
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

// As kpart_partition_many, on the back end "avx512", "avx2" or "scalar". It is for tests and benchmarks:
// the other calls choose the fastest that the CPU runs.
int32_t kpart_partition_many_on(const char *backend,
                                int32_t scheme,
                                const uint8_t *bytes,
                                size_t bytes_len,
                                const int32_t *offsets,
                                size_t count,
                                int32_t partitions,
                                int32_t *out);

// Places `count` numbers, each encoded as by kpart_key_encode. `key_type` is "int16", "int32", "int64" or
// "text". `validity` is Arrow's bitmap, or NULL.
int32_t kpart_partition_many_int64(int32_t scheme,
                                   const char *key_type,
                                   int64_t schema_id,
                                   const int64_t *values,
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

// Writes the key that a producer makes of a value, as `kpart partition --key-type --schema-id` does, and
// returns its length, which is at most `len + 13`. `key_type` is "text", "hex", "base64", "int16", "int32",
// "int64" or "uuid", and NULL means "text". `schema_id` may be KPART_NO_SCHEMA_ID.
int32_t kpart_key_encode(const char *key_type,
                         int64_t schema_id,
                         const void *value,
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

// Frees options. NULL is allowed.
void kpart_options_free(struct kpart_options *options);

// Stores a new scheduler in `*out`. `settings` has the configuration of each of the option "clusters".
// Options and settings that would break the guarantee are refused.
int32_t kpart_scheduler_new(const struct kpart_options *options,
                            const char *const *topics,
                            size_t topic_count,
                            const struct kpart_setting *settings,
                            size_t setting_count,
                            struct kpart_scheduler **out);

// Frees a scheduler, once no thread uses it. NULL is allowed.
void kpart_scheduler_free(struct kpart_scheduler *scheduler);

// Writes up to `capacity` of the Kafka clients to run a loop for, and returns how many. There are at most
// three for each cluster, and one more.
int32_t kpart_scheduler_clients(const struct kpart_scheduler *scheduler,
                                struct kpart_client *clients,
                                size_t capacity);

// Returns the most records that `client` may poll for now. At 0 the client only waits. The poll or the wait
// must take no longer than `*wait_ms`.
int32_t kpart_scheduler_next_poll(struct kpart_scheduler *scheduler,
                                  struct kpart_client client,
                                  int64_t now,
                                  int32_t *wait_ms);

// Reports records that `client` has polled from one partition. `ids[i]` becomes the id to keep record i's
// payload under, or 0 to drop it. A batch with a bad record is refused whole.
int32_t kpart_scheduler_push(struct kpart_scheduler *scheduler,
                             struct kpart_client client,
                             const char *topic,
                             int32_t partition,
                             const struct kpart_record *records,
                             size_t count,
                             const void *keys,
                             size_t keys_len,
                             int64_t now,
                             uint64_t *ids);

// 1 if kpart_scheduler_take would give a job, or else 0.
int32_t kpart_scheduler_has_job(const struct kpart_scheduler *scheduler);

// Writes up to `capacity` jobs, and returns how many. At most "workers" jobs hold a worker at once.
int32_t kpart_scheduler_take(struct kpart_scheduler *scheduler,
                             int64_t now,
                             struct kpart_job *jobs,
                             size_t capacity);

// Writes up to `capacity` of a running job's records, in order, and returns how many.
int32_t kpart_scheduler_batch(const struct kpart_scheduler *scheduler,
                              uint64_t id,
                              struct kpart_job_record *records,
                              size_t capacity);

// A running job has returned a future, so its worker is free. Complete it when the future has ended.
int32_t kpart_scheduler_detach(struct kpart_scheduler *scheduler, uint64_t id);

// Reports a job's KPART_OUTCOME_, exactly once. Returns the sum of its KPART_COMPLETED_ flags. An id that is
// not running is refused. `cause` may be NULL.
int32_t kpart_scheduler_complete(struct kpart_scheduler *scheduler,
                                 uint64_t id,
                                 int32_t outcome,
                                 int64_t number,
                                 const char *cause,
                                 int64_t now);

// Reports what happened to `client`. What concerns a partition that is not assigned is ignored.
int32_t kpart_scheduler_handle(struct kpart_scheduler *scheduler,
                               struct kpart_client client,
                               const struct kpart_event *event,
                               int64_t now);

// The same for an event as JSON, which suits languages that reach C through a foreign interface.
int32_t kpart_scheduler_handle_json(struct kpart_scheduler *scheduler,
                                    struct kpart_client client,
                                    const char *event,
                                    int64_t now);

// Stores the next thing for `client` to do in `*out` and returns 1, or returns 0 if there is none. Its pointers
// last until that client's next request.
int32_t kpart_scheduler_next_request(struct kpart_scheduler *scheduler,
                                     struct kpart_client client,
                                     int64_t now,
                                     struct kpart_request *out);

// The same, with the request as JSON.
int32_t kpart_scheduler_next_request_json(struct kpart_scheduler *scheduler,
                                          struct kpart_client client,
                                          int64_t now,
                                          const char **out);

// Statistics as JSON. It lasts until the next statistics, health or metrics of `scheduler`. NULL after an error.
const char *kpart_scheduler_stats(struct kpart_scheduler *scheduler,
                                  int64_t now);

// Health as lines of text: "healthy" or "unhealthy", the state, and then each problem. The text lasts as long
// as that of kpart_scheduler_stats.
const char *kpart_scheduler_health(struct kpart_scheduler *scheduler, int64_t now);

// Prometheus metrics, as JSON that lasts as long as that of kpart_scheduler_stats. docs/scheduler.md has its
// fields.
const char *kpart_scheduler_metrics(struct kpart_scheduler *scheduler, int64_t now);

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

// KPART_OK, or KPART_ERROR_OPTION if librdkafka's setting `partitioner=mode` conflicts with the scheme.
int32_t kpart_check_partitioner(int32_t scheme, const char *mode);

// `options` is JSON.
int32_t kpart_router_new(int32_t scheme, const char *options, struct kpart_router **out);

// Makes a call that is given as JSON. `*out` becomes its result, which lasts until the next such call.
int32_t kpart_router_call(const struct kpart_router *router, const char *call, int64_t now, const char **out);

// Notes a keyed send to a topic. Returns 1 if the router then has a step to take, and otherwise 0.
int32_t kpart_router_watch(const struct kpart_router *router, const uint8_t *topic, size_t len, int64_t now);

// Frees a router. NULL is allowed.
void kpart_router_free(struct kpart_router *router);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KPART_H */
