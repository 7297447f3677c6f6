#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "model/quantities.hpp"

namespace memtide::exchange {
namespace {

using Value = Pickle::Value;

/// The history is cut into this many stretches, of which each keeps its lowest moment and its highest.
constexpr std::size_t stretch_count = 400;

struct Change {
    Time time{};
    GpuId gpu;
    std::uint64_t address = 0;
    /// Of a refused request, only the stack.
    Holding block;
    std::int64_t reserved = 0;
    /// Pages that are mapped into an expandable segment are none.
    bool is_segment = false;
    /// What a refused request asked for.
    std::optional<Bytes> refused;
};

struct Allocator {
    GpuHeap heap;
    std::optional<GpuError> error;
    std::int64_t allocations_since_error = 0;
    std::int64_t reserved = 0;
    std::int64_t allocated = 0;
    std::int64_t highest = 0;
};

/// The segments are the state at the end. The history is a ring, whose start is worked out from there.
class SnapshotReader {
public:
    SnapshotReader(Input& input, const Pickle& pickle, Code& code) : input_(input), pickle_(pickle), code_(code) {}

    void add_segment(Value segment) {
        const GpuId gpu = gpu_of(pickle_.integer(pickle_.member(segment, "device")));
        std::int64_t address = pickle_.integer(pickle_.member(segment, "address"));
        apply({.gpu = gpu,
               .address = static_cast<std::uint64_t>(address),
               .reserved = pickle_.size(pickle_.member(segment, "total_size")),
               .is_segment = pickle_.integer(pickle_.member(segment, "is_expandable")) == 0},
              1);
        for (const Value block : pickle_.items(pickle_.member(segment, "blocks"))) {
            const Value own_address = pickle_.member(block, "address");
            address = own_address ? pickle_.integer(own_address) : address;
            const std::int64_t size = pickle_.size(pickle_.member(block, "size"));
            // As in memory_allocated(), a block whose free is only pending does not count.
            if (pickle_.string(pickle_.member(block, "state")) == "active_allocated") {
                const std::vector<Value> history = pickle_.items(pickle_.member(block, "history"));
                final_blocks_[{gpu, address}] = {stack_of(gpu, history.empty() ? block : history.front()), size, 1};
            }
            address += size;
        }
    }

    void add_history(GpuId gpu, const std::vector<Value>& events) {
        std::map<std::int64_t, std::size_t> open;
        for (const Value& event : events) {
            const std::string_view action = pickle_.string(pickle_.member(event, "action"));
            const std::int64_t address = pickle_.integer(pickle_.member(event, "addr"));
            const std::int64_t size = pickle_.size(pickle_.member(event, "size"));
            // Events carry the size that was asked for, and the allocator rounds that up.
            const std::int64_t rounded = (size + 511) / 512 * 512;
            Change change{time_of(event, static_cast<std::size_t>(&event - events.data()), events.size()), gpu,
                          static_cast<std::uint64_t>(address)};
            if (action == "alloc") {
                open[address] = changes_.size();
                change.block = {stack_of(gpu, event), rounded, 1};
            } else if (action == "free_requested" || action == "free" ||
                       (action == "free_completed" && open.contains(address))) {
                const auto made = open.extract(address);
                const Holding block = made ? changes_[made.mapped()].block : Holding{before_history(gpu), rounded, 1};
                change.block = {block.stack, -block.bytes, -1};
            } else if (action.starts_with("segment_")) {
                change.reserved = action == "segment_alloc" || action == "segment_map" ? size : -size;
                change.is_segment = !action.ends_with("map");
            } else if (action == "oom") {
                change.refused = Bytes{size};
                change.block.stack = stack_of(gpu, event);
            } else {
                continue;
            }
            changes_.push_back(change);
        }
        for (const auto& [address, index] : open) {
            Holding& made = changes_[index].block;
            const auto kept = final_blocks_.find({gpu, address});
            made = {made.stack, kept == final_blocks_.end() ? 0 : kept->second.bytes,
                    kept == final_blocks_.end() ? 0 : 1};
            if (kept != final_blocks_.end()) {
                kept->second.stack = made.stack;
            }
        }
    }

    GpuId gpu_of(std::int64_t device) const {
        if (device < 0 || device > 1000) {
            input_.fail(fmt::format("{} is not a valid GPU index", device));
        }
        return {static_cast<std::int32_t>(device + 1)};
    }

