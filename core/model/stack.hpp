#pragma once

#include <string>
#include <string_view>

#include "model/units.hpp"

namespace memtide {

// The numbers of these enums are stored in captures.

enum class Language { Native = 0, Python = 1 };

/// Which layer handed the memory out.
enum class Domain { Heap = 0, Python = 1, Mapping = 2, Shared = 3, Gpu = 4 };

enum class Origin {
    /// The user's own code.
    User = 0,
    /// The standard library, an installed package or a system header.
    Installed = 1,
    /// Code that only passes a request on: malloc wrappers, operator new, std::allocator.
    Allocator = 2,
    /// Code with no file behind it, such as `<string>`.
    Generated = 3,
};

std::string_view name_of(Language language);
std::string_view name_of(Domain domain);

/// Empty text and line 0 mean unknown.
struct Frame {
    std::string function;
    std::string file;
    int line = 0;
    /// The path of the executable or shared library; empty for Python frames.
    std::string library;
    Language language = Language::Native;
    Origin origin = Origin::Installed;

    auto operator<=>(const Frame&) const = default;
};

/// The user's, or typed in: what is never folded away.
inline bool is_own_code(const Frame& frame) {
    return frame.origin == Origin::User || frame.origin == Origin::Generated;
}

/// Whether the frame belongs to Python's import system.
bool is_import_machinery(const Frame& frame);

struct SourceLine {
    int number = 0;
    std::string text;

    bool operator==(const SourceLine&) const = default;
};

}  // namespace memtide
