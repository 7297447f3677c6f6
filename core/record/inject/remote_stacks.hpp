#pragma once

#include <memory>
#include <vector>

#include "model/units.hpp"

struct Dwfl;

namespace memtide::record {

/// Unwinds the threads of another process with libdw.
class RemoteStacks {
public:
    explicit RemoteStacks(Pid process);

    /// Of a thread that this one has stopped: an address in each frame, innermost first, as far as they can be found.
    std::vector<std::uint64_t> unwind(Pid thread) const;

private:
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
};

}  // namespace memtide::record
