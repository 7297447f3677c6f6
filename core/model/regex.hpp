#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memtide {

/// A regular expression in the syntax of Perl and Python.
class Regex {
public:
    /// The whole match and then each group, as parts of the text. One that took no part is empty.
    using Groups = std::vector<std::string_view>;

    /// Throws Error if it is malformed. Messages call it `name`, such as "--step".
    explicit Regex(const std::string& expression, const std::string& name = "built-in");

    /// These throw Error if the search would take unreasonably long.
    std::optional<Groups> search(std::string_view text) const;
    /// The groups with these names, in their order.
    std::optional<Groups> search(std::string_view text, std::initializer_list<const char*> names) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> compiled_;
};

}  // namespace memtide
