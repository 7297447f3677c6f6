#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/stack.hpp"

// What a census of a Python process finds. docs/holders.md has the method.

namespace memtide {

using HolderId = Id<struct HolderTag>;

/// What the items of a holder were seen to be. The bits are stored in captures.
enum Trait : std::uint32_t {
    HasGraph = 1U << 0U,
    InSharedMemory = 1U << 1U,
    PinsLargerBase = 1U << 2U,
    /// The holder is one array, tensor or text that grows, so its items are no objects.
    IsOneObject = 1U << 3U,
    /// It stands for many like it, and its length is an estimate of their sum.
    StandsForMany = 1U << 4U,
    /// The holder is the first of its items, each of which keeps the next.
    IsChain = 1U << 5U,
    OnDevice = 1U << 6U,
    /// No variable or object of the user's is on its path.
    BelongsToLibrary = 1U << 7U,
    /// What grows is not its length but all that it retains, so its lengths are bytes.
    IsMeasuredInBytes = 1U << 8U,
};

/// Sampled blocks of one stack that can be reached from a holder.
struct HolderLink {
    StackId stack;
    /// Estimated for the whole holder.
    Bytes bytes;
    std::int64_t samples = 0;
};

/// The numbers are stored in captures.
enum class HolderKind {
    Global = 0,
    Local = 1,
    /// Unreachable cycles that await the collector. They have no path, and their length is only that of a sample.
    Garbage = 2,
    GarbageWhileCollectorIsOff = 3,
    /// A global variable of a native program or library, which is its module.
    NativeGlobal = 4,
    /// Native blocks that nothing points to. They have no path.
    Lost = 5,
};

/// So much garbage from a leak's site explains the leak, however large that is: only a sample of the garbage is
/// weighed.
constexpr Bytes telling_garbage{8 * mib};

/// The line that adds to a holder is the site of this stack.
struct KeepingStack {
    HolderId holder;
    /// The holder was seen to grow there. Otherwise the line was found in the source.
    bool observed = false;
    StackId stack;
};

/// A container that has been seen to grow, as it was last inspected.
struct Holder {
    HolderId id;
    ImageId image;
    HolderKind kind = HolderKind::Global;
    std::string module;
    /// Of a local.
    std::string function;
    /// From there, as in trainer.history["val"]
    std::string expression;
    std::string type;
    /// The commonest.
    std::string item_type;
    /// Of an object from an extension module that the items are or contain. Garbage has several, with spaces between.
    std::string native_type;
    /// As far as it can be seen: a graph's is not.
    Bytes item_size;
    std::uint32_t traits = 0;
    std::vector<HolderLink> links;
    /// The class of the object that has it as an attribute, and that class's method for emptying or closing.
    std::string owner;
    std::string release_method;
    /// The most items that it will take, as a deque's maxlen says.
    std::optional<std::int64_t> capacity;
    /// Of a container that is measured in bytes.
    std::optional<std::int64_t> items;
    std::vector<KeepingStack> keeping_stacks;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    bool is_python_variable() const { return kind <= HolderKind::Local; }
    bool is_garbage() const { return kind == HolderKind::Garbage || kind == HolderKind::GarbageWhileCollectorIsOff; }
    /// "train.main:losses"
    std::string path() const { return module + (function.empty() ? "" : "." + function) + ":" + expression; }
};

struct HolderLength {
    HolderId holder;
    Time time{};
    std::int64_t length = 0;
};

struct TypeAmount {
    std::string type;
    Bytes bytes;
    std::int64_t objects = 0;
};

/// One whole walk of an image's objects.
struct Census {
    ImageId image;
    Time time{};
    std::int64_t objects = 0;
    /// The largest, estimated from the sampled blocks.
    std::vector<TypeAmount> types;
};

/// The cycle collector has been through all generations since the last look.
struct FullCollection {
    ImageId image;
    Time time{};
};

/// The last moment before a Python interpreter began to shut down, which can take seconds.
struct Shutdown {
    ImageId image;
    Time time{};
};

/// The code of a notebook, which has a file name but no file.
struct NotebookCell {
    std::string file;
    std::int64_t number = 0;
    std::vector<std::string> lines;
};

}  // namespace memtide
