#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "system/elf/executable.hpp"

namespace memtide::record {

struct JobEnvironment {
    /// As NAME=value.
    std::vector<std::string> variables;
    /// Holds the libraries, and the Python module under python/.
    std::filesystem::path library_folder;

    /// The probe takes its part out of LD_PRELOAD and ASAN_OPTIONS before the job can see it. Throws Error if it is
    /// missing or cannot be preloaded.
    void add_probe(const system::Executable& program, const std::string& socket_name, Detail detail);
    /// Makes `import memtide` work for a job without the probe.
    void add_python_module(const std::string& program);
    void add_marks(const std::string& socket_name);

private:
    std::optional<std::string> value_of(const std::string& name) const;
    void set(const std::string& name, const std::string& value);
    void preload(const char* library);
};

}  // namespace memtide::record
