#include "probe/unwind/unwinder.hpp"

#include <ucontext.h>

#include <algorithm>
#include <bit>

#include "probe/bits.hpp"
#include "probe/readable.hpp"
#include "probe/thread_state.hpp"
#include "probe/unwind/eh_frame.hpp"
#include "probe/unwind/module.hpp"
#include "probe/word_cache.hpp"

#ifndef __x86_64__
#error "The unwinder knows only x86-64"
#endif

namespace memtide::probe {
namespace {

constexpr std::uintptr_t largest_frame = 4U << 20U;

struct Registers {
    std::uintptr_t instruction;
    std::uintptr_t stack;
    std::uintptr_t frame;
};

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

[[gnu::always_inline]] inline bool read_stack(std::uintptr_t address, const Registers& registers,
                                              std::uintptr_t& value) {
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

/// What the unwinder needs of a module. It has no initialisers, since clearing an array of them would be felt.
struct Code {
    std::uintptr_t start;
    std::uintptr_t size;
    std::uintptr_t load_bias;
    std::uintptr_t eh_frame_header;
    std::uint64_t key;

    static Code of(const Module& module) {
        return {module.start, module.end - module.start, module.map->l_addr, module.eh_frame_header, module.key()};
    }
    bool contains(std::uintptr_t address) const { return address - start < size; }
};

constexpr unsigned module_bits = 6;
constinit Code permanent[1U << module_bits]{};
constinit std::atomic<std::size_t> permanent_count{0};
/// Code that is never unloaded can be known by its address alone. A value is a rule and an index into `permanent`.
constinit WordCache<14, UnwindRule::bits + module_bits> permanent_rules;
constinit WordCache<14, UnwindRule::bits> other_rules;

UnwindRule rule_from(std::uint64_t bits) {
    return std::bit_cast<UnwindRule>(static_cast<std::uint32_t>(bits));
}

/// Finds each frame's module and rule. It lasts for one unwind, during which none of the modules can go away.
class RuleFinder {
public:
    struct Found {
        /// Null if the address is in no module.
        const Code* code = nullptr;
        UnwindRule rule;
    };

    Found find(std::uintptr_t address) {
        // Each step waits for the one before, so even a multiplication here would be felt.
        if (const auto cached = permanent_rules.find(decltype(permanent_rules)::unhashed(address))) {
            if (const Code& code = permanent[*cached % std::size(permanent)]; code.contains(address)) {
                return {&code, rule_from(*cached >> module_bits)};
            }
        }
        for (const Code& code : std::span(recent_, std::min(added_, std::size(recent_)))) {
            if (code.contains(address)) {
                return find_in(code, address);
            }
        }
        return find_anew(address);
    }

private:
    static Found find_in(const Code& code, std::uintptr_t address) {
        const std::uint64_t hash = decltype(other_rules)::unhashed(code.key + address - code.load_bias);
        if (const auto cached = other_rules.find(hash)) {
            return {&code, rule_from(*cached)};
        }
        const UnwindRule rule = find_unwind_rule(code.eh_frame_header, address);
        other_rules.store(hash, std::bit_cast<std::uint32_t>(rule));
        return {&code, rule};
    }

    [[gnu::noinline]] Found find_anew(std::uintptr_t address) {
        const std::size_t count = permanent_count.load(std::memory_order_acquire);
        for (std::size_t index = 0; index < count; ++index) {
            if (const Code& code = permanent[index]; code.contains(address)) {
                const UnwindRule rule = find_unwind_rule(code.eh_frame_header, address);
                permanent_rules.store(decltype(permanent_rules)::unhashed(address),
                                      std::uint64_t{std::bit_cast<std::uint32_t>(rule)} << module_bits | index);
                return {&code, rule};
            }
        }
        const Module module = Module::containing(address);
        return module ? find_in(recent_[added_++ % std::size(recent_)] = Code::of(module), address) : Found{};
    }

    /// Stacks go back and forth between a few modules.
    Code recent_[6];
    std::size_t added_ = 0;
};

}  // namespace

void prepare_unwinder() {
    std::size_t count = permanent_count.load(std::memory_order_relaxed);
    if (count != 0) {
        return;
    }
    for (const link_map* map = &first_module(); map != nullptr && count < std::size(permanent);
         map = next_permanent_module(*map)) {
        if (const Module module = Module::containing(address_of(map->l_ld))) {
            permanent[count++] = Code::of(module);
        }
    }
    permanent_count.store(count, std::memory_order_release);
}

[[gnu::noinline]] std::span<NativeFrame> unwind(std::span<NativeFrame> frames) {
    Registers registers{};
    // The frame pointer is read first, in case the compiler picks its register for another output.
    asm volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
                 : "=r"(registers.frame), "=r"(registers.stack), "=r"(registers.instruction));
    enter_stack(registers.stack);

    RuleFinder finder;
    std::size_t count = 0;
    for (bool own_frame = true; count < frames.size(); own_frame = false) {
        const auto [code, rule] = finder.find(registers.instruction);
        if (code == nullptr) {
            break;
        }
        NativeFrame& frame = frames[count];
        frame = {registers.instruction, registers.instruction - code->load_bias, code->key, 0};
        count += own_frame ? 0 : 1;
        if (!step(rule, registers)) {
            break;
        }
        frame.stack_end = registers.stack;
    }
    return frames.first(count);
}

}  // namespace memtide::probe
