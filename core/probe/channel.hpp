#pragma once

#include "wire/invitation.hpp"
#include "wire/ring.hpp"

// This image's link to the recorder.

namespace memtide::probe {

/// Takes the values of the variables for the socket and the interval. False if there is no socket.
bool configure_channel(int argument_count, char** arguments, const char* name, const char* digits);

/// Makes a ring and hands it over. On any failure the hooks just stay idle.
void connect_to_recorder();
void reconnect_after_fork(bool parent_is_recorded);
/// Connects a running process, unless a recorder that is still there has it.
wire::Invitation::Answer accept_invitation(const wire::Invitation& invitation);

/// Null while idle: before connecting, once the recorder has finished, and in a child that was cloned without fork().
wire::Ring* active_ring();
/// The same, for what takes a stack. That takes system calls, so under a filter of the job's only releases are sent.
/// Under a sanitizer nothing is sampled.
wire::Ring* sampling_ring();

/// The recorder's choice of bytes between samples. 0 means that every block is recorded.
std::uint64_t base_interval();
inline bool is_exact() {
    return base_interval() == 0;
}

/// Different for every ring, so that a cache of what has been sent needs no clearing after a fork.
std::uint64_t ring_salt();

void report_limitation(wire::Limitation limitation);

/// Both may be 0 under a filter of the job's.
std::uint64_t monotonic_now();
std::uint32_t thread_id();

/// Waits for room on behalf of exact mode.
class Patience {
public:
    /// False once the recorder has finished or read nothing for about five seconds. The hooks then stay idle.
    bool wait(wire::Ring& ring);

private:
    std::uint64_t tail_ = 0;
    int naps_ = 0;
};

/// False if the record was dropped.
template <class Record>
bool send(wire::Ring& ring, const Record& record, wire::Tail first = {}, wire::Tail second = {}) {
    for (Patience patience; !wire::write(ring, record, first, second);) {
        if (!is_exact() || !patience.wait(ring)) {
            return false;
        }
    }
    return true;
}

}  // namespace memtide::probe
