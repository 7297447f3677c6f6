#pragma once

#include "pyheap/references.hpp"
#include "system/proc/remote_memory.hpp"

namespace memtide::pyheap {

/// The CPython in a process, found without its help.
struct Runtime {
    int minor = 0;
    Address state = 0;
    Address none = 0;
    /// From 3.14.0 to 3.14.4 old objects are collected a part at a time, and never in a full collection by itself.
    bool collects_in_increments = false;
};
/// Nothing if there is none, or its layout is not known.
std::optional<Runtime> find_runtime(const system::RemoteMemory& memory, Pid pid);

/// Where an interpreter keeps what a census starts from. These fields move between patch releases, so they are
/// recognised by what they hold.
struct Interpreter {
    Address state = 0;
    Address modules = 0;
    /// The first generation of the cycle collector, or 0.
    Address generations = 0;
    /// Holds 0 until the shutdown begins.
    Address finalizing = 0;
};
/// Nothing before it has started.
std::optional<Interpreter> find_interpreter(Objects& objects, const Runtime& runtime);

/// The state of the oldest thread, or 0.
Address main_thread_of(Objects& objects, const Interpreter& interpreter);
/// From the outside in. Those of a thread that is running may be of different moments.
std::vector<Address> frames_of_thread(Objects& objects, Address thread);
/// For each thread, its frames from the outside in.
std::vector<std::vector<Address>> frames_by_thread(Objects& objects, const Interpreter& interpreter);

/// The line that a running frame has got to.
int line_of(Objects& objects, Address frame);

/// A figure that rises whenever old garbage has been collected.
std::optional<std::int64_t> count_full_collections(const system::RemoteMemory& memory, const Runtime& runtime,
                                                   const Interpreter& interpreter);

}  // namespace memtide::pyheap
