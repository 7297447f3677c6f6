#pragma once

#include "record/loops/code_index.hpp"
#include "record/loops/stack_sample.hpp"

namespace memtide::record {

/// Looks at the main thread of one process, which goes on running meanwhile.
class StackSampler {
public:
    /// `program_started` counts from 1970.
    StackSampler(Pid pid, std::string_view own_packages, Time program_started)
        : python_(pid, own_packages), codes_(own_packages, program_started) {}

    /// Nothing if the process runs no CPython, or if its frames changed too fast to be read.
    std::optional<StackSample> sample(Time now);
    bool has_python() const { return heap_ != nullptr; }
    std::vector<NotebookCell> take_cells() { return codes_.take_cells(); }

private:
    using Address = pyheap::Address;

    struct RunningFrame {
        Address frame = 0;
        CodeInfo* code = nullptr;

        bool operator==(const RunningFrame&) const = default;
    };
    using Stack = std::vector<RunningFrame>;

    bool open_heap(Time now);
    std::optional<Stack> read_stack();
    std::optional<Stack> read_whole_stack();
    void add_main_coroutine(Stack& stack);
    std::optional<RunningFrame> frame_of_generator(Address generator);

    void add_loops(const RunningFrame& running, StackSample& sample, ActiveFrame& active);
    LoopReading read_loop(const RunningFrame& running, const LoopStatement& loop, int depth);
    template <class Names>
    std::optional<pyheap::Position> read_counter(Address frame, const Names& path);
    Address find_named(const pyheap::References& references, std::string_view name);

    pyheap::PythonProcess python_;
    /// Kept from one look to the next, since a process's mappings take longer to read than its frames.
    std::unique_ptr<pyheap::OpenHeap> heap_;
    Time next_opening_{};
    Address thread_ = 0;
    CodeIndex codes_;
    Stack last_stack_;
    /// Names are interned, so one that was found once is known by its address.
    std::map<std::string, Address, std::less<>> names_;
};

}  // namespace memtide::record