    Source finish() {
        std::ranges::stable_sort(changes_, {}, &Change::time);
        for (std::size_t index = 1; index < changes_.size(); ++index) {
            changes_[index].time = std::max(changes_[index].time, changes_[index - 1].time + Time{1});
        }
        for (const auto& [place, block] : final_blocks_) {
            apply({.gpu = place.first, .address = static_cast<std::uint64_t>(place.second), .block = block}, 1);
        }
        for (const Change& change : changes_ | std::views::reverse) {
            apply(change, -1);
        }
        keep_state(changes_.empty() ? Time{} : changes_.front().time - Time{1});
        const std::set<std::size_t> kept = extremes();
        for (std::size_t index = 0; index < changes_.size(); ++index) {
            replay(changes_[index], kept.contains(index));
        }
        for (const auto& [gpu, device] : devices_) {
            source_.gpus[gpu] = {.id = gpu, .name = fmt::format("cuda:{}", gpu.value - 1)};
            if (device.error) {
                source_.errors.emplace_back(*device.error).went_on =
                    device.allocations_since_error >= GpuError::allocations_of_going_on;
            }
        }
        if (changes_.empty()) {
            input_.note(
                "it has no history. Call torch.cuda.memory._record_memory_history() early in the job to get one, and "
                "stacks.");
        }
        return std::move(source_);
    }

private:
    Time time_of(Value event, std::size_t index, std::size_t count) {
        const Value time = pickle_.member(event, "time_us");
        source_.clock = changes_.empty() && time ? Clock::Absolute : source_.clock;
        if (source_.clock == Clock::None) {
            return Time(std::chrono::seconds(std::min(count, stretch_count))) * static_cast<std::int64_t>(index + 1) /
                   static_cast<std::int64_t>(count);
        }
        if (pickle_.integer(time) <= 0 || Time{time.at} > std::chrono::years(200)) {
            input_.fail("an event in its history has an invalid timestamp");
        }
        return Time{time.at};
    }

    StackId before_history(GpuId gpu) {
        return code_.add({{code_.add(Frame{.function = "(allocated before the history began)"})}, Domain::Gpu, gpu});
    }

    FrameId frame_of(Value frame) {
        const std::string_view file = pickle_.string(pickle_.member(frame, "filename"));
        const std::string_view name = pickle_.string(pickle_.member(frame, "name"));
        const std::int64_t line = pickle_.integer(pickle_.member(frame, "line"));
        if (file.ends_with(".py") || file.starts_with('<')) {
            return code_.add_python(file, line, name);
        }
        const bool allocates = name.starts_with("c10::cuda::") || name.starts_with("torch::unwind") ||
                               name.starts_with("torch::CapturedTraceback") ||
                               name.find("gather_with_cpp") != std::string_view::npos;
        return code_.add(Frame{.function = std::string(name),
                               .file = std::string(file == "??" ? "" : file),
                               .line = static_cast<int>(std::clamp<std::int64_t>(line, 0, gib)),
                               .origin = allocates ? Origin::Allocator : Origin::Installed});
    }

    /// Events share their lists of frames, and lists their frames.
    StackId stack_of(GpuId gpu, Value owner) {
        const Value frames = pickle_.member(owner, "frames");
        StackId& stack = stacks_[{gpu, frames.kind, frames.at}];
        if (!stack) {
            Code::Stack read{.domain = Domain::Gpu, .gpu = gpu};
            for (const Value frame : pickle_.items(frames)) {
                FrameId& id = frames_[frame.at];
                id = id ? id : frame_of(frame);
                read.frames.push_back(id);
            }
            stack = code_.add(std::move(read));
        }
        return stack;
    }

    std::set<std::size_t> extremes() const {
        std::vector<std::int64_t> totals;
        for (const Change& change : changes_) {
            totals.push_back((totals.empty() ? 0 : totals.back()) + change.block.bytes);
        }
        std::set<std::size_t> kept{totals.size() - 1};
        const std::size_t width = totals.size() / stretch_count + 1;
        for (std::size_t first = 0; first < totals.size(); first += width) {
            const auto [low, high] =
                std::ranges::minmax_element(std::span(totals).subspan(first, std::min(width, totals.size() - first)));
            kept.insert(
                {static_cast<std::size_t>(&*low - totals.data()), static_cast<std::size_t>(&*high - totals.data())});
        }
        return kept;
    }

    void apply(const Change& change, int sign) {
        Allocator& device = devices_[change.gpu];
        device.reserved += sign * change.reserved;
        device.allocated += sign * change.block.bytes;
        add(live_, change.block, sign);
        if (change.is_segment) {
            sign* change.reserved > 0 ? device.heap.add_segment(change.address, {std::abs(change.reserved)})
                                      : void(device.heap.remove_segment(change.address));
        } else if (change.block.bytes != 0) {
            sign* change.block.bytes > 0
                ? device.heap.add_block({change.address, {std::abs(change.block.bytes)}, change.block.stack})
                : void(device.heap.remove_block(change.address));
        }
    }

