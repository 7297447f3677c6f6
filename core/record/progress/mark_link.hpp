#pragma once

#include <optional>
#include <string>

#include "system/descriptor.hpp"

// The job announces steps and marks in datagrams of text: a letter, CLOCK_MONOTONIC in nanoseconds, a space, and then
//   m, b, e: the label of a mark, or of a phase that begins or ends
//   s: a count of steps, and optionally a space and the last one's number
// `memtide control` sends the letters of Order in the same form.
// resources/python speaks this too, and a copy of it may be older than the recorder: only ever add to it.

namespace memtide::record {

enum class Order : char {
    Mark = 'm',
    Snapshot = 'S',
    NoteWarning = 'W',
    StopRecording = 'Q',
    EndJob = 'T',
    KillJob = 'K'
};

class MarkListener {
public:
    /// Throws Error if no socket can be made.
    MarkListener();

    const std::string& name() const { return name_; }
    int descriptor() const { return socket_.get(); }

    /// The next datagram; an empty one if it came from another user. Never blocks.
    std::optional<std::string> receive() const;

private:
    std::string name_;
    system::Descriptor socket_;
};

/// Whether that recorder is alive, on this machine.
bool is_listening(const std::string& socket_name);

/// False if no recorder took it.
bool send_order(const std::string& socket_name, Order order, const std::string& label);

/// From inside a recorded tree. Throws Error anywhere else.
void send_mark(const std::string& label);

}  // namespace memtide::record
