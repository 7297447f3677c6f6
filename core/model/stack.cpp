#include "model/stack.hpp"

#include <array>

namespace memtide {

std::string_view name_of(Language language) {
    return language == Language::Python ? "python" : "native";
}

std::string_view name_of(Domain domain) {
    constexpr std::array<std::string_view, 5> names{"heap", "python", "mapping", "shared", "gpu"};
    return names.at(static_cast<std::size_t>(domain));
}

bool is_import_machinery(const Frame& frame) {
    return frame.language == Language::Python && frame.file.starts_with("<frozen importlib._bootstrap");
}

int site_rank(Origin origin, int line) {
    switch (origin) {
        case Origin::User:
            // A line to go to is worth more than a bare function name further in.
            return line > 0 ? 0 : 2;
        case Origin::Generated:
            return 1;
        case Origin::Installed:
            return 3;
        case Origin::Allocator:
            break;
    }
    return 4;
}

}  // namespace memtide
