#pragma once

#include <functional>
#include <map>
#include <set>

#include "record/inject/injection_request.hpp"
#include "record/messages.hpp"

namespace memtide::record {

/// Tells the user which processes have stacks and from when, and what to do about the others.
class InjectionNotices {
public:
    /// For what should not wait for the end of the recording.
    using Tell = std::function<void(const std::string&)>;

    InjectionNotices(MessageSink& sink, Tell tell) : sink_(sink), tell_(std::move(tell)) {}

    void note_obstacle(const Image& image, const Outcome& outcome);
    void note_injected(const Image& image, bool was_there_at_start, Time now);
    void note_first_round(std::size_t injected, std::size_t processes);

private:
    /// Those who have met one obstacle.
    struct Group {
        Image first;
        int detail = 0;
        std::set<ImageId> all;
        std::set<ImageId> waiting;
    };

    MessageSink& sink_;
    Tell tell_;
    std::map<Obstacle, Group> groups_;
    std::optional<Image> first_newcomer_;
    std::size_t newcomers_ = 0;
    Time longest_gap_{};
    bool any_injected_ = false;
};

}  // namespace memtide::record
