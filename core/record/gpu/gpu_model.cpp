#include "record/gpu/gpu_model.hpp"

#include <fmt/core.h>

#include <ranges>

#include "model/quantities.hpp"

namespace memtide::record {
namespace {

using Kind = wire::GpuEvent::Kind;

/// No GPU is larger. Keeps a corrupt ring from overflowing the sums.
constexpr std::uint64_t largest_on_gpu = std::uint64_t{1} << 44U;

Bytes bytes_on_gpu(std::uint64_t count) {
    return {static_cast<std::int64_t>(std::min(count, largest_on_gpu << 16U))};
}

template <class Allocators>
auto of_image(Allocators& allocators, ImageId image) {
    return std::ranges::subrange(allocators.lower_bound({image, 0}),
                                 allocators.lower_bound({ImageId{image.value + 1}, 0})) |
           std::views::values;
}

}  // namespace

void GpuModel::introduce(ImageId image, const wire::VisibleGpus& gpus, std::string_view visible) {
    visible_[image] = {gpus.platform, 0, std::string(visible), gpus.in_bus_order != 0};
}

GpuModel::Allocator& GpuModel::allocator_for(ImageId image, Pid pid, int device) {
    if (const auto known = allocators_.find({image, device}); known != allocators_.end()) {
        return known->second;
    }
    JobsGpu gpu = visible_[image];
    gpu.index = device;
    Allocator& allocator = allocators_[{image, device}] = {{image, directory_.identify(pid, gpu)}, pid, gpu.name()};
    take_snapshot(SnapshotReason::Periodic);
    return allocator;
}

StackId GpuModel::stack_of(const Allocator& allocator, std::uint64_t key, std::uint64_t caller) {
    return builder_.stack_id({key, Domain::Gpu, allocator.name, allocator.subject.gpu, caller});
}

void GpuModel::apply(ImageId image, Pid pid, const wire::GpuEvent& event) {
    const bool is_refusal = event.kind == Kind::Refusal || event.kind == Kind::DirectRefusal;
    if (std::max({is_refusal ? 0 : event.size, event.allocated, event.reserved}) > largest_on_gpu ||
        event.address >= wire::gpu_bit) {
        return;
    }
    if (event.kind == Kind::SegmentRelease) {
        return release(image, event.address);
    }
    // A forked child frees the tensors that it has inherited, and has nothing on the GPU.
    if (event.kind == Kind::Release && !allocators_.contains({image, event.device})) {
        return;
    }
    Allocator& allocator = allocator_for(image, pid, event.device);
    const Bytes size = bytes_on_gpu(event.size);
    if (event.kind == Kind::SegmentAllocation || event.kind == Kind::DirectAllocation) {
        allocator.heap.add_segment(event.address, size);
        allocator.is_direct = event.kind == Kind::DirectAllocation;
        allocator.has_unposted_segment = !allocator.is_direct;
        take_totals(allocator, allocator.allocated(), allocator.reserved + size);
    }
    if (event.kind == Kind::Allocation || event.kind == Kind::DirectAllocation) {
        add_block(allocator, event);
    } else if (event.kind == Kind::Release) {
        note_top(allocator);
        remove_block(allocator, event.address);
    }
    if (event.kind <= Kind::Refusal) {
        take_totals(allocator, bytes_on_gpu(event.allocated), bytes_on_gpu(event.reserved));
    }
    if (is_refusal) {
        note_error(allocator, event);
    }
}

void GpuModel::add_block(Allocator& allocator, const wire::GpuEvent& event) {
    remove_block(allocator, event.address);
    const Bytes size = bytes_on_gpu(event.size);
    const Block& block = allocator.blocks[event.address] = {.stack = stack_of(allocator, event.stack, event.caller),
                                                            .maker = allocator.subject.image,
                                                            .serial = ++last_serial_,
                                                            .born = builder_.now(),
                                                            .amount = {size.count, 1},
                                                            .size = event.size,
                                                            .domain = Domain::Gpu};
    allocator.heap.add_block({event.address, size, block.stack});
    allocator.is_rising = true;
    history_.add(block.maker, block.stack, block.amount);
    builder_.count_size(block);
    if (allocator.error && ++allocator.allocations_since_error >= GpuError::allocations_of_going_on) {
        allocator.error->went_on = true;
        sink_.post(*std::exchange(allocator.error, std::nullopt));
    }
}

bool GpuModel::remove_block(Allocator& allocator, std::uint64_t address) {
    const auto found = allocator.blocks.find(address);
    if (found == allocator.blocks.end()) {
        return false;
    }
    const Block& block = found->second;
    history_.add(block.maker, block.stack, -block.amount);
    builder_.count_lifetime(block);
    lives_.note_death(block.maker, block, builder_.now());
    allocator.heap.remove_block(address);
    allocator.blocks.erase(found);
    return true;
}

void GpuModel::release(ImageId image, std::uint64_t address) {
    for (Allocator& allocator : of_image(allocators_, image)) {
        note_top(allocator);
        // A block that fills its segment starts at the same address, and goes first.
        if (remove_block(allocator, address) && !allocator.is_direct) {
            continue;
        }
        if (allocator.has_unposted_segment) {
            take_snapshot(SnapshotReason::Periodic);
        }
        take_totals(allocator, allocator.allocated(), allocator.reserved - allocator.heap.remove_segment(address));
    }
}

void GpuModel::take_totals(Allocator& allocator, Bytes allocated, Bytes reserved) {
    if (const Bytes unseen = std::max(allocated - allocator.heap.allocated(), Bytes{}); unseen != allocator.unseen) {
        history_.add(allocator.subject.image, stack_of(allocator, 0, 0), {(unseen - allocator.unseen).count});
        allocator.unseen = unseen;
    }
    allocator.reserved_since =
        std::exchange(allocator.reserved, reserved) != reserved ? builder_.now() : allocator.reserved_since;
}

void GpuModel::note_top(Allocator& allocator) {
    const bool is_record = allocator.allocated() > allocator.highest;
    if (std::exchange(allocator.is_rising, false) && (is_record || history_.is_highest())) {
        history_.note_top(builder_.now(), levels(), is_record ? std::optional(allocator.subject) : std::nullopt);
    }
}

void GpuModel::note_error(Allocator& allocator, const wire::GpuEvent& event) {
    constexpr std::int64_t most_marks = 10'000;
    take_snapshot(SnapshotReason::Death);
    const auto reading = directory_.last_reading(allocator.pid, allocator.subject.gpu);
    allocator.allocations_since_error = 0;
    GpuError& error = allocator.error.emplace(
        GpuError{allocator.subject.image, allocator.subject.gpu, builder_.now(), allocator.name,
                 bytes_on_gpu(event.size), stack_of(allocator, event.stack, event.caller), allocator.allocated(),
                 allocator.reserved, allocator.outside, reading ? reading->others : std::nullopt});
    GpuError with_map = error;
    with_map.map = allocator.unseen == Bytes{} ? allocator.heap.map(allocator.reserved) : std::vector<GpuExtent>{};
    sink_.post(std::move(with_map));
    if (++errors_ <= most_marks) {
        sink_.post(Mark{error.time, MarkKind::OutOfMemory,
                        fmt::format("{} out of memory, asked for {}", error.device, format_bytes(error.requested))});
    }
}

std::vector<Sample> GpuModel::levels() {
    // The driver takes a while to answer, and what has changed meanwhile would pass for memory outside the allocator.
    constexpr Time settled = std::chrono::milliseconds(30);
    std::vector<Sample> samples;
    for (Allocator& allocator : allocators_ | std::views::values) {
        if (const auto reading = directory_.last_reading(allocator.pid, allocator.subject.gpu);
            reading && reading->time > allocator.reserved_since + settled) {
            allocator.outside = std::max(reading->own - allocator.reserved, Bytes{});
        }
        const Bytes allocated = allocator.allocated();
        const Bytes reserved = std::max(allocator.reserved, allocated);
        const bool knows_segments = allocator.unseen == Bytes{} && allocator.heap.cached(reserved);
        const Bytes cached = knows_segments ? *allocator.heap.cached(reserved) : reserved - allocated;
        Sample& sample = samples.emplace_back(Sample{.family = Family::GpuProcess, .subject = allocator.subject});
        sample.set(Metric::GpuProcessFootprint, (reserved + allocator.outside.value_or(Bytes{})).count);
        sample.set(Metric::GpuProcessAllocated, allocated.count);
        sample.set(Metric::GpuProcessCached, cached.count);
        sample.set(Metric::GpuProcessStranded,
                   knows_segments ? std::optional((reserved - allocated - cached).count) : std::nullopt);
        sample.set(Metric::GpuProcessOutside,
                   allocator.outside ? std::optional(allocator.outside->count) : std::nullopt);
        allocator.highest = std::max(allocator.highest, allocated);
    }
    return samples;
}

void GpuModel::take_snapshot(SnapshotReason reason) {
    if (std::exchange(has_unposted_end_, false) || !allocators_.empty()) {
        builder_.advance_to(history_.take_snapshot(builder_.now(), reason, levels()));
    }
    for (Allocator& allocator : allocators_ | std::views::values) {
        allocator.has_unposted_segment = false;
        post_map_if_due(allocator);
    }
}

void GpuModel::post_map_if_due(Allocator& allocator) {
    constexpr std::int64_t extents_per_wait = 200;
    const Time now = builder_.now();
    const std::tuple state(last_serial_, allocator.allocated(), allocator.reserved);
    if (now < allocator.next_map || allocator.unseen != Bytes{} || std::exchange(allocator.mapped, state) == state) {
        return;
    }
    GpuMap map{allocator.subject.image, allocator.subject.gpu, now, allocator.heap.map(allocator.reserved)};
    // Large maps and late ones come less often, which keeps a day of one GPU to about 100,000 rows.
    allocator.next_map = now + std::max<Time>(std::chrono::milliseconds(200), now / 40) *
                                   (1 + std::ssize(map.extents) / extents_per_wait);
    sink_.post(std::move(map));
}

void GpuModel::end(ImageId image) {
    visible_.erase(image);
    if (!use_of(image)) {
        return;
    }
    take_snapshot(SnapshotReason::Death);
    for (Allocator& allocator : of_image(allocators_, image)) {
        for (const auto& [address, block] : allocator.blocks) {
            history_.add(image, block.stack, -block.amount);
            lives_.note_death(image, block, builder_.now());
        }
        take_totals(allocator, {}, {});
    }
    std::erase_if(allocators_, [&](const auto& each) { return each.first.first == image; });
    has_unposted_end_ = true;
}

void GpuModel::flush_lives() {
    for (Allocator& allocator : allocators_ | std::views::values) {
        for (auto& [address, block] : allocator.blocks) {
            lives_.note_alive(block.maker, block, builder_.now());
        }
    }
    if (BlockLives lives = lives_.take(); !lives.empty()) {
        sink_.post(GpuBlockLives{std::move(lives)});
    }
}

void GpuModel::add_blocks_of(ImageId image, std::vector<LiveBlock>& blocks) const {
    for (const Allocator& allocator : of_image(allocators_, image)) {
        for (const auto& [address, block] : allocator.blocks) {
            blocks.push_back({{address, address + block.size}, 1, Domain::Gpu, block.born, block.serial, block.stack});
        }
    }
}

std::optional<GpuUse> GpuModel::use_of(ImageId image) const {
    std::optional<GpuUse> use;
    for (const Allocator& allocator : of_image(allocators_, image)) {
        use = GpuUse{use.value_or(GpuUse{}).allocated + allocator.allocated(),
                     use.value_or(GpuUse{}).highest + std::max(allocator.highest, allocator.allocated())};
    }
    return use;
}

}  // namespace memtide::record
