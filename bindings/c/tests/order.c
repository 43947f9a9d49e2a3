// The scheduler and resequencer through kpart.h: that every value crosses whole, and that bad calls are
// refused. Their logic is tested in core.
#include <kpart.h>
#include <string.h>

#include "check.h"

#define NOW INT64_C(1700000000000)
#define LATER (NOW + 60000)

// `texts` is names and values in turn, up to a NULL.
static kpart_options *options_from(const char *const *texts) {
    kpart_options *options = NULL;
    CHECK(kpart_options_new(&options) == KPART_OK);
    for (; *texts; texts += 2) {
        CHECK_AT(kpart_last_error(), kpart_options_set(options, texts[0], texts[1]) == KPART_OK);
    }
    return options;
}

#define OPTIONS(...) options_from((const char *const[]){__VA_ARGS__, NULL})

static const kpart_client APP = {KPART_ROLE_APP, 0}, GROUP = {KPART_ROLE_GROUP, 0},
                          READER = {KPART_ROLE_READER, 0}, REREADER = {KPART_ROLE_REREADER, 0},
                          PROBE = {KPART_ROLE_PROBE, 0};
static const char *const TOPICS[] = {"orders"};
static const kpart_setting CONFIG[] = {{0, "group.id", "g"},
                                       {0, "bootstrap.servers", "b"},
                                       {0, "enable.auto.commit", "true"},
                                       {1, "group.id", "g"}};

static kpart_request skip_to(kpart_scheduler *scheduler, kpart_client client, int32_t kind, int64_t now) {
    kpart_request request;
    do {
        CHECK(kpart_scheduler_next_request(scheduler, client, now, &request) == 1);
    } while (request.kind != kind);
    return request;
}

static void report(kpart_scheduler *scheduler, kpart_client client, int32_t kind, uint64_t id, int64_t offset,
                   const char *metadata) {
    const int32_t leader = 1;
    const kpart_partition_offset partition = {.topic = "orders", .offset = offset, .metadata = metadata};
    const kpart_event event = {.kind = kind,
                               .id = id,
                               .partitions = &partition,
                               .partition_count = 1,
                               .leaders = &leader,
                               .leader_count = 1,
                               .topic_id = "id"};
    CHECK_AT(kpart_last_error(), kpart_scheduler_handle(scheduler, client, &event, NOW) == KPART_OK);
}

// A scheduler that is about to read one partition, whose log holds offsets 0 to 99.
static kpart_scheduler *start(kpart_options *options, int64_t committed, const char *metadata) {
    kpart_scheduler *scheduler = NULL;
    CHECK_AT(kpart_last_error(), kpart_scheduler_new(options, TOPICS, 1, CONFIG, 2, &scheduler) == KPART_OK);
    kpart_options_free(options);
    CHECK(strcmp(skip_to(scheduler, GROUP, KPART_REQUEST_SUBSCRIBE, NOW).topics[0], "orders") == 0);
    report(scheduler, GROUP, KPART_EVENT_ASSIGNED, 0, -1, NULL);
    report(scheduler, PROBE, KPART_EVENT_DESCRIBED, skip_to(scheduler, PROBE, KPART_REQUEST_DESCRIBE, NOW).id,
           -1, NULL);
    report(scheduler, GROUP, KPART_EVENT_ANSWERED,
           skip_to(scheduler, GROUP, KPART_REQUEST_FETCH_COMMITS, NOW).id, committed, metadata);
    for (int edges = 0; edges < 2; edges++) {
        const kpart_request asked = skip_to(scheduler, PROBE, KPART_REQUEST_LIST_OFFSETS, NOW);
        CHECK(asked.committed_only && asked.timeout_ms > 0);
        report(scheduler, PROBE, KPART_EVENT_ANSWERED, asked.id, asked.at_end ? 100 : 0, NULL);
    }
    return scheduler;
}

