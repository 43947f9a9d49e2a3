// Turns the scheduler's requests into librdkafka's calls, and their results into events. Include
// kpart_consumer.hpp.
#ifndef KPART_CONSUMER_CLIENT_HPP
#define KPART_CONSUMER_CLIENT_HPP

#include <algorithm>
#include <future>
#include <list>

#include "kpart_consumer_core.hpp"

namespace kpart::detail {

using List = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

inline kpart_client_error error_of(rd_kafka_resp_err_t code) {
    return {code, rd_kafka_err2str(code)};
}

inline List list_of(const kpart_partition_offset *partitions, size_t count) {
    List list(rd_kafka_topic_partition_list_new(static_cast<int>(count)));
    for (const kpart_partition_offset *each = partitions; each != partitions + count; each++) {
        rd_kafka_topic_partition_t *added =
            rd_kafka_topic_partition_list_add(list.get(), each->topic, each->partition);
        added->offset = each->offset;
        if ((added->metadata_size = std::strlen(each->metadata)) > 0) {
            added->metadata = std::memcpy(rd_kafka_mem_malloc(nullptr, added->metadata_size), each->metadata,
                                          added->metadata_size);
        }
#if RD_KAFKA_VERSION >= 0x020100ff
        rd_kafka_topic_partition_set_leader_epoch(added, each->leader_epoch);
#endif
    }
    return list;
}

// Reports a list of partitions, or else the error that stands for them all.
inline void report_list(Core &core, kpart_client id, int32_t kind,
                        const rd_kafka_topic_partition_list_t &list, uint64_t request = 0,
                        rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR) {
    const size_t count = error ? 0 : static_cast<size_t>(list.cnt);
    std::vector<std::string> metadata(count);
    std::vector<kpart_partition_offset> partitions;
    for (size_t index = 0; index < count; index++) {
        const rd_kafka_topic_partition_t &each = list.elems[index];
        metadata[index] = std::string_view(static_cast<const char *>(each.metadata), each.metadata_size);
        partitions.push_back(
            {each.topic, each.partition, -1, each.offset, metadata[index].c_str(), error_of(each.err)});
    }
    core.report(id,
                {kind, 0, request, partitions.data(), count, error_of(error), nullptr, 0, nullptr, nullptr});
}

// Empty where librdkafka does not give it. Only the broker that is named as controller does, and it may be
// down.
inline std::string topic_id([[maybe_unused]] rd_kafka_t *client, [[maybe_unused]] const char *topic) {
#if RD_KAFKA_VERSION >= 0x020300ff
    const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client));
    const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> names(
        rd_kafka_TopicCollection_of_topic_names(&topic, 1));
    const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
        rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), 1000, nullptr, 0);
    rd_kafka_DescribeTopics(client, names.get(), options.get(), queue.get());
    const Owned<rd_kafka_event_t, rd_kafka_event_destroy> event(rd_kafka_queue_poll(queue.get(), -1));
    if (event && !rd_kafka_event_error(event.get())) {
        size_t count = 0;
        const auto *found =
            *rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event.get()), &count);
        return rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(found));
    }
#endif
    return "";
}

// The client keeps the answer too, and sends its later requests to the leaders that it names.
inline std::pair<Metadata, rd_kafka_resp_err_t> refresh(rd_kafka_t *client, const std::string &name,
                                                        int timeout_ms) {
    const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
        rd_kafka_topic_new(client, name.c_str(), nullptr));
    const rd_kafka_metadata_t *found = nullptr;
    const rd_kafka_resp_err_t error = topic ? rd_kafka_metadata(client, 0, topic.get(), &found, timeout_ms)
                                            : RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    return {Metadata(found), error};
}

inline void describe(Core &core, kpart_client id, rd_kafka_t *client, const std::string &name,
                     uint64_t request, int timeout_ms) {
    auto [metadata, error] = refresh(client, name, timeout_ms);
    std::vector<int32_t> leaders;
    if (!error && !(error = metadata->topics->err)) {
        leaders.resize(static_cast<size_t>(metadata->topics->partition_cnt));
        std::for_each_n(metadata->topics->partitions, leaders.size(),
                        [&](const rd_kafka_metadata_partition_t &each) {
                            leaders.at(static_cast<size_t>(each.id)) = each.leader;
                        });
    }
    const std::string uuid = error ? "" : topic_id(client, name.c_str());
    core.report(id, {KPART_EVENT_DESCRIBED, 0, request, nullptr, 0, error_of(error), leaders.data(),
                     leaders.size(), uuid.c_str(), nullptr});
}

// One client's loop.
class Client {
public:
    Client(std::shared_ptr<Core> core, kpart_client id) : core_(std::move(core)), id_(id) {}

