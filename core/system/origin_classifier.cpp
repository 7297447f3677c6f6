#include "system/origin_classifier.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "model/origin.hpp"
#include "model/site.hpp"

namespace memtide::system {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

bool in_conda_environment(const fs::path& path) {
    for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        if (is_present(folder / "conda-meta")) {
            return true;
        }
    }
    return false;
}

}  // namespace

OriginClassifier::OriginClassifier(std::string_view own_packages) {
    std::istringstream names{std::string(own_packages)};
    own_packages_.assign(std::istream_iterator<std::string>(names), {});
}

bool OriginClassifier::is_installed(const std::string& path) {
    const auto [entry, added] = installed_.try_emplace(path);
    if (added) {
        entry->second = lies_in_installed_folder(path) || (path.starts_with('/') && in_conda_environment(path));
    }
    return entry->second;
}

Origin OriginClassifier::classify_python(const std::string& file) {
    // The demo stands for the user's code, wherever memtide is installed.
    if (file.find("/lib/memtide/demo/") != std::string::npos) {
        return Origin::User;
    }
    if (file.find("/lib/memtide/python/") != std::string::npos) {
        return Origin::Installed;
    }
    if (const Origin origin = origin_of_python_file(file); origin != Origin::User) {
        return origin;
    }
    // A launcher such as venv/bin/pytest is under every stack and says nothing.
    const fs::path path(file);
    const bool launcher = path.parent_path().filename() == "bin" && is_present(path.parent_path() / "python");
    return launcher || is_installed(file) ? Origin::Installed : Origin::User;
}

Origin OriginClassifier::classify(const Frame& frame) {
    const bool is_own =
        std::ranges::any_of(own_packages_, [&](const std::string& package) { return belongs_to(frame, package); });
    if (frame.language == Language::Python) {
        return is_own ? Origin::User : classify_python(frame.file);
    }
    if (only_allocates(frame.function)) {
        return Origin::Allocator;
    }
    if (!frame.library.starts_with('/') || is_language_runtime(frame.function) || is_installed(frame.file)) {
        return Origin::Installed;
    }
    // What the user built and then installed still has its source here; what was built elsewhere does not.
    const bool source_is_here = frame.file.starts_with('/') && is_present(frame.file);
    return is_own || !is_installed(frame.library) || source_is_here ? Origin::User : Origin::Installed;
}

}  // namespace memtide::system
