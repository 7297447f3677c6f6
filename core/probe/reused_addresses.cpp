#include "probe/reused_addresses.hpp"

#include "probe/events.hpp"
#include "probe/real_functions.hpp"

namespace memtide::probe {
namespace {

RealFunctions unwatched;

void* note_handed_out(void* block) {
    if (may_be_sampled(block)) [[unlikely]] {
        report_free(block, Finality::Final);
    }
    return block;
}

template <auto Entry, class... Arguments>
void* watched(Arguments... arguments) {
    return note_handed_out((unwatched.*Entry)(arguments...));
}

int watched_posix_memalign(void** result, std::size_t alignment, std::size_t size) {
    const int status = unwatched.posix_memalign(result, alignment, size);
    note_handed_out(status == 0 ? *result : nullptr);
    return status;
}

}  // namespace

void watch_for_reused_addresses() {
    unwatched = real;
    real.malloc = watched<&RealFunctions::malloc>;
    real.calloc = watched<&RealFunctions::calloc>;
    real.realloc = watched<&RealFunctions::realloc>;
    real.aligned_alloc = watched<&RealFunctions::aligned_alloc>;
    real.memalign = watched<&RealFunctions::memalign>;
    real.posix_memalign = watched_posix_memalign;
}

}  // namespace memtide::probe
