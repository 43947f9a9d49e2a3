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

// A scheduler that owns one partition.
typedef struct {
    kpart_scheduler *scheduler;
    kpart_source source;
    uint64_t epoch;
} Consumer;

static kpart_action skip_to(const Consumer *consumer, int32_t kind, int64_t now) {
    kpart_action action;
    do {
        CHECK(kpart_scheduler_actions(consumer->scheduler, now, &action, 1) == 1);
        CHECK(action.code && action.text);
    } while (action.kind != kind);
    return action;
}

static Consumer start(kpart_options *options, int64_t committed, const char *metadata) {
    Consumer consumer = {NULL, {0, 1, 7}, 0};
    const int64_t log_end = 1000;
    CHECK_AT(kpart_last_error(), kpart_scheduler_new(options, &consumer.scheduler) == KPART_OK);
    kpart_options_free(options);
    CHECK(kpart_scheduler_topic(consumer.scheduler, "another") == 0);
    CHECK(kpart_scheduler_topic(consumer.scheduler, "orders") == 1);
    CHECK(kpart_scheduler_assign(consumer.scheduler, 1, 7, committed, metadata, strlen(metadata), &log_end, 1,
                                 NOW) == KPART_OK);
    const kpart_action assign = skip_to(&consumer, KPART_ACTION_ASSIGN, NOW);
    CHECK(assign.source.cluster == 0 && assign.source.topic == 1 && assign.source.partition == 7);
    consumer.epoch = assign.id;
    return consumer;
}

// One record for each character of `keys`, where '-' is the null key.
static void feed(const Consumer *consumer, int again, const char *keys, int64_t offset, int64_t order,
                 uint64_t *ids) {
    kpart_record records[16];
    const size_t count = strlen(keys);
    for (size_t i = 0; i < count; i++) {
        records[i] =
            (kpart_record){consumer->source, keys[i] == '-' ? -1 : 1, i, 100, offset + (int64_t)i, NOW, order,
                           consumer->epoch};
    }
    CHECK((again ? kpart_scheduler_refill : kpart_scheduler_push)(consumer->scheduler, records, count, keys,
                                                                  count, NOW, ids) == KPART_OK);
}

static kpart_job take_one(const Consumer *consumer, int64_t now) {
    kpart_job job;
    CHECK(kpart_scheduler_take(consumer->scheduler, now, &job, 1) == 1);
    return job;
}

static int32_t complete(const Consumer *consumer, uint64_t id, int32_t outcome) {
    return kpart_scheduler_complete(consumer->scheduler, id, outcome, 0, NOW);
}

static void keys_run_side_by_side_and_a_commit_survives_a_restart(void) {
    Consumer first = start(OPTIONS("workers", "8"), 10, "");
    uint64_t ids[5];
    kpart_job jobs[8];
    CHECK(kpart_scheduler_room(first.scheduler, 0) > 0);
    feed(&first, 0, "aab--", 10, -1, ids);
    CHECK(kpart_scheduler_ready(first.scheduler) == 4);
    CHECK(kpart_scheduler_take(first.scheduler, NOW, jobs, 8) == 4);
    CHECK(jobs[0].id == ids[0] && jobs[0].kind == KPART_JOB_HANDLE && jobs[0].attempt == 1 && !jobs[0].late);
    CHECK(strstr(kpart_scheduler_stats(first.scheduler, NOW), "\"running\":4"));
    for (int i = 2; i < 5; i++) {
        CHECK(complete(&first, ids[i], KPART_OUTCOME_DONE) == 1);
    }
    CHECK(complete(&first, ids[0], KPART_OUTCOME_DONE) == 1);

    CHECK(kpart_scheduler_revoke(first.scheduler, 1, 7, NOW) == KPART_OK);
    const kpart_action commit = skip_to(&first, KPART_ACTION_COMMIT, NOW);
    CHECK(commit.offset == 11 && kpart_scheduler_revoking(first.scheduler) == 1);
    Consumer second = start(OPTIONS("workers", "8"), commit.offset, commit.text);
    CHECK(kpart_scheduler_committed(first.scheduler, commit.id, KPART_COMMIT_STORED, NOW) == KPART_OK);
    CHECK(kpart_scheduler_shutdown(first.scheduler, NOW) == KPART_OK);
    CHECK(skip_to(&first, KPART_ACTION_STOPPED, NOW).id == 0);
    CHECK(kpart_scheduler_revoking(first.scheduler) == 0);

    feed(&second, 0, "ab", 11, -1, ids);
    CHECK(ids[0] != 0 && ids[1] == 0);
    CHECK(kpart_scheduler_lose(second.scheduler, 1, 7) == KPART_OK);
    CHECK(skip_to(&second, KPART_ACTION_RELEASE, NOW).id == ids[0]);
    kpart_scheduler_free(first.scheduler);
    kpart_scheduler_free(second.scheduler);
}

