#include "analysis/queries/call_path.hpp"

#include <algorithm>

#include "analysis/queries/sites.hpp"
#include "model/site.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

/// Decorators and dispatchers are in most stacks, and say nothing about any.
bool only_passes_on(const Frame& frame) {
    const std::string_view name = std::string_view(frame.function).substr(frame.function.rfind('.') + 1);
    return !is_a_place(frame) || frame.origin == Origin::Generated ||
           (frame.origin != Origin::User &&
            (name.find("wrap") != std::string_view::npos || name.find("decorat") != std::string_view::npos ||
             is_listed(name,
                       "_call_impl inner __call__ __getattr__ __get__ <lambda> <listcomp> <dictcomp> <genexpr>")));
}

std::optional<Frame> native_caller(std::span<const Frame> frames) {
    std::optional<Frame> native;
    for (const Frame& frame : frames) {
        if (frame.language == Language::Python) {
            break;
        }
        // A stripped library has no names for its inner functions; the first that has one is nearest.
        const bool same_library = !native || native->library == frame.library;
        if (frame.origin != Origin::Allocator && same_library && (!native || native->function.empty())) {
            native = frame;
        }
    }
    return native;
}

/// The site and its nearest callers of the user's, then the call into the library, and the library's innermost Python
/// frames.
std::vector<Frame> call_path_of(std::span<const Frame> frames, std::size_t site) {
    constexpr std::size_t most_callers = 2;
    constexpr std::size_t most_inner = 3;
    std::vector<Frame> path;
    const auto add = [&](const Frame& frame) {
        if (std::ranges::count(path, frame.function, &Frame::function) == 0) {
            path.push_back(frame);
        }
    };
    std::optional<Frame> entry;
    for (const Frame& frame : frames.first(site)) {
        if ((frame.language == Language::Python && !only_passes_on(frame)) || is_autograd_node(frame)) {
            path.size() < most_inner ? add(frame) : void(entry = frame);
        }
    }
    if (entry) {
        add(*entry);
    }
    path.push_back(frames[site]);
    const std::size_t longest = path.size() + most_callers;
    const bool is_users = frames[site].origin == Origin::User;
    for (const Frame& frame : frames.subspan(site + 1)) {
        const bool tells = is_users ? frame.origin == Origin::User : frame.language == frames[site].language;
        if (path.size() < longest && tells && !only_passes_on(frame) && !frame.function.empty() &&
            frame.function != "<module>") {
            add(frame);
        }
    }
    std::ranges::reverse(path);
    return path;
}

}  // namespace

BlamedSite blame(const store::CaptureReader& capture, StackId stack, const store::StackInfo& info) {
    BlamedSite site{.stack = stack, .domain = info.domain, .heap = info.heap};
    std::optional<std::size_t> position;
    for (const StackFrame& each : frames_of(capture, stack)) {
        if (each.is_site) {
            position = site.frames.size();
            site.place = each.frame;
            for (SourceLine& line : capture.source(each.id, each.frame.line, each.frame.line)) {
                site.source = std::move(line.text);
            }
        }
        site.frames.push_back(each.frame);
    }
    site.native = info.domain == Domain::Python ? std::nullopt : native_caller(site.frames);
    site.call_path = position ? call_path_of(site.frames, *position) : std::vector<Frame>{};
    return site;
}

}  // namespace memtide::analysis
