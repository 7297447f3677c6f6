#include "record/supervisor/probe_environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"
#include "system/proc/proc.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

namespace fs = std::filesystem;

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
        fmt::format("cannot preload {}, because of a space, colon or $ in its path: move memtide", probe.string()));
}

/// Also a script for one of them.
bool is_shell_or_make(const std::string& program) {
    constexpr std::size_t longest_first_line = 256;
    const std::string start = system::read_text(program, longest_first_line).value_or("");
    const std::string words = start.starts_with("#!") ? start.substr(2, start.find('\n') - 2) : program;
    const bool is_plain_script = !start.empty() && !start.starts_with("#!") && start.find('\0') == std::string::npos;
    return is_plain_script || std::ranges::any_of(system::split(words, ' '), [](std::string_view word) {
               return is_listed(base_name(word), "sh ash bash dash ksh mksh zsh csh tcsh fish make gmake");
           });
}

}  // namespace

std::optional<std::string> JobEnvironment::value_of(const std::string& name) const {
    const auto entry = std::ranges::find_if(variables, [&](const auto& each) { return each.starts_with(name + '='); });
    return entry != variables.end() ? std::optional(entry->substr(name.size() + 1)) : std::nullopt;
}

void JobEnvironment::set(const std::string& name, const std::string& value) {
    const auto entry = std::ranges::find_if(variables, [&](const auto& each) { return each.starts_with(name + '='); });
    (entry != variables.end() ? *entry : variables.emplace_back()) = name + '=' + value;
}

void JobEnvironment::preload(const char* library) {
    const fs::path path = library_folder / library;
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
        throw Error(fmt::format("{} is missing: reinstall memtide", path.string()));
    }
    const auto put_first = [this](const std::string& name, const std::string& part) {
        const auto value = value_of(name);
        set(name, value ? part + ':' + *value : part);
    };
    // The probe sees each call before the allocator does.
    put_first("LD_PRELOAD", preloadable(path));
    put_first("ASAN_OPTIONS", wire::sanitizer_option);
    if (const std::int64_t filters = system::Proc().seccomp_filters(Pid{getpid()}); filters > 0) {
        set(wire::filters_variable, std::to_string(filters));
    }
}

void JobEnvironment::add_probe(const system::Executable& program, const std::string& socket_name, Detail detail) {
    std::string preloaded = value_of("LD_PRELOAD").value_or("");
    std::ranges::replace(preloaded, ' ', ':');
    const bool own_new = std::ranges::any_of(system::split(preloaded, ':'), is_replacement_allocator) ||
                         std::ranges::any_of(program.needed_libraries, is_replacement_allocator);
    preload(own_new ? "libmemtide-probe-new.so" : "libmemtide-probe.so");
    set(wire::socket_variable, socket_name);
    set(wire::interval_variable, std::to_string(detail == Detail::Exact ? 0 : wire::default_interval));
}

void JobEnvironment::add_python_module(const std::string& program) {
    if (is_shell_or_make(program)) {
        return preload("libmemtide-environment.so");
    }
    // PYTHONPATH cannot hold a colon. The module goes last, so that it hides nothing of the job's own.
    if (const std::string folder = library_folder / "python"; folder.find(':') == std::string::npos) {
        const std::string path = value_of("PYTHONPATH").value_or("");
        set("PYTHONPATH", path.empty() ? folder : path + ':' + folder);
    }
}

void JobEnvironment::add_marks(const std::string& socket_name) {
    set(wire::marks_variable, socket_name);
}

}  // namespace memtide::record
