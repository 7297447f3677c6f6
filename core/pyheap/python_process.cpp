#include "pyheap/python_process.hpp"

namespace memtide::pyheap {

std::unique_ptr<OpenHeap> PythonProcess::open() {
    runtime_ = runtime_ ? runtime_ : find_runtime(memory_.remote(), pid_);
    if (!runtime_) {
        return nullptr;
    }
    auto heap = std::make_unique<OpenHeap>(memory_, *runtime_);
    if (!interpreter_ || interpreter_->generations == 0) {
        interpreter_ = find_interpreter(heap->objects, *runtime_);
    }
    if (!interpreter_) {
        return nullptr;
    }
    heap->roots.emplace(heap->objects, *interpreter_, cache_);
    return heap;
}

}  // namespace memtide::pyheap
