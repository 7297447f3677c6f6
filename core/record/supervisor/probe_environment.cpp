#include "record/supervisor/probe_environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "model/text.hpp"
#include "record/progress/mark_link.hpp"
#include "system/kernel_text.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

namespace fs = std::filesystem;

/// Removes a variable and returns its value.
std::string take(std::vector<std::string>& environment, const std::string& name) {
    std::string value;
    std::erase_if(environment, [&](const std::string& entry) {
        const bool matches = entry.starts_with(name + '=');
        value = matches ? entry.substr(name.size() + 1) : value;
        return matches;
    });
    return value;
}

bool is_replacement_allocator(std::string_view library) {
    return std::ranges::any_of(std::array{"libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc_proxy"},
                               [&](const char* name) { return base_name(library).starts_with(name); });
}

bool fits_in_preload(const fs::path& path) {
    return path.string().find_first_of(" :$") == std::string::npos;
}

/// LD_PRELOAD has no way to escape its separators. A link must outlast this run, since the job's children may.
fs::path preloadable(const fs::path& probe) {
    if (fits_in_preload(probe)) {
        return probe;
    }
    const auto name = fmt::format("{:016x}", std::hash<std::string>{}(probe.parent_path().string()));
    for (const auto& [variable, below] :
         {std::pair{"XDG_CACHE_HOME", "."}, {"HOME", ".cache"}, {"XDG_RUNTIME_DIR", "."}}) {
        const char* folder = std::getenv(variable);
        const fs::path link = (fs::path(folder != nullptr ? folder : "") / below / "memtide" / name).lexically_normal();
        if (link.is_absolute() && fits_in_preload(link)) {
            std::error_code ignored;
            fs::create_directories(link.parent_path(), ignored);
            fs::create_directory_symlink(probe.parent_path(), link, ignored);
            if (fs::equivalent(link, probe.parent_path(), ignored)) {
                return link / probe.filename();
            }
        }
    }
    throw Error(
        fmt::format("cannot preload {}, because of a space, colon or $ in its path: move memtide, or use --no-stacks",
                    probe.string()));
}

}  // namespace

std::vector<std::string> with_probe(std::vector<std::string> environment, const fs::path& probe_folder,
                                    const system::Executable& program, const std::string& socket_name, Detail detail) {
    std::string preload = take(environment, "LD_PRELOAD");
    std::ranges::replace(preload, ' ', ':');
    std::vector<std::string_view> libraries = system::split(preload, ':');
    // Under another memtide, the inner recording gets the stacks.
    std::erase_if(libraries, [](std::string_view library) { return base_name(library).starts_with(wire::probe_stem); });

    const bool own_new = std::ranges::any_of(libraries, is_replacement_allocator) ||
                         std::ranges::any_of(program.needed_libraries, is_replacement_allocator);
    const fs::path probe = probe_folder / (own_new ? "libmemtide-probe-new.so" : "libmemtide-probe.so");
    if (std::error_code ignored; !fs::is_regular_file(probe, ignored)) {
        throw Error(fmt::format("the probe is missing from {}: reinstall memtide, or use --no-stacks", probe.string()));
    }
    // First, so that it sees each call before the allocator does.
    std::string& variable = environment.emplace_back("LD_PRELOAD=" + preloadable(probe).string());
    for (const std::string_view library : libraries) {
        variable.append(":").append(library);
    }

    // AddressSanitizer aborts the job if any library comes before its own.
    const std::string sanitizer = take(environment, "ASAN_OPTIONS");
    environment.push_back("ASAN_OPTIONS=verify_asan_link_order=0" + (sanitizer.empty() ? "" : ":" + sanitizer));

    take(environment, wire::socket_variable);
    take(environment, wire::interval_variable);
    environment.push_back(fmt::format("{}={}", wire::socket_variable, socket_name));
    environment.push_back(
        fmt::format("{}={}", wire::interval_variable, detail == Detail::Exact ? 0 : wire::default_interval));
    return environment;
}

std::vector<std::string> with_marks(std::vector<std::string> environment, const fs::path& helper_folder,
                                    const std::string& socket_name) {
    take(environment, marks_variable);
    environment.push_back(fmt::format("{}={}", marks_variable, socket_name));
    // PYTHONPATH cannot hold a colon. The helper goes last, so that it hides nothing of the job's own.
    if (helper_folder.string().find(':') == std::string::npos) {
        const std::string path = take(environment, "PYTHONPATH");
        environment.push_back("PYTHONPATH=" + (path.empty() ? "" : path + ":") + helper_folder.string());
    }
    return environment;
}

}  // namespace memtide::record
