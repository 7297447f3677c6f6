#include "record/ledger/segment_book.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace memtide::record {
namespace {

struct SegmentSizes final : MessageSink {
    void post(Message message) override {
        if (const auto* segment = std::get_if<Segment>(&message)) {
            latest[segment->id] = segment->size.count;
        }
    }

    std::map<SegmentId, std::int64_t> latest;
};

TEST(SegmentBook, ASegmentThatIsUnmappedDuringASurveyKeepsItsSize) {
    constexpr std::int64_t size = 6 * mib;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    std::memset(memory, 1, size);

    const system::Proc proc;
    const Image image{.id = ImageId{1}, .pid = Pid{getpid()}};
    SegmentBook book;
    book.file_systems().learn_from(proc, image.pid);
    SegmentSizes sizes;
    for (const bool unmaps : {false, true}) {
        book.begin(Time{unmaps ? 2 : 1});
        const system::AddressSpace space(proc, image.pid, Bytes{size});
        ASSERT_TRUE(!unmaps || munmap(memory, size) == 0);
        book.note_process(image, space, {});
        book.end(Bytes{}, sizes);
        EXPECT_EQ(sizes.latest[SegmentId{1}], size) << "unmaps: " << unmaps;
    }
}

}  // namespace
}  // namespace memtide::record