static int64_t read_from(kpart_scheduler *scheduler, kpart_client client) {
    return skip_to(scheduler, client, KPART_REQUEST_READ, NOW + 1).partitions[0].offset;
}

// One record for each letter of `keys`, from `offset` on.
static void feed(kpart_scheduler *scheduler, kpart_client client, const char *keys, int64_t offset,
                 int64_t order, uint64_t *ids) {
    kpart_record records[8];
    const size_t count = strlen(keys);
    for (size_t index = 0; index < count; index++) {
        records[index] = (kpart_record){.key_len = 1,
                                        .key_start = index,
                                        .offset = offset + (int64_t)index,
                                        .leader_epoch = 7,
                                        .order = order};
    }
    CHECK(kpart_scheduler_push(scheduler, client, "orders", 0, records, count, keys, count, NOW, ids) ==
          KPART_OK);
}

static kpart_job take_one(kpart_scheduler *scheduler, int64_t now) {
    kpart_job job;
    CHECK(kpart_scheduler_take(scheduler, now, &job, 1) == 1);
    return job;
}

static int32_t complete(kpart_scheduler *scheduler, uint64_t id, int32_t outcome) {
    return kpart_scheduler_complete(scheduler, id, outcome, 5, "out of cheese", NOW);
}

static void keys_run_side_by_side_and_a_commit_survives_a_restart(void) {
    kpart_scheduler *first = start(OPTIONS("workers", "4"), 10, "");
    uint64_t ids[3];
    kpart_job jobs[4];
    int32_t wait_ms = 0;
    CHECK(read_from(first, READER) == 10 && kpart_scheduler_next_poll(first, READER, NOW, &wait_ms) >= 3 &&
          wait_ms > 0);
    feed(first, READER, "aab", 10, -1, ids);
    CHECK(kpart_scheduler_has_job(first) == 1 && kpart_scheduler_take(first, NOW, jobs, 4) == 2);
    CHECK(jobs[0].id == ids[0] && jobs[1].id == ids[2] && jobs[1].attempt == 1 && !jobs[1].late);
    CHECK(complete(first, ids[2], KPART_OUTCOME_DONE) == 1 &&
          strstr(kpart_scheduler_stats(first, NOW), "\"done\":1"));
    const kpart_partition_offset commit =
        skip_to(first, GROUP, KPART_REQUEST_COMMIT, NOW + 1500).partitions[0];
    CHECK(commit.offset == 10 && commit.leader_epoch == 7);

    kpart_scheduler *second = start(OPTIONS("workers", "4"), commit.offset, commit.metadata);
    CHECK(read_from(second, READER) == 12);
    feed(second, READER, "b", 12, -1, ids);
    CHECK(read_from(second, READER) == 10);
    feed(second, READER, "aab", 10, -1, ids);
    CHECK(ids[0] && ids[1] && !ids[2]);
    report(second, GROUP, KPART_EVENT_LOST, 0, -1, NULL);
    CHECK(skip_to(second, APP, KPART_REQUEST_RELEASE, NOW).record_count == 2);
    report(second, APP, KPART_EVENT_CALLBACK_FAILED, 0, -1, NULL);
    CHECK(strcmp(skip_to(second, APP, KPART_REQUEST_STOPPED, NOW).error_code, "callback_failed") == 0);
    kpart_scheduler_free(first);
    kpart_scheduler_free(second);
}

