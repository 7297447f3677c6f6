#include "record/inject/safe_point.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"
#include "system/ptrace/system_call.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

/// For the saved state, the invitation and dlopen, with a margin.
constexpr std::uint64_t stack_needed = 48 * kib;

std::vector<system::Mapping> read_mappings(Pid thread) {
    return system::parse_mappings(system::read_text(system::Proc().path(thread, "maps")).value_or(""));
}

/// The kernel clears it in every new task, and glibc points it into the thread's own control block.
std::uint64_t robust_list_of(Pid thread) {
    std::uint64_t head = 0;
    std::size_t length = 0;
    return syscall(SYS_get_robust_list, thread.value, &head, &length) == 0 ? head : 0;
}

}  // namespace

bool is_glibc_thread(Pid thread) {
    return robust_list_of(thread) != 0;
}

SafePoints::SafePoints(Pid thread, const TargetRuntime::Libc& libc)
    : libc_(libc), mappings_(read_mappings(thread)), stacks_(thread) {}

const system::Mapping* SafePoints::mapping_at(std::uint64_t address) const {
    const auto found =
        std::ranges::upper_bound(mappings_, address, {}, [](const auto& each) { return each.range.end; });
    return found != mappings_.end() && found->range.start <= address ? &*found : nullptr;
}

SafePoints::Code SafePoints::code_at(std::uint64_t address) const {
    const system::Mapping* code = mapping_at(address);
    if (code == nullptr || !code->has_file()) {
        return Code::Other;
    }
    const auto is_in = [&](std::uint64_t other) {
        const system::Mapping* part = mapping_at(other);
        // Without the means to tell, it may be.
        return part == nullptr || part->file == code->file;
    };
    if (is_in(libc_.loader) || std::ranges::any_of(libc_.allocators, is_in) ||
        base_name(code->path).starts_with(wire::probe_stem)) {
        return Code::Forbidden;
    }
    return is_in(libc_.own) ? Code::Libc : Code::Other;
}

/// A coroutine's stack may be tiny, with other data right beneath it.
bool SafePoints::has_room_on_own_stack(Pid thread, const user_regs_struct& registers) {
    if (mapping_at(registers.rsp) == nullptr) {
        mappings_ = read_mappings(thread);
    }
    const system::Mapping* stack = mapping_at(registers.rsp);
    if (stack == nullptr) {
        return false;
    }
    if (stack->path == "[stack]") {
        const auto limit =
            system::field(system::read_text(system::Proc().path(thread, "limits")).value_or(""), "Max stack size");
        return !limit || std::cmp_less(stack->range.end - registers.rsp + stack_needed, *limit);
    }
    const system::Mapping* guard = mapping_at(stack->range.start - 1);
    return guard != nullptr && !guard->accessible && registers.rsp - stack->range.start >= stack_needed &&
           registers.rsp < registers.fs_base && registers.fs_base < stack->range.end;
}

bool SafePoints::is_asleep(const user_regs_struct& registers) const {
    const auto call = system::SystemCall::of(registers);
    // OpenMP, Rust and std::atomic wait as locks do, but from their own code or through syscall().
    const bool may_be_in_malloc =
        call.waits_for_lock() && (libc_.executable_has_malloc ||
                                  (code_at(registers.rip) == Code::Libc && !libc_.syscall.contains(registers.rip)));
    return system::will_restart(registers) && call.interruption() != system::SystemCall::Interruption::Noticed &&
           !may_be_in_malloc;
}

bool SafePoints::includes(Pid thread, const user_regs_struct& registers) {
    const bool asleep = is_asleep(registers);
    if ((!asleep && (libc_.executable_has_malloc || code_at(registers.rip) != Code::Other)) ||
        robust_list_of(thread) - registers.fs_base >= system::page_size || !has_room_on_own_stack(thread, registers)) {
        return false;
    }
    std::vector<Code> frames;
    for (const std::uint64_t address : stacks_.unwind(thread)) {
        frames.push_back(code_at(address));
    }
    // From the inside: libc's part of a wait, the job's code, libc's start of a thread and the program's entry point.
    auto next = frames.begin();
    const auto skip = [&](Code code) {
        const auto from = next;
        next = std::find_if(next, frames.end(), [&](Code each) { return each != code; });
        return next - from;
    };
    skip(Code::Libc);
    skip(Code::Other);
    // One frame alone is that of makecontext, or of a signal. The entry point is the loader's if that was run by name.
    const auto starting = skip(Code::Libc);
    return !frames.empty() && starting != 1 && frames.end() - next <= (starting > 0 ? 1 : 0);
}

}  // namespace memtide::record
