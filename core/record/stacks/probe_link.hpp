#pragma once

#include <memory>
#include <vector>

#include "model/units.hpp"
#include "system/descriptor.hpp"
#include "wire/rendezvous.hpp"
#include "wire/ring.hpp"

namespace memtide::record {

/// Letting go of a ring tells its probe to go idle.
struct CloseRing {
    void operator()(wire::Ring* ring) const;
};
using MappedRing = std::unique_ptr<wire::Ring, CloseRing>;

struct ProbeConnection {
    /// Both from the kernel, not from the peer.
    Pid pid;
    uid_t user = 0;
    wire::Hello hello{};
    MappedRing ring;
};

/// The socket at which probes hand over their rings.
class ProbeListener {
public:
    /// Throws Error if no socket can be made.
    ProbeListener();

    const std::string& name() const { return name_; }
    int descriptor() const { return socket_.get(); }

    /// The well-formed connections that are waiting, oldest first. Never blocks.
    std::vector<ProbeConnection> accept_all();

private:
    std::string name_;
    system::Descriptor socket_;
    /// Connected, but yet to say hello.
    std::vector<system::Descriptor> silent_;
};

}  // namespace memtide::record
