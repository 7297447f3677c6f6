#include "probe/channel.hpp"
#include "probe/environment.hpp"
#include "probe/hooks/python.hpp"
#include "probe/real_functions.hpp"
#include "probe/sampled_blocks.hpp"
#include "probe/session.hpp"
#include "probe/thread_state.hpp"

namespace memtide::probe {
namespace {

// glibc passes main's arguments to constructors.
[[gnu::constructor]] void start(int argument_count, char** arguments, char** environment) {
    const ProbeScope scope;
    if (!adopt_environment(environment) || !Module::can_be_found()) {
        return;
    }
    prepare_hooks();
    if (!configure_channel(argument_count, arguments, find_variable(environment, wire::socket_variable),
                           find_variable(environment, wire::interval_variable))) {
        return;
    }
    if (is_exact() && !has_sanitizer()) {
        treat_all_blocks_as_sampled();
    }
    connect_to_recorder();
    if (active_ring() == nullptr) {
        return;
    }
    begin_session();
    if (const Interpreter* python = has_sanitizer() ? nullptr : supported_interpreter()) {
        hook_python_arenas(*python);
    }
}

}  // namespace

const bool is_injected = false;

wire::Invitation::Answer install_hooks() {
    // The loader binds every module to them.
    return wire::Invitation::Answer::Done;
}

}  // namespace memtide::probe
