#include "pyheap/heap_reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace memtide::pyheap {

using system::page_size;

HeapReader::HeapReader(const Memory& memory) : memory_(memory) {
    const std::vector<system::Mapping> mappings = memory.mappings();
    std::set<system::FileId> modules;
    for (const system::Mapping& mapping : mappings) {
        if (mapping.executable) {
            modules.insert(mapping.file);
        }
    }
    bool after_heap = false;
    Address last_end = mappings.empty() ? 0 : mappings.front().range.start;
    for (const system::Mapping& mapping : mappings) {
        if (const AddressRange gap{std::exchange(last_end, mapping.range.end), mapping.range.start};
            gap.start < gap.end) {
            gaps_.push_back(gap);
        }
        if (std::exchange(after_heap, mapping.path == "[heap]") && !regions_.empty()) {
            // It grows during the pass, and the newest objects are at its end.
            regions_.back().range.end = std::min(regions_.back().range.end + 256 * mib, mapping.range.start);
        }
        if (mapping.accessible && !mapping.shared &&
            (mapping.has_file() ? modules.contains(mapping.file) : mapping.writable)) {
            regions_.push_back({mapping.range, mapping.has_file(), mapping.path == "[stack]"});
        }
    }
}

void HeapReader::admit_new_mappings() {
    for (const AddressRange gap : std::exchange(gaps_, {})) {
        regions_.push_back({gap});
    }
    std::ranges::sort(regions_, {}, [](const Region& each) { return std::pair(each.range.end, each.range.start); });
}

const HeapReader::Region* HeapReader::region_at(Address address) const {
    const auto found =
        std::ranges::upper_bound(regions_, address, {}, [](const Region& each) { return each.range.end; });
    return found != regions_.end() && found->range.start <= address ? &*found : nullptr;
}

bool HeapReader::is_in_module(Address address) const {
    const Region* region = region_at(address);
    return region != nullptr && region->is_module;
}

bool HeapReader::is_in_heap(Address address) const {
    const Region* region = region_at(address);
    return region != nullptr && !region->is_module && !region->is_stack;
}

const char* HeapReader::page_at(Address address) {
    static constexpr Page zeros{};
    constexpr std::size_t most_pages = 4096;
    const Address start = address / page_size * page_size;
    if (start == latest_.first && latest_.second != nullptr) {
        return latest_.second;
    }
    auto known = pages_.find(start);
    if (known == pages_.end()) {
        if (!may_read(start)) {
            return zeros.data();
        }
        if (pages_.size() == most_pages) {
            pages_.clear();
        }
        known = pages_.emplace(start, std::make_unique_for_overwrite<Page>()).first;
        if (!memory_.read(start, *known->second)) {
            *known->second = zeros;
        }
    }
    latest_ = {start, known->second->data()};
    return latest_.second;
}

void HeapReader::copy(Address address, char* target, std::size_t length) {
    for (std::size_t done = 0; done < length;) {
        const std::size_t offset = (address + done) % page_size;
        const std::size_t part = std::min(length - done, page_size - offset);
        std::memcpy(target + done, page_at(address + done) + offset, part);
        done += part;
    }
}

std::string HeapReader::bytes(Address address, std::size_t length) {
    std::string text(length, '\0');
    copy(address, text.data(), length);
    return text;
}

std::string HeapReader::c_string(Address address, std::size_t longest) {
    std::string text = bytes(address, longest);
    text.resize(std::min(text.find('\0'), longest));
    return text;
}

}  // namespace memtide::pyheap
