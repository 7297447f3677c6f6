#pragma once

#include <span>
#include <string>

#include "system/descriptor.hpp"
#include "system/proc/page_map.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {

struct FileId {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;

    auto operator<=>(const FileId&) const = default;
};

/// A line of /proc/PID/maps.
struct Mapping {
    AddressRange range;
    bool accessible = false;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    std::uint64_t offset = 0;
    FileId file;
    /// Also names such as "[heap]". Without " (deleted)".
    std::string path;
    bool deleted = false;
    /// Private pages that are resident or swapped. Only smaps gives it.
    std::optional<Bytes> anonymous;

    bool has_file() const { return file.device != 0; }
};

/// Reads maps or smaps.
std::vector<Mapping> parse_mappings(std::string_view text);

/// A process's private pages, resident or swapped, other than unchanged pages of files.
struct AnonymousPages {
    PageSet held;
    /// Resident, and mapped by no other process.
    PageSet exclusive;
    PageSet swapped;
    /// Held, but in mappings so long and sparse that they were not walked, such as a sanitizer's shadow.
    Bytes unwalked;
};

/// One look at a running process from outside. It neither stops the process nor makes it touch a page.
class AddressSpace {
public:
    /// `anonymous` is about how much the process holds, which shows whether its mappings are mostly empty.
    AddressSpace(const Proc& proc, Pid pid, Bytes anonymous);

    /// In order of address. Empty if the process has gone, or is closed to this user.
    const std::vector<Mapping>& mappings() const { return mappings_; }

    /// Takes about 9 ms per GiB. `resident` is the kernel's own count, which shows whether any are the zero page.
    /// Where the kernel shows no pages, only their number in each mapping is right.
    AnonymousPages anonymous_pages(Bytes resident);
    /// The pages that exist of the file behind a mapping. The kernel tells only a privileged user.
    std::optional<Bytes> size_of_file(const Mapping& mapping) const;
    /// The pages of a shared mapping that this process has touched, by their offset in the file.
    PageSet touched_offsets(const Mapping& mapping) const;
    /// Whether it is known to have been unmapped since this look began, as it is when the process exits.
    bool has_gone(const Mapping& mapping) const;

    /// Unlike the rest, the contents need the right to trace the process.
    bool can_read() const { return static_cast<bool>(memory_); }
    /// Read only what is resident: anything else would be faulted in.
    template <class Value>
    std::optional<Value> read(std::uint64_t address) const {
        Value value;
        return read_into(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }

private:
    std::string link_to(const Mapping& mapping) const;
    bool read_into(std::uint64_t address, void* buffer, std::size_t size) const;
    bool may_hold_anonymous_pages(std::size_t index) const;
    void drop_zero_pages(AnonymousPages& pages) const;

    std::string folder_;
    bool shows_pages_;
    bool has_links_;
    std::vector<Mapping> mappings_;
    PageMap pagemap_;
    Descriptor memory_;
};

}  // namespace memtide::system
