#include "analysis/queries/describe.hpp"

#include <fmt/core.h>

#include <array>

#include "model/component.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

std::string with_line(std::string_view path, const Frame& frame) {
    if (path.empty()) {
        return "(unknown)";
    }
    return frame.line > 0 ? fmt::format("{}:{}", path, frame.line) : std::string(path);
}

std::string_view path_of(const Frame& frame) {
    return frame.file.empty() ? frame.library : frame.file;
}

constexpr std::array<std::pair<std::string_view, std::string_view>, category_count> categories{{
    {"Python objects", "live blocks from CPython's allocator"},
    {"Native heap", "live malloc blocks: tensors, arrays, C and C++"},
    {"Allocator free", "freed, but kept by malloc or CPython"},
    {"Mappings", "other anonymous memory: private pools, JITs"},
    {"Copied", "pages duplicated by copy-on-write since a fork"},
    {"Shared", "shared memory and tmpfs files, mapped or not"},
    {"Files", "code and mapped files; reclaimable"},
    {"Stacks", "the stacks of threads"},
    {"Static data", "the global variables of programs and libraries"},
    {"Profiler", "memtide's own probe"},
    {"Before attach", "heap and mappings that were there before the probe was injected"},
    {"Unexplained", "the footprint less all the rest"},
    {"Allocated", "live tensors on the GPU"},
    {"Cached", "free, and can be given back or used for any size"},
    {"Stranded", "free, but in segments that are partly in use"},
    {"Outside", "the driver's context, and other libraries on the GPU"},
}};

}  // namespace

std::string_view describe(Category category) {
    return categories.at(static_cast<std::size_t>(category)).first;
}

std::string_view explain(Category category) {
    return categories.at(static_cast<std::size_t>(category)).second;
}

std::string short_place(const Frame& frame) {
    return with_line(base_name(path_of(frame)), frame);
}

std::string describe(const Frame& frame) {
    return with_line(path_of(frame), frame) + (frame.function.empty() ? "" : " in " + frame.function);
}

std::string library_of(const Frame& frame) {
    if (frame.language == Language::Native) {
        return frame.library;
    }
    if (const std::string_view package = package_path(frame.file).name; !package.empty()) {
        return fmt::format("{} (Python)", package);
    }
    return frame.origin == Origin::Installed ? "standard library (Python)" : "your code (Python)";
}

std::string short_name(const Frame& frame) {
    return frame.line > 0 || frame.function.empty() ? short_place(frame) : frame.function;
}

std::string fold_name(const Frame& frame) {
    if (is_import_machinery(frame)) {
        return "import";
    }
    std::string name = component_of(frame);
    return !name.empty() ? name : frame.language == Language::Python ? "standard library" : "unknown code";
}

std::string_view describe(Domain domain) {
    constexpr std::array<std::string_view, 5> words{"native heap", "Python objects", "mapping", "shared memory",
                                                    "GPU memory"};
    return words.at(static_cast<std::size_t>(domain));
}

std::string_view describe(ProcessRole role) {
    return std::array{"process", "loader worker", "pool worker", "server worker",
                      "worker",  "rank",          "helper",      "main process"}
        .at(static_cast<std::size_t>(role));
}

std::string describe_ending(const RunInfo& run) {
    if (run.is_imported()) {
        return "imported from " + run.imported_from;
    }
    if (!run.complete) {
        return "still recording, or cut off";
    }
    if (run.exit.signal) {
        return fmt::format("killed by signal {}{}", *run.exit.signal, run.exit.oom == true ? " (out of memory)" : "");
    }
    if (run.exit.code) {
        return fmt::format("exited with {}", *run.exit.code);
    }
    return run.attached ? "was attached" : "exit status unknown";
}

std::string describe_footprint(const RunInfo& run, Device device) {
    if (device.is_gpu) {
        return "what the job has taken of the GPU";
    }
    return run.is_imported() || !run.measure.empty() ? run.measure : "resident or swapped, each page counted once";
}

std::string short_command(std::string_view command) {
    std::string result;
    for (int word = 0; word < 2 && !command.empty() && command.front() != '-' && command.front() != '\''; ++word) {
        const std::size_t length = std::min(command.find(' '), command.size() - 1) + 1;
        result += base_name(command.substr(0, length));
        command.remove_prefix(length);
    }
    return result.append(command);
}

}  // namespace memtide::analysis
