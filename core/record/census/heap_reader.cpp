#include "record/census/heap_reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "system/address_space.hpp"
#include "system/kernel_text.hpp"

namespace memtide::record {

using system::page_size;

HeapReader::HeapReader(const system::RemoteMemory& memory, Pid pid) : memory_(memory) {
    const auto mappings = system::parse_mappings(system::read_text(system::Proc().path(pid, "maps")).value_or(""));
    std::set<system::FileId> modules;
    for (const system::Mapping& mapping : mappings) {
        if (mapping.executable) {
            modules.insert(mapping.file);
        }
    }
    bool after_heap = false;
    for (const system::Mapping& mapping : mappings) {
        if (std::exchange(after_heap, mapping.path == "[heap]") && !readable_.empty()) {
            // It grows during the look, and the newest objects are at its end.
            readable_.back().end = std::min(readable_.back().end + 256 * mib, mapping.range.start);
        }
        if (mapping.accessible && !mapping.shared &&
            (mapping.has_file() ? modules.contains(mapping.file) : mapping.writable)) {
            readable_.push_back(mapping.range);
        }
    }
}

bool HeapReader::may_read(Address address) const {
    const auto found = std::ranges::upper_bound(readable_, address, {}, &system::AddressRange::end);
    return found != readable_.end() && found->start <= address;
}

const char* HeapReader::page_at(Address address) {
    static constexpr Page zeros{};
    constexpr std::size_t most_pages = 4096;
    const Address start = address / page_size * page_size;
    if (const auto known = pages_.find(start); known != pages_.end()) {
        return known->second->data();
    }
    if (!may_read(start)) {
        return zeros.data();
    }
    if (pages_.size() == most_pages) {
        pages_.clear();
    }
    return (pages_[start] = std::make_unique<Page>(memory_.read<Page>(start).value_or(zeros)))->data();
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

}  // namespace memtide::record
