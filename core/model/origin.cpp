#include "model/origin.hpp"

#include <algorithm>
#include <initializer_list>

namespace memtide {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, Words parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

}  // namespace

bool only_allocates(std::string_view function) {
    return starts_with_any(function, {"operator new",
                                      "std::allocator",
                                      "std::__new_allocator",
                                      "__gnu_cxx::new_allocator",
                                      "std::__1::allocator",
                                      "std::__1::__libcpp_",
                                      "alloc::alloc::",
                                      "<alloc::alloc::",
                                      "alloc::raw_vec::",
                                      "<alloc::raw_vec::",
                                      "__rust_",
                                      "__rdl_",
                                      "__rustc::",
                                      "std::sys::alloc::",
                                      "std::sys::unix::alloc::",
                                      "__GI___strdup",
                                      "__GI___strndup",
                                      "c10::cuda::CUDACachingAllocator::",
                                      "c10::cuda::CudaMallocAsync::",
                                      "c10::hip::HIPCachingAllocator::",
                                      "c10::xpu::XPUCachingAllocator::"}) ||
           std::ranges::count(Words{"strdup", "strndup", "__strdup", "__strndup", "reallocarray"}, function) > 0;
}

bool is_language_runtime(std::string_view function) {
    function.remove_prefix(function.starts_with('<') ? 1 : 0);
    return function == "_start" ||
           starts_with_any(function, {"std::", "__gnu_cxx::", "core::ops::", "core::iter::", "alloc::"});
}

bool lies_in_installed_folder(std::string_view path) {
    // Containers often keep the application in /usr/src.
    const bool system = starts_with_any(path, {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/snap/", "/nix/store/",
                                               "/gnu/store/", "/rustc/", "/rust/deps/", "/build/rustc-", "/opt/rh/"}) &&
                        !starts_with_any(path, {"/usr/src/", "/usr/local/src/"});
    return system ||
           contains_any(path, {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "/libpython3",
                               "/include/c++/", "/.cargo/registry/", "/.cargo/git/", "/.rustup/", "/usr/src/rustc",
                               "/.pyenv/", "/node_modules/", "\\site-packages\\", "\\Lib\\"});
}

Origin origin_of_python_file(std::string_view file) {
    if (file.starts_with('<')) {
        // These are typed by the user; "<string>" may be too, or be a dataclass's __init__.
        if (starts_with_any(file, {"<stdin", "<ipython-input", "<python-input", "<console>"})) {
            return Origin::User;
        }
        return file == "<string>" ? Origin::Generated : Origin::Installed;
    }
    // Compiled Cython modules name a source file that is not there.
    const bool cython = !file.starts_with('/') && (file.ends_with(".pyx") || file.ends_with(".pxi"));
    return file.empty() || cython || lies_in_installed_folder(file) ? Origin::Installed : Origin::User;
}

}  // namespace memtide
