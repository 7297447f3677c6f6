#pragma once

#include <sys/user.h>

#include "record/inject/remote_stacks.hpp"
#include "record/inject/target_runtime.hpp"
#include "system/proc/address_space.hpp"

namespace memtide::record {

/// True for a thread that glibc has set up. The child of vfork or of a raw clone runs on its parent's state.
bool is_glibc_thread(Pid thread);

/// Tells where a stopped thread can call the loader: asleep in an ordinary wait, or running outside libc, and in
/// neither case called from the loader, an allocator, libc or a signal handler, any of which may hold a lock.
class SafePoints {
public:
    /// By any thread that is alive.
    SafePoints(Pid thread, const TargetRuntime::Libc& libc);

    bool includes(Pid thread, const user_regs_struct& registers);

private:
    enum class Code { Libc, Forbidden, Other };

    const system::Mapping* mapping_at(std::uint64_t address) const;
    Code code_at(std::uint64_t address) const;
    bool has_room_on_own_stack(Pid thread, const user_regs_struct& registers);
    bool is_asleep(const user_regs_struct& registers) const;

    const TargetRuntime::Libc& libc_;
    std::vector<system::Mapping> mappings_;
    RemoteStacks stacks_;
};

}  // namespace memtide::record
