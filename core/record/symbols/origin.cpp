#include "record/symbols/origin.hpp"

#include <algorithm>
#include <filesystem>
#include <initializer_list>

namespace memtide::record {
namespace {

namespace fs = std::filesystem;
using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, Words parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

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

bool only_allocates(std::string_view function) {
    return starts_with_any(
               function,
               {"operator new", "std::allocator", "std::__new_allocator", "__gnu_cxx::new_allocator",
                "std::__1::allocator", "std::__1::__libcpp_",
                "alloc::alloc::", "<alloc::alloc::", "alloc::raw_vec::", "<alloc::raw_vec::", "__rust_", "__rdl_",
                "__rustc::", "std::sys::alloc::", "std::sys::unix::alloc::", "__GI___strdup", "__GI___strndup"}) ||
           std::ranges::count(Words{"strdup", "strndup", "__strdup", "__strndup", "reallocarray"}, function) > 0;
}

/// Templates and generics are compiled into the user's own program, where only the name may give them away.
bool is_language_runtime(std::string_view function) {
    function.remove_prefix(function.starts_with('<') ? 1 : 0);
    return function == "_start" ||
           starts_with_any(function, {"std::", "__gnu_cxx::", "core::ops::", "core::iter::", "alloc::"});
}

}  // namespace

bool OriginClassifier::is_installed(const std::string& path) {
    const auto [entry, added] = installed_.try_emplace(path);
    if (added) {
        // Containers often keep the application in /usr/src.
        const bool system =
            starts_with_any(path, {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/snap/", "/nix/store/",
                                   "/gnu/store/", "/rustc/", "/rust/deps/", "/build/rustc-", "/opt/rh/"}) &&
            !starts_with_any(path, {"/usr/src/", "/usr/local/src/"});
        entry->second = system ||
                        contains_any(path, {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3",
                                            "/libpython3", "/include/c++/", "/.cargo/registry/", "/.cargo/git/",
                                            "/.rustup/", "/usr/src/rustc", "/.pyenv/", "/node_modules/"}) ||
                        (path.starts_with('/') && in_conda_environment(path));
    }
    return entry->second;
}

Origin OriginClassifier::classify_python(const std::string& file) {
    if (file.starts_with('<')) {
        // These are typed by the user; "<string>" may be too, or be a dataclass's __init__.
        if (starts_with_any(file, {"<stdin", "<ipython-input", "<python-input", "<console>"})) {
            return Origin::User;
        }
        return file == "<string>" ? Origin::Generated : Origin::Installed;
    }
    // A launcher such as venv/bin/pytest is under every stack and says nothing.
    const fs::path path(file);
    const bool launcher = path.parent_path().filename() == "bin" && is_present(path.parent_path() / "python");
    // Compiled Cython modules name a source file that is not there.
    const bool cython = path.is_relative() && (path.extension() == ".pyx" || path.extension() == ".pxi");
    return file.empty() || launcher || cython || is_installed(file) ? Origin::Installed : Origin::User;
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