static void a_record_is_retried_and_then_dead_lettered(void) {
    kpart_scheduler *scheduler =
        start(OPTIONS("dead_letter_after", "1", "has_dead_letter", "true", "poison_wait_ms", "0"), 0, NULL);
    uint64_t id;
    read_from(scheduler, READER);
    feed(scheduler, READER, "a", 0, -1, &id);
    CHECK(complete(scheduler, take_one(scheduler, NOW).id, KPART_OUTCOME_RETRY_AFTER) == 0 &&
          kpart_scheduler_has_job(scheduler) == 0);
    CHECK(take_one(scheduler, NOW + 6).attempt == 2 &&
          complete(scheduler, id, KPART_OUTCOME_FAILED) == KPART_COMPLETED_TOLD);
    const kpart_notice notice = skip_to(scheduler, APP, KPART_REQUEST_NOTIFY, NOW).notice;
    CHECK(strcmp(notice.code, "handler_failed") == 0 && strstr(notice.text, "out of cheese"));
    CHECK(strcmp(notice.topic, "orders") == 0 && notice.offset == 0 && notice.key_len == 1 &&
          notice.key[0] == 'a');
    CHECK(take_one(scheduler, NOW).kind == KPART_JOB_DEAD_LETTER &&
          complete(scheduler, id, KPART_OUTCOME_DONE) == 1);
    kpart_scheduler_free(scheduler);
}

static void a_batch_is_listed_detached_and_paused(void) {
    kpart_scheduler *scheduler = start(OPTIONS("batch", "3", "workers", "1"), 0, NULL);
    uint64_t ids[5];
    kpart_job_record records[4];
    read_from(scheduler, READER);
    feed(scheduler, READER, "abacd", 0, -1, ids);
    const kpart_job job = take_one(scheduler, NOW);
    CHECK(job.batch_count == 3 && kpart_scheduler_batch(scheduler, job.id, records, 4) == 3);
    CHECK(records[1].id == ids[1] && records[2].id == ids[2] && records[2].attempt == 1);
    CHECK(kpart_scheduler_has_job(scheduler) == 0 && kpart_scheduler_detach(scheduler, job.id) == KPART_OK);
    CHECK(kpart_scheduler_has_job(scheduler) == 1 && kpart_scheduler_detach(scheduler, ids[3]) < 0);
    report(scheduler, APP, KPART_EVENT_PAUSE, 0, -1, NULL);
    CHECK(strcmp(kpart_scheduler_health(scheduler, NOW), "healthy\npaused") == 0);
    report(scheduler, APP, KPART_EVENT_RESUME, 0, -1, NULL);
    CHECK(take_one(scheduler, NOW).id == ids[3] && complete(scheduler, job.id, KPART_OUTCOME_DONE) == 1);
    CHECK(strstr(kpart_scheduler_metrics(scheduler, NOW), "kpart_consumer_lag_records"));
    kpart_scheduler_free(scheduler);
}

static void a_parked_key_is_read_again(void) {
    kpart_scheduler *scheduler = start(OPTIONS("max_per_key", "1"), 0, NULL);
    uint64_t ids[2];
    read_from(scheduler, READER);
    feed(scheduler, READER, "aa", 0, -1, ids);
    CHECK(!ids[1] && complete(scheduler, take_one(scheduler, NOW).id, KPART_OUTCOME_DONE) == 1);
    const kpart_request connect = skip_to(scheduler, REREADER, KPART_REQUEST_CONNECT, NOW + 2);
    CHECK(connect.setting_count > 1 && strcmp(connect.settings[0].value, "false") == 0 &&
          read_from(scheduler, REREADER) == 1);
    feed(scheduler, REREADER, "a", 1, -1, ids);
    CHECK(take_one(scheduler, NOW).id == ids[0]);
    kpart_scheduler_free(scheduler);
}

static void the_sink_is_asked_for_a_sequence_number(void) {
    kpart_scheduler *scheduler = start(OPTIONS("order", "sequence", "unknown_keys", "lookup"), 0, NULL);
    uint64_t id;
    read_from(scheduler, READER);
    feed(scheduler, READER, "a", 0, 5, &id);
    CHECK(take_one(scheduler, NOW).kind == KPART_JOB_LOOKUP &&
          complete(scheduler, id, KPART_OUTCOME_NEXT) == 0);
    CHECK(take_one(scheduler, NOW).kind == KPART_JOB_HANDLE);
    kpart_scheduler_free(scheduler);
}

