#include "system/proc/address_space.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::system {
namespace {

std::string_view take_word(std::string_view& line, char end) {
    const std::string_view word = line.substr(0, line.find(end));
    line.remove_prefix(std::min(line.size(), word.size() + 1));
    return word;
}

std::uint64_t take_number(std::string_view& line, char end, int base) {
    const std::string_view word = take_word(line, end);
    std::uint64_t number = 0;
    std::from_chars(word.data(), word.data() + word.size(), number, base);
    return number;
}

Mapping parse_mapping(std::string_view line) {
    Mapping mapping{.range = {take_number(line, '-', 16), take_number(line, ' ', 16)}};
    const std::string_view rights = take_word(line, ' ');
    mapping.accessible = !rights.starts_with("---");
    mapping.writable = rights.find('w') != std::string_view::npos;
    mapping.executable = rights.find('x') != std::string_view::npos;
    mapping.shared = rights.ends_with('s');
    mapping.offset = take_number(line, ' ', 16);
    const auto major_number = static_cast<unsigned>(take_number(line, ':', 16));
    mapping.file.device = makedev(major_number, static_cast<unsigned>(take_number(line, ' ', 16)));
    mapping.file.inode = take_number(line, ' ', 10);
    mapping.path = trim(line);
    mapping.deleted = strip_deleted(mapping.path);
    return mapping;
}

Descriptor open_to_read(const std::string& path) {
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

std::vector<Mapping> parse_mappings(std::string_view text) {
    std::vector<Mapping> mappings;
    while (!text.empty()) {
        const std::string_view line = take_word(text, '\n');
        // The lines of figures start with a capital.
        if (!line.empty() && std::isupper(static_cast<unsigned char>(line.front())) == 0) {
            mappings.push_back(parse_mapping(line));
        } else if (!mappings.empty() && (line.starts_with("Anonymous:") || line.starts_with("Swap:"))) {
            auto& anonymous = mappings.back().anonymous;
            anonymous = anonymous.value_or(Bytes{}) + Bytes{field(line, line.substr(0, line.find(':'))).value_or(0)};
        }
    }
    return mappings;
}

AddressSpace::AddressSpace(const Proc& proc, Pid pid, Bytes anonymous)
    : folder_(proc.path(pid, "")),
      shows_pages_(proc.shows_pages()),
      has_links_(access((folder_ + "map_files").c_str(), F_OK) == 0) {
    mappings_ = parse_mappings(read_text(folder_ + "maps", longest_listing).value_or(""));
    if (const auto thread = mappings_.empty() ? proc.other_thread(pid) : std::nullopt) {
        folder_ += fmt::format("task/{}/", thread->value);
        has_links_ = false;
        mappings_ = parse_mappings(read_text(folder_ + "maps", longest_listing).value_or(""));
    }
    std::uint64_t length = 0;
    for (std::size_t index = 0; index < mappings_.size(); ++index) {
        length += may_hold_anonymous_pages(index) ? mappings_[index].range.length() : 0;
    }
    // Empty address space costs a fifth of what resident does to walk. smaps shows what can be skipped.
    if (length > static_cast<std::uint64_t>(8 * anonymous.count + 4 * gib) || !shows_pages_) {
        mappings_ = parse_mappings(read_text(folder_ + "smaps", longest_listing).value_or(""));
    }
    if (!shows_pages_) {
        // Nothing is read either, since there is no telling what that would fault in.
        return;
    }
    pagemap_ = PageMap(open_to_read(folder_ + "pagemap"));
    // Not process_vm_readv: it pins the page, and pinning one that is shared since a fork makes the kernel copy it.
    memory_ = open_to_read(folder_ + "mem");
    if (!pagemap_.is_open()) {
        mappings_.clear();
    }
}

bool AddressSpace::may_hold_anonymous_pages(std::size_t index) const {
    const Mapping& mapping = mappings_[index];
    if (mapping.shared || mapping.anonymous) {
        return !mapping.shared && mapping.anonymous > Bytes{};
    }
    // The loader relocates the part of a library just before its data, and then makes it read-only.
    const bool relocated = index + 1 < mappings_.size() && mappings_[index + 1].writable &&
                           mappings_[index + 1].file == mapping.file && !mapping.executable;
    return mapping.accessible && (!mapping.has_file() || mapping.writable || relocated);
}

AnonymousPages AddressSpace::anonymous_pages(Bytes resident) {
    constexpr std::uint64_t too_long = 64 * gib;
    constexpr std::uint64_t too_sparse = 64;
    AnonymousPages pages;
    std::uint64_t walked_to = 0;
    for (std::size_t index = 0; index < mappings_.size(); ++index) {
        const Mapping& mapping = mappings_[index];
        const auto held = static_cast<std::uint64_t>(mapping.anonymous.value_or(resident).count);
        if (!may_hold_anonymous_pages(index)) {
            continue;
        }
        if (!shows_pages_) {
            // Only a stack is known to fill from its end.
            const std::uint64_t length = std::min(held, mapping.range.length());
            const std::uint64_t start = mapping.path == "[stack]" ? mapping.range.end - length : mapping.range.start;
            pages.held.append({std::max(start, walked_to), start + length});
            walked_to = std::max(walked_to, mapping.range.end);
            continue;
        }
        if (mapping.range.length() > std::max(too_long, held * too_sparse)) {
            pages.unwalked += mapping.anonymous.value_or(Bytes{});
            continue;
        }
        // The list is read in pieces while it changes, so its entries can overlap.
        pagemap_.for_each({std::max(mapping.range.start, walked_to), mapping.range.end},
                          [&](std::uint64_t address, PageState state) {
                              if (!state.is_of_file) {
                                  pages.held.append(address);
                                  if (state.is_swapped) {
                                      pages.swapped.append(address);
                                  } else if (state.is_exclusive) {
                                      pages.exclusive.append(address);
                                  }
                              }
                          });
        walked_to = std::max(walked_to, mapping.range.end);
    }
    pages.exclusive = shows_pages_ ? pages.exclusive : pages.held;
    const Bytes found = pages.held.size() - pages.swapped.size();
    if (std::min(found - resident, found - pages.exclusive.size()).count > 2 * mib) {
        drop_zero_pages(pages);
    }
    return pages;
}

/// A page that was only ever read is the kernel's page of zeros, which pagemap shows like one shared since a fork.
void AddressSpace::drop_zero_pages(AnonymousPages& pages) const {
    const PageSet doubtful = pages.held - pages.exclusive - pages.swapped;
    PageSet zeros;
    std::uint64_t next = 0;
    for (const Mapping& mapping : parse_mappings(read_text(folder_ + "smaps", longest_listing).value_or(""))) {
        next = std::max(next, mapping.range.start);
        Bytes surplus = pages.held.size_in(mapping.range) - mapping.anonymous.value_or(Bytes{});
        for (auto page = doubtful.first_from(next); surplus > Bytes{} && page && *page < mapping.range.end;
             page = doubtful.first_from(next)) {
            zeros.append(*page);
            next = *page + page_size;
            surplus.count -= std::int64_t{page_size};
        }
    }
    pages.held = pages.held - zeros;
}

std::optional<Bytes> AddressSpace::size_of_file(const Mapping& mapping) const {
    constexpr std::int64_t block = 512;
    struct stat status{};
    return stat(link_to(mapping).c_str(), &status) == 0 ? std::optional(Bytes{status.st_blocks * block}) : std::nullopt;
}

PageSet AddressSpace::touched_offsets(const Mapping& mapping) const {
    constexpr std::uint64_t longest_walk = 256 * gib;
    PageSet offsets;
    pagemap_.for_each({mapping.range.start, mapping.range.start + std::min(mapping.range.length(), longest_walk)},
                      [&](std::uint64_t address, PageState /*state*/) {
                          offsets.append(address - mapping.range.start + mapping.offset);
                      });
    return offsets;
}

bool AddressSpace::has_gone(const Mapping& mapping) const {
    struct stat status{};
    return has_links_ && lstat(link_to(mapping).c_str(), &status) != 0 && (errno == ENOENT || errno == ESRCH);
}

std::string AddressSpace::link_to(const Mapping& mapping) const {
    return fmt::format("{}map_files/{:x}-{:x}", folder_, mapping.range.start, mapping.range.end);
}

bool AddressSpace::read_into(std::uint64_t address, void* buffer, std::size_t size) const {
    return pread(memory_.get(), buffer, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

}  // namespace memtide::system
