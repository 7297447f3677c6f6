#pragma once

#include <span>

#include "model/stack.hpp"

// Which frame of a stack answers for its memory.

namespace memtide {

/// What the choice needs to know of a frame.
struct SiteTraits {
    /// The best first.
    enum class Rank { OwnLine, TypedIn, OwnFunction, LibraryLine, LibraryFunction, NoPlace, Allocator };

    Rank rank = Rank::NoPlace;
    bool is_first_line = false;
    /// Not one like `<module>` or `__init__`, which is what libraries generate.
    bool has_ordinary_name = false;
    bool maps_pools = false;
    /// It is an event loop calling a task. The line that started the loop says nothing about that task.
    bool runs_tasks = false;
};
SiteTraits site_traits_of(const Frame& frame);

/// `frames` is innermost first and not empty. The line that extends a library's pool is not the one that fills it, so
/// the site of a pool is the library.
std::size_t choose_site(std::span<const SiteTraits> frames, Domain domain);

/// Whether what this frame maps is a pool, which it hands out piece by piece.
bool maps_pools(const Frame& frame);

/// False for frozen modules and for massif's remainder, where there is nothing to look at.
bool is_a_place(const Frame& frame);

/// Whether the frame's code lies in that Python package or module, such as "acme.train", or is that shared library.
bool belongs_to(const Frame& frame, std::string_view package);

/// The step of PyTorch's backward pass that undoes one operation, such as AddmmBackward0.
bool is_autograd_node(const Frame& frame);

}  // namespace memtide
