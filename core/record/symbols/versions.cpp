#include "record/symbols/versions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

namespace fs = std::filesystem;

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return lower;
}

/// An installer leaves NAME-RELEASE.dist-info beside each package. Where it is imported under another name, as PyYAML
/// is, top_level.txt in there says so.
std::map<std::string, std::string> read_releases(const fs::path& folder) {
    std::map<std::string, std::string> releases;
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end; entry.increment(failure)) {
        const fs::path& path = entry->path();
        const std::string stem = path.stem();
        const auto parts = system::split(stem, '-');
        if ((path.extension() != ".dist-info" && path.extension() != ".egg-info") || parts.size() < 2) {
            continue;
        }
        releases[lower_case(parts[0])] = parts[1];
        if (std::error_code ignored; fs::is_regular_file(path / "top_level.txt", ignored)) {
            const std::string names = system::read_text(path / "top_level.txt", 4096).value_or("");
            for (const std::string_view name : system::split(names, '\n')) {
                releases.try_emplace(lower_case(trim(name)), parts[1]);
            }
        }
    }
    return releases;
}

std::string describe_build(const std::string& library, std::string_view build_id) {
    std::error_code ignored;
    const std::string file = fs::canonical(library, ignored).filename();
    const std::size_t suffix = file.find(".so.");
    std::string text = suffix == std::string::npos ? "" : file.substr(suffix + 4) + " ";
    text += build_id.empty() ? "" : "build ";
    for (const unsigned char byte : build_id.substr(0, 4)) {
        text += fmt::format("{:02x}", byte);
    }
    return std::string(trim(text));
}

}  // namespace

std::optional<Component> Versions::discover(const Frame& frame, std::string_view build_id) {
    std::string name = component_of(frame);
    if (name.empty() || !seen_.insert(name).second) {
        return std::nullopt;
    }
    const PackagePath package = package_path(frame.language == Language::Python ? frame.file : frame.library);
    return Component{std::move(name),
                     package.name.empty() ? describe_build(frame.library, build_id) : release_of(package)};
}

std::string Versions::release_of(const PackagePath& package) {
    const auto [entry, added] = by_folder_.try_emplace(std::string(package.folder));
    if (added) {
        entry->second = read_releases(package.folder);
    }
    const auto found = entry->second.find(lower_case(package.name));
    return found == entry->second.end() ? "" : found->second;
}

}  // namespace memtide::record
