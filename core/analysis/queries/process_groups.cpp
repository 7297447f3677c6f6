#include "analysis/queries/process_groups.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/tally.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

/// A worker may start while the one that it replaces is still exiting, and a busy recorder learns of an exit late. So
/// a number counts only if it held for longer than such a handover.
std::size_t most_at_a_time(std::span<const Process> members, Time usual_lifetime, Time end) {
    const Time handover = std::min<Time>(std::chrono::milliseconds(500), usual_lifetime / 4);
    std::vector<std::pair<Time, bool>> changes;
    for (const Process& member : members) {
        changes.insert(changes.end(),
                       {{member.started, false}, {std::max(member.ended.value_or(end), member.started), true}});
    }
    std::ranges::sort(changes);
    std::vector<Time> reached;
    std::size_t most = 1;
    for (const auto& [time, is_end] : changes) {
        if (is_end) {
            most = time - reached.back() > handover ? std::max(most, reached.size()) : most;
            reached.pop_back();
        } else {
            reached.push_back(time);
        }
    }
    return most;
}

/// Commands that differ in their arguments alone are one group, unless they are scripts.
std::string kind_of(std::span<const Process> processes, const Process& process) {
    if (process.role != ProcessRole::Unknown) {
        return {};
    }
    const std::string label = label_of(processes, process);
    return process.is_fork || !process.python_version.empty() ? without_numbers(label) : process.name;
}

std::string name_of_group(std::span<const Process> processes, const ProcessGroup& group) {
    const Process& first = group.members.front();
    if (group.members.size() == 1) {
        return label_of(processes, first);
    }
    if (group.role != ProcessRole::Unknown) {
        return std::string(describe(group.role)) + (group.role == ProcessRole::Main ? "es" : "s");
    }
    const std::string kind = kind_of(processes, first);
    return kind == "fork" ? "forked processes" : kind;
}

std::optional<Bytes> imports_of(const Scope& member, Time time) {
    const StackTallies live = tally_stacks(member, {.range = {time, time}});
    Bytes bytes;
    for (std::size_t stack = 0; stack < live.tallies.size(); ++stack) {
        bytes.count += live.stacks[stack].importing ? live.tallies[stack].after.bytes : 0;
    }
    return live.tallies.empty() ? std::nullopt : std::optional(bytes);
}

/// The middle one of the readings that are about the highest. The first is often taken while the process still grows,
/// and then RSS, private memory and the ledger, which are read one after another, do not agree.
Point settled_top(Series sizes) {
    const std::int64_t top = std::ranges::max(sizes, {}, &Point::value).value;
    std::erase_if(sizes, [&](const Point& size) { return top - size.value > std::abs(top) / 100; });
    return sizes[sizes.size() / 2];
}

}  // namespace

std::vector<ProcessGroup> groups_of(std::span<const Process> processes, Time end) {
    std::vector<ProcessGroup> groups;
    std::map<std::pair<ProcessRole, std::string>, std::size_t> places;
    for (const Process& process : processes) {
        const auto [place, added] = places.try_emplace({process.role, kind_of(processes, process)}, groups.size());
        (added ? groups.emplace_back(ProcessGroup{process.role}) : groups[place->second]).members.push_back(process);
    }
    for (ProcessGroup& group : groups) {
        std::vector<Time> lifetimes;
        for (const Process& member : group.members) {
            lifetimes.push_back(member.ended.value_or(end) - member.started);
        }
        std::ranges::sort(lifetimes);
        group.name = name_of_group(processes, group);
        group.usual_lifetime = lifetimes[lifetimes.size() / 2];
        group.at_a_time = most_at_a_time(group.members, group.usual_lifetime, end);
    }
    return groups;
}

std::vector<ProcessGroup> heaviest_groups(const Scope& scope, std::size_t most) {
    std::vector<ProcessGroup> groups = groups_of(processes_of(scope.capture().images()), scope.run().duration);
    for (ProcessGroup& group : groups) {
        std::erase_if(group.members, [&](const Process& member) {
            return !scope.whole_tree() && std::ranges::count(scope.pids(), member.pid) == 0;
        });
    }
    std::erase_if(groups, [](const ProcessGroup& group) { return group.members.empty(); });
    std::ranges::stable_sort(groups, std::greater{}, [](const ProcessGroup& group) {
        return static_cast<double>(group.members.front().peak_rss.value_or(Bytes{}).count) *
               to_seconds(group.usual_lifetime) * static_cast<double>(group.members.size());
    });
    groups.resize(std::min(groups.size(), most));
    std::ranges::stable_sort(groups, {}, [](const ProcessGroup& group) { return group.members.front().started; });
    return groups;
}

