#pragma once

#include <functional>
#include <map>

#include "exchange/reading/stamps.hpp"
#include "model/gpu.hpp"
#include "model/metric.hpp"
#include "model/progress.hpp"
#include "model/run.hpp"
#include "model/stack.hpp"

namespace memtide::exchange {

struct Reading {
    Time time{};
    std::int64_t value = 0;
};

/// A process as a file tells it from the others. All is empty for the only one, or the first.
struct Who {
    Pid pid;
    std::string name;
    std::optional<int> rank;

    auto operator<=>(const Who&) const = default;
};

struct CurveKey {
    /// Rss is a process's memory, and TreeFootprint the job's where that is not their sum.
    Metric metric = Metric::Rss;
    Who who;
    GpuId gpu;

    auto operator<=>(const CurveKey&) const = default;
};

struct Holding {
    StackId stack;
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
};

/// A stack may come more than once in each list.
struct HeapState {
    Time time{};
    std::vector<Holding> live;
    /// Since the state before.
    std::vector<Holding> allocated;
    /// Worked out from a later state and its differences.
    bool inferred = false;
};

/// What one file, or one series of files, has to tell, on its own clock.
struct Source {
    /// "mprof"
    std::string format;
    /// What its curves of the host's memory, or else its states, are a measure of.
    std::string measure;
    std::string command;
    Clock clock = Clock::None;
    /// Its last reading is the job's exit.
    bool sees_exit = false;
    std::map<CurveKey, std::vector<Reading>> curves;
    std::map<GpuId, Gpu> gpus;
    std::vector<HeapState> states;
    std::vector<Mark> marks;
    /// Their stacks are those of Code.
    std::vector<GpuError> errors;
    /// The job's own step numbers.
    std::vector<Reading> steps;
    std::filesystem::path file;
    Time changed{};

    bool has_host_memory() const;
    std::size_t reading_count() const;
    /// Nothing if it is empty.
    std::optional<TimeRange> span() const;
    /// The mapping has to keep the order.
    void retime(const std::function<Time(Time)>& mapping);
    void shift(Time by);
    void append(Source later);
    /// Puts each curve in order of time, whether it came newest first or not, with no two readings at one time.
    void sort_curves();
};

/// Each distinct frame and stack of all files. Ids count from 1.
class Code {
public:
    struct Stack {
        /// Innermost first.
        std::vector<FrameId> frames;
        Domain domain = Domain::Heap;
        GpuId gpu;

        auto operator<=>(const Stack&) const = default;
    };

    FrameId add(const Frame& frame);
    FrameId add_python(std::string_view file, std::int64_t line, std::string_view function = {});
    /// Keeps the innermost frames of a very deep one, and gives an empty one a frame that says so.
    StackId add(Stack stack);

    const std::map<Frame, FrameId>& frames() const { return frames_; }
    const std::map<Stack, StackId>& stacks() const { return stacks_; }

private:
    std::map<Frame, FrameId> frames_;
    std::map<Stack, StackId> stacks_;
};

}  // namespace memtide::exchange
