#pragma once

#include "record/census/interpreter.hpp"
#include "record/symbols/origin.hpp"

namespace memtide::record {

/// A module's globals, or the variables of a running frame.
struct Root {
    Address globals = 0;
    /// Both 0 for a module.
    Address code = 0;
    Address frame = 0;
    /// Of several that run the same code.
    int turn = 0;
    /// How far from the user's own code it is, in steps of a path.
    int distance = 0;

    bool is_same(const Root& other) const {
        return globals == other.globals && code == other.code && turn == other.turn;
    }
};

class Roots {
public:
    /// `origins` is only a cache.
    Roots(Objects& objects, const Interpreter& interpreter, OriginClassifier& origins);

    const std::vector<Root>& frames() const { return frames_; }
    /// Each with a dict of its own, `__main__` first.
    std::vector<Root> modules() const;
    /// The main thread is loading a library, so that growth says nothing yet.
    bool is_importing() const { return importing_; }

    /// Empty if its frame has ended.
    References references_of(const Root& root) const;
    /// For `__main__`, the name of its script.
    std::string module_name_of(const Root& root) const;
    std::string function_name_of(const Root& root) const;
    /// 0 if there is none.
    Address global(std::string_view module, std::string_view name) const;

private:
    bool is_users(const std::string& file) const;
    Address globals_of(Address module) const;

    Objects& objects_;
    const Interpreter& interpreter_;
    OriginClassifier& origins_;
    std::vector<Root> frames_;
    bool importing_ = false;
};

}  // namespace memtide::record