    void run() {
        while (serve_until(KPART_REQUEST_CLOSE)) {
            const Core::Poll next = core_->next_poll(id_);
            if (uncommitted_) {
                // It brings no messages, but its callbacks must be served.
                Owned<rd_kafka_message_t, rd_kafka_message_destroy>(
                    rd_kafka_consumer_poll(uncommitted_.get(), 0));
            }
            if (next.room > 0 && client_) {
                poll(next.room, next.wait_ms);
            } else {
                std::this_thread::sleep_for(std::chrono::milliseconds(next.wait_ms));
            }
        }
        disconnect();
    }

private:
    // Performs the requests that are due. Returns false when it meets a request of the kind `last`.
    bool serve_until(int32_t last) {
        for (kpart_request request{}; core_->next_request(id_, request);) {
            if (request.kind == last) {
                return false;
            }
            try {
                perform(request);
            } catch (...) {
                core_->fail(id_, KPART_EVENT_CLIENT_FAILED);
            }
        }
        return true;
    }

    void perform(const kpart_request &request) {
        rd_kafka_t *const client = client_.get();
        List list = list_of(request.partitions, request.partition_count);
        switch (request.kind) {
            case KPART_REQUEST_CONNECT:
                return connect(request);
            case KPART_REQUEST_SUBSCRIBE:
                std::for_each_n(request.topics, request.topic_count, [&](const char *topic) {
                    rd_kafka_topic_partition_list_add(list.get(), topic, RD_KAFKA_PARTITION_UA);
                });
                if (const rd_kafka_resp_err_t error = rd_kafka_subscribe(client, list.get())) {
                    throw std::runtime_error(rd_kafka_err2str(error));
                }
                return;
            case KPART_REQUEST_READ:
                require(
                    rd_kafka_incremental_unassign(client, list_of(request.stop, request.stop_count).get()));
                return require(rd_kafka_incremental_assign(client, list.get()));
            case KPART_REQUEST_FETCH_COMMITS:
                return report_list(*core_, id_, KPART_EVENT_ANSWERED, *list, request.id,
                                   rd_kafka_committed(client, list.get(), request.timeout_ms));
            case KPART_REQUEST_COMMIT:
                return commit(request.id, *list);
            case KPART_REQUEST_DESCRIBE:
                // It reads nothing, so it would otherwise go on asking a dead leader for minutes.
                if (uncommitted_) {
                    beside(uncommitted_.get(), [name = std::string(*request.topics), request](
                                                   Core &, kpart_client, rd_kafka_t *probe) {
                        refresh(probe, name, request.timeout_ms);
                    });
                }
                return beside(client, [name = std::string(*request.topics), request](
                                          Core &core, kpart_client id, rd_kafka_t *probe) {
                    describe(core, id, probe, name, request.id, request.timeout_ms);
                });
            case KPART_REQUEST_LIST_OFFSETS:
                return beside(
                    request.committed_only ? client : uncommitted_client(),
                    [list = std::move(list), request](Core &core, kpart_client id, rd_kafka_t *probe) {
                        std::for_each_n(list->elems, list->cnt, [&](rd_kafka_topic_partition_t &each) {
                            each.offset = request.at_end ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING;
                        });
                        report_list(core, id, KPART_EVENT_ANSWERED, *list, request.id,
                                    rd_kafka_offsets_for_times(probe, list.get(), request.timeout_ms));
                    });
        }
    }

