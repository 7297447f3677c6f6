#pragma once

#include <optional>
#include <span>
#include <string>

#include "system/descriptor.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {

/// Another process's memory, for someone who may trace it. It belongs to one image: after an exec every access fails.
class RemoteMemory {
public:
    enum class Access { Read, ReadAndWrite };

    /// By any of its threads.
    RemoteMemory(const Proc& proc, Pid thread, Access access);

    /// 0, or the errno with which it could not be opened.
    int failure() const { return failure_; }

    template <class Value>
    std::optional<Value> read(std::uint64_t address) const {
        Value value;
        return read_into(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
    }
    /// Empty unless all of them can be read.
    template <class Value>
    std::vector<Value> read_array(std::uint64_t address, std::size_t count) const {
        std::vector<Value> values(count);
        return read_into(address, std::as_writable_bytes(std::span(values))) ? values : std::vector<Value>{};
    }
    bool read_into(std::uint64_t address, std::span<std::byte> bytes) const;
    /// Up to its NUL, or `longest` bytes.
    std::string read_text(std::uint64_t address, std::size_t longest) const;

    template <class Value>
    bool write(std::uint64_t address, const Value& value) const {
        return write_bytes(address, std::as_bytes(std::span(&value, 1)));
    }
    bool write_bytes(std::uint64_t address, std::span<const std::byte> bytes) const;

private:
    Descriptor file_;
    int failure_;
};

}  // namespace memtide::system
