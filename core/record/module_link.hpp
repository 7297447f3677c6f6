#pragma once

#include <filesystem>

#include "record/stacks/span.hpp"
#include "system/descriptor.hpp"
#include "wire/invitation.hpp"

// A job that records itself, through resources/python, talks to its recorder on a SEQPACKET socket.
//
// The recorder speaks first: "ready", its pid, the socket for marks and the capture's path, with NULs between, and
// then an Invitation for the probe. Each request of the job is one word, and gets one answer of that form. Times count
// in microseconds from the start of the recording. In place of any answer there may be "error" and a sentence.

namespace memtide::record {

class ModuleLink {
public:
    enum class Request {
        None,
        /// Starts a span, which is paused at first, and is answered with the time.
        Begin,
        /// The same, and the span's peak is to have a snapshot.
        BeginWithPeak,
        /// What is allocated while the span is paused is no part of it.
        Pause,
        Resume,
        /// Answered with the time and the span's figures.
        Measure,
        /// Answered with the time at which all variables have been read.
        Variables,
        /// Answered with the capture's path, once that is closed.
        Stop,
    };

    /// `interval` is the mean number of bytes between the samples that the job is to take.
    ModuleLink(system::Descriptor socket, std::uint64_t interval) : socket_(std::move(socket)), interval_(interval) {}

    /// Negative once the job has closed it.
    int descriptor() const { return socket_.get(); }

    /// Waits for the job to load the probe, or to fail to.
    void invite(wire::Invitation invitation, const std::string& marks_socket, const std::filesystem::path& capture);
    /// Never waits.
    Request take_request();

    void answer(Time time, const Span& span = {}) const;
    void answer(const std::filesystem::path& capture) const;
    void refuse(std::string_view reason) const;

private:
    void send_bytes(std::string_view bytes) const;

    system::Descriptor socket_;
    std::uint64_t interval_;
};

}  // namespace memtide::record
