#include "record/inject/injection_notices.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "model/quantities.hpp"

namespace memtide::record {
namespace {

struct Explanation {
    std::string cause;
    std::string remedy;
};

constexpr const char* launch = "Start it with 'memtide run' instead.";
constexpr const char* inside = "If it is in a container, run memtide in there.";

Explanation explain_yama(int scope) {
    return {fmt::format("Yama forbids tracing it (kernel.yama.ptrace_scope is {})", scope),
            scope >= 3 ? launch : "Attach with sudo, or first run: sudo sysctl kernel.yama.ptrace_scope=0"};
}

Explanation explain(Obstacle obstacle, int detail) {
    using enum Obstacle;
    switch (obstacle) {
        case Stopped:
            return {"it was stopped", "It is injected once it goes on (fg, or kill -CONT)."};
        case Traced:
            return {fmt::format("process {} was tracing it", detail),
                    "It is injected once that debugger has detached."};
        case TimedWait:
            return {"all its threads were in timed waits that an interruption would restart",
                    "It is injected when one of them ends."};
        case TimedOut:
            return {"loading the probe took too long", "memtide keeps trying."};
        case Yama:
            return explain_yama(detail);
        case AnotherUser:
            return {"it belongs to another user", "Attach as that user, or as root."};
        case Forbidden:
            return {"the kernel does not let this user trace it",
                    "Attach as root; a container needs --cap-add SYS_PTRACE."};
        case MountNamespace:
            return {"it is in another mount namespace, where the probe's file cannot be seen", inside};
        case NetworkNamespace:
            return {"it is in another network namespace, from which the recorder's socket cannot be reached", inside};
        case Static:
            return {"it is statically linked", "Link it dynamically to get stacks."};
        case ForeignArchitecture:
            return {"it is a 32-bit or foreign program", "The probe is for x86-64."};
        case ForeignLibc:
            return {"it uses musl, or a glibc before 2.35", "From glibc 2.28, 'memtide run' gets stacks."};
        case SystemCallFilter:
            return {"it has a seccomp filter, which might kill it for the probe's system calls", inside};
        case ShadowStack:
            return {"it runs with a shadow stack", launch};
        case LoaderRefused:
            return {fmt::format("its loader refused the probe ({})",
                                detail != 0 ? std::strerror(detail) : "no reason given"),
                    "Install memtide where the job's user can read it, or start the job with 'memtide run'."};
        case Faulted:
            return {"loading the probe raised a fault, which was kept from the job", launch};
        case OtherVersion:
            return {"it holds the probe of another version of memtide", "Attach with that version."};
        case HasRecorder:
            return {"another memtide is recording it already",
                    "Open that capture, or stop that recording and attach again."};
        case IsExact:
            return {"its probe was started with --exact", launch};
        case NoLink:
            return {"its probe could not connect", "It may be at its limit of descriptors or of address space."};
        case InjectorLost:
            return {"memtide's injector was killed or has failed", "Attach again."};
        case None:
        case NoSafePoint:
            break;
    }
    return {"none of its threads came to a point where the probe can be loaded safely", "memtide keeps trying."};
}

std::string who(const Image& first, std::size_t count) {
    return fmt::format("{} (pid {}{})", first.name.empty() ? "a process" : first.name, first.pid.value,
                       count > 1 ? fmt::format(", and {} more", count - 1) : "");
}

std::string topic_of(Obstacle obstacle) {
    return fmt::format("injection obstacle {}", static_cast<int>(obstacle));
}

}  // namespace

void InjectionNotices::note_obstacle(const Image& image, const Outcome& outcome) {
    const auto [cause, remedy] = explain(outcome.obstacle, outcome.detail);
    if (image.probed) {
        sink_.post(Notice{"rescan", fmt::format("Libraries that {} loaded after the attach may have had no hooks: {}. "
                                                "Blocks that they free can then look leaked.",
                                                who(image, 1), cause)});
        return;
    }
    const auto [entry, is_new] = groups_.try_emplace(outcome.obstacle, Group{image, outcome.detail});
    Group& group = entry->second;
    if (!group.all.insert(image.id).second) {
        return;
    }
    group.waiting.insert(image.id);
    const std::string text =
        fmt::format("No stacks for {}, because {}. {}", who(group.first, group.all.size()), cause, remedy);
    sink_.post(Notice{topic_of(outcome.obstacle), text});
    if (is_new) {
        tell_(text);
    }
}

void InjectionNotices::note_injected(const Image& image, bool was_there_at_start, Time now) {
    if (!std::exchange(any_injected_, true)) {
        sink_.post(Notice{"injected",
                          "The probe was injected into a running job. Memory from before then has no stacks, and is "
                          "\"before attach\" in the ledger."});
    }
    for (auto& [obstacle, group] : groups_) {
        if (group.waiting.erase(image.id) > 0 && group.waiting.empty()) {
            const std::string text =
                fmt::format("Stacks begin only at {} for {}, because {}.", format_time(now),
                            who(group.first, group.all.size()), explain(obstacle, group.detail).cause);
            sink_.post(Notice{topic_of(obstacle), text});
            tell_(text);
        }
    }
    if (!was_there_at_start) {
        first_newcomer_ = first_newcomer_.value_or(image);
        longest_gap_ = std::max(longest_gap_, now - image.started);
        sink_.post(Notice{
            "injection gap",
            fmt::format("A program that starts after the attach runs without the probe until it is seen and injected: "
                        "{} had a gap of up to {} after being seen. What it allocated first counts as before attach.",
                        who(*first_newcomer_, ++newcomers_), format_time(longest_gap_))});
    }
}

void InjectionNotices::note_first_round(std::size_t injected, std::size_t processes) {
    tell_(fmt::format("the probe is in {} of {} process{}", injected, processes, processes == 1 ? "" : "es"));
}

}  // namespace memtide::record
