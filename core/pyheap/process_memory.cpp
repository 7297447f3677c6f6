#include "pyheap/process_memory.hpp"

#include <algorithm>

#include "system/proc/kernel_text.hpp"

namespace memtide::pyheap {

ProcessMemory::ProcessMemory(Pid pid)
    : pid_(pid), remote_(system::Proc(), pid, system::RemoteMemory::Access::Read), page_map_(system::Proc(), pid) {}

std::vector<system::Mapping> ProcessMemory::mappings() const {
    return system::parse_mappings(system::read_text(system::Proc().path(pid_, "maps")).value_or(""));
}

bool ProcessMemory::read(Address start, Page& page) const {
    return remote_.read_into(start, std::as_writable_bytes(std::span(page)));
}

std::vector<Address> ProcessMemory::resident_pages(AddressRange range) const {
    std::vector<Address> pages;
    page_map_.for_each(range, [&](Address page, system::PageState /*state*/) { pages.push_back(page); });
    return pages;
}

std::uint64_t ProcessMemory::resident_in(AddressRange range, PageFilter filter) const {
    constexpr std::uint64_t parts = 61;
    constexpr std::uint64_t part = 4 * mib;
    if (!page_map_.is_open()) {
        return filter == PageFilter::OfFiles ? 0 : range.length();
    }
    if (range.length() <= 2 * parts * part) {
        return count_resident(range, filter);
    }
    // Parts that are spread evenly stand for a buffer of any length.
    const std::uint64_t stride = range.length() / parts;
    double resident = 0;
    for (Address start = range.start + (stride - part) / 2; start + part <= range.end; start += stride) {
        resident += static_cast<double>(count_resident({start, start + part}, filter)) / (parts * part);
    }
    return static_cast<std::uint64_t>(std::min(resident, 1.0) * static_cast<double>(range.length()));
}

std::uint64_t ProcessMemory::count_resident(AddressRange range, PageFilter filter) const {
    using system::page_size;
    std::uint64_t certain = 0;
    std::uint64_t shared = 0;
    std::vector<Address> shared_pages;
    page_map_.for_each(range, [&](Address page, system::PageState state) {
        const std::uint64_t bytes = std::min(page + page_size, range.end) - std::max(page, range.start);
        if (filter == PageFilter::OfFiles) {
            certain += state.is_of_file ? bytes : 0;
        } else if (state.is_exclusive || (filter == PageFilter::Resident && (state.is_of_file || state.is_swapped))) {
            certain += bytes;
        } else if (filter == PageFilter::Resident) {
            shared += bytes;
            shared_pages.push_back(page);
        }
    });
    // A page that was only ever read is the kernel's page of zeros, which looks like one that is shared since a fork.
    for (std::size_t index = 0; index < shared_pages.size(); index += shared_pages.size() / 4 + 1) {
        if (Page page{}; read(shared_pages[index], page) && page != Page{}) {
            return certain + shared;
        }
    }
    return certain;
}

}  // namespace memtide::pyheap