static void a_record_is_retried_and_then_dead_lettered(void) {
    Consumer consumer = start(OPTIONS("dead_letter_after", "9"), 0, "");
    uint64_t id;
    kpart_job job;
    kpart_action actions[8];
    feed(&consumer, 0, "a", 0, -1, &id);
    CHECK(take_one(&consumer, NOW).id == id);
    CHECK(kpart_scheduler_complete(consumer.scheduler, id, KPART_OUTCOME_RETRY_AFTER, 50, NOW) == 0);
    CHECK(kpart_scheduler_deadline(consumer.scheduler) <= NOW + 50);
    CHECK(kpart_scheduler_take(consumer.scheduler, NOW + 49, &job, 1) == 0);
    CHECK(kpart_scheduler_actions(consumer.scheduler, NOW + 50, actions, 8) >= 0);
    CHECK(take_one(&consumer, NOW + 50).attempt == 2);
    CHECK(complete(&consumer, id, KPART_OUTCOME_DEAD_LETTER) == 0);
    CHECK(take_one(&consumer, NOW + 50).kind == KPART_JOB_DEAD_LETTER);
    CHECK(complete(&consumer, id, KPART_OUTCOME_DONE) == 1);
    const kpart_action notice = skip_to(&consumer, KPART_ACTION_NOTICE, NOW + 50);
    CHECK(strcmp(notice.code, "dead_letter") == 0 && *notice.text && notice.key_len == 1 &&
          *notice.key == 'a');

    CHECK(kpart_scheduler_position(consumer.scheduler, consumer.source, 3, 1, consumer.epoch, NOW) ==
          KPART_OK);
    CHECK(skip_to(&consumer, KPART_ACTION_COMMIT, LATER).offset == 3);
    kpart_scheduler_free(consumer.scheduler);
}

static void a_parked_key_is_read_again(void) {
    Consumer consumer = start(OPTIONS("hot_keys", "park", "max_per_key", "2"), 0, "");
    uint64_t ids[4];
    feed(&consumer, 0, "hhhh", 0, -1, ids);
    CHECK(ids[1] != 0 && ids[2] == 0 && kpart_scheduler_reread_room(consumer.scheduler) == 0);
    for (int i = 0; i < 2; i++) {
        CHECK(complete(&consumer, take_one(&consumer, NOW).id, KPART_OUTCOME_DONE) == 1);
    }
    const kpart_action reread = skip_to(&consumer, KPART_ACTION_REREAD, NOW + 100);
    CHECK(reread.offset == 2 && kpart_scheduler_reread_room(consumer.scheduler) > 0);
    consumer.epoch = reread.id;
    feed(&consumer, 1, "hh", 2, -1, ids);
    CHECK(kpart_scheduler_refill_position(consumer.scheduler, consumer.source, 4, reread.id) == KPART_OK);
    CHECK(take_one(&consumer, NOW + 100).id == ids[0]);
    skip_to(&consumer, KPART_ACTION_STOP_REREAD, NOW + 200);
    kpart_scheduler_free(consumer.scheduler);
}

