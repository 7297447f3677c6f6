#include "probe/unwinder.hpp"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <bit>

#include "probe/bits.hpp"
#include "probe/eh_frame.hpp"
#include "probe/module.hpp"
#include "probe/thread_state.hpp"
#include "probe/word_cache.hpp"

#ifndef __x86_64__
#error "The unwinder knows only x86-64"
#endif

namespace memtide::probe {
namespace {

constexpr std::uintptr_t largest_frame = 4U << 20U;

constinit WordCache<14, UnwindRule::bits> rules;

struct Registers {
    std::uintptr_t instruction;
    std::uintptr_t stack;
    std::uintptr_t frame;
};

/// The kernel reads the new mask before it rejects the invalid operation, so this changes nothing.
bool is_readable(std::uintptr_t page) {
    return page != 0 && syscall(SYS_rt_sigprocmask, -1, page, nullptr, sizeof(std::uint64_t)) != 0 && errno == EINVAL;
}

/// Coroutines and signal handlers run on stacks whose bounds nobody tells us, so the bounds are felt out page by page
/// and remembered for the thread.
void enter_stack(std::uintptr_t pointer) {
    ThreadState& thread = this_thread;
    constexpr std::uintptr_t nearby = 32 * page_size;
    while (pointer < thread.stack_low && thread.stack_low - pointer < nearby &&
           is_readable(thread.stack_low - page_size)) {
        thread.stack_low -= page_size;
    }
    if (pointer < thread.stack_low || pointer >= thread.stack_high) {
        thread.stack_low = thread.stack_high = pointer / page_size * page_size;
    }
}

bool read_stack(std::uintptr_t address, const Registers& registers, std::uintptr_t& value) {
    if (address - registers.stack > largest_frame || address % 8 != 0) {
        return false;
    }
    for (ThreadState& thread = this_thread; address >= thread.stack_high; thread.stack_high += page_size) {
        if (!is_readable(thread.stack_high)) {
            return false;
        }
    }
    value = load<std::uintptr_t>(address);
    return true;
}

bool leave_signal_handler(Registers& registers) {
    const Registers handler = registers;
    const auto saved = [&](int number, std::uintptr_t& value) {
        return read_stack(handler.stack + offsetof(ucontext_t, uc_mcontext.gregs) + 8 * number, handler, value);
    };
    if (!saved(REG_RIP, registers.instruction) || !saved(REG_RSP, registers.stack) ||
        !saved(REG_RBP, registers.frame)) {
        return false;
    }
    enter_stack(registers.stack);
    return true;
}

bool step(UnwindRule rule, Registers& registers) {
    const Registers callee = registers;
    std::uintptr_t saved_frame_pointer = 0;
    switch (rule.kind) {
        case UnwindRule::FromStackPointer:
            registers.stack += 8ULL * rule.offset;
            break;
        case UnwindRule::FromFramePointer:
            registers.stack = callee.frame + 8ULL * rule.offset;
            break;
        case UnwindRule::Realigned:
            saved_frame_pointer = callee.frame;
            if (!read_stack(callee.frame - 8ULL * rule.offset, callee, registers.stack)) {
                return false;
            }
            break;
        case UnwindRule::Signal:
            return leave_signal_handler(registers);
        default:
            return false;
    }
    if (rule.saved_frame_pointer != 0) {
        saved_frame_pointer = registers.stack - 8ULL * rule.saved_frame_pointer;
    }
    if (!read_stack(registers.stack - 8, callee, registers.instruction) ||
        (saved_frame_pointer != 0 && !read_stack(saved_frame_pointer, callee, registers.frame))) {
        return false;
    }
    // A return address may be the first byte of the next function, or of the next line.
    --registers.instruction;
    return true;
}

/// Stacks go back and forth between a few modules. It lasts for one unwind, during which none of them can go away.
class RecentModules {
public:
    struct Entry {
        Module module;
        std::uint64_t key;
    };

    const Entry* find(std::uintptr_t address) {
        for (const Entry& entry : entries_) {
            if (entry.module.contains(address)) {
                return &entry;
            }
        }
        const Module module = Module::containing(address);
        return module ? &(entries_[added_++ % std::size(entries_)] = {module, module.key()}) : nullptr;
    }

private:
    Entry entries_[6]{};
    std::size_t added_ = 0;
};

UnwindRule rule_for(const Module& module, const NativeFrame& frame) {
    const std::uint64_t hash = mix(frame.module, frame.offset);
    if (const auto cached = rules.find(hash)) {
        return std::bit_cast<UnwindRule>(*cached);
    }
    const UnwindRule rule = find_unwind_rule(module.eh_frame_header, frame.instruction);
    rules.store(hash, std::bit_cast<std::uint32_t>(rule));
    return rule;
}

}  // namespace

[[gnu::noinline]] std::span<NativeFrame> unwind(std::span<NativeFrame> frames) {
    Registers registers{};
    // The frame pointer is read first, in case the compiler picks its register for another output.
    asm volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
                 : "=r"(registers.frame), "=r"(registers.stack), "=r"(registers.instruction));
    enter_stack(registers.stack);

    RecentModules modules;
    std::size_t count = 0;
    for (bool own_frame = true; count < frames.size(); own_frame = false) {
        const RecentModules::Entry* found = modules.find(registers.instruction);
        if (found == nullptr) {
            break;
        }
        NativeFrame& frame = frames[count];
        frame = {registers.instruction, registers.instruction - found->module.map->l_addr, found->key, 0};
        count += own_frame ? 0 : 1;
        if (!step(rule_for(found->module, frame), registers)) {
            break;
        }
        frame.stack_end = registers.stack;
    }
    return frames.first(count);
}

}  // namespace memtide::probe
