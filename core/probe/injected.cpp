#include "probe/bits.hpp"
#include "probe/got_patcher.hpp"
#include "probe/hooks/filters.hpp"
#include "probe/next_definition.hpp"
#include "probe/reused_addresses.hpp"
#include "probe/session.hpp"
#include "probe/thread_state.hpp"

// This probe is loaded privately into a running process, so nothing binds to it until it rewrites the modules' tables.

namespace memtide::probe {
namespace {

// Both are touched only under the loader's lock.
bool prepared = false;
/// How many modules had ever been loaded at the last pass that left none out.
unsigned long long patched_loads = 0;

struct Pass {
    bool begun = false;
    bool complete = true;
    bool several_mallocs = false;
    unsigned long long loads = 0;
};

bool has_several_mallocs() {
    const link_map* self = Module::containing(address_of(&prepared)).map;
    int count = 0;
    for (const link_map* module = &first_module(); module != nullptr; module = module->l_next) {
        count += module != self && find_symbol(*module, "malloc") ? 1 : 0;
    }
    return count > 1;
}

int visit_module(dl_phdr_info* module, std::size_t /*size*/, void* data) {
    const ProbeScope scope;
    Pass& pass = *static_cast<Pass*>(data);
    if (!pass.begun) {
        if (module->dlpi_adds == patched_loads) {
            return 1;
        }
        if (!prepared) {
            prepare_filter_hooks();
            prepare_hooks();
            watch_for_reused_addresses();
            prepared = true;
        }
        pass = {.begun = true, .several_mallocs = has_several_mallocs(), .loads = module->dlpi_adds};
    }
    pass.complete = patch_module(*module, pass.several_mallocs) && pass.complete;
    return 0;
}

}  // namespace

const bool is_injected = true;

wire::Invitation::Answer install_hooks() {
    // The lock that this takes keeps every module mapped. Nothing comes before it, since the call may end there.
    Pass pass;
    dl_iterate_phdr(visit_module, &pass);
    if (pass.begun && pass.complete) {
        patched_loads = pass.loads;
    }
    return pass.complete ? wire::Invitation::Answer::Done : wire::Invitation::Answer::Later;
}

}  // namespace memtide::probe
