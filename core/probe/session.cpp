#include "probe/session.hpp"

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/hooks/python.hpp"
#include "probe/next_definition.hpp"
#include "probe/pools.hpp"
#include "probe/python/interpreter.hpp"
#include "probe/real_functions.hpp"
#include "probe/sampler.hpp"
#include "probe/stack_capture.hpp"
#include "probe/system_calls.hpp"
#include "probe/unwind/unwinder.hpp"

// What pthread_atfork calls in glibc. Weak, so that the probe also loads, and stays idle, in a program that uses musl.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* library);

namespace memtide::probe {
namespace {

void report_bypassed_hooks() {
    if (has_sanitizer()) {
        return report_limitation(wire::Sanitizer);
    }
    if (find_symbol(first_module(), "malloc")) {
        report_limitation(wire::OwnMalloc);
    }
    constexpr const char* operator_new = "_Znwm";
    const Module self = Module::containing(address_of(&real));
    const Module& allocator = replacement_allocator();
    if (allocator) {
        report_limitation(wire::OtherAllocator);
    }
    if (allocator && find_symbol(*allocator.map, operator_new) && !find_symbol(*self.map, operator_new)) {
        report_limitation(wire::OwnOperatorNew);
    }
}

/// What holds for a process holds for its copies.
constinit std::atomic<std::uint32_t> inherited_limitations{0};

void before_fork() {
    this_thread.fork_token = 0;
    if (wire::Ring* ring = sampling_ring()) {
        const ProbeScope scope;
        inherited_limitations = ring->limitations.load(std::memory_order_relaxed);
        this_thread.fork_token = next_random();
        send(*ring, wire::Fork{monotonic_now(), this_thread.fork_token});
    }
}

void after_fork_in_child() {
    restart_sampler();
    reset_stack_capture_after_fork();
    reconnect_after_fork(this_thread.fork_token != 0);
    if (wire::Ring* ring = active_ring()) {
        const ProbeScope scope;
        send(*ring, wire::Start{monotonic_now(), this_thread.fork_token});
        announce_interpreter();
        ring->limitations.fetch_or(inherited_limitations, std::memory_order_relaxed);
    }
}

constinit std::atomic<bool> follows_forks{false};
/// The process in which a thread is connecting. A forked child must not take that for one of its own.
constinit std::atomic<long> connecting_in{0};

wire::Invitation::Answer connect(const wire::Invitation& invitation) {
    using enum wire::Invitation::Answer;
    const ProbeScope scope;
    if (const long pid = system_call(SYS_getpid); connecting_in.exchange(pid) == pid) {
        return Later;
    }
    const auto answer = accept_invitation(invitation);
    if (answer == Done) {
        begin_session();
    }
    connecting_in.store(0);
    return answer;
}

}  // namespace

void prepare_hooks() {
    note_permanent_modules(is_injected);
    prepare_unwinder();
    identify_allocator();
    survey_modules(!is_injected);
}

void begin_session() {
    restart_sampler();
    report_early_pools();
    report_bypassed_hooks();
    announce_interpreter();
    if (!follows_forks.exchange(true)) {
        __register_atfork(before_fork, nullptr, after_fork_in_child, nullptr);
    }
}

/// The entry point in the ELF header, which takes no exported symbol.
extern "C" void memtide_enter(wire::Invitation* invitation) {
    if (invitation->version == wire::Hello::current_version) {
        invitation->answer = invitation->task == wire::Invitation::Task::Patch ? install_hooks() : connect(*invitation);
    }
}

// A job that records itself calls these two under the GIL, and the first again whenever it has loaded a library.

MEMTIDE_HOOK wire::Invitation::Answer memtide_probe_install_hooks() noexcept {
    return Module::can_be_found() ? install_hooks() : wire::Invitation::Answer::None;
}

MEMTIDE_HOOK wire::Invitation::Answer memtide_probe_join(const wire::Invitation* invitation) noexcept {
    using enum wire::Invitation::Answer;
    const auto answer = invitation->version == wire::Hello::current_version ? connect(*invitation) : None;
    if (const Interpreter* python = answer == Done ? supported_interpreter() : nullptr) {
        const ProbeScope scope;
        hook_python_objects(*python);
    }
    return answer;
}

}  // namespace memtide::probe
