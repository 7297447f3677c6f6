#pragma once

#include <map>
#include <unordered_map>

#include "model/holder.hpp"
#include "pyheap/python_process.hpp"
#include "record/loops/loop_statements.hpp"
#include "record/symbols/source_files.hpp"

namespace memtide::record {

/// A framework's loop, whose counter its source does not give away.
struct KnownLoop {
    std::string_view file_ending;
    std::string_view function;
    std::string_view unit;
    /// Empty where the source does give it, and only the unit is to be told.
    std::string_view counter{};
};

/// What does not change about one code object.
struct CodeInfo {
    pyheap::Address address = 0;
    /// Its name, file and line table, since its address may be used again.
    std::array<pyheap::Address, 3> identity{};
    std::string function;
    /// As the capture names it, which differs for the cell of a notebook.
    std::string file;
    bool is_users = false;
    int first_line = 0;
    std::size_t variables = 0;
    const KnownLoop* known = nullptr;
    /// A library's source is read only if a variable's name suggests steps or epochs.
    bool may_have_loops = false;
    /// Those of its whole file, once that has been read.
    std::shared_ptr<const std::vector<LoopStatement>> loops;
};

/// The code objects that one process has been seen to run, and the loops in their source.
class CodeIndex {
public:
    /// `program_started` counts from 1970.
    CodeIndex(std::string_view own_packages, Time program_started)
        : origins_(own_packages), program_started_(program_started) {}

    /// Null if there is no code object at that address. What is returned stays valid until forget_if_large().
    CodeInfo* find(pyheap::OpenHeap& heap, pyheap::Address code);
    /// Outermost first. Reads the source if need be.
    std::vector<const LoopStatement*> loops_around(CodeInfo& code, int line);
    /// The cells that have been read since the last call.
    std::vector<NotebookCell> take_cells() { return std::exchange(new_cells_, {}); }
    bool forget_if_large();

private:
    using Loops = std::shared_ptr<const std::vector<LoopStatement>>;

    CodeInfo read(pyheap::OpenHeap& heap, pyheap::Address code);
    void read_cells(pyheap::OpenHeap& heap);

    system::OriginClassifier origins_;
    Time program_started_;
    std::unordered_map<pyheap::Address, CodeInfo> codes_;
    std::map<std::string, Loops> loops_by_file_;
    /// "In[3]", by the file name that IPython made up.
    std::map<std::string, std::string> cell_names_;
    std::set<pyheap::Address> known_cells_;
    std::vector<NotebookCell> new_cells_;
};

}  // namespace memtide::record
