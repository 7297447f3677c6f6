#include "model/activity.hpp"

#include <algorithm>
#include <array>

#include "model/text.hpp"

namespace memtide {
namespace {

struct PhaseRow {
    std::string_view file_ending;
    std::string_view function;
    /// Empty where a library hands one test or request to the user's function, which then gives the name.
    std::string_view name{};
    /// Nothing beneath it is a phase of its own.
    bool is_innermost = false;
};

constexpr auto phase_rows = std::to_array<PhaseRow>({
    {"/loops/fit_loop.py", "run", "training"},
    {"/loops/evaluation_loop.py", "run", "validation", true},
    {"/loops/prediction_loop.py", "run", "prediction", true},
    {"/trainer/trainer.py", "_test_impl", "testing", true},
    {"/trainer/trainer.py", "_run_sanity_check", "sanity check", true},
    {"/trainer/trainer.py", "save_checkpoint", "saving", true},
    {"/transformers/trainer.py", "_inner_training_loop", "training"},
    {"/transformers/trainer.py", "evaluation_loop", "evaluation", true},
    {"/transformers/trainer.py", "_save_checkpoint", "saving", true},
    {"/transformers/modeling_utils.py", "save_pretrained", "saving", true},
    {"/transformers/modeling_utils.py", "from_pretrained", "loading", true},
    {"/datasets/load.py", "load_dataset", "loading", true},
    {"/torch/serialization.py", "save", "saving", true},
    {"/torch/serialization.py", "load", "loading", true},
    {"/pandas/io/parsers/readers.py", "read_csv", "loading", true},
    {"/pandas/io/parquet.py", "read_parquet", "loading", true},
    {"/saving/saving_api.py", "save_model", "saving", true},
    {"/_pytest/main.py", "perform_collect", "collection", true},

    {"/_pytest/python.py", "pytest_pyfunc_call"},
    {"/_pytest/fixtures.py", "call_fixture_func"},
    {"/unittest/case.py", "_callTestMethod"},
    {"/fastapi/routing.py", "run_endpoint_function"},
    {"/starlette/routing.py", "app"},
    {"/anyio/_backends/_asyncio.py", "run"},
    {"/flask/app.py", "dispatch_request"},
    {"/django/core/handlers/base.py", "_get_response"},
    {"/django/core/handlers/base.py", "_get_response_async"},
    {"/aiohttp/web_app.py", "_handle"},
    {"/tornado/web.py", "_execute"},
    {"/http/server.py", "handle_one_request"},
    {"/celery/app/trace.py", "trace_task"},
});

/// Keras has a trainer for each of its backends.
constexpr auto keras_rows = std::to_array<PhaseRow>({{"/trainer.py", "fit", "training"},
                                                     {"/trainer.py", "evaluate", "validation", true},
                                                     {"/trainer.py", "predict", "prediction", true}});

struct RoleRow {
    std::string_view file_ending;
    std::string_view function;
    ProcessRole role;
};

constexpr auto role_rows = std::to_array<RoleRow>({
    {"/torch/utils/data/_utils/worker.py", "_worker_loop", ProcessRole::LoaderWorker},
    {"/multiprocessing/pool.py", "worker", ProcessRole::PoolWorker},
    {"/multiprocess/pool.py", "worker", ProcessRole::PoolWorker},
    {"/concurrent/futures/process.py", "_process_worker", ProcessRole::PoolWorker},
    {"/loky/process_executor.py", "_process_worker", ProcessRole::PoolWorker},
    {"/billiard/pool.py", "workloop", ProcessRole::PoolWorker},
    {"/distributed/nanny.py", "_run", ProcessRole::PoolWorker},
    {"/ray/_private/worker.py", "main_loop", ProcessRole::PoolWorker},
    {"/xdist/remote.py", "pytest_runtestloop", ProcessRole::PoolWorker},
    {"/gunicorn/workers/base.py", "init_process", ProcessRole::ServerWorker},
    {"/uvicorn/_subprocess.py", "subprocess_started", ProcessRole::ServerWorker},
    {"/torch/multiprocessing/spawn.py", "_wrap", ProcessRole::Rank},
    {"/resource_tracker.py", "main", ProcessRole::Helper},
    {"/multiprocessing/managers.py", "_run_server", ProcessRole::Helper},
    {"/multiprocessing/forkserver.py", "main", ProcessRole::Helper},
    // A child of the fork server still has that one's frames.
    {"/multiprocessing/forkserver.py", "_serve_one", ProcessRole::Unknown},
    {"/multiprocessing/process.py", "_bootstrap", ProcessRole::Unknown},
});

template <class Row, std::size_t Size>
const Row* row_for(const ActiveFrame& frame, const std::array<Row, Size>& rows) {
    const auto* const found =
        std::ranges::find_if(rows, [&](const Row& row) { return is_function(frame, row.file_ending, row.function); });
    return found != rows.end() ? found : nullptr;
}

bool is_cell(const ActiveFrame& frame) {
    return frame.file.starts_with("In[") && frame.function.starts_with('<');
}

/// Empty for a function that only leads to the work.
std::string name_of_call(std::string_view function) {
    const std::string_view last = function.substr(function.rfind('.') + 1);
    if (last.starts_with('<') || is_listed(last, "main wrapper wrapped inner")) {
        return {};
    }
    constexpr std::string_view locals = "<locals>.";
    const std::size_t nested = function.rfind(locals);
    return std::string(nested == std::string_view::npos ? function : function.substr(nested + locals.size()));
}

/// Takes a stack frame by frame, from the outside in.
class PhasePath {
public:
    void add(const ActiveFrame& frame) {
        const bool is_keras = frame.file.find("/keras/") != std::string_view::npos;
        if (const PhaseRow* row = is_keras && row_for(frame, keras_rows) != nullptr ? row_for(frame, keras_rows)
                                                                                    : row_for(frame, phase_rows)) {
            add(*row);
        } else if (frame.file.starts_with("<frozen importlib")) {
            is_importing_ = true;
        } else if (frame.is_users) {
            add_users(frame);
        }
        is_in_loop_ = is_in_loop_ || !frame.loop_lines.empty();
    }

