// Times the C API against librdkafka's partitioners, and prints the rows of ../README.md.
//
//   placement batches avx512|avx2|scalar
//   placement calls
//   placement floors KEY_FILE JAVA_COMMAND     memory alone, and Java's Utils.murmur2
#include <kpart.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <limits>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr size_t BATCH_KEYS = 1'000'000;
constexpr int BATCH_ROUNDS = 20;
// Few enough keys to stay in the first-level cache, as a key that was just serialised does.
constexpr size_t CALL_KEYS = 512;
constexpr int CALL_ROUNDS = 400;
constexpr size_t LEAST_KEYS_PER_ROUND = 50'000;
constexpr int32_t PARTITIONS = 12;

using PeerPartitioner = decltype(&rd_kafka_msg_partitioner_murmur2);
using Partitions = std::vector<int32_t>;

struct Keys {
    std::string name;
    std::vector<uint8_t> bytes;
    std::vector<int32_t> offsets{0};

    size_t size() const { return offsets.size() - 1; }
};

// Random hex text. Keys of 36 bytes get a UUID's hyphens.
Keys generate(const std::string &name, size_t count, size_t shortest, size_t longest) {
    std::mt19937_64 random(1);
    Keys keys;
    keys.name = name;
    while (keys.size() < count) {
        const size_t len = shortest + random() % (longest - shortest + 1);
        for (size_t at = 0; at < len; at++) {
            const bool hyphen = len == 36 && (at == 8 || at == 13 || at == 18 || at == 23);
            keys.bytes.push_back(static_cast<uint8_t>(hyphen ? '-' : "0123456789abcdef"[random() % 16]));
        }
        keys.offsets.push_back(static_cast<int32_t>(keys.bytes.size()));
    }
    return keys;
}

std::vector<Keys> batches() {
    return {generate("UUIDs", BATCH_KEYS, 36, 36), generate("keys of 4 to 40 bytes", BATCH_KEYS, 4, 40)};
}

// The thread's processor time, which leaves out the time that other programs had the core.
double clock_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

// The time a key. A few keys are gone through many times, so that reading the clock does not count.
template <typename Work>
double time_per_key(const Keys &keys, const Work &work) {
    size_t placed = 0;
    const double start = clock_ns();
    for (; placed < LEAST_KEYS_PER_ROUND; placed += keys.size()) {
        work();
    }
    return (clock_ns() - start) / static_cast<double>(placed);
}

struct Figures {
    double ours = std::numeric_limits<double>::infinity();
    double theirs = ours;
};

// The least time a key that each side takes, over alternating rounds.
template <typename Ours, typename Theirs>
Figures race(const Keys &keys, int rounds, const Ours &ours, const Theirs &theirs) {
    Figures best;
    for (int round = 0; round < rounds; round++) {
        best.ours = std::min(best.ours, time_per_key(keys, ours));
        best.theirs = std::min(best.theirs, time_per_key(keys, theirs));
    }
    return best;
}

void print_row(const std::string &work, const std::string &peer, Figures figures, const char *speedup = "") {
    std::cout << work << '\t' << figures.ours << '\t' << peer << '\t' << figures.theirs << "\tns/key\t"
              << (*speedup ? "speedup>=" : "") << speedup << std::endl;
}

void require(bool condition, const std::string &otherwise) {
    if (!condition) {
        throw std::runtime_error(otherwise);
    }
}

void place_batch(const std::string &backend, int32_t scheme, const Keys &keys, Partitions &out) {
    if (kpart_partition_many_on(backend.c_str(), scheme, keys.bytes.data(), keys.bytes.size(),
                                keys.offsets.data(), keys.size(), PARTITIONS, out.data()) < 0) {
        throw std::runtime_error(kpart_last_error());
    }
}

template <typename Place>
void place_each(const Keys &keys, Partitions &out, Place place) {
    const uint8_t *bytes = keys.bytes.data();
    const int32_t *offset = keys.offsets.data();
    for (int32_t &partition : out) {
        partition = place(bytes + offset[0], static_cast<size_t>(offset[1] - offset[0]));
        offset++;
    }
}

template <typename Ours>
Figures race_librdkafka(const Keys &keys, int rounds, PeerPartitioner peer, const Ours &place) {
    Partitions ours(keys.size(), -1), theirs(keys.size(), -2);
    const auto place_by_peer = [peer](const uint8_t *key, size_t len) {
        return peer(nullptr, key, len, PARTITIONS, nullptr, nullptr);
    };
    const Figures figures = race(
        keys, rounds, [&] { place(ours); }, [&] { place_each(keys, theirs, place_by_peer); });
    require(ours == theirs, "kpart and librdkafka disagree on " + keys.name);
    return figures;
}

struct Scheme {
    const char *name;
    decltype(&kpart_murmur2_partition) one_call;
    PeerPartitioner peer;
    // Speed-ups to reach, in the order of batches().
    const char *avx512_targets[2];
    const char *avx2_targets[2];
    const char *scalar_target;
};

const Scheme SCHEMES[] = {
    {"murmur2", kpart_murmur2_partition, rd_kafka_msg_partitioner_murmur2, {"3.5", "5"}, {"2", "4"}, "1.5"},
    {"fnv1a", kpart_fnv1a_partition, rd_kafka_msg_partitioner_fnv1a, {"5", "4"}, {"3", "2.3"}, "1.5"},
    {"crc32", kpart_crc32_partition, rd_kafka_msg_partitioner_consistent, {"6", "2.5"}, {"6", "2.5"}, ""},
};

