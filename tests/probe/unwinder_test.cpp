#include "probe/unwind/unwinder.hpp"

#define UNW_LOCAL_ONLY
#include <alloca.h>
#include <gmock/gmock.h>
#include <libunwind.h>

#include <array>
#include <csignal>
#include <thread>

#include "probe/unwind/module.hpp"

namespace memtide::probe {
namespace {

using Addresses = std::vector<std::uintptr_t>;

Addresses ours;
Addresses reference;

/// Both lists start at the caller of this function.
[[gnu::noinline]] void unwind_both_ways() {
    static std::array<NativeFrame, 256> frames;
    ours.clear();
    for (const NativeFrame& frame : unwind(frames).subspan(1)) {
        ours.push_back(frame.instruction);
    }
    reference.clear();
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    // libunwind calls the frame that a signal interrupted the signal frame. Its address is no return address.
    while (reference.size() < frames.size() - 1 && unw_step(&cursor) > 0) {
        unw_word_t address = 0;
        unw_get_reg(&cursor, UNW_REG_IP, &address);
        reference.push_back(address - (unw_is_signal_frame(&cursor) > 0 ? 0 : 1));
    }
}

/// Modules are taken for dlopened ones first and then for permanent ones. Each second time, the rules come from a
/// cache.
template <class Scenario>
void expect_agreement(std::size_t least_depth, Scenario scenario) {
    for (int round = 0; round < 4; ++round) {
        if (round == 2) {
            note_permanent_modules(false);
            prepare_unwinder();
        }
        ours.clear();
        scenario();
        EXPECT_GE(ours.size(), least_depth);
        EXPECT_EQ(ours, reference);
    }
}

void keep(const void* pointer) {
    asm volatile("" : : "r"(pointer) : "memory");
}

[[gnu::noinline]] void recurse(int depth) {
    depth == 0 ? unwind_both_ways() : recurse(depth - 1);
    keep(nullptr);
}

/// An over-aligned local together with alloca makes GCC describe the frame by a DWARF expression.
[[gnu::noinline]] void realign(std::size_t size) {
    alignas(128) char aligned[128];
    keep(aligned);
    keep(alloca(size));
    recurse(2);
    keep(aligned);
}

[[gnu::noinline]] void large_frame() {
    char buffer[300'000];
    keep(buffer);
    recurse(2);
    keep(buffer);
}

TEST(Unwinder, FollowsPlainRecursion) {
    expect_agreement(100, [] { recurse(100); });
}

TEST(Unwinder, StopsAtTheEndOfItsBuffer) {
    expect_agreement(255, [] { recurse(1000); });
}

TEST(Unwinder, FollowsRealignedAndLargeFrames) {
    volatile std::size_t size = 200;
    expect_agreement(6, [&] { realign(size); });
    expect_agreement(6, large_frame);
}

TEST(Unwinder, GoesThroughLibrariesWithoutFramePointers) {
    expect_agreement(8, [] {
        std::array numbers{3, 1, 2, 5, 4, 9, 7};
        std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void* left, const void* right) {
            unwind_both_ways();
            return *static_cast<const int*>(left) - *static_cast<const int*>(right);
        });
    });
}

TEST(Unwinder, EndsAtAThreadsStart) {
    expect_agreement(5, [] { std::thread(recurse, 3).join(); });
}

TEST(Unwinder, LeavesASignalHandlerOnAnotherStack) {
    std::vector<char> stack(256 * 1024);
    stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
    ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
    struct sigaction action{};
    action.sa_handler = [](int) { recurse(1); };
    action.sa_flags = SA_ONSTACK;
    ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
    expect_agreement(8, [] { raise(SIGUSR1); });
    alternate.ss_flags = SS_DISABLE;
    sigaltstack(&alternate, nullptr);
}

// Claims to keep a frame pointer, and then loads it with the address given.
extern "C" void call_with_false_frame(std::uintptr_t frame, void (*function)());
asm(R"(
    .pushsection .text
call_with_false_frame:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    mov %rdi, %rbp
    call *%rsi
    pop %rbp
    ret
    .cfi_endproc
    .popsection
)");

TEST(Unwinder, FalseUnwindInformationOnlyShortensTheStack) {
    static std::size_t depth = 0;
    const auto count_frames = [] {
        std::array<NativeFrame, 64> frames{};
        depth = unwind(frames).size();
    };
    const auto beyond_the_stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) + (3U << 20U);
    for (const std::uintptr_t frame :
         {std::uintptr_t{0}, std::uintptr_t{0x1234}, ~std::uintptr_t{15}, beyond_the_stack}) {
        call_with_false_frame(frame, count_frames);
        EXPECT_EQ(depth, 2U) << frame;
    }
}

}  // namespace
}  // namespace memtide::probe
