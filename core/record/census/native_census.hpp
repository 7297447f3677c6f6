#pragma once

#include "pyheap/memory.hpp"
#include "record/census/census_pass.hpp"

namespace memtide::record {

/// Tells whether the malloc blocks that pile up in one image are kept by a global variable, or are lost.
class NativeCensus {
public:
    explicit NativeCensus(Pid pid) : pid_(pid) {}

    /// It leaves out the stacks that Python's variables are known to keep.
    void take(const CensusRequest& request, const pyheap::Memory& memory, const std::set<StackId>& kept_in_python,
              HolderId& last_id, std::vector<Message>& found);
    /// As of the last time.
    const std::vector<pyheap::SampledBlock>& lost_blocks() const { return lost_; }

private:
    Pid pid_;
    /// By path.
    std::map<std::string, Holder> holders_;
    std::vector<pyheap::SampledBlock> lost_;
};

}  // namespace memtide::record
