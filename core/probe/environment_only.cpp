#include "probe/environment.hpp"
#include "probe/next_definition.hpp"
#include "probe/thread_state.hpp"

// Under --no-stacks a shell or make gets this in the probe's place, so that `import memtide` works beneath it while
// PYTHONPATH stays as it is.

namespace memtide::probe {
namespace {

[[gnu::constructor]] void start(int /*argument_count*/, char** /*arguments*/, char** environment) {
    const ProbeScope scope;
    adopt_environment(environment);
}

}  // namespace

const bool is_injected = false;

}  // namespace memtide::probe
