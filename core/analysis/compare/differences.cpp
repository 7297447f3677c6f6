#include "analysis/compare/differences.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

struct Use {
    std::string version;
    Bytes allocated;
};

/// By component, with all that was allocated beneath its frames.
std::map<std::string, Use> uses_in(const Scope& scope) {
    const store::CaptureReader& capture = scope.capture();
    std::map<std::string, Use> uses;
    for (const Component& component : capture.components()) {
        uses[component.name].version = component.version;
    }
    std::vector<Use*> by_frame;
    for (const Frame& frame : capture.frames()) {
        by_frame.push_back(&uses[component_of(frame)]);
    }
    const store::StackAmounts allocated = capture.allocated_in(scope.lifetime(), scope.images());
    std::vector<Use*> counted;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        counted.clear();
        for (const FrameId frame : path) {
            if (Use* use = by_frame[index_of(frame)]; std::ranges::count(counted, use) == 0) {
                counted.push_back(use);
                use->allocated.count += allocated[index_of(stack)].bytes;
            }
        }
    });
    uses.erase("");
    return uses;
}

void add_components(const Scope& before, const Scope& after, std::vector<Difference>& differences) {
    // Only what had a sampled frame is known. One that allocated less could be missing by chance.
    constexpr Bytes sure_to_be_seen{4 * mib};
    std::map<std::string, std::array<std::optional<Use>, 2>> both;
    for (const auto& [name, use] : uses_in(before)) {
        both[name][0] = use;
    }
    for (const auto& [name, use] : uses_in(after)) {
        both[name][1] = use;
    }
    const auto text_of = [](const std::optional<Use>& use) {
        return !use ? "not seen" : use->version.empty() ? "used" : use->version;
    };
    for (const auto& [name, uses] : both) {
        const auto& [earlier, later] = uses;
        const bool differs = earlier && later ? earlier->version != later->version && !earlier->version.empty() &&
                                                    !later->version.empty()
                                              : (earlier ? earlier : later)->allocated >= sure_to_be_seen;
        if (differs) {
            differences.push_back({name, text_of(earlier), text_of(later), true});
        }
    }
}

std::vector<std::pair<std::string, std::string>> facts_of(const Scope& scope) {
    const RunInfo& run = scope.run();
    std::set<std::string> pythons;
    for (const Image& image : scope.images()) {
        pythons.insert(image.python_version);
    }
    pythons.erase("");
    std::string settings(trim(run.allocator_settings));
    std::ranges::replace(settings, '\n', ' ');
    const auto last_step = scope.capture().steps_around(run.duration).first;
    return {{"Command", run.command},
            {"Folder", run.directory},
            {"Python", fmt::format("{}", fmt::join(pythons, ", "))},
            {"Allocator settings", settings},
            {"Host", run.host},
            {"Detail", std::string(name_of(run.detail))},
            {"Processes", format_count(std::ssize(processes_of(scope.images())))},
            {"Steps", last_step ? format_count(last_step->count) : ""},
            {"Ending", describe_ending(run)}};
}

}  // namespace

std::vector<Difference> differences_between(const Scope& before, const Scope& after) {
    const bool both_probed = !before.tracked().empty() && !after.tracked().empty();
    const auto earlier = facts_of(before);
    const auto later = facts_of(after);
    const auto or_none = [](const std::string& text) { return text.empty() ? "none" : text; };
    std::vector<Difference> differences;
    for (std::size_t index = 0; index < earlier.size(); ++index) {
        const auto& [what, value] = earlier[index];
        // Only the probe learns the version of Python.
        if (value != later[index].second && (both_probed || what != "Python")) {
            differences.push_back({what, or_none(value), or_none(later[index].second)});
        }
    }
    if (const auto [shorter, longer] = std::minmax(before.run().duration, after.run().duration);
        longer > shorter * 11 / 10) {
        differences.push_back({"Duration", format_time(before.run().duration), format_time(after.run().duration)});
    }
    if (both_probed) {
        add_components(before, after, differences);
    }
    return differences;
}

}  // namespace memtide::analysis
