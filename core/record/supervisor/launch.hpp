#pragma once

#include <csignal>
#include <span>
#include <string>
#include <vector>

#include "model/error.hpp"
#include "model/units.hpp"

namespace memtide::record {

/// The job could not be started. `exit_code` is what a shell would give: 126 or 127.
class LaunchError : public Error {
public:
    LaunchError(const std::string& program, int error_number);
    int exit_code;
};

/// The job gets `replacement` as its descriptor `number`.
struct Redirection {
    int number;
    int replacement;
};

/// What memtide was started with, and the job has to get instead.
struct Inheritance {
    std::vector<int> descriptors;
    sigset_t blocked_signals{};
    bool ignores_children = false;
    std::vector<Redirection> redirections;

    /// Call before any of it is changed.
    static Inheritance current();
};

/// Searches PATH as a shell does. Throws LaunchError.
std::string find_program(const std::string& name);

/// Starts the job and lets go of it. Throws LaunchError.
Pid launch(const std::string& program, std::span<const std::string> arguments, std::span<const std::string> environment,
           const Inheritance& inheritance);

}  // namespace memtide::record
