#include "probe/stack_capture.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <utility>

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/hooks/arrow.hpp"
#include "probe/hooks/python.hpp"
#include "probe/hooks/torch.hpp"
#include "probe/python/python_frames.hpp"
#include "probe/real_functions.hpp"
#include "probe/system_calls.hpp"
#include "probe/thread_state.hpp"
#include "probe/unwind/unwinder.hpp"
#include "probe/word_cache.hpp"

namespace memtide::probe {
namespace {

constexpr std::size_t deepest_native = 256;
constexpr std::size_t deepest_python = 256;

/// Too large for the job's own stacks, which may be a few kilobytes.
struct Scratch {
    std::atomic<bool> taken;
    NativeFrame native[deepest_native];
    PythonFrame python[deepest_python];
    wire::StackFrame merged[deepest_native + deepest_python];
    char text[4096];
    FrameMemo memo;
};
static_assert(sizeof(Scratch::merged) + 64 <= wire::Ring::largest_record);

constinit Scratch scratches[64]{};
constinit WordCache<15, 0> already_sent;
Module probe_module;
Module loader_module;

class ScratchLease {
public:
    explicit ScratchLease(wire::Ring& ring) {
        for (Patience patience; !try_take() && is_exact() && patience.wait(ring);) {
        }
    }
    ScratchLease(const ScratchLease&) = delete;
    ScratchLease& operator=(const ScratchLease&) = delete;
    ~ScratchLease() {
        if (scratch_ != nullptr) {
            scratch_->taken.store(false, std::memory_order_release);
        }
    }

    Scratch* get() const { return scratch_; }

private:
    bool try_take() {
        for (std::size_t tried = 0; tried < std::size(scratches); ++tried) {
            const std::size_t index = (this_thread.scratch + tried) % std::size(scratches);
            Scratch& scratch = scratches[index];
            if (!scratch.taken.load(std::memory_order_relaxed) &&
                !scratch.taken.exchange(true, std::memory_order_acquire)) {
                this_thread.scratch = static_cast<std::uint8_t>(index);
                scratch_ = &scratch;
                return true;
            }
        }
        return false;
    }

