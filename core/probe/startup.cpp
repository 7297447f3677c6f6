#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/hooks_python.hpp"
#include "probe/pools.hpp"
#include "probe/real_functions.hpp"
#include "probe/sampled_blocks.hpp"
#include "probe/sampler.hpp"
#include "probe/stack_capture.hpp"

// There is no counterpart at exit: the hooks work until the last instruction, and the recorder drains the ring.

// What pthread_atfork calls in glibc. Weak, so that the probe also loads, and stays idle, in a program that uses musl.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* library);

namespace memtide::probe {
namespace {

void report_bypassed_hooks() {
    if (find_symbol(first_module(), "malloc")) {
        report_limitation(wire::OwnMalloc);
    }
    constexpr const char* operator_new = "_Znwm";
    const Module self = Module::containing(address_of(&real));
    const Module& allocator = replacement_allocator();
    if (allocator && find_symbol(*allocator.map, operator_new) && !find_symbol(*self.map, operator_new)) {
        report_limitation(wire::OwnOperatorNew);
    }
}

void before_fork() {
    this_thread.fork_token = 0;
    if (wire::Ring* ring = active_ring()) {
        const ProbeScope scope;
        this_thread.fork_token = next_random();
        send(*ring, wire::Fork{monotonic_now(), this_thread.fork_token});
    }
}

void after_fork_in_child() {
    restart_sampler();
    reset_stack_capture_after_fork();
    reconnect_after_fork();
    if (wire::Ring* ring = active_ring()) {
        const ProbeScope scope;
        send(*ring, wire::Start{monotonic_now(), this_thread.fork_token});
        announce_interpreter();
    }
}

// glibc passes main's arguments to constructors.
[[gnu::constructor]] void start(int argument_count, char** arguments, char** environment) {
    const ProbeScope scope;
    if (!Module::can_be_found() || !configure_channel(argument_count, arguments, environment)) {
        return;
    }
    identify_allocator();
    survey_modules();
    if (is_exact()) {
        treat_all_blocks_as_sampled();
    }
    connect_to_recorder();
    if (active_ring() == nullptr) {
        return;
    }
    restart_sampler();
    report_early_pools();
    report_bypassed_hooks();
    announce_interpreter();
    if (const Interpreter* python = supported_interpreter()) {
        hook_python_arenas(*python);
    }
    __register_atfork(before_fork, nullptr, after_fork_in_child, nullptr);
}

}  // namespace
}  // namespace memtide::probe