    void replay(const Change& change, bool kept) {
        apply(change, 1);
        add(allocated_, change.block.blocks > 0 ? change.block : Holding{}, 1);
        Allocator& device = devices_[change.gpu];
        device.allocations_since_error += change.block.blocks > 0 ? 1 : 0;
        if (change.refused) {
            source_.marks.push_back({change.time, MarkKind::OutOfMemory,
                                     fmt::format("GPU {} out of memory, asked for {}", change.gpu.value - 1,
                                                 format_bytes(*change.refused))});
            device.error = GpuError{.gpu = change.gpu,
                                    .time = change.time,
                                    .device = fmt::format("cuda:{}", change.gpu.value - 1),
                                    .requested = *change.refused,
                                    .stack = change.block.stack,
                                    .allocated = {device.allocated},
                                    .reserved = {std::max(device.reserved, device.allocated)},
                                    .map = device.heap.map({device.reserved})};
            device.allocations_since_error = 0;
        }
        if (kept || change.refused) {
            keep_state(change.time);
        } else if (change.reserved != 0 || device.allocated > device.highest) {
            keep_levels(change.time, change.gpu);
        }
    }

    void keep_levels(Time time, GpuId gpu) {
        Allocator& device = devices_[gpu];
        device.highest = std::max(device.highest, device.allocated);
        const auto keep = [&](Metric metric, std::int64_t bytes) {
            source_.curves[{metric, {}, gpu}].push_back({time, std::max<std::int64_t>(bytes, 0)});
        };
        const std::int64_t free = device.reserved - device.allocated;
        const std::int64_t cached = std::min(free, device.heap.cached({device.reserved}).value_or(Bytes{free}).count);
        keep(Metric::GpuProcessUsed, device.reserved);
        keep(Metric::GpuProcessFootprint, std::max(device.reserved, device.allocated));
        keep(Metric::GpuProcessAllocated, device.allocated);
        keep(Metric::GpuProcessCached, cached);
        keep(Metric::GpuProcessStranded, free - cached);
    }

    void keep_state(Time time) {
        HeapState& state = source_.states.emplace_back(HeapState{time});
        std::ranges::copy(live_ | std::views::values, std::back_inserter(state.live));
        std::ranges::copy(allocated_ | std::views::values, std::back_inserter(state.allocated));
        allocated_.clear();
        rows_ += state.live.size();
        if (rows_ > most_values) {
            input_.fail("it has too many different stacks: record its history with stacks='python'");
        }
        for (const auto& [gpu, device] : devices_) {
            keep_levels(time, gpu);
        }
    }

    static void add(std::map<StackId, Holding>& sums, const Holding& block, int sign) {
        Holding& sum = sums[block.stack];
        sum = {block.stack, sum.bytes + sign * block.bytes, sum.blocks + sign * block.blocks};
        if (sum.bytes == 0 && sum.blocks == 0) {
            sums.erase(block.stack);
        }
    }

    Input& input_;
    const Pickle& pickle_;
    Code& code_;
    Source source_{.format = "a PyTorch CUDA snapshot"};
    std::map<std::tuple<GpuId, Value::Kind, std::int64_t>, StackId> stacks_;
    std::map<std::int64_t, FrameId> frames_;
    std::map<std::pair<GpuId, std::int64_t>, Holding> final_blocks_;
    std::vector<Change> changes_;
    std::map<GpuId, Allocator> devices_;
    std::map<StackId, Holding> live_;
    std::map<StackId, Holding> allocated_;
    std::size_t rows_ = 0;
};

}  // namespace

std::optional<Source> from_cuda_snapshot(Input& input, const Pickle& pickle, Code& code) {
    const Value root = pickle.root();
    // torch.cuda.memory_snapshot() gives the segments alone.
    const std::vector<Value> listed = root.kind == Value::List ? pickle.items(root) : std::vector<Value>{};
    const bool bare =
        !listed.empty() && listed.front().kind == Value::Dict && pickle.member(listed.front(), "total_size");
    if (!bare && (root.kind != Value::Dict || !pickle.member(root, "segments"))) {
        return std::nullopt;
    }
    SnapshotReader reader(input, pickle, code);
    for (const Value segment : bare ? listed : pickle.items(pickle.member(root, "segments"))) {
        reader.add_segment(segment);
    }
    std::int64_t device = 0;
    for (const Value history : pickle.items(bare ? Value{} : pickle.member(root, "device_traces"))) {
        reader.add_history(reader.gpu_of(device++), pickle.items(history));
    }
    return reader.finish();
}

}  // namespace memtide::exchange
