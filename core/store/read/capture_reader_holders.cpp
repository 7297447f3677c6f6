#include <algorithm>

#include "store/read/capture_reader.hpp"
#include "store/tables.hpp"

// What censuses have found.

namespace memtide::store {
namespace {

std::optional<Point> point_of(const std::optional<HolderLength>& reading) {
    return reading ? std::optional(Point{reading->time, reading->length, reading->length, reading->length})
                   : std::nullopt;
}

}  // namespace

std::vector<Holder> CaptureReader::holders() const {
    std::vector<Holder> holders = tables().holders.read(*database_, "ORDER BY id");
    const auto holder_of = [&](HolderId id) -> Holder& {
        const auto holder = std::ranges::lower_bound(holders, id, {}, &Holder::id);
        if (holder == holders.end() || holder->id != id) {
            database_->fail_damaged("a holder is missing");
        }
        return *holder;
    };
    for (const HolderLinkRow& link : tables().holder_links.read(*database_, "")) {
        holder_of(link.holder).links.push_back(link);
    }
    for (const KeepingStack& stack : tables().keeping_stacks.read(*database_, "ORDER BY holder, observed DESC")) {
        holder_of(stack.holder).keeping_stacks.push_back(stack);
    }
    return holders;
}

std::vector<VariableSnapshot> CaptureReader::variable_snapshots() const {
    return tables().variable_snapshots.read(*database_, "WHERE on_gpus = ? ORDER BY time_us", device_.is_gpu);
}

std::vector<Variable> CaptureReader::variables_at(const VariableSnapshot& snapshot) const {
    const std::vector<VariableRow> rows = tables().variables.read(
        *database_, "WHERE image = ? AND time_us = ? ORDER BY rank", snapshot.image, snapshot.time);
    return {rows.begin(), rows.end()};
}

Series CaptureReader::lengths_of(HolderId holder, TimeRange range) const {
    Series lengths;
    for (const HolderLength& reading :
         tables().holder_lengths.read(*database_, "WHERE holder = ? AND time_us BETWEEN ? AND ? ORDER BY time_us",
                                      holder, range.from, range.to)) {
        lengths.push_back(*point_of(reading));
    }
    return lengths;
}

std::optional<Point> CaptureReader::length_at(HolderId holder, Time time) const {
    return point_of(tables().holder_lengths.find(*database_, "WHERE holder = ? AND time_us <= ? ORDER BY time_us DESC",
                                                 holder, time));
}

std::optional<Point> CaptureReader::first_length_of(HolderId holder) const {
    return point_of(tables().holder_lengths.find(*database_, "WHERE holder = ? ORDER BY time_us", holder));
}

std::vector<Census> CaptureReader::censuses() const {
    return tables().censuses.read(*database_, "ORDER BY time_us");
}

std::vector<TypeAmount> CaptureReader::types_at(const Census& census) const {
    const std::vector<CensusTypeRow> rows =
        tables().census_types.read(*database_, "WHERE image = ? AND time_us = ?", census.image, census.time);
    return {rows.begin(), rows.end()};
}

std::vector<Shutdown> CaptureReader::shutdowns() const {
    return tables().shutdowns.read(*database_, "ORDER BY time_us");
}

std::vector<FullCollection> CaptureReader::full_collections() const {
    return tables().full_collections.read(*database_, "ORDER BY time_us");
}

}  // namespace memtide::store