static void bad_calls_are_refused(void) {
    kpart_scheduler *scheduler = start(OPTIONS("workers", "1"), 0, NULL);
    const kpart_record outside = {.key_len = 2};
    const kpart_event bare_error = {.kind = KPART_EVENT_ERROR}, unknown = {.kind = 99};
    const kpart_client stranger = {9, 0};
    uint64_t id;
    REFUSED(kpart_scheduler_push(scheduler, READER, "orders", 0, &outside, 1, "a", 1, NOW, &id),
            KPART_ERROR_ARGUMENT, "outside");
    REFUSED(kpart_scheduler_handle(scheduler, GROUP, &bare_error, NOW), KPART_ERROR_ARGUMENT,
            "needs an error");
    REFUSED(kpart_scheduler_handle(scheduler, GROUP, &unknown, NOW), KPART_ERROR_ARGUMENT, "KPART_EVENT_");
    REFUSED(kpart_scheduler_handle_json(scheduler, stranger, "{\"kind\":\"stop\"}", NOW),
            KPART_ERROR_ARGUMENT, "KPART_ROLE_");
    REFUSED(kpart_scheduler_handle_json(scheduler, APP, "{\"kind\":\"halt\"}", NOW), KPART_ERROR_ARGUMENT,
            "halt");
    REFUSED(kpart_scheduler_next_request(scheduler, APP, NOW, NULL), KPART_ERROR_ARGUMENT, "`out`");
    REFUSED(complete(scheduler, 1, KPART_OUTCOME_DONE), KPART_ERROR_ARGUMENT, "not running");
    REFUSED(complete(scheduler, 1, 99), KPART_ERROR_ARGUMENT, "KPART_OUTCOME_");
    const char *json = NULL;
    CHECK(kpart_scheduler_next_request_json(scheduler, READER, NOW, &json) == 1 &&
          strstr(json, "\"kind\":\"connect\""));
    kpart_client clients[8];
    CHECK(kpart_scheduler_clients(scheduler, clients, 8) == 4 && clients[3].role == KPART_ROLE_REREADER);
    kpart_scheduler_free(scheduler);
    kpart_scheduler_free(NULL);
    CHECK(kpart_scheduler_new(NULL, TOPICS, 1, CONFIG, 2, &scheduler) == KPART_ERROR_ARGUMENT && !scheduler);
}

static void options_and_settings_are_checked(void) {
    kpart_options *options = OPTIONS("header_format", "int32", "hot_keys", "park");
    kpart_scheduler *scheduler = NULL;
    REFUSED(kpart_scheduler_new(options, TOPICS, 1, CONFIG, 3, &scheduler), KPART_ERROR_OPTION,
            "enable.auto.commit");
    REFUSED(kpart_scheduler_new(options, TOPICS, 1, CONFIG, 4, &scheduler), KPART_ERROR_ARGUMENT, "cluster");
    REFUSED(kpart_options_set(options, "workers", "0"), KPART_ERROR_OPTION, "workers");
    REFUSED(kpart_options_set(options, NULL, "1"), KPART_ERROR_ARGUMENT, "`name`");
    CHECK(strcmp(kpart_options_get(options, "hot_keys"), "park") == 0 && !kpart_options_get(options, "?"));
    CHECK(kpart_options_parse_header(options, "\0\0\1\2", 4) == 258);
    CHECK(kpart_options_parse_header(options, NULL, 0) == -1);
    kpart_options_free(options);
}

static kpart_resequencer *resequencer_from(kpart_options *options) {
    kpart_resequencer *resequencer = NULL;
    CHECK_AT(kpart_last_error(), kpart_resequencer_new(options, &resequencer) == KPART_OK);
    kpart_options_free(options);
    return resequencer;
}

