#pragma once

#include <set>

#include "pyheap/roots.hpp"

namespace memtide::pyheap {

/// Of one container, at most so many items are followed.
constexpr std::size_t most_followed_items = 1024;

/// The way from a root to an object.
struct Path {
    Root root;
    std::vector<Label> steps;
    /// These steps stand for any item, and are written [*].
    std::set<std::size_t> wildcards;
};

struct Destination {
    Address object = 0;
    /// The object or class that has it as an attribute, if any.
    Address owner = 0;
    /// The same for the last attribute on the way, although items follow it.
    Address last_owner = 0;
    /// Where the expression starts: at the path's root, or in a coroutine of the user's that a library keeps.
    Root root;
    /// As the user would write it.
    std::string expression;
    /// That of the expression, if it stops short of the object.
    std::string type;
};
/// Whether it is one of the dicts in which a PyTorch model keeps its layers, parameters and buffers.
bool leads_to_parts_of_model(Objects& objects, const Type& from, const Label& label);

/// Names a way whose objects are known. The steps in `wildcards` stand for any item.
std::optional<Destination> describe_route(Objects& objects, const Roots& roots, const Root& root,
                                          const References& steps, const std::set<std::size_t>& wildcards = {});
/// Goes the way again, as things are now. Nothing if it is broken.
std::optional<Destination> follow(Objects& objects, const Roots& roots, const Path& path);

}  // namespace memtide::pyheap
