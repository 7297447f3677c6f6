#pragma once

#include <filesystem>
#include <optional>

#include "record/inject/injection_request.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// Makes visits, one at a time, in a helper with a session of its own. So a recorder that is suspended or killed leaves
/// no thread of the job standing still.
class InjectorProcess {
public:
    /// Forks, so make it before any thread. Throws Error, also if the probe is not in the folder.
    InjectorProcess(const std::filesystem::path& probe_folder, const std::string& socket_name);
    InjectorProcess(const InjectorProcess&) = delete;
    InjectorProcess& operator=(const InjectorProcess&) = delete;
    ~InjectorProcess() { finish(); }

    Pid pid() const { return pid_; }
    /// Readable when an outcome is waiting.
    int descriptor() const { return link_.get(); }

    void send(const InjectionRequest& request) const;
    /// Never blocks.
    std::optional<Outcome> receive() const;
    /// Waits until the job is no longer traced.
    void finish();

private:
    Pid pid_;
    system::Descriptor link_;
};

}  // namespace memtide::record
