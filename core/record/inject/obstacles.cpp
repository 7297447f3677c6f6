#include "record/inject/obstacles.hpp"

#include <unistd.h>

#include "system/elf/executable.hpp"
#include "system/proc/kernel_text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {
namespace {

std::string status_of(Pid thread) {
    return system::read_text(system::Proc().path(thread, "status")).value_or("");
}

Obstacle obstacle_in_program(Pid thread) {
    using Kind = system::Executable::Obstacle;
    const Kind kind = system::inspect_executable(system::Proc().path(thread, "exe")).obstacle;
    return kind == Kind::Static                ? Obstacle::Static
           : kind == Kind::ForeignArchitecture ? Obstacle::ForeignArchitecture
           : kind == Kind::ForeignLibc         ? Obstacle::ForeignLibc
                                               : Obstacle::None;
}

/// A filter that we share, as in a container, lets us make the same calls as the probe. Any other may kill.
bool has_own_filter(Pid thread, std::string_view status) {
    const system::Proc proc;
    return system::field(status, "Seccomp") == 1 || proc.seccomp_filters(thread) > proc.seccomp_filters(Pid{getpid()});
}

bool has_shadow_stack(std::string_view status) {
    const std::size_t start = std::min(status.find("\nx86_Thread_features:"), status.size());
    return status.substr(start, status.find('\n', start + 1) - start).find("shstk") != std::string_view::npos;
}

}  // namespace

Outcome find_obstacle(Pid thread) {
    const system::Proc proc;
    const std::string status = status_of(thread);
    if (const auto tracer = system::field(status, "TracerPid"); tracer > 0) {
        return {Obstacle::Traced, static_cast<int>(*tracer)};
    }
    if (proc.stat(thread).value_or(system::ProcessStat{}).stopped) {
        return {Obstacle::Stopped};
    }
    if (const Obstacle obstacle = obstacle_in_program(thread); obstacle != Obstacle::None) {
        return {obstacle};
    }
    if (const std::string network = proc.link(thread, "ns/net");
        !network.empty() && network != proc.link(Pid{getpid()}, "ns/net")) {
        return {Obstacle::NetworkNamespace};
    }
    return find_obstacle_in_thread(thread);
}

Outcome find_obstacle_in_thread(Pid thread) {
    const std::string status = status_of(thread);
    return {has_own_filter(thread, status) ? Obstacle::SystemCallFilter
            : has_shadow_stack(status)     ? Obstacle::ShadowStack
                                           : Obstacle::None};
}

Outcome find_obstacle_to_loading(Pid thread, const std::filesystem::path& probe) {
    const std::string root = system::Proc().path(thread, "root");
    std::error_code ignored;
    // Without a root, it is exiting.
    return {std::filesystem::is_regular_file(root + probe.string(), ignored) ? Obstacle::None
            : std::filesystem::exists(root, ignored)                         ? Obstacle::MountNamespace
                                                                             : Obstacle::NoSafePoint};
}

Outcome explain_refusal(Pid thread) {
    const std::string status = status_of(thread);
    if (const auto tracer = system::field(status, "TracerPid"); tracer > 0) {
        return {Obstacle::Traced, static_cast<int>(*tracer)};
    }
    if (!system::field(status, "VmRSS")) {
        // It has exited.
        return {Obstacle::NoSafePoint};
    }
    if (geteuid() != 0 && system::field(status, "Uid") != geteuid()) {
        return {Obstacle::AnotherUser};
    }
    const auto scope = system::leading_number(system::read_text("/proc/sys/kernel/yama/ptrace_scope").value_or(""));
    const bool closed = system::Proc().stat(thread).value_or(system::ProcessStat{}).privileged;
    return scope > 0 && !closed ? Outcome{Obstacle::Yama, static_cast<int>(*scope)} : Outcome{Obstacle::Forbidden};
}

}  // namespace memtide::record