static void the_sink_is_asked_for_a_sequence_number(void) {
    Consumer consumer = start(OPTIONS("order", "sequence", "unknown_keys", "lookup"), 0, "");
    uint64_t id;
    feed(&consumer, 0, "k", 0, 5, &id);
    const kpart_action lookup = skip_to(&consumer, KPART_ACTION_LOOKUP, NOW);
    CHECK(lookup.key_len == 1 && *lookup.key == 'k' && kpart_scheduler_ready(consumer.scheduler) == 0);
    CHECK(kpart_scheduler_expect(consumer.scheduler, lookup.id, 5, NOW) == KPART_OK);
    CHECK(take_one(&consumer, NOW).id == id);
    kpart_scheduler_free(consumer.scheduler);
}

static void bad_calls_are_refused_and_stale_ones_ignored(void) {
    Consumer consumer = start(OPTIONS("workers", "1"), 0, "");
    kpart_scheduler *scheduler = consumer.scheduler;
    kpart_record records[] = {{consumer.source, 1, 0, 1, 0, NOW, -1, consumer.epoch},
                              {consumer.source, 1, SIZE_MAX, 1, 1, NOW, -1, consumer.epoch}};
    uint64_t ids[2];
    REFUSED(kpart_scheduler_push(scheduler, records, 2, "k", 1, NOW, ids), KPART_ERROR_ARGUMENT, "record 1");
    CHECK(kpart_scheduler_ready(scheduler) == 0);
    REFUSED(kpart_scheduler_push(scheduler, NULL, 1, "k", 1, NOW, ids), KPART_ERROR_ARGUMENT, "`records`");
    REFUSED(kpart_scheduler_push(scheduler, records, 1, NULL, 1, NOW, ids), KPART_ERROR_ARGUMENT, "`keys`");
    REFUSED(kpart_scheduler_push(scheduler, records, 1, "k", 1, NOW, NULL), KPART_ERROR_ARGUMENT, "`ids`");
    REFUSED(kpart_scheduler_take(scheduler, NOW, NULL, 1), KPART_ERROR_ARGUMENT, "`jobs`");
    REFUSED(kpart_scheduler_actions(scheduler, NOW, NULL, 1), KPART_ERROR_ARGUMENT, "`actions`");
    REFUSED(kpart_scheduler_room(NULL, 0), KPART_ERROR_ARGUMENT, "`scheduler` is NULL");
    REFUSED(kpart_scheduler_assign(scheduler, 9, 0, -1, NULL, 0, NULL, 0, NOW), KPART_ERROR_ARGUMENT,
            "9 is not");
    REFUSED(complete(&consumer, 1, 99), KPART_ERROR_ARGUMENT, "KPART_OUTCOME_");
    REFUSED(complete(&consumer, UINT64_MAX, KPART_OUTCOME_DONE), KPART_ERROR_ARGUMENT, "running");
    REFUSED(kpart_scheduler_committed(scheduler, 1, 99, NOW), KPART_ERROR_ARGUMENT, "KPART_COMMIT_");
    CHECK(!kpart_scheduler_topic_name(scheduler, 9) && !kpart_scheduler_stats(NULL, NOW));
    CHECK(strcmp(kpart_scheduler_topic_name(scheduler, 1), "orders") == 0);

    const kpart_source nowhere = {UINT32_MAX, UINT32_MAX, -5};
    records[0].source = nowhere;
    records[1] = (kpart_record){consumer.source, -1, 0, 1, 1, NOW, -1, consumer.epoch - 1};
    CHECK(kpart_scheduler_push(scheduler, records, 2, "k", 1, NOW, ids) == KPART_OK && !ids[0] && !ids[1]);
    CHECK(kpart_scheduler_position(scheduler, nowhere, 5, 1, 0, NOW) == KPART_OK);
    CHECK(kpart_scheduler_refill_position(scheduler, nowhere, 5, 0) == KPART_OK);
    CHECK(kpart_scheduler_bounds(scheduler, nowhere, 0, 5, NOW) == KPART_OK);
    CHECK(kpart_scheduler_drained(scheduler, UINT32_MAX, NOW) == KPART_OK);
    CHECK(kpart_scheduler_cluster_down(scheduler, UINT32_MAX, NOW) == KPART_OK);
    CHECK(kpart_scheduler_revoke(scheduler, 9, 0, NOW) == KPART_OK);
    CHECK(kpart_scheduler_lose(scheduler, 9, 0) == KPART_OK);
    CHECK(kpart_scheduler_committed(scheduler, UINT64_MAX, KPART_COMMIT_STORED, NOW) == KPART_OK);
    CHECK(kpart_scheduler_expect(scheduler, UINT64_MAX, 1, NOW) == KPART_OK);

    // The stale record is fetched again.
    consumer.epoch = skip_to(&consumer, KPART_ACTION_SEEK, NOW).id;
    feed(&consumer, 0, "k", 0, -1, ids);
    CHECK(complete(&consumer, take_one(&consumer, NOW).id, KPART_OUTCOME_DONE) == 1);
    REFUSED(complete(&consumer, ids[0], KPART_OUTCOME_DONE), KPART_ERROR_ARGUMENT, "running");
    kpart_scheduler_free(scheduler);
    kpart_scheduler_free(NULL);
    CHECK(kpart_scheduler_new(NULL, &scheduler) == KPART_ERROR_ARGUMENT && !scheduler);
}

