#pragma once

#include <span>

#include "record/supervisor/launch.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// Stands between the job and its standard output and error, and sends the recorder a copy if it has room.
///
/// A file is only read behind the job. A terminal is replaced by a pty and anything else by a pipe; two streams that go
/// to one place share one, which keeps their order. Each is served by a process of its own that depends on nobody, and
/// stays for as long as anyone can write, so that a child that outlives `memtide run` still has its output.
class OutputRelay {
public:
    /// Throws Error. Call with signals blocked: the relays keep them so.
    explicit OutputRelay(const Inheritance& inheritance);

    /// For the recorder to read copies from.
    int copies() const { return copies_.get(); }
    std::vector<Pid> pids() const;
    std::vector<Redirection> redirections() const;

    /// Lets go of what the job and the recorder have got by now. Returns the descriptors that are still needed.
    std::vector<int> hand_over();
    /// Waits, for a few seconds at most, until what has been written so far has been passed on.
    void drain() const;

private:
    struct Stream {
        /// Those that are replaced by `job_end`.
        std::vector<int> numbers;
        system::Descriptor job_end;
        system::Descriptor control;
        Pid relay;
    };

    void add_stream(std::vector<int> numbers, const system::Descriptor& tap);

    system::Descriptor copies_;
    std::vector<Stream> streams_;
};

}  // namespace memtide::record
