#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

// What is in a Python process's memory, by variable. docs/variables.md has the method.

namespace memtide {

/// The bits are stored in captures.
enum VariableTrait : std::uint32_t {
    /// Only some of its items were read.
    IsEstimated = 1U << 0U,
    /// The walk ended before it had reached everything.
    IsLowerBound = 1U << 1U,
    /// It shows a small part of the buffer that it keeps.
    IsSmallView = 1U << 2U,
    IsOfLibrary = 1U << 3U,
    /// Its larger attributes are variables of their own, and this is what is left.
    IsRemainder = 1U << 4U,
    /// Most of it lies in a mapped file or in shared memory, which all processes have in common.
    IsInSharedPages = 1U << 5U,
};

/// No byte belongs to two variables.
struct Variable {
    std::string module;
    /// Of a local.
    std::string function;
    std::string expression;
    std::string type;
    /// Resident, or swapped out.
    Bytes bytes;
    /// Of a container or an array.
    std::optional<std::int64_t> length;
    std::uint32_t traits = 0;
    /// Another variable from which most of it can be reached.
    std::string shared_with;
    /// Another variable with a large buffer that seems to have the same contents.
    std::string copy_of;
    /// The last line that names it, if the job has gone past that for good.
    std::optional<std::int64_t> last_use;

    bool has(VariableTrait trait) const { return (traits & trait) != 0; }
    std::string path() const { return module + (function.empty() ? "" : "." + function) + ":" + expression; }
};

/// What the memory of a training job is for.
enum class Role { Parameters, Gradients, OptimizerState, Activations, Imports };
inline constexpr std::array all_roles{Role::Parameters, Role::Gradients, Role::OptimizerState, Role::Activations,
                                      Role::Imports};

constexpr std::string_view name_of(Role role) {
    return std::array{"parameters", "gradients", "optimizer_state", "activations", "imports"}.at(
        static_cast<std::size_t>(role));
}

struct Roles {
    std::array<Bytes, all_roles.size()> values{};

    Bytes& operator[](Role role) { return values.at(static_cast<std::size_t>(role)); }
    const Bytes& operator[](Role role) const { return values.at(static_cast<std::size_t>(role)); }
};

/// The variables of one image at one moment.
struct VariableSnapshot {
    ImageId image;
    Time time{};
    /// What the process held, other than pages of files.
    Bytes level;
    /// Of all variables, also those too small to be listed.
    Bytes total;
    /// By where each tensor can be reached from. Imports are not among them.
    Roles roles;
    /// Largest first.
    std::vector<Variable> variables;
    /// Only what they have on GPUs is counted, and otherwise only what they have on the host.
    bool on_gpus = false;
};

}  // namespace memtide
