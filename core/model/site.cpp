#include "model/site.hpp"

#include <algorithm>

#include "model/component.hpp"
#include "model/text.hpp"

namespace memtide {
namespace {

using Rank = SiteTraits::Rank;

Rank site_rank_of(const Frame& frame) {
    switch (frame.origin) {
        case Origin::User:
            return frame.line > 0 ? Rank::OwnLine : Rank::OwnFunction;
        case Origin::Generated:
            return Rank::TypedIn;
        case Origin::Installed:
            return !is_a_place(frame)                                              ? Rank::NoPlace
                   : frame.language == Language::Python || is_autograd_node(frame) ? Rank::LibraryLine
                                                                                   : Rank::LibraryFunction;
        case Origin::Allocator:
            break;
    }
    return Rank::Allocator;
}

/// `<string>` is the user's only as the program after `python -c`. Beneath a library it is mostly code that the library
/// has generated, and a single line above one only starts it, as in a spawned worker.
bool is_typed_program(std::span<const SiteTraits> frames, std::size_t index) {
    const auto is_library_line = [](const SiteTraits& frame) {
        return frame.rank == Rank::LibraryLine || frame.rank == Rank::NoPlace;
    };
    if (frames[index].has_ordinary_name) {
        return true;
    }
    return std::ranges::none_of(frames.subspan(index), is_library_line) &&
           (!frames[index].is_first_line || std::ranges::none_of(frames.first(index), is_library_line));
}

bool runs_tasks(const Frame& frame) {
    return frame.language == Language::Python
               ? frame.function.ends_with("_run") && frame.file.ends_with("/asyncio/events.py")
               : frame.function.find("uvloop_4loop_6Handle__run") != std::string::npos;
}

}  // namespace

SiteTraits site_traits_of(const Frame& frame) {
    return {site_rank_of(frame), frame.line == 1,
            !frame.function.starts_with('<') && !frame.function.starts_with('_') && !frame.function.ends_with("__"),
            maps_pools(frame), runs_tasks(frame)};
}

std::size_t choose_site(std::span<const SiteTraits> frames, Domain domain) {
    if (domain == Domain::Mapping && frames.front().maps_pools) {
        return 0;
    }
    std::size_t site = 0;
    Rank best = Rank::Allocator;
    for (std::size_t index = 0; index < frames.size(); ++index) {
        Rank rank = frames[index].rank;
        rank = rank == Rank::TypedIn && rank < best && !is_typed_program(frames, index) ? Rank::NoPlace : rank;
        if (rank < best) {
            site = index;
            best = rank;
        }
        if (frames[index].runs_tasks && best <= Rank::LibraryLine) {
            break;
        }
    }
    return site;
}

bool maps_pools(const Frame& frame) {
    if (frame.language == Language::Python || frame.library.empty()) {
        return false;
    }
    if (frame.origin == Origin::User) {
        // jemalloc and mimalloc, built into the user's program.
        return is_listed(frame.function,
                         "os_pages_map pages_map je_pages_map _rjem_je_pages_map unix_mmap "
                         "unix_mmap_prim mi_unix_mmap mi_unix_mmapx");
    }
    // Through these a program asks for a mapping itself.
    return !is_listed(unversioned_name(frame.library), "mmap _ctypes _cffi_backend libffi python libpython");
}

bool is_autograd_node(const Frame& frame) {
    return frame.function.starts_with("torch::autograd::generated::") &&
           (frame.function.ends_with("::apply") || frame.function.find("::apply(") != std::string::npos);
}

bool is_a_place(const Frame& frame) {
    return frame.origin != Origin::Installed || !(frame.file.starts_with('<') || frame.function.starts_with("(below "));
}

bool belongs_to(const Frame& frame, std::string_view package) {
    std::string folder = "/" + std::string(package);
    std::ranges::replace(folder, '.', '/');
    std::ranges::replace(folder, '-', '_');
    const std::string& path = frame.language == Language::Python ? frame.file : frame.library;
    const std::string_view inside = package_path(path).inside;
    const std::size_t standard_library = path.rfind("/python3");
    const std::size_t top = !inside.empty()                         ? path.size() - inside.size() - 1
                            : standard_library != std::string::npos ? path.find('/', standard_library + 1)
                                                                    : std::string::npos;
    const std::string_view rest = top != std::string::npos ? std::string_view(path).substr(top) : "";
    return rest.starts_with(folder + '/') || rest.starts_with(folder + '.') ||
           (frame.language == Language::Native && unversioned_name(frame.library) == package);
}

}  // namespace memtide
