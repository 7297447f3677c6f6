#pragma once

#include "record/loops/stack_sample.hpp"
#include "record/messages.hpp"

namespace memtide::record {

/// Keeps those phases of one process that last for several looks.
class PhaseLog {
public:
    PhaseLog(ImageId image, MessageSink& sink) : image_(image), sink_(sink) {}

    /// `since` is the time of the look before.
    void add(const StackSample& sample, Time since, Time now);
    void finish();

private:
    struct OpenPhase {
        FoundPhase phase;
        /// The pass of the outermost loop, for a call that each pass makes anew.
        std::int64_t pass = 0;
        int looks = 0;
        Time next_post{};
    };

    bool has_lasted(const OpenPhase& open) const;
    void close_from(std::size_t depth, Time time);

    ImageId image_;
    MessageSink& sink_;
    std::vector<OpenPhase> open_;
    int kept_ = 0;
};

}  // namespace memtide::record
