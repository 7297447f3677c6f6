#include "record/symbols/origin.hpp"

#include <filesystem>

#include "model/origin.hpp"

namespace memtide::record {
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
    if (const Origin origin = origin_of_python_file(file); origin != Origin::User) {
        return origin;
    }
    // A launcher such as venv/bin/pytest is under every stack and says nothing.
    const fs::path path(file);
    const bool launcher = path.parent_path().filename() == "bin" && is_present(path.parent_path() / "python");
    return launcher || is_installed(file) ? Origin::Installed : Origin::User;
}

Origin OriginClassifier::classify(const Frame& frame) {
    if (frame.language == Language::Python) {
        return classify_python(frame.file);
    }
    if (only_allocates(frame.function)) {
        return Origin::Allocator;
    }
    if (!frame.library.starts_with('/') || is_language_runtime(frame.function) || is_installed(frame.file)) {
        return Origin::Installed;
    }
    // What the user built and then installed still has its source here; what was built elsewhere does not.
    const bool source_is_here = frame.file.starts_with('/') && is_present(frame.file);
    return !is_installed(frame.library) || source_is_here ? Origin::User : Origin::Installed;
}

}  // namespace memtide::record
