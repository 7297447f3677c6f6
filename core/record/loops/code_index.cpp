#include "record/loops/code_index.hpp"

#include <algorithm>

#include "model/activity.hpp"
#include "pyheap/notebook.hpp"

namespace memtide::record {
namespace {

constexpr auto known_loops = std::to_array<KnownLoop>({
    {"/loops/fit_loop.py", "run", "epoch", "self.epoch_progress.total.completed"},
    {"/loops/training_epoch_loop.py", "run", "step", "self.batch_progress.total.completed"},
    {"/loops/evaluation_loop.py", "run", "step", "self.batch_progress.total.completed"},
    {"/loops/prediction_loop.py", "run", "step", "self.batch_progress.total.completed"},
    {"/optuna/study/_optimize.py", "_optimize_sequential", "trial", "i_trial"},
    {"/uvicorn/server.py", "run", "request", "self.server_state.total_requests"},
    {"/_pytest/main.py", "pytest_runtestloop", "test"},
});

bool is_file_of_cell(std::string_view file) {
    return file.starts_with("<ipython-input") || file.find("/ipykernel_") != std::string_view::npos;
}

}  // namespace

void CodeIndex::read_cells(pyheap::OpenHeap& heap) {
    for (NotebookCell& cell : pyheap::read_new_cells(heap.objects, *heap.roots, known_cells_)) {
        const std::string name = cell_names_[cell.file] = "In[" + std::to_string(cell.number) + "]";
        loops_by_file_[name] = std::make_shared<const std::vector<LoopStatement>>(loops_in(PythonSource(cell.lines)));
        new_cells_.push_back(std::move(cell));
    }
}

CodeInfo CodeIndex::read(pyheap::OpenHeap& heap, pyheap::Address code) {
    pyheap::Objects& objects = heap.objects;
    CodeInfo info{.address = code,
                  .function = objects.text_of(heap.reader.word(code + objects.layout.code_name)),
                  .file = heap.roots->file_of(code),
                  .first_line = heap.reader.get<int>(code + objects.layout.code_first_line)};
    info.is_users = is_own_code({.origin = origins_.classify({.file = info.file, .language = Language::Python})});
    if (info.is_users && is_file_of_cell(info.file)) {
        if (!cell_names_.contains(info.file)) {
            read_cells(heap);
        }
        info.file = cell_names_.contains(info.file) ? cell_names_[info.file] : info.file;
    }
    const auto* const known = std::ranges::find_if(known_loops, [&](const KnownLoop& loop) {
        return is_function({info.function, info.file}, loop.file_ending, loop.function);
    });
    info.known = known != known_loops.end() ? known : nullptr;
    const std::vector<pyheap::Address> names = pyheap::variable_names(objects, code);
    info.variables = names.size();
    info.may_have_loops =
        info.is_users || info.known != nullptr ||
        std::ranges::any_of(names, [&](pyheap::Address name) { return !unit_named_in(objects.text_of(name)).empty(); });
    return info;
}

CodeInfo* CodeIndex::find(pyheap::OpenHeap& heap, pyheap::Address code) {
    const pyheap::Type* type = heap.objects.type_of(code);
    if (type == nullptr || type->name != "code") {
        return nullptr;
    }
    const cpython::Layout& layout = heap.objects.layout;
    const std::array identity{heap.reader.word(code + layout.code_name), heap.reader.word(code + layout.code_file),
                              heap.reader.word(code + layout.code_line_table)};
    CodeInfo& info = codes_[code];
    if (info.identity != identity || info.file.empty()) {
        info = read(heap, code);
        info.identity = identity;
    }
    return &info;
}

std::vector<const LoopStatement*> CodeIndex::loops_around(CodeInfo& code, int line) {
    constexpr int most_lines = 20'000;
    if (!code.loops) {
        Loops& loops = loops_by_file_[code.file];
        if (!loops) {
            std::vector<std::string> lines;
            for (SourceLine& each : SourceFiles(false).lines(code.file, 1, most_lines, program_started_).lines) {
                lines.push_back(std::move(each.text));
            }
            loops = std::make_shared<const std::vector<LoopStatement>>(loops_in(PythonSource(lines)));
        }
        code.loops = loops;
    }
    // A lambda or a comprehension lies within a loop's lines, but has a frame of its own.
    const bool is_module = code.function == "<module>" || code.function.starts_with("<cell line");
    std::vector<const LoopStatement*> around;
    for (const LoopStatement& loop : *code.loops) {
        if (loop.first_line <= line && line <= loop.last_line &&
            (is_module ? loop.function_line == 0
                       : !code.function.ends_with('>') && loop.function_line >= code.first_line)) {
            around.push_back(&loop);
        }
    }
    return around;
}

bool CodeIndex::forget_if_large() {
    constexpr std::size_t most_codes = 5000;
    const bool is_large = codes_.size() > most_codes;
    if (is_large) {
        codes_.clear();
    }
    return is_large;
}

}  // namespace memtide::record
