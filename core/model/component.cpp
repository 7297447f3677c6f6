#include "model/component.hpp"

#include "model/text.hpp"

namespace memtide {

PackagePath package_path(std::string_view path) {
    for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
        if (const std::size_t at = path.rfind(folder); at != std::string_view::npos) {
            const std::string_view inside = path.substr(at + folder.size());
            return {path.substr(0, at + folder.size()), inside.substr(0, inside.find_first_of("/.")), inside};
        }
    }
    return {};
}

std::string unversioned_name(std::string_view library) {
    std::string_view name = base_name(library);
    for (const std::string_view tag : {".cpython-", ".abi3.", ".so"}) {
        name = name.substr(0, name.find(tag));
    }
    if (name.starts_with("python") || name.starts_with("libpython")) {
        return std::string(name.substr(0, name.find_first_of("0123456789")));
    }
    // A wheel's own copy of a library carries a hash, and some libraries carry their release.
    for (std::size_t dash = 0; (dash = name.rfind('-')) != std::string_view::npos && dash > 0;) {
        const std::string_view tail = name.substr(dash + 1);
        if (tail.find_first_not_of("0123456789abcdefr.") != std::string_view::npos ||
            tail.find_first_of("0123456789") == std::string_view::npos) {
            break;
        }
        name = name.substr(0, dash);
    }
    return std::string(name);
}

std::string component_of(const Frame& frame) {
    const PackagePath package = package_path(frame.language == Language::Python ? frame.file : frame.library);
    return package.name.empty() ? unversioned_name(frame.library) : std::string(package.name);
}

}  // namespace memtide