    // A probe's requests run side by side.
    template <typename Question>
    void beside(rd_kafka_t *probe, Question question) {
        questions_.remove_if([](const std::future<void> &answer) {
            return answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        questions_.push_back(
            std::async(std::launch::async, std::move(question), std::ref(*core_), id_, probe));
    }

    // librdkafka before 2.3 takes the isolation level from the client, and not from the request.
    rd_kafka_t *uncommitted_client() {
        const auto level = settings_.find("isolation.level");
        if (level != settings_.end() && level->second == "read_uncommitted") {
            return client_.get();
        }
        if (!uncommitted_) {
            Settings settings = settings_;
            settings["isolation.level"] = "read_uncommitted";
            uncommitted_ = make_client(settings);
        }
        return uncommitted_.get();
    }

    // Only a callback is told of each partition's error.
    void commit(uint64_t request, const rd_kafka_topic_partition_list_t &offsets) {
        List result;
        const auto keep = [](rd_kafka_t *, rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t *list,
                             void *out) {
            static_cast<List *>(out)->reset(list ? rd_kafka_topic_partition_list_copy(list) : nullptr);
        };
        const rd_kafka_resp_err_t error =
            rd_kafka_commit_queue(client_.get(), &offsets, nullptr, keep, &result);
        report_list(*core_, id_, KPART_EVENT_ANSWERED, result ? *result : offsets, request, error);
    }

    static void require(rd_kafka_error_t *result) {
        if (const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error{result}) {
            throw std::runtime_error(rd_kafka_error_string(result));
        }
    }

    void connect(const kpart_request &request) {
        if (client_) {
            core_->was_remade.at(id_.cluster) = true;
        }
        disconnect();
        settings_ = core_->configs[id_.cluster];
        std::for_each_n(request.settings, request.setting_count, [&](const kpart_setting &each) {
            // Before 2.2 a full queue stops fetching for a second, so a short one would starve the workers.
            // Once a reader has been made again they need it all the same, since the records are large.
            const std::string name = each.name;
            const bool is_short_queue = !core_->was_remade.at(id_.cluster) && name.rfind("queued.", 0) == 0;
            if (rd_kafka_version() >= 0x020200ff || (name != "fetch.queue.backoff.ms" && !is_short_queue)) {
                settings_[name] = each.value;
            }
        });
        // Before 2.10, a client whose only connection is to its coordinator may ask for the next one over
        // that connection as it closes, and wait a minute for the answer.
        if (id_.role == KPART_ROLE_GROUP && rd_kafka_version() < 0x020a00ff) {
            settings_.emplace("enable.sparse.connections", "false");
        }
        client_ = make_client(settings_);
    }

    std::shared_ptr<rd_kafka_t> make_client(const Settings &settings) {
        Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
        char reason[512];
        for (const auto &[name, value] : settings) {
            if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason, sizeof reason)) {
                throw std::runtime_error(reason);
            }
        }
        if (core_->options.configure) {
            core_->options.configure(conf.get());
        }
        rd_kafka_conf_set_opaque(conf.get(), this);
        rd_kafka_conf_set_rebalance_cb(
            conf.get(), [](rd_kafka_t *, rd_kafka_resp_err_t kind, rd_kafka_topic_partition_list_t *list,
                           void *self) { static_cast<Client *>(self)->rebalance(kind, *list); });
        rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t *, int code, const char *text, void *self) {
            static_cast<Client *>(self)->report_error({code, text}, nullptr);
        });
        rd_kafka_t *const made = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), reason, sizeof reason);
        if (!made) {
            throw std::runtime_error(reason);
        }
        static_cast<void>(conf.release());
        rd_kafka_poll_set_consumer(made);
        return {made, rd_kafka_destroy};
    }

    void disconnect() {
        questions_.clear();
        uncommitted_.reset();
        if (client_) {
            rd_kafka_consumer_close(client_.get());
            client_.reset();
        }
    }

    void rebalance(rd_kafka_resp_err_t kind, rd_kafka_topic_partition_list_t &list) noexcept try {
        rd_kafka_t *const client = client_.get();
        const char *const protocol = rd_kafka_rebalance_protocol(client);
        const bool cooperative = protocol && std::string_view(protocol) == "COOPERATIVE";
        if (kind == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
            // The readers fetch them. An offset spares this client from looking one up.
            std::for_each_n(list.elems, list.cnt, [](rd_kafka_topic_partition_t &each) { each.offset = 0; });
            cooperative ? require(rd_kafka_incremental_assign(client, &list))
                        : static_cast<void>(rd_kafka_assign(client, &list));
            rd_kafka_pause_partitions(client, &list);
            return report_list(*core_, id_, KPART_EVENT_ASSIGNED, list);
        }
        const bool lost = rd_kafka_assignment_lost(client);
        report_list(*core_, id_, lost ? KPART_EVENT_LOST : KPART_EVENT_REVOKED, list);
        while (!lost && serve_until(KPART_REQUEST_LET_GO)) {
            std::this_thread::sleep_for(std::chrono::milliseconds(core_->next_poll(id_).wait_ms));
        }
        cooperative ? require(rd_kafka_incremental_unassign(client, &list))
                    : static_cast<void>(rd_kafka_assign(client, nullptr));
    } catch (...) {
        core_->fail(id_, KPART_EVENT_CLIENT_FAILED);
    }

    // Waits for the first message, and takes up to `room`. Records go in a partition at a time.
    void poll(int room, int wait_ms) {
        Payloads batch;
        for (; room > 0; room--, wait_ms = 0) {
            Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
                rd_kafka_consumer_poll(client_.get(), wait_ms));
            if (!message) {
                break;
            }
            const rd_kafka_message_t *last = batch.empty() ? nullptr : batch.back()->message.get();
            if (last &&
                (message->err || message->rkt != last->rkt || message->partition != last->partition)) {
                core_->push(id_, batch);
                batch.clear();
            }
            if (message->err) {
                report_error({message->err, rd_kafka_message_errstr(message.get())},
                             message->rkt ? message.get() : nullptr);
            } else {
                batch.push_back(
                    std::make_shared<Payload>(Payload{client_, std::move(message), id_.cluster, {}}));
            }
        }
        if (!batch.empty()) {
            core_->push(id_, batch);
        }
    }

    // The end of a partition comes as an error too.
    void report_error(kpart_client_error error, const rd_kafka_message_t *about) {
        kpart_partition_offset place{};
        if (about) {
            place = {rd_kafka_topic_name(about->rkt), about->partition, -1, about->offset, nullptr, {}};
        }
        const int32_t kind =
            error.code == RD_KAFKA_RESP_ERR__PARTITION_EOF ? KPART_EVENT_REACHED : KPART_EVENT_ERROR;
        core_->report(id_, {kind, 1, 0, &place, about ? 1U : 0U, error, nullptr, 0, nullptr, nullptr});
    }

    const std::shared_ptr<Core> core_;
    const kpart_client id_;
    Settings settings_;
    std::shared_ptr<rd_kafka_t> client_;
    std::shared_ptr<rd_kafka_t> uncommitted_;
    std::list<std::future<void>> questions_;
};

}  // namespace kpart::detail

#endif
