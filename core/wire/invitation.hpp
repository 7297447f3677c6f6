#pragma once

#include "wire/rendezvous.hpp"

namespace memtide::wire {

/// What `attach --inject` puts on a thread's stack before it calls the entry point in the probe's ELF header. A job
/// that records itself passes it to memtide_probe_join.
/// A probe outlives the memtide that loaded it, so the first two fields never move, and a probe of another version
/// gives no answer.
struct Invitation {
    enum class Task : std::uint32_t {
        /// Points the loaded modules at the hooks. It first waits for the loader's lock, and may be given up there.
        Patch,
        Connect,
    };
    enum class Answer : std::uint32_t { None, Done, Later, HasRecorder, IsExact, NoLink };

    std::uint32_t version = Hello::current_version;
    Answer answer = Answer::None;
    Task task = Task::Patch;
    /// Ended by a NUL.
    char socket[sizeof(sockaddr_un::sun_path)]{};
    /// With what a running process cannot find out by itself: its command and the start of its stack.
    Hello hello{};
    std::uint64_t interval = default_interval;
};

}  // namespace memtide::wire
