#include "pyheap/interpreter.hpp"

#include <algorithm>

#include "cpython/line_table.hpp"
#include "system/elf/remote_module.hpp"

namespace memtide::pyheap {
namespace {

using namespace cpython;

constexpr std::uint64_t searched_bytes = 16 * kib;
constexpr std::size_t most_threads = 2000;
constexpr std::size_t most_frames = 2000;
constexpr std::size_t most_frames_of_all = 20'000;

template <class Test>
Address first_field(Address start, Test test) {
    for (Address field = start; field < start + searched_bytes; field += 8) {
        if (test(field)) {
            return field;
        }
    }
    return 0;
}

bool is_thread_of(HeapReader& heap, Address thread, Address interpreter) {
    if (thread % 8 != 0 || heap.word(thread + thread_interpreter) != interpreter) {
        return false;
    }
    const Address previous = heap.word(thread + thread_previous);
    const Address next = heap.word(thread + thread_next);
    return (previous == 0 || heap.word(previous + thread_next) == thread) &&
           (next == 0 || heap.word(next + thread_previous) == thread);
}

Address some_thread_of(HeapReader& heap, Address interpreter) {
    const Address field =
        first_field(interpreter, [&](Address each) { return is_thread_of(heap, heap.word(each), interpreter); });
    return field != 0 ? heap.word(field) : 0;
}

bool is_table_of_modules(Objects& objects, Address dict) {
    const References entries = namespace_of(objects, dict);
    return objects.is(find_by_name(objects, entries, "sys"), Kind::Module) &&
           objects.is(find_by_name(objects, entries, "builtins"), Kind::Module) &&
           objects.is(find_by_name(objects, entries, "__main__"), Kind::Module);
}

/// Three circular lists, each with a threshold and a count. Two of them are enough to tell, while one is changing.
bool are_generations(HeapReader& heap, Address first) {
    int sound = 0;
    for (Address head = first; head < first + 3 * generation_size; head += generation_size) {
        const auto threshold = heap.get<int>(head + generation_threshold);
        if (threshold < 0 || heap.word(head) == 0 || !heap.may_read(heap.word(head) & ~Address{3})) {
            return false;
        }
        sound += (heap.word((heap.word(head) & ~Address{3}) + collector_previous) & ~Address{3}) == head ? 1 : 0;
    }
    return sound >= 2 && heap.get<int>(first + generation_threshold) >> 28 == 0;
}

}  // namespace

std::optional<Runtime> find_runtime(const system::RemoteMemory& memory, Pid pid) {
    const auto loader = find_loader(system::Proc(), pid, memory);
    Address none = 0;
    for (const auto& place :
         loader ? list_modules(memory, {memory, *loader}) : std::vector<system::RemoteModule::Place>{}) {
        const system::RemoteModule module(memory, place);
        // A program that embeds libpython can have its own copy, which is then the one in use.
        none = none != 0 ? none : module.find("_Py_NoneStruct").address;
        const auto state = module.find("_PyRuntime");
        if (!state) {
            continue;
        }
        // Py_Version came with 3.11. Before, each version is known by a function that it added.
        const auto version = memory.read<std::uint32_t>(module.find("Py_Version").address);
        const int minor = version                        ? static_cast<int>(*version >> 16U & 0xFFU)
                          : module.find("Py_NewRef")     ? 10
                          : module.find("PyCMethod_New") ? 9
                                                         : 0;
        const bool plain_objects =
            !module.find("_Py_DecRefShared") && (minor >= 13 || !module.find("_Py_ForgetReference"));
        return plain_objects && minor >= oldest_minor && minor <= newest_minor
                   ? std::optional(Runtime{minor, state.address, none, minor == 14 && (*version >> 8U & 0xFFU) < 5})
                   : std::nullopt;
    }
    return std::nullopt;
}

std::optional<Interpreter> find_interpreter(Objects& objects, const Runtime& runtime) {
    HeapReader& heap = objects.heap;
    Interpreter found;
    const Address field = first_field(runtime.state, [&](Address each) {
        found.state = heap.word(each);
        if (found.state % 8 != 0 || !heap.may_read(found.state) || some_thread_of(heap, found.state) == 0) {
            return false;
        }
        found.modules =
            first_field(found.state, [&](Address inner) { return is_table_of_modules(objects, heap.word(inner)); });
        return found.modules != 0;
    });
    if (field == 0) {
        return std::nullopt;
    }
    found.modules = heap.word(found.modules);
    const HeapLayout& layout = objects.heap_layout;
    found.finalizing = runtime.state + (layout.runtime_finalizing != absent
                                            ? layout.runtime_finalizing
                                            : heap.word(runtime.state + layout.runtime_finalizing_offset));
    found.generations = first_field(found.state, [&](Address each) { return are_generations(heap, each); });
    return found;
}

Address main_thread_of(Objects& objects, const Interpreter& interpreter) {
    HeapReader& heap = objects.heap;
    Address thread = some_thread_of(heap, interpreter.state);
    for (std::size_t steps = 0; steps < most_threads && heap.word(thread + thread_next) != 0; ++steps) {
        thread = heap.word(thread + thread_next);
    }
    return thread;
}

std::vector<Address> frames_of_thread(Objects& objects, Address thread) {
    HeapReader& heap = objects.heap;
    const Layout& layout = objects.layout;
    Address frame = layout.thread_frame != absent
                        ? heap.word(thread + layout.thread_frame)
                        : heap.word(heap.word(thread + layout.thread_cframe) + layout.cframe_frame);
    std::vector<Address> frames;
    for (std::size_t steps = 0; frame != 0 && steps < most_frames;
         ++steps, frame = heap.word(frame + layout.frame_previous)) {
        if (layout.anchoring != Anchoring::Shims || heap.get<char>(frame + layout.frame_owner) < first_shim_owner) {
            frames.push_back(frame);
        }
    }
    std::ranges::reverse(frames);
    return frames;
}

std::vector<std::vector<Address>> frames_by_thread(Objects& objects, const Interpreter& interpreter) {
    HeapReader& heap = objects.heap;
    std::vector<std::vector<Address>> threads;
    std::size_t all = 0;
    for (Address thread = main_thread_of(objects, interpreter);
         threads.size() < most_threads && all < most_frames_of_all &&
         heap.word(thread + thread_interpreter) == interpreter.state;
         thread = heap.word(thread + thread_previous)) {
        all += threads.emplace_back(frames_of_thread(objects, thread)).size();
    }
    return threads;
}

int line_of(Objects& objects, Address frame) {
    HeapReader& heap = objects.heap;
    const Layout& layout = objects.layout;
    const Address code = code_of_frame(objects, frame);
    const Address table = heap.word(code + layout.code_line_table);
    if (!objects.is(table, Kind::Bytes)) {
        return 0;
    }
    const auto offset = layout.instruction_size != 0
                            ? std::int64_t{heap.get<int>(frame + layout.frame_instruction)} * layout.instruction_size
                            : static_cast<std::int64_t>(heap.word(frame + layout.frame_instruction) -
                                                        (code + layout.code_instructions));
    const std::string bytes =
        heap.bytes(table + bytes_data, std::min<std::uint64_t>(heap.word(table + object_length), mib));
    return line_at(layout.line_table, {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
                   heap.get<int>(code + layout.code_first_line), offset);
}

std::optional<std::int64_t> count_full_collections(const system::RemoteMemory& memory, const Runtime& runtime,
                                                   const Interpreter& interpreter) {
    const HeapLayout layout = heap_layout_of(runtime.minor);
    const auto field = memory.read<std::int64_t>(interpreter.generations + layout.collector_statistics);
    if (field && runtime.collects_in_increments) {
        // Increments run all the time, so what counts is the number of objects that they have freed.
        const auto freed = memory.read<std::int64_t>(interpreter.generations + layout.collected_by_increments);
        return *field + freed.value_or(0);
    }
    if (!field || layout.statistics_count == absent) {
        return field;
    }
    std::optional<std::int64_t> count;
    for (int turn = 0; turn < 3; ++turn) {
        count = std::max(count,
                         memory.read<std::int64_t>(*field + layout.statistics_count + turn * layout.statistics_stride));
    }
    return count;
}

}  // namespace memtide::pyheap
