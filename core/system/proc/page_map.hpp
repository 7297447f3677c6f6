#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "system/descriptor.hpp"
#include "system/proc/page_set.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {

struct PageState {
    bool is_swapped = false;
    /// Of a file, or of shared memory.
    bool is_of_file = false;
    /// Resident, and mapped by no other process.
    bool is_exclusive = false;
};

/// /proc/PID/pagemap. Reading it makes the process touch no page.
class PageMap {
public:
    PageMap() = default;
    explicit PageMap(Descriptor file) : file_(std::move(file)) {}
    PageMap(const Proc& proc, Pid pid) : file_(open(proc.path(pid, "pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {}

    bool is_open() const { return static_cast<bool>(file_); }

    /// `visit` gets the address and the state of each page that overlaps the range, and is resident or swapped.
    template <class Visit>
    void for_each(AddressRange range, Visit visit) const {
        constexpr std::uint64_t present_bit = 1ULL << 63U;
        constexpr std::uint64_t swapped_bit = 1ULL << 62U;
        constexpr std::uint64_t file_bit = 1ULL << 61U;
        constexpr std::uint64_t guard_bit = 1ULL << 58U;
        constexpr std::uint64_t exclusive_bit = 1ULL << 56U;
        std::array<std::uint64_t, 4096> entries;
        for (std::uint64_t address = range.start / page_size * page_size; address < range.end;) {
            const std::uint64_t wanted =
                std::min<std::uint64_t>(entries.size(), (range.end - address + page_size - 1) / page_size);
            const ssize_t length = pread(file_.get(), entries.data(), wanted * sizeof entries[0],
                                         static_cast<off_t>(address / page_size * sizeof entries[0]));
            if (length <= 0) {
                return;
            }
            for (const std::uint64_t entry :
                 std::span(entries).first(static_cast<std::size_t>(length) / sizeof entries[0])) {
                if ((entry & (present_bit | swapped_bit)) != 0 && (entry & guard_bit) == 0) {
                    const bool is_swapped = (entry & swapped_bit) != 0;
                    visit(address,
                          PageState{is_swapped, (entry & file_bit) != 0, !is_swapped && (entry & exclusive_bit) != 0});
                }
                address += page_size;
            }
        }
    }

private:
    Descriptor file_;
};

}  // namespace memtide::system
