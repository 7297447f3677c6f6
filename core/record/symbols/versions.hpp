#pragma once

#include <map>
#include <optional>
#include <set>

#include "model/component.hpp"

namespace memtide::record {

/// Finds the release of each package and library, so that two runs can say what was upgraded between them.
class Versions {
public:
    /// Only the first time that a frame of its component is shown.
    std::optional<Component> discover(const Frame& frame, std::string_view build_id);

private:
    /// By import name in lower case.
    using Releases = std::map<std::string, std::string>;

    std::string release_of(const PackagePath& package);

    std::set<std::string> seen_;
    std::map<std::string, Releases, std::less<>> by_folder_;
};

}  // namespace memtide::record
