#pragma once

#include <map>
#include <set>

#include "record/messages.hpp"
#include "system/elf/executable.hpp"
#include "wire/ring.hpp"

namespace memtide::record {

/// Tells the user wherever stacks are missing or incomplete, and what to do about it.
class ProbeNotices {
public:
    /// What has been reported of one ring.
    struct Losses {
        std::uint64_t allocations = 0;
        std::uint64_t releases = 0;
        std::uint32_t limitations = 0;
    };

    explicit ProbeNotices(MessageSink& sink) : sink_(sink) {}

    void check_ring(Pid pid, const wire::Ring& ring, bool corrupt, Losses& reported);
    void check_interpreter(const std::string& version, wire::Interpreter::Support support);
    void explain_missing_probe(const std::string& program, system::Executable::Obstacle obstacle);

    /// Call while an image runs that has not introduced itself. It may only be slow to load its libraries, so unless
    /// its file shows an obstacle, nothing is said before settle() finds that the probe never came.
    void note_unprobed(const Image& image, Time now);
    void settle(const Image& image);

private:
    struct Unprobed {
        std::string program;
        /// A brief one may have been killed, or failed, while it was loading.
        bool ran_a_while = false;
    };

    void post_once(const std::string& topic, std::string text);

    MessageSink& sink_;
    Losses total_;
    std::map<ImageId, Unprobed> unprobed_;
    std::set<std::string> topics_;
};

}  // namespace memtide::record
