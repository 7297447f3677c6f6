#include "record/inject/injection_calls.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <climits>

#include "system/proc/kernel_text.hpp"
#include "system/ptrace/borrowed_thread.hpp"

namespace memtide::record {
namespace {

using system::BorrowedThread;
using Ending = BorrowedThread::Ending;
using wire::Invitation;

constexpr auto longest_call = std::chrono::seconds(3);

/// Keeps one of the thread's own variables from being changed by our calls.
template <class Value>
class KeptVariable {
public:
    KeptVariable(const system::RemoteMemory& memory, const BorrowedThread& thread, std::uint64_t thread_pointer,
                 std::optional<std::int64_t> offset)
        : memory_(memory),
          thread_(thread),
          address_(thread_pointer + static_cast<std::uint64_t>(offset.value_or(0))),
          value_(offset && thread ? memory.read<Value>(address_) : std::nullopt) {}
    KeptVariable(const KeptVariable&) = delete;
    KeptVariable& operator=(const KeptVariable&) = delete;
    ~KeptVariable() { put(value_.value_or(Value{})); }

    void hide() const { put(Value{}); }

private:
    void put(Value value) const {
        if (value_ && thread_) {
            memory_.write(address_, value);
        }
    }

    const system::RemoteMemory& memory_;
    const BorrowedThread& thread_;
    std::uint64_t address_;
    std::optional<Value> value_;
};

/// As the process itself numbers it.
int inner_id_of(Pid thread) {
    const std::string status = system::read_text(system::Proc().path(thread, "status")).value_or("");
    const std::size_t line = status.find("\nNSpid:");
    const std::size_t last = status.rfind('\t', status.find('\n', line + 1));
    return line == std::string::npos ? thread.value
                                     : static_cast<int>(system::leading_number(status.substr(last)).value_or(0));
}

Obstacle obstacle_after(Ending ending) {
    return ending == Ending::Returned  ? Obstacle::None
           : ending == Ending::GaveUp  ? Obstacle::NoSafePoint
           : ending == Ending::Faulted ? Obstacle::Faulted
                                       : Obstacle::TimedOut;
}

Obstacle obstacle_in(Invitation::Answer answer) {
    switch (answer) {
        case Invitation::Answer::Done:
            return Obstacle::None;
        case Invitation::Answer::Later:
            return Obstacle::NoSafePoint;
        case Invitation::Answer::HasRecorder:
            return Obstacle::HasRecorder;
        case Invitation::Answer::IsExact:
            return Obstacle::IsExact;
        case Invitation::Answer::NoLink:
            return Obstacle::NoLink;
        default:
            return Obstacle::OtherVersion;
    }
}

class Runner {
public:
    Runner(const InjectionCalls& calls, Pid id, BorrowedThread& thread)
        : calls_(calls), memory_(calls.runtime.memory()), inner_id_(inner_id_of(id)), thread_(thread) {}

    Outcome run() {
        TargetRuntime::Modules modules = calls_.runtime.modules();
        if (!modules.probe) {
            if (const Obstacle obstacle = load(); obstacle != Obstacle::None) {
                return {obstacle};
            }
            modules = calls_.runtime.modules();
        }
        if (!modules.probe) {
            // The list can also have been torn by another thread.
            return {thread_.last_error() != 0 || calls_.runtime.modules().hash == modules.hash ? Obstacle::LoaderRefused
                                                                                               : Obstacle::NoSafePoint,
                    thread_.last_error()};
        }
        // In this order, no block is sampled before its free can be seen, and a child that connects has its hooks.
        Obstacle obstacle = enter(modules.probe->entry, {}, Invitation::Task::Patch);
        if (obstacle == Obstacle::None && calls_.invitation) {
            obstacle = enter(modules.probe->entry, *calls_.invitation, Invitation::Task::Connect);
        }
        return {obstacle, 0, modules.hash};
    }

private:
    Obstacle load() {
        const std::string& path = calls_.probe.native();
        if (!memory_.write_bytes(thread_.room(), std::as_bytes(std::span(path.c_str(), path.size() + 1)))) {
            return Obstacle::NoSafePoint;
        }
        // fork() takes a replacement allocator's locks before that of the streams, and dlopen allocates.
        const bool plain_malloc = calls_.libc.allocators.empty() && !calls_.libc.executable_has_malloc;
        return obstacle_after(
            call_loader({calls_.libc.dlopen.address, thread_.room(), RTLD_NOW | RTLD_LOCAL}, plain_malloc));
    }

    Obstacle enter(std::uint64_t entry, Invitation invitation, Invitation::Task task) {
        invitation.task = task;
        if (entry == 0 || !memory_.write(thread_.room(), invitation)) {
            return entry == 0 ? Obstacle::OtherVersion : Obstacle::NoSafePoint;
        }
        const BorrowedThread::Call entering{entry, thread_.room()};
        const Ending ending = task == Invitation::Task::Patch ? call_loader(entering, true) : call(entering);
        return ending != Ending::Returned
                   ? obstacle_after(ending)
                   : obstacle_in(memory_.read<Invitation::Answer>(thread_.room() + offsetof(Invitation, answer))
                                     .value_or(Invitation::Answer::Later));
    }

    /// Never queues for the loader, whose holder may be waiting for something that this thread holds. A child that is
    /// forked in the middle of the call would find the loader locked for ever, so forks are held off if they can be.
    Ending call_loader(BorrowedThread::Call work, bool holds_off_forks) {
        work.gives_up = [this](std::uint64_t lock) {
            return calls_.runtime.is_loader_lock(lock) &&
                   std::ranges::count(calls_.runtime.loader_lock_holders(), inner_id_) == 0;
        };
        if (!holds_off_forks) {
            return call(work);
        }
        work.clean_up = calls_.libc.unlock_streams.address;
        const Ending locking = call({.function = calls_.libc.lock_streams.address,
                                     .clean_up = work.clean_up,
                                     .gives_up = [](std::uint64_t /*lock*/) { return true; }});
        if (locking != Ending::Returned) {
            return locking;
        }
        const Ending working = call(work);
        const Ending unlocking = call({work.clean_up});
        return working != Ending::Returned ? working : unlocking;
    }

    Ending call(const BorrowedThread::Call& work) {
        return thread_.call(work, std::chrono::steady_clock::now() + longest_call);
    }

    const InjectionCalls& calls_;
    const system::RemoteMemory& memory_;
    int inner_id_;
    BorrowedThread& thread_;
};

}  // namespace

Outcome run_calls(const InjectionCalls& calls, Pid id, system::TracedThread& thread) {
    const system::RemoteMemory& memory = calls.runtime.memory();
    const std::uint64_t thread_pointer = thread.registers().value_or(user_regs_struct{}).fs_base;
    BorrowedThread borrowed(thread, memory, calls.libc.restorer, std::max<std::size_t>(sizeof(Invitation), PATH_MAX));
    if (!borrowed) {
        return {Obstacle::NoSafePoint};
    }
    const KeptVariable<int> error_number(memory, borrowed, thread_pointer, calls.libc.errno_offset);
    const KeptVariable<std::uint64_t> loader_message(memory, borrowed, thread_pointer, calls.libc.dlerror_offset);
    // dlopen would free a message that the job has yet to ask for, or is printing.
    loader_message.hide();
    return Runner(calls, id, borrowed).run();
}

}  // namespace memtide::record