static void options_and_settings_are_checked(void) {
    kpart_options *options = OPTIONS("header_format", "int32", "hot_keys", "park", "clusters", "2");
    kpart_scheduler *scheduler = NULL;
    REFUSED(kpart_scheduler_new(options, &scheduler), KPART_ERROR_OPTION, "park");
    REFUSED(kpart_options_set(options, "workers", "0"), KPART_ERROR_OPTION, "workers");
    REFUSED(kpart_options_set(options, NULL, "1"), KPART_ERROR_ARGUMENT, "`name`");
    CHECK(strcmp(kpart_options_get(options, "hot_keys"), "park") == 0 && !kpart_options_get(options, "?"));
    CHECK(kpart_options_parse_header(options, "\0\0\1\2", 4) == 258);
    CHECK(kpart_options_parse_header(options, NULL, 0) == -1);

    const kpart_setting config[] = {
        {"group.id", "g"}, {"bootstrap.servers", "b"}, {"enable.auto.commit", "true"}};
    const kpart_setting *needed = NULL;
    REFUSED(kpart_options_librdkafka_settings(options, KPART_ROLE_HOME, config, 3, &needed),
            KPART_ERROR_OPTION, "enable.auto.commit");
    REFUSED(kpart_options_librdkafka_settings(options, 3, config, 2, &needed), KPART_ERROR_ARGUMENT, "ROLE");
    int32_t count = kpart_options_librdkafka_settings(options, KPART_ROLE_HOME, config, 2, &needed);
    while (count > 0 && strcmp(needed[count - 1].name, "enable.auto.commit") != 0) {
        count--;
    }
    CHECK(count > 0 && strcmp(needed[count - 1].value, "false") == 0);
    kpart_options_free(options);

    const int32_t counts[] = {12, -1, 6};
    CHECK(kpart_check_partition_counts("orders", counts, 2) == KPART_OK);
    REFUSED(kpart_check_partition_counts("orders", counts, 3), KPART_ERROR_OPTION, "orders");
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
    a_parked_key_is_read_again();
    the_sink_is_asked_for_a_sequence_number();
    bad_calls_are_refused_and_stale_ones_ignored();
    options_and_settings_are_checked();
    the_resequencer_orders_by_sequence();
    the_resequencer_orders_by_timestamp();
    return 0;
}
