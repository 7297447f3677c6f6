#pragma once

#include <cstdint>
#include <deque>

#include "exchange/reading/input.hpp"

namespace memtide::exchange {

/// A pickle as inert data. No class is looked up and nothing is called: an object is only its class's name and its
/// state.
class Pickle {
public:
    struct Value {
        enum Kind : std::uint8_t { None, Integer, Other, String, Tuple, List, Dict, Class, Object };

        Kind kind = None;
        /// Of a string or a tuple.
        std::uint32_t size = 0;
        /// The integer, or where the content lies. Equal for two references to one container.
        std::int64_t at = 0;

        explicit operator bool() const { return kind != None; }
    };

    static bool starts_like_one(std::string_view bytes);

    /// Throws Error if it is malformed or past a limit. Both arguments must outlive it.
    Pickle(const Input& input, std::string_view bytes);

    Value root() const { return root_; }

    // These throw Error for a value of another kind. None is empty, or 0.
    std::int64_t integer(Value value) const;
    /// An integer that is a possible size.
    std::int64_t size(Value value) const;
    std::string_view string(Value value) const;
    std::vector<Value> items(Value sequence) const;
    /// Of a dict, or of an object's state. None if there is no such key.
    Value member(Value owner, std::string_view key) const;
    /// Without its module. Empty for anything but an object.
    std::string_view class_of(Value value) const;

private:
    class Machine;

    /// References can share one large container any number of times, so a reader's work is counted.
    void spend(std::size_t work) const;
    void expect(Value value, Value::Kind kind) const;

    const Input& input_;
    std::string_view bytes_;
    std::deque<Value> tuples_;
    /// A dict has keys and values in turn, and an object its class and its state.
    std::deque<std::vector<Value>> containers_;
    Value root_;
    mutable std::size_t spent_ = 0;
};

}  // namespace memtide::exchange
