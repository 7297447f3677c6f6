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

}  // namespace memtide
