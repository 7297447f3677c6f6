#include "record/inject/injector.hpp"

#include <algorithm>
#include <future>

#include "record/inject/injection_calls.hpp"
#include "record/inject/obstacles.hpp"
#include "record/inject/safe_point.hpp"
#include "record/inject/thread_chooser.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;
using Stop = system::TracedThread::Stop;

constexpr auto longest_search = 400ms;

/// The main thread may have exited.
std::optional<Pid> some_glibc_thread(Pid process) {
    const auto ids = system::numbered_entries(system::Proc().path(process, "task")).value_or(std::vector<int>{});
    const auto found = std::ranges::find_if(ids, [](int id) { return is_glibc_thread(Pid{id}); });
    return found != ids.end() ? std::optional(Pid{*found}) : std::nullopt;
}

/// Nothing if another thread, or another moment, may do.
std::optional<Outcome> try_thread(Pid id, const InjectionCalls& calls, SafePoints& safe_points) {
    system::TracedThread thread(id);
    if (thread.failure() != 0) {
        const Outcome refusal = thread.failure() == ESRCH ? Outcome{Obstacle::NoSafePoint} : explain_refusal(id);
        return refusal.obstacle == Obstacle::NoSafePoint ? std::nullopt : std::optional(refusal);
    }
    const Stop stop = thread.interrupt(std::chrono::steady_clock::now() + 2s);
    if (stop == Stop::TimedOut || stop == Stop::Suspended) {
        return Outcome{stop == Stop::TimedOut ? Obstacle::NoSafePoint : Obstacle::Stopped};
    }
    const auto registers = stop == Stop::Interrupted ? thread.registers() : std::nullopt;
    if (!registers || !safe_points.includes(id, *registers) || !calls.runtime.loader_lock_holders().empty()) {
        return std::nullopt;
    }
    // Filters and shadow stacks belong to threads.
    if (const Outcome outcome = find_obstacle_in_thread(id); outcome.obstacle != Obstacle::None) {
        return outcome;
    }
    return run_calls(calls, id, thread);
}

Outcome search_and_run(const InjectionRequest& request, Pid some_thread, const InjectionCalls& calls) {
    SafePoints safe_points(some_thread, calls.libc);
    ThreadChooser chooser(request.pid);
    const auto start = std::chrono::steady_clock::now();
    for (auto now = start; now - start < longest_search; now = std::chrono::steady_clock::now()) {
        const auto thread = calls.runtime.loader_lock_holders().empty() ? chooser.next() : std::nullopt;
        if (const auto outcome = thread ? try_thread(*thread, calls, safe_points) : std::nullopt) {
            return *outcome;
        }
        std::this_thread::sleep_for(chooser.only_found_timed_waits() ? 2000us : 500us);
    }
    return {chooser.only_found_timed_waits() ? Obstacle::TimedWait : Obstacle::NoSafePoint};
}

Outcome inject_here(const InjectionRequest& request, const std::filesystem::path& probe,
                    const std::string& socket_name) {
    const system::Proc proc;
    // Before the memory is opened, or that could be a vfork parent's.
    const auto glibc_thread = some_glibc_thread(request.pid);
    const Pid thread = glibc_thread.value_or(request.pid);
    const system::RemoteMemory memory(proc, thread, system::RemoteMemory::Access::ReadAndWrite);
    if (memory.failure() != 0) {
        return explain_refusal(thread);
    }
    const auto stat = proc.stat(request.pid).value_or(system::ProcessStat{});
    const auto loader = find_loader(proc, thread, memory);
    const auto runtime = loader ? std::optional<TargetRuntime>(std::in_place, memory, *loader) : std::nullopt;
    const TargetRuntime::Modules modules = runtime ? runtime->modules() : TargetRuntime::Modules{};
    if (request.connected && modules.probe && (modules.hash == request.modules || modules.probe->preloaded)) {
        return {.modules = modules.hash};
    }
    // An image that has been replaced gets a request of its own.
    if (stat.start_ticks != request.start_ticks || stat.stack_start != request.stack_start) {
        return {Obstacle::NoSafePoint};
    }
    for (const Outcome outcome :
         {modules.probe ? Outcome{} : find_obstacle_to_loading(thread, probe), find_obstacle(thread)}) {
        if (outcome.obstacle != Obstacle::None) {
            return outcome;
        }
    }
    const auto libc = runtime && glibc_thread ? runtime->libc() : std::nullopt;
    if (!libc || !libc->is_usable()) {
        // Its tables are not filled in until the program has started.
        return {libc && !libc->dlopen ? Obstacle::ForeignLibc : Obstacle::NoSafePoint};
    }
    const auto invitation = request.connected ? std::nullopt : std::optional(invitation_for(request, socket_name));
    return search_and_run(request, thread, {*runtime, *libc, probe, invitation});
}

}  // namespace

wire::Invitation invitation_for(const InjectionRequest& request, const std::string& socket_name) {
    wire::Invitation invitation{
        .hello = {.version = wire::Hello::current_version, .stack_start = request.stack_start, .late = 1}};
    socket_name.copy(invitation.socket, sizeof invitation.socket - 1);
    const std::string command =
        system::read_text(system::Proc().path(request.pid, "cmdline"), wire::Hello::command_capacity).value_or("");
    invitation.hello.command_length =
        static_cast<std::uint32_t>(command.copy(invitation.hello.command, wire::Hello::command_capacity));
    return invitation;
}

Outcome inject(const InjectionRequest& request, const std::filesystem::path& probe, const std::string& socket_name) {
    // The end of this thread releases a target that could not be stopped in time.
    return std::async(std::launch::async, inject_here, request, probe, socket_name).get();
}

}  // namespace memtide::record
