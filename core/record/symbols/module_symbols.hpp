#pragma once

#include <memory>
#include <vector>

#include "model/stack.hpp"

namespace memtide::record {

/// The symbols of one executable or library, with its separate debug file if there is one on this machine.
class ModuleSymbols {
public:
    enum class Depth { Functions, Lines };

    /// Null if the file cannot be read, or is not the build that `build_id` names.
    static std::unique_ptr<ModuleSymbols> open(const std::string& path, std::string_view build_id, Depth depth);

    virtual ~ModuleSymbols() = default;

    /// Function, file and line for an address as the file counts them, innermost inlined call first. Never empty.
    virtual std::vector<Frame> frames_at(std::uint64_t address) = 0;

    /// Leaves the file's large tables to the page cache until they are needed again. PyTorch's are 40 MiB.
    virtual void release_pages() = 0;
};

/// The global variable at an address as the file counts them. Empty if the file has no symbol for it.
std::string variable_at(const std::string& path, std::uint64_t address);

}  // namespace memtide::record