    Scratch* scratch_ = nullptr;
};

/// A key enters the cache only after its record has its place in the ring, so no use of it can come first.
template <class Send>
bool send_once(std::uint64_t key, Send send_record) {
    const std::uint64_t salted = key ^ ring_salt();
    if (already_sent.find(salted)) {
        return true;
    }
    if (!send_record()) {
        return false;
    }
    already_sent.store(salted);
    return true;
}

bool send_module(wire::Ring& ring, const NativeFrame& frame, std::span<char> text) {
    const Module module = Module::containing(frame.instruction);
    if (!module) {
        return false;
    }
    const bool interpreter = consider_for_interpreter(module, false);
    consider_for_arrow(module);
    consider_for_torch(module);
    const char* path = path_of(module);
    std::size_t length = 0;
    if (*path != '/' && std::strchr(path, '/') != nullptr) {
        length = static_cast<std::size_t>(std::max(1L, system_call(SYS_getcwd, text.data(), text.size())));
        text[length - 1] = '/';
    }
    const std::size_t path_length = std::min(std::strlen(path), text.size() - length);
    std::memcpy(text.data() + length, path, path_length);
    const auto id = module.build_id();
    return send(ring, wire::Module{frame.module, module.start, static_cast<std::uint32_t>(id.size()), interpreter},
                {id.data(), id.size()}, {text.data(), length + path_length});
}

bool send_function(wire::Ring& ring, const PythonFrame& frame, std::span<char> text) {
    const Interpreter& python = *supported_interpreter();
    const std::size_t name_length = copy_function_name(python, frame, text.first(512));
    const std::size_t file_length = copy_file_name(python, frame, text.subspan(name_length));
    return send(ring, wire::Function{frame.function, static_cast<std::uint32_t>(name_length)},
                {text.data(), name_length + file_length});
}

bool send_modules(wire::Ring& ring, std::span<const NativeFrame> frames, std::span<char> text) {
    std::uint64_t previous = 0;
    return std::ranges::all_of(frames, [&](const NativeFrame& frame) {
        return std::exchange(previous, frame.module) == frame.module ||
               send_once(frame.module, [&] { return send_module(ring, frame, text); });
    });
}

bool may_call_into(const Interpreter& python, std::span<const NativeFrame> native) {
    if (python.in_executable) {
        return true;
    }
    // From 3.12 the library keeps thread states in dynamic TLS, and the loader may be in the middle of resizing that.
    if (python.layout.minor >= 12 && !native.empty() && loader_module.contains(native.front().instruction)) {
        return false;
    }
    // A frame inside the library proves that it is still loaded, and that this thread has its TLS.
    const bool on_stack = std::ranges::any_of(native, [&](const NativeFrame& frame) {
        return frame.module == python.module_key && frame.instruction - frame.offset == python.load_bias;
    });
    this_thread.has_run_python |= on_stack;
    return on_stack || (python.loaded_at_start && this_thread.has_run_python);
}

std::span<PythonFrame> python_stack(std::span<const NativeFrame> native, Scratch& scratch, wire::Source source) {
    const Interpreter* python = supported_interpreter();
    if (python == nullptr || !may_call_into(*python, native) || python->is_finalizing() != 0) {
        return {};
    }
    const void* thread_state = python->own_thread_state();
    if (thread_state == nullptr) {
        return {};
    }
    // Under one GIL only: interpreters with their own would contend for the lock around the allocators.
    // A request that came through the hooks shows that they are still in place.
    if (source != wire::Source::Python && python->running_thread_state() == thread_state &&
        python->interpreter_of(thread_state) == python->main_interpreter()) {
        hook_python_objects(*python);
    }
    return read_python_frames(*python, thread_state, is_exact() ? &scratch.memo : nullptr, scratch.python);
}

/// Python frames take the place of the interpreter's own. Those that cannot be placed go last, in their order.
std::span<wire::StackFrame> merge(std::span<const NativeFrame> native, std::span<const PythonFrame> python,
                                  std::span<wire::StackFrame> merged) {
    const Interpreter* interpreter = python.empty() ? nullptr : supported_interpreter();
    std::size_t count = 0;
    const auto take_python = [&] {
        merged[count++] = {python.front().function, wire::StackFrame::python_bit | python.front().line};
        python = python.subspan(1);
    };
    for (const NativeFrame& frame : native) {
        if (interpreter == nullptr || frame.module != interpreter->module_key) {
            merged[count++] = {frame.module, frame.offset};
            continue;
        }
        while (!python.empty() && python.front().anchor != 0 && python.front().anchor < frame.stack_end) {
            take_python();
        }
        const bool in_eval_loop = frame.instruction - interpreter->eval_loop.address < interpreter->eval_loop.size;
        if (!python.empty() && in_eval_loop && interpreter->layout.anchoring == cpython::Anchoring::None) {
            take_python();
        }
    }
    while (!python.empty()) {
        take_python();
    }
    return merged.first(count);
}

std::uint64_t key_of(std::span<const wire::StackFrame> frames) {
    // Only the sum waits for the frame before.
    std::uint64_t sum = 0;
    for (std::size_t depth = 0; depth < frames.size(); ++depth) {
        sum += mix(frames[depth].code + depth, frames[depth].position);
    }
    return mix(sum, frames.size());
}

}  // namespace

CapturedStack capture_stack(wire::Ring& ring, wire::Source source) {
    const ScratchLease lease(ring);
    Scratch* scratch = lease.get();
    if (scratch == nullptr) {
        return {};
    }
    std::span<NativeFrame> native = unwind(scratch->native);
    const auto own = std::ranges::remove_if(
        native, [](const NativeFrame& frame) { return probe_module.contains(frame.instruction); });
    native = native.first(native.size() - own.size());
    if (!native.empty() && is_inside_allocator(native.front().instruction)) {
        return {.inside_allocator = true};
    }
    // First, since this is how an interpreter that was loaded later comes to light.
    if (!send_modules(ring, native, scratch->text)) {
        return {};
    }
    const auto python = python_stack(native, *scratch, source);
    const auto merged = merge(native, python, scratch->merged);
    const std::uint64_t key = key_of(merged);
    const bool sent = send_once(key, [&] {
        const auto send_names = [&](const PythonFrame& frame) {
            return send_once(frame.function, [&] { return send_function(ring, frame, scratch->text); });
        };
        return std::ranges::all_of(python, send_names) &&
               send(ring, wire::Stack{key}, {merged.data(), merged.size_bytes()});
    });
    return {key, sent};
}

void survey_modules(bool at_start) {
    probe_module = Module::containing(address_of(scratches));
    loader_module = Module::containing(getauxval(AT_BASE));
    for (const link_map* map = &first_module(); map != nullptr; map = map->l_next) {
        if (const Module module = Module::containing(address_of(map->l_ld))) {
            consider_for_interpreter(module, at_start);
            consider_for_torch(module);
        }
    }
}

void reset_stack_capture_after_fork() {
    for (Scratch& scratch : scratches) {
        if (scratch.taken.load(std::memory_order_relaxed)) {
            scratch.taken.store(false, std::memory_order_relaxed);
        }
    }
}

}  // namespace memtide::probe
