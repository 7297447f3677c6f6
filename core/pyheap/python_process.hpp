#pragma once

#include "pyheap/process_memory.hpp"
#include "pyheap/roots.hpp"

namespace memtide::pyheap {

/// What lasts for one pass over a heap.
struct OpenHeap {
    OpenHeap(const Memory& memory, const Runtime& runtime)
        : reader(memory), objects(reader, runtime.minor, runtime.none) {}
    OpenHeap(const OpenHeap&) = delete;
    OpenHeap& operator=(const OpenHeap&) = delete;

    HeapReader reader;
    Objects objects;
    std::optional<Roots> roots;
};

/// The CPython in a running process, and what is known of it from one pass to the next.
class PythonProcess {
public:
    PythonProcess(Pid pid, std::string_view own_packages)
        : pid_(pid), memory_(pid), cache_{system::OriginClassifier(own_packages)} {}

    const ProcessMemory& memory() const { return memory_; }
    bool is_denied() const { return memory_.remote().failure() == EACCES || memory_.remote().failure() == EPERM; }
    /// Null unless the process runs a CPython whose layout is known.
    std::unique_ptr<OpenHeap> open();

    /// These are known once the heap has been opened.
    const std::optional<Runtime>& runtime() const { return runtime_; }
    const std::optional<Interpreter>& interpreter() const { return interpreter_; }
    const std::set<std::string>& users_files() const { return cache_.users_files; }

private:
    Pid pid_;
    ProcessMemory memory_;
    std::optional<Runtime> runtime_;
    std::optional<Interpreter> interpreter_;
    RootCache cache_;
};

}  // namespace memtide::pyheap
