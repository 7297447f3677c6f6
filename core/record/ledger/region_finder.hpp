#pragma once

#include "record/ledger/probe_view.hpp"

namespace memtide::record {

/// The name of the library that has replaced malloc in the process. Empty for glibc's own.
std::string replacement_allocator(std::span<const system::Mapping> mappings);

/// Sorts a process's private memory into regions. The kernel joins neighbouring mappings and glibc maps behind the
/// hooks, so this goes by address range: first by what the probe saw, then by the kernel's names, then by the
/// allocators' own headers. What is left is a plain mapping, never an allocator's.
class RegionFinder {
public:
    /// `probe` may be null. `headers` carries the places of those that were found from one survey of a process to the
    /// next: one that changes while it is read would otherwise hide all that follow it.
    RegionMap find(const system::AddressSpace& space, const system::PageSet& resident, const std::string& root,
                   const ProbeView* probe, std::vector<std::uint64_t>& headers);

private:
    void claim_modules(std::span<const system::Mapping> mappings, const std::string& root, RegionMap& regions);

    std::map<system::FileId, std::optional<std::uint64_t>> module_lengths_;
};

/// As ListingKind::Runtime names it, or nothing. `program` is the path of the executable.
std::string managed_runtime(std::span<const system::Mapping> mappings, const std::string& program);

}  // namespace memtide::record
