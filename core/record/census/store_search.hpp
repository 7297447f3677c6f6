#pragma once

#include "record/census/python_source.hpp"

namespace memtide::record {

/// How a holder is named in source.
struct StoreTarget {
    /// The last name of its path.
    std::string name;
    /// A key that follows the name, as in history["val"].
    std::string key;
    bool is_attribute = false;
    /// Of a local variable.
    std::string function;
    /// The class that has the attribute, and its bases.
    std::vector<std::string> classes;
    /// It grows by being given a new value, rather than more items.
    bool is_replaced = false;
    /// Any variable or attribute of that name will do.
    bool is_anywhere = false;
};

/// Takes the name from an expression such as `trainer.history["val"]`. Its name is empty if it has none that code uses.
StoreTarget store_target_of(std::string_view expression);

/// How well the statement fits as the one that adds to the target. 0 if it does not.
int fit_as_store(const PythonSource::Statement& statement, const StoreTarget& target);

}  // namespace memtide::record
