// The choice of a device, and the errors of GPUs.

#include <fmt/core.h>

#include <algorithm>

#include "model/error.hpp"
#include "store/read/capture_reader.hpp"
#include "store/tables.hpp"

namespace memtide::store {

CaptureReader CaptureReader::on(std::optional<Device> chosen) const {
    const Device device = chosen.value_or(device_);
    const std::vector<Gpu> all = gpus();
    if (device.is_gpu && std::ranges::none_of(all, [&](const Gpu& gpu) { return device.includes(gpu.id); })) {
        throw Error(all.empty() ? "the capture has no GPU: leave out --device"
                                : fmt::format("the capture has no GPU {}: 'memtide report' lists those that it has",
                                              device.gpu.value - 1));
    }
    CaptureReader view(*this);
    view.device_ = device;
    view.left_out_.clear();
    for (const StackInfo& stack : device.gpu&& all.size() > 1 ? stacks() : std::vector<StackInfo>{}) {
        view.left_out_.push_back(stack.gpu && stack.gpu != device.gpu);
    }
    view.left_out_.resize(std::ranges::count(view.left_out_, true) > 0 ? view.left_out_.size() : 0);
    return view;
}

bool CaptureReader::has_gpu_blocks() const {
    return tables().gpu_blocks.snapshots.find(*database_, "").has_value();
}

StackAmounts CaptureReader::without_other_gpus(StackAmounts amounts) const {
    for (std::size_t stack = 0; stack < std::min(amounts.size(), left_out_.size()); ++stack) {
        amounts[stack] = left_out_[stack] ? Amount{} : amounts[stack];
    }
    return amounts;
}

std::vector<GpuError> CaptureReader::gpu_errors() const {
    return tables().gpu_errors.read(*database_, "WHERE stack BETWEEN 1 AND ? ORDER BY time_us DESC",
                                    id_limit("stacks") - 1);
}

std::vector<GpuExtent> CaptureReader::map_at(const GpuError& error) const {
    const std::vector<GpuExtentRow> rows = tables().gpu_error_maps.read(
        *database_, "WHERE image = ? AND gpu = ? AND ifnull(stack, 1) BETWEEN 1 AND ? AND size > 0 ORDER BY rank",
        error.image, error.gpu, id_limit("stacks") - 1);
    return {rows.begin(), rows.end()};
}

GpuMap CaptureReader::map_at(Subject user, Time time) const {
    const auto latest = tables().gpu_maps.find(
        *database_, "WHERE image = ? AND gpu = ? AND time_us <= ? ORDER BY time_us DESC", user.image, user.gpu, time);
    GpuMap map{user.image, user.gpu, latest ? latest->time : Time{}};
    const std::vector<GpuMapRow> rows = tables().gpu_maps.read(
        *database_,
        "WHERE image = ? AND gpu = ? AND time_us = ? AND ifnull(stack, 1) BETWEEN 1 AND ? AND size > 0 ORDER BY rank",
        user.image, user.gpu, map.time, id_limit("stacks") - 1);
    map.extents.assign(rows.begin(), rows.end());
    return map;
}

}  // namespace memtide::store
