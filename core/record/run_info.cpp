#include "record/run_info.hpp"

#include <algorithm>
#include <array>

#include "system/proc/machine.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {

RunInfo describe_run(std::string command, std::string directory, std::span<const std::string> environment) {
    constexpr auto allocator_variables = std::to_array<std::string_view>(
        {"MALLOC_", "GLIBC_TUNABLES=", "TCMALLOC_", "MIMALLOC_", "PYTHONMALLOC=", "LD_PRELOAD=", "PYTORCH_ALLOC_CONF=",
         "PYTORCH_CUDA_ALLOC_CONF=", "ARROW_DEFAULT_MEMORY_POOL="});
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    RunInfo run{.command = std::move(command),
                .directory = std::move(directory),
                .host = system::host_name(),
                .memtide_version = MEMTIDE_VERSION,
                .started_unix_us = std::chrono::duration_cast<Time>(now).count()};
    run.measure = system::Proc().shows_pages() ? "" : "summed RSS";
    for (const std::string& entry : environment) {
        if (std::ranges::any_of(allocator_variables,
                                [&](std::string_view start) { return entry.starts_with(start); })) {
            run.allocator_settings += entry + '\n';
        }
    }
    return run;
}

}  // namespace memtide::record
