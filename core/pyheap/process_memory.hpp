#pragma once

#include "pyheap/memory.hpp"
#include "system/proc/page_map.hpp"
#include "system/proc/remote_memory.hpp"

namespace memtide::pyheap {

/// A running process, read through /proc. The process is never stopped.
class ProcessMemory final : public Memory {
public:
    explicit ProcessMemory(Pid pid);

    const system::RemoteMemory& remote() const { return remote_; }

    std::vector<system::Mapping> mappings() const override;
    bool read(Address start, Page& page) const override;
    std::vector<Address> resident_pages(AddressRange range) const override;
    std::uint64_t resident_in(AddressRange range, PageFilter filter) const override;

private:
    std::uint64_t count_resident(AddressRange range, PageFilter filter) const;

    Pid pid_;
    system::RemoteMemory remote_;
    system::PageMap page_map_;
};

}  // namespace memtide::pyheap