Series footprint_of(const Scope& scope, std::span<const Process> processes, TimeRange range, std::size_t points) {
    // Each is a query of its own, and a shell script has thousands.
    constexpr std::size_t most_processes = 200;
    const Metric metric = scope.run().is_imported()                           ? Metric::Rss
                          : scope.ledger(Metric::Footprint, range, 1).empty() ? Metric::Pss
                                                                              : Metric::Footprint;
    std::vector<std::pair<Series, Time>> parts;
    for (const Process& process : processes) {
        const TimeRange life{process.started, process.ended.value_or(Time::max())};
        if (!life.touches(range) || parts.size() == most_processes) {
            continue;
        }
        parts.emplace_back(scope.device().is_gpu ? Scope(scope.capture(), {process.pid}).footprint(range, points)
                                                 : scope.capture().series(metric, {process.image}, range, points),
                           life.to);
    }
    return sum_of_steps(parts);
}

std::optional<MemberMemory> memory_of_member(const store::CaptureReader& capture, const ProcessGroup& group) {
    constexpr std::size_t most_read = 15;
    const Time end = capture.run().duration;
    std::vector<std::pair<Point, const Process*>> tops;
    // A survey during which processes come and go has no ledger.
    for (const Metric metric : {Metric::Footprint, Metric::Private}) {
        const bool has_some = !tops.empty();
        for (std::size_t index = 0; index < group.members.size() && !has_some;
             index += group.members.size() / most_read + 1) {
            const Process& member = group.members[index];
            Series sizes = capture.series(metric, {member.image}, {member.started, member.ended.value_or(end)}, 50);
            if (!sizes.empty()) {
                tops.emplace_back(settled_top(std::move(sizes)), &member);
            }
        }
    }
    if (tops.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(tops, {}, [](const auto& top) { return top.first.value; });
    const Time time = tops[tops.size() / 2].first.time;
    const Process& member = *tops[tops.size() / 2].second;
    const auto level_of = [&](Metric metric) {
        const Series levels = capture.series(metric, {member.image}, {time, time}, 1);
        return levels.empty() ? std::nullopt
                              : std::optional(Bytes{point_at(levels, time).value_or(levels.front()).value});
    };
    const Bytes own = level_of(Metric::Private).value_or(Bytes{tops[tops.size() / 2].first.value});
    const auto part_of_own = [&](std::optional<Bytes> bytes) {
        return bytes ? std::optional(std::min(*bytes, own)) : bytes;
    };
    MemberMemory memory{.pid = member.pid,
                        .is_fork = member.is_fork,
                        .own = own,
                        .shared = std::max(level_of(Metric::Rss).value_or(own) - own, Bytes{}),
                        .copied = member.is_fork ? part_of_own(level_of(Metric::Copied)) : std::nullopt};
    if (group.members.size() > 1 && member.pid) {
        const Scope scope(capture, {member.pid});
        memory.imports = part_of_own(imports_of(scope, time));
        const VariableTable variables = variables_near(scope, time);
        const auto largest = std::ranges::find_if(
            variables.rows, [](const VariableRow& row) { return !row.variable.has(IsInSharedPages); });
        if (largest != variables.rows.end()) {
            memory.largest = largest->variable;
            memory.largest->bytes = std::min(memory.largest->bytes, own);
        }
    }
    return memory;
}

std::vector<Pid> pids_of_role(const store::CaptureReader& capture, std::string_view role) {
    std::vector<Pid> pids;
    std::set<std::string_view> roles;
    for (const Process& process : processes_of(capture.images())) {
        roles.insert(name_of(process.role));
        if (name_of(process.role) == role && process.pid) {
            pids.push_back(process.pid);
        }
    }
    if (pids.empty()) {
        throw Error(fmt::format("no process in this capture has the role '{}': it has {}", elide(role, 40),
                                roles.empty() ? "none" : fmt::format("{}", fmt::join(roles, ", "))));
    }
    return pids;
}

}  // namespace memtide::analysis
