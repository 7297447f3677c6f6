#pragma once

#include <filesystem>

#include "record/inject/injection_request.hpp"
#include "record/inject/target_runtime.hpp"
#include "system/ptrace/traced_thread.hpp"
#include "wire/invitation.hpp"

namespace memtide::record {

struct InjectionCalls {
    const TargetRuntime& runtime;
    const TargetRuntime::Libc& libc;
    const std::filesystem::path& probe;
    /// Nothing if the process is connected already, and only its modules have changed.
    std::optional<wire::Invitation> invitation;
};

/// Has a thread that is stopped at a safe point load the probe, patch the modules and connect. Puts it back as it was.
Outcome run_calls(const InjectionCalls& calls, Pid id, system::TracedThread& thread);

}  // namespace memtide::record