std::string librdkafka() {
    return std::string("librdkafka ") + rd_kafka_version_str();
}

bool can_run(const std::string &backend) {
#ifdef __x86_64__
    if (backend != "scalar") {
        return backend == "avx2" ? __builtin_cpu_supports("avx2") : __builtin_cpu_supports("avx512bw");
    }
#endif
    return backend == "scalar";
}

void time_batches(const std::string &backend) {
    if (!can_run(backend)) {
        std::cerr << "not measured: this processor cannot run the " << backend << " back end\n";
        return;
    }
    const std::vector<Keys> key_sets = batches();
    for (const Scheme &scheme : SCHEMES) {
        const int32_t id = kpart_scheme_from_name(scheme.name);
        for (size_t set = 0; set < key_sets.size(); set++) {
            const Keys &keys = key_sets[set];
            const Figures figures = race_librdkafka(keys, BATCH_ROUNDS, scheme.peer, [&](Partitions &out) {
                place_batch(backend, id, keys, out);
            });
            const char *target = backend == "avx512" ? scheme.avx512_targets[set]
                                 : backend == "avx2" ? scheme.avx2_targets[set]
                                                     : scheme.scalar_target;
            print_row("Batch of 1M " + keys.name + ", " + scheme.name + ", " + backend,
                      librdkafka() + " in a loop", figures, target);
        }
    }
}

template <typename Place>
void time_call(const std::string &function, PeerPartitioner peer, Place place) {
    for (const size_t len : {12U, 36U}) {
        const Keys keys = generate(std::to_string(len) + " bytes", CALL_KEYS, len, len);
        const Figures figures =
            race_librdkafka(keys, CALL_ROUNDS, peer, [&](Partitions &out) { place_each(keys, out, place); });
        print_row("One call, " + function + ", " + keys.name, librdkafka(), figures, "1");
    }
}

// Hides which function this is, so that both sides are called alike: through a pointer into a shared library.
template <typename Function>
Function opaque(Function function) {
    const volatile Function hidden = function;
    return hidden;
}

void time_calls() {
    for (const Scheme &scheme : SCHEMES) {
        time_call(scheme.name, opaque(scheme.peer),
                  [call = opaque(scheme.one_call)](const uint8_t *key, size_t len) {
                      return call(key, len, PARTITIONS);
                  });
    }
    time_call("murmur2 by its number", opaque(rd_kafka_msg_partitioner_murmur2),
              [call = opaque(kpart_partition), id = kpart_scheme_from_name("murmur2")](
                  const uint8_t *key, size_t len) { return call(id, key, len, PARTITIONS); });
}

// One load from each cache line brings in all the memory, with next to no computing.
template <typename Item>
void read_memory(const std::vector<Item> &items) {
    const volatile Item *memory = items.data();
    for (size_t at = 0; at < items.size(); at += 64 / sizeof(Item)) {
        (void)memory[at];
    }
}

// Java reads the keys and kpart's partitions from a file, fails unless it agrees, and prints its own time.
double time_java(const std::string &command, const std::string &path, const Keys &keys,
                 const Partitions &partitions) {
    std::ofstream file(path);
    for (size_t i = 0; i < keys.size(); i++) {
        file << std::string(keys.bytes.begin() + keys.offsets[i], keys.bytes.begin() + keys.offsets[i + 1])
             << ' ' << partitions[i] << '\n';
    }
    file.close();
    FILE *java = popen((command + ' ' + std::to_string(PARTITIONS)).c_str(), "r");
    require(java != nullptr, "cannot start Java");
    double figure = 0;
    const int fields = std::fscanf(java, "%lf", &figure);
    require(pclose(java) == 0 && fields == 1, "Java failed on " + keys.name);
    std::remove(path.c_str());
    return figure;
}

void time_floors(const std::string &key_file, const std::string &java_command) {
    const std::string fastest = can_run("avx512") ? "avx512" : can_run("avx2") ? "avx2" : "scalar";
    const int32_t murmur2 = kpart_scheme_from_name("murmur2");
    for (const Keys &keys : batches()) {
        Partitions out(keys.size());
        const auto read_keys = [&] {
            read_memory(keys.bytes);
            read_memory(keys.offsets);
        };
        Figures figures = race(
            keys, BATCH_ROUNDS, [&] { place_batch(fastest, murmur2, keys, out); }, read_keys);
        const std::string work = "Batch of 1M " + keys.name + ", murmur2";
        print_row(work, "reading the memory alone", figures);
        figures.theirs = time_java(java_command, key_file, keys, out);
        print_row(work, "Java's Utils.murmur2 in a loop", figures);
    }
}

}  // namespace

int main(int argc, char **argv) try {
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "batches" && argc == 3) {
        time_batches(argv[2]);
    } else if (mode == "calls") {
        time_calls();
    } else {
        require(mode == "floors" && argc == 4,
                "usage: placement batches BACKEND|calls|floors KEY_FILE JAVA_COMMAND");
        time_floors(argv[2], argv[3]);
    }
} catch (const std::exception &error) {
    std::cerr << "placement: " << error.what() << '\n';
    return 1;
}