static void the_resequencer_orders_by_sequence(void) {
    kpart_resequencer *resequencer =
        resequencer_from(OPTIONS("order", "sequence", "unknown_keys", "lookup", "clusters", "2"));
    // The key is the empty one.
    const kpart_arrival arrivals[] = {{108, 1, 0, 0, 1, NOW, 8},
                                      {107, 0, 0, 0, 1, NOW, 7},
                                      {111, 0, 0, 0, 1, NOW, 11},
                                      {0, 2, 0, 0, 1, NOW, 1}};
    kpart_output out[4];
    REFUSED(kpart_resequencer_push(resequencer, arrivals, 4, NULL, 0, NOW), KPART_ERROR_ARGUMENT, "source 2");
    CHECK(kpart_resequencer_deadline(resequencer) == -1);
    CHECK(kpart_resequencer_push(resequencer, arrivals, 3, NULL, 0, NOW) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, NOW, out, 4) == 1);
    CHECK(out[0].kind == KPART_OUTPUT_LOOKUP && out[0].key && out[0].key_len == 0);
    CHECK(kpart_resequencer_expect(resequencer, "", 0, 7, NOW) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, NOW, out, 4) == 2);
    CHECK(out[0].kind == KPART_OUTPUT_IN_ORDER && out[0].id == 107 && out[1].id == 108);

    CHECK(kpart_resequencer_push(resequencer, arrivals, 1, NULL, 0, NOW) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, NOW, out, 4) == 1 && out[0].kind == KPART_OUTPUT_DUPLICATE);
    CHECK(kpart_resequencer_deadline(resequencer) > NOW && kpart_resequencer_flush(resequencer) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, NOW, out, 4) == 2);
    CHECK(out[0].kind == KPART_OUTPUT_GAP && out[0].from == 9 && out[0].to == 11 && out[1].id == 111);
    CHECK(strstr(kpart_resequencer_stats(resequencer), "\"gaps\":1"));
    kpart_resequencer_free(resequencer);
}

static void the_resequencer_orders_by_timestamp(void) {
    kpart_resequencer *resequencer = resequencer_from(OPTIONS("order", "timestamp", "clusters", "2"));
    const kpart_arrival arrivals[] = {
        {2, 0, 1, 0, 1, NOW, NOW}, {1, 1, 1, 0, 1, NOW - 5, NOW - 5}, {3, 1, 1, 0, 1, NOW - 9, NOW - 9}};
    kpart_output out[4];
    CHECK(kpart_resequencer_push(resequencer, arrivals, 2, "k", 1, NOW) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, NOW, out, 4) == 0);
    CHECK(kpart_resequencer_should_pause(resequencer, 1) == 0);
    CHECK(kpart_resequencer_set_down(resequencer, 1, 0) == KPART_OK);
    CHECK(kpart_resequencer_idle(resequencer, 0, LATER) == KPART_OK);
    CHECK(kpart_resequencer_idle(resequencer, 1, LATER) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, LATER, out, 4) == 2 && out[0].id == 1 && out[1].id == 2);
    CHECK(kpart_resequencer_push(resequencer, arrivals + 2, 1, "k", 1, LATER) == KPART_OK);
    CHECK(kpart_resequencer_pop(resequencer, LATER, out, 4) == 1 && out[0].kind == KPART_OUTPUT_LATE);
    REFUSED(kpart_resequencer_idle(resequencer, 2, NOW), KPART_ERROR_ARGUMENT, "source 2");
    REFUSED(kpart_resequencer_flush(NULL), KPART_ERROR_ARGUMENT, "`resequencer` is NULL");
    kpart_resequencer_free(resequencer);
}

int main(void) {
    keys_run_side_by_side_and_a_commit_survives_a_restart();
    a_record_is_retried_and_then_dead_lettered();
    a_batch_is_listed_detached_and_paused();
    a_parked_key_is_read_again();
    the_sink_is_asked_for_a_sequence_number();
    bad_calls_are_refused();
    options_and_settings_are_checked();
    the_resequencer_orders_by_sequence();
    the_resequencer_orders_by_timestamp();
    return 0;
}
