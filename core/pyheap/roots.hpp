#pragma once

#include <map>
#include <set>

#include "pyheap/interpreter.hpp"
#include "system/origin_classifier.hpp"

namespace memtide::pyheap {

/// A module's globals, or the variables of a running frame.
struct Root {
    static constexpr int library_distance = 6;

    Address globals = 0;
    /// Both 0 for a module.
    Address code = 0;
    Address frame = 0;
    /// Of a frame: its file, its function's name, and its turn among those that share both. Addresses would not do,
    /// since a function that is sent to a worker, as by Dask or joblib, gets new code and globals for each task.
    std::uint64_t name_hash = 0;
    /// How far from the user's own code it is, in steps of a path.
    int distance = 0;
    /// The innermost frames of a library are brief, so their names for a thing count as this many steps longer.
    int brevity = 0;

    bool is_users() const { return distance < library_distance; }
    /// The same from one pass to the next.
    std::uint64_t key() const { return code != 0 ? name_hash : globals; }
};

/// Kept from one pass to the next: a job has thousands of modules, each on pages of its own.
struct RootCache {
    system::OriginClassifier origins;
    /// By the addresses of a module's name and of itself.
    std::map<std::pair<Address, Address>, Root> modules;
    std::set<std::string> users_modules{"__main__", "__mp_main__"};
    /// Of the user's modules and frames.
    std::set<std::string> users_files;
};

class Roots {
public:
    Roots(Objects& objects, const Interpreter& interpreter, RootCache& cache);

    const std::vector<Root>& frames() const { return frames_; }
    /// Each with a dict of its own, `__main__` first.
    std::vector<Root> modules() const;
    /// The main thread is loading a library, so that growth says nothing yet.
    bool is_importing() const { return importing_; }

    /// The interpreter is shutting down: it collects its garbage, and then empties its modules.
    bool is_ending() const {
        return objects_.heap.word(interpreter_.finalizing) != 0 || global("__main__", "__name__") == 0;
    }

    /// Call after modules().
    bool is_users_class(Address type) const;

    /// What a frame that need not be running is called by. Nothing if its code is not the user's.
    std::optional<Root> users_root_of(Address frame) const;

    /// A root of an earlier pass, with the frame that now runs its function. Nothing if none does.
    std::optional<Root> find_again(const Root& root) const;
    /// Empty if its frame has ended.
    References references_of(const Root& root) const;
    /// For `__main__`, the name of its script.
    std::string module_name_of(const Root& root) const;
    std::string function_name_of(const Root& root) const;
    std::string file_of(Address code) const;
    /// 0 if there is none.
    Address global(std::string_view module, std::string_view name) const;

private:
    bool is_users(const std::string& file) const;
    Address globals_of(Address module) const;
    Root root_of_module(Address name, Address module) const;

    Objects& objects_;
    const Interpreter& interpreter_;
    RootCache& cache_;
    std::vector<Root> frames_;
    std::map<std::uint64_t, Root> frame_by_key_;
    bool importing_ = false;
};

}  // namespace memtide::pyheap
