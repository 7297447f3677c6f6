#include "analysis/queries/tracks.hpp"

#include <fmt/core.h>

#include "analysis/queries/process_groups.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t most_groups = 12;
constexpr std::size_t most_members = 100;

Track track_of(const Scope& scope, const ProcessGroup& group, TimeRange range, std::size_t points, bool is_opened) {
    Track track{.name = group.role == ProcessRole::Main && group.members.size() == 1 ? "main process" : group.name,
                .detail = group.members.size() > 1 ? fmt::format("{} at a time", group.at_a_time)
                                                   : fmt::format("pid {}: {}", group.members.front().pid.value,
                                                                 group.members.front().command),
                .points = footprint_of(scope, group.members, range, points)};
    for (const Process& member : group.members) {
        const TimeRange life{member.started, member.ended.value_or(scope.run().duration)};
        track.pids.push_back(member.pid);
        track.lives.push_back(life);
        if (group.members.size() > 1 && track.members.size() < most_members && range.touches(life)) {
            const std::string where = whereabouts_of(member);
            track.members.push_back({.name = where.empty() ? fmt::format("pid {}", member.pid.value) : where,
                                     .detail = member.command,
                                     .pids = {member.pid},
                                     .points = is_opened ? footprint_of(scope, {&member, 1}, range, points) : Series{},
                                     .lives = {life}});
        }
    }
    return track;
}

}  // namespace

std::vector<Track> tracks_of(const store::CaptureReader& capture, TimeRange range, std::size_t points,
                             const std::set<std::string>& opened) {
    const Scope scope(capture);
    std::vector<Track> tracks;
    const std::vector<ProcessGroup> groups = heaviest_groups(scope, most_groups);
    if (groups.size() > 1 || (groups.size() == 1 && groups.front().members.size() > 1)) {
        for (const ProcessGroup& group : groups) {
            tracks.push_back(track_of(scope, group, range, points, opened.contains(group.name)));
        }
    }
    for (const LaneKind kind : lanes_with_content(scope)) {
        for (Lane& lane :
             kind == LaneKind::Memory ? std::vector<Lane>{} : lanes_of_kind(scope, {range, points}, kind)) {
            tracks.push_back({.detail = lane.gpu.name,
                              .lane = kind,
                              .gpu = lane.gpu.id,
                              .points = lane.curves.empty() ? Series{} : std::move(lane.curves.front().points)});
        }
    }
    std::ranges::stable_partition(tracks, [](const Track& track) { return track.lane == LaneKind::Gpu; });
    return tracks;
}

}  // namespace memtide::analysis