    std::vector<Phase> finish() && {
        if (is_importing_ && !is_complete_) {
            phases_.push_back({Phase::Kind::Named, "imports"});
        }
        return std::move(phases_);
    }

private:
    void add(const PhaseRow& row) {
        if (row.name.empty()) {
            awaits_callback_ = true;
        } else if (!is_complete_ && !is_importing_) {
            phases_.push_back({Phase::Kind::Named, std::string(row.name)});
            is_complete_ = row.is_innermost;
            takes_calls_ = false;
        }
    }

    void add_users(const ActiveFrame& frame) {
        // A module that loops while it is imported is the job itself.
        is_importing_ = is_importing_ && frame.loop_lines.empty();
        const std::string call = name_of_call(frame.function);
        if (awaits_callback_ && !call.empty()) {
            phases_ = {{Phase::Kind::Call, call}};
            awaits_callback_ = takes_calls_ = false;
            is_complete_ = true;
        } else if (is_cell(frame) && phases_.empty()) {
            phases_.push_back({Phase::Kind::Call, std::string(frame.file)});
            takes_calls_ = false;
        }
        if (!takes_calls_ || is_importing_) {
            return;
        }
        if (!call.empty() && (is_in_loop_ || phases_.empty())) {
            phases_.push_back({is_in_loop_ ? Phase::Kind::CallInLoop : Phase::Kind::Call, call});
            takes_calls_ = !is_in_loop_;
        }
        if (!is_in_loop_ && phases_.empty()) {
            for (const int line :
                 std::span(frame.loop_lines).first(std::min<std::size_t>(frame.loop_lines.size(), 2))) {
                phases_.push_back(
                    {Phase::Kind::Loop, "loop at " + std::string(base_name(frame.file)) + ":" + std::to_string(line)});
            }
        }
        // Inside an inner loop, a call is only a part of one step.
        takes_calls_ = takes_calls_ && frame.loop_lines.size() < 2;
    }

    std::vector<Phase> phases_;
    bool is_importing_ = false;
    bool is_in_loop_ = false;
    bool awaits_callback_ = false;
    bool takes_calls_ = true;
    bool is_complete_ = false;
};

}  // namespace

bool is_function(const ActiveFrame& frame, std::string_view file_ending, std::string_view name) {
    // Functions have their classes' names in front from 3.11.
    return frame.file.ends_with(file_ending) && frame.function.substr(frame.function.rfind('.') + 1) == name;
}

std::vector<Phase> phases_of(std::span<const ActiveFrame> frames) {
    PhasePath path;
    for (const ActiveFrame& frame : frames) {
        path.add(frame);
    }
    return std::move(path).finish();
}

ProcessRole role_of(std::span<const ActiveFrame> frames) {
    ProcessRole role = ProcessRole::Unknown;
    bool is_child = false;
    // A forked child has its parent's frames on the outside, so the innermost sign counts.
    for (const ActiveFrame& frame : frames) {
        if (const RoleRow* row = row_for(frame, role_rows)) {
            role = row->role;
            is_child = row->function == "_bootstrap";
        } else if (is_child && frame.is_users) {
            role = ProcessRole::Worker;
        }
    }
    return role;
}

}  // namespace memtide
