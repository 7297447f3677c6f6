#include "record/stacks/probe_notices.hpp"

#include <fmt/core.h>

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {
namespace {

constexpr std::size_t most_topics = 24;

constexpr auto limitations = std::to_array<std::pair<wire::Limitation, std::string_view>>({
    {wire::OwnMalloc, "has its own malloc built in, so its heap shows only as the mappings that it makes."},
    {wire::OwnOperatorNew,
     "gets operator new from an allocator library, so its C++ allocations have no stacks. Name that library in "
     "LD_PRELOAD before 'memtide run'."},
    {wire::PythonHooksReplaced,
     "replaced Python's allocator while it ran. Objects freed before memtide noticed may still show as live."},
    {wire::GaveUpWaiting, "stopped recording stacks, because the recorder had not read from it for several seconds."},
    {wire::UnknownArrow,
     "uses a version of Arrow whose memory pool memtide does not know, so Arrow's buffers have no lines. Set "
     "ARROW_DEFAULT_MEMORY_POOL=system to get them."},
    {wire::UnknownTorch,
     "uses a build of PyTorch whose allocator for GPUs memtide cannot hook, so GPU memory has no lines."},
    {wire::OwnFilter,
     "added a seccomp filter, which might kill it for the probe's system calls. From then on it and its children have "
     "a timeline but no new stacks."},
    {wire::Sanitizer,
     "runs under a sanitizer, whose reports the probe would change, so it has a timeline but no stacks."},
});

std::string_view explain(system::Executable::Obstacle obstacle) {
    using enum system::Executable::Obstacle;
    switch (obstacle) {
        case Static:
            return "it is statically linked. Link it dynamically to get them";
        case Privileged:
            return "it is setuid or has capabilities, so the loader ignores LD_PRELOAD. Run a copy without them";
        case ForeignArchitecture:
            return "it is a 32-bit or foreign program, and the probe is for x86-64";
        case ForeignLibc:
            return "it uses musl, and the probe needs glibc";
        case None:
            break;
    }
    return "it was started with a cleared environment, under a seccomp filter of the job's, or in a root or as a user "
           "that cannot read the probe";
}

}  // namespace

void ProbeNotices::post_once(const std::string& topic, std::string text) {
    if (topics_.size() > most_topics || !topics_.insert(topic).second) {
        return;
    }
    sink_.post(Notice{topic, topics_.size() <= most_topics ? std::move(text) : "Further processes lack stacks too."});
}

void ProbeNotices::check_ring(Pid pid, const wire::Ring& ring, bool corrupt, Losses& reported) {
    const Losses now{ring.dropped_allocations.load(std::memory_order_relaxed),
                     ring.lost_releases.load(std::memory_order_relaxed),
                     ring.limitations.load(std::memory_order_relaxed)};
    const auto count = [](std::uint64_t number) { return format_count(static_cast<std::int64_t>(number)); };
    if (now.allocations != reported.allocations) {
        total_.allocations += now.allocations - reported.allocations;
        sink_.post(Notice{"lost samples", fmt::format("{} samples were lost because the recorder fell behind, so sites "
                                                      "may be too small.",
                                                      count(total_.allocations))});
    }
    if (now.releases != reported.releases) {
        total_.releases += now.releases - reported.releases;
        sink_.post(Notice{"lost releases", fmt::format("The recorder fell behind and missed {} frees, so some "
                                                       "memory may wrongly show as live.",
                                                       count(total_.releases))});
    }
    for (const auto& [limitation, text] : limitations) {
        if ((now.limitations & ~reported.limitations & limitation) != 0) {
            post_once(std::string(text), fmt::format("Process {} {}", pid.value, text));
        }
    }
    if (corrupt) {
        post_once("corrupt ring",
                  fmt::format("Process {} overwrote the probe's memory, so its stacks end there.", pid.value));
    }
    reported = now;
}

void ProbeNotices::check_interpreter(const std::string& version, wire::Interpreter::Support support) {
    using enum wire::Interpreter::Support;
    if (support != Full) {
        post_once("python " + version,
                  fmt::format("Python {} has native stacks only: memtide reads the frames of {}.", version,
                              support == FreeThreaded ? "builds with a GIL" : "released versions from 3.9 to 3.15"));
    }
}

void ProbeNotices::explain_missing_probe(const std::string& program, system::Executable::Obstacle obstacle) {
    const std::string_view name = base_name(program);
    post_once(fmt::format("no probe {}", name),
              fmt::format("{} has a timeline but no stacks: {}.", name, explain(obstacle)));
}

void ProbeNotices::note_unprobed(const Image& image, Time now) {
    const auto [entry, added] = unprobed_.try_emplace(image.id);
    entry->second.ran_a_while = now - image.started > std::chrono::milliseconds(100);
    if (!added) {
        return;
    }
    const system::Proc proc;
    // The link cannot be read in a process that has gained privileges.
    const std::string program = proc.link(image.pid, "exe");
    entry->second.program = program.empty() ? image.name : program;
    const auto obstacle = proc.stat(image.pid).value_or(system::ProcessStat{}).privileged
                              ? system::Executable::Obstacle::Privileged
                              : system::inspect_executable(proc.path(image.pid, "exe")).obstacle;
    if (obstacle != system::Executable::Obstacle::None) {
        explain_missing_probe(entry->second.program, obstacle);
    }
}

void ProbeNotices::settle(const Image& image) {
    const auto entry = unprobed_.extract(image.id);
    if (entry && !image.probed && entry.mapped().ran_a_while) {
        explain_missing_probe(entry.mapped().program, system::Executable::Obstacle::None);
    }
}

}  // namespace memtide::record
