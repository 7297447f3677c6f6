// Plays three jobs that write whatever they like to their rings, against the recorder's reader and its model of a heap.

#include <sys/mman.h>

#include <bit>

#include "input.hpp"
#include "record/stacks/allocation_tracker.hpp"

namespace memtide::record {
namespace {

class DiscardingSink final : public MessageSink {
public:
    void post(Message /*message*/) override {}
};

class PlainDirectory final : public GpuDirectory {
public:
    GpuId identify(Pid /*pid*/, const JobsGpu& gpu) override { return GpuId{gpu.index + 1}; }
    std::optional<DriverReading> last_reading(Pid /*pid*/, GpuId /*gpu*/) const override {
        return DriverReading{Time::max(), {gib}};
    }
};

void write_record(wire::Ring& ring, test::Input& input) {
    const std::uint32_t type = input.take() % (static_cast<unsigned>(wire::last_record_type) + 2);
    // Every field of a record is a word, or two halves of one.
    std::vector<std::uint64_t> fields(input.take() % 9);
    std::ranges::generate(fields, [&] { return input.take_telling_number(); });
    if (type == static_cast<std::uint32_t>(wire::RecordType::Allocation) && fields.size() > 5) {
        fields[4] = input.take() % 8 == 0 ? fields[4] : std::bit_cast<std::uint64_t>(input.take() % 2 == 0 ? 1.0 : 8.5);
        fields[5] = std::uint64_t{input.take() % 8U} << 32U | input.take() % 2U;
    }
    if (type == static_cast<std::uint32_t>(wire::RecordType::GpuEvent) && fields.size() > 7) {
        fields[7] = std::uint64_t{input.take() % 2U} << 8U | input.take() % 8U;
    }
    const wire::RecordWord word{static_cast<std::uint32_t>(8 + 8 * fields.size()), type};
    // Once its header has been overwritten, a ring may have no end to write at.
    if (ring.head % 8 == 0) {
        if (std::uint64_t* slot = wire::reserve(ring, word.length)) {
            *slot = word.pack();
            std::ranges::copy(fields, slot + 1);
        }
    }
}

class Jobs {
public:
    void act(test::Input& input) {
        Job& job = jobs_.at(input.take() % jobs_.size());
        if (job.ring == nullptr) {
            start(job);
        }
        wire::Ring& ring = *job.ring;
        switch (input.take() % 24) {
            case 0:
                input.choose(std::array{&ring.head, &ring.spill_head, &ring.tail, &ring.dropped_allocations})
                    ->store(input.take_telling_number());
                break;
            case 1:
                ring.words[input.take()] = input.take<std::uint64_t>();
                break;
            case 2:
                wire::spill(ring, {.address = input.take_telling_number(), .length = input.take_telling_number()});
                break;
            case 3:
                tracker_.drain({});
                survey();
                break;
            case 4:
                end(job);
                break;
            default:
                write_record(ring, input);
        }
    }

    void finish() {
        end(jobs_.front());
        tracker_.finish();
    }

private:
    struct Job {
        Image image;
        wire::Ring* ring = nullptr;
    };

    void start(Job& job) {
        job.ring = static_cast<wire::Ring*>(
            mmap(nullptr, sizeof(wire::Ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        job.image = {.id = {++images_}};
        tracker_.add(job.image, Time{}, MappedRing(job.ring));
    }

    void end(Job& job) {
        job.image.ended = clock_.now();
        tracker_.drain({&job.image, 1});
        job.ring = nullptr;
    }

    void survey() {
        SurveyRequest request{.time = clock_.now()};
        for (const Job& job : jobs_) {
            request.targets.push_back({job.image});
        }
        tracker_.fill_in(request);
    }

    Clock clock_;
    DiscardingSink sink_;
    ProbeNotices notices_{sink_};
    PlainDirectory gpus_;
    AllocationTracker tracker_{clock_, sink_, notices_, gpus_};
    std::array<Job, 3> jobs_;
    int images_ = 0;
};

}  // namespace
}  // namespace memtide::record

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    memtide::record::Jobs jobs;
    for (memtide::test::Input input(data, size); !input.empty();) {
        jobs.act(input);
    }
    jobs.finish();
    return 0;
}
