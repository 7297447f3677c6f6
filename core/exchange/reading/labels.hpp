#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/text.hpp"

namespace memtide::exchange {

/// The words of a column's name, or of what a log says before a number, in lower case.
class Label {
public:
    explicit Label(std::string_view text);

    const std::vector<std::string>& words() const { return words_; }
    /// `list` has words with a space between them.
    bool has_any(std::string_view list) const { return !first_of(list).empty(); }
    /// Every word is in the list, and there is one.
    bool has_only(std::string_view list) const;
    std::string_view first_of(std::string_view list) const;

    /// The word that is a unit of size.
    std::string_view unit() const;

private:
    std::vector<std::string> words_;
};

struct Meaning {
    enum Place { Host, Gpu };

    /// How well it measures the job, worst first. A total may be the machine's capacity.
    enum Merit { Statistic, Total, Related, Plain, Exact };

    Place place = Host;
    Merit merit = Plain;
    /// Whose memory, where it says: "worker", "main", "system".
    std::string owner;

    auto operator<=>(const Meaning&) const = default;
};

/// Words for the room that there is, or is left.
constexpr std::string_view not_in_use =
    "free freed avail available remaining remain remains left unused unallocated spare headroom reclaimable saved "
    "limit capacity budget quota allowed allocatable installed usable not";

bool says_it_is_used(const Label& label);

/// Nothing unless it is an amount of memory that is in use.
std::optional<Meaning> meaning_of(const Label& label);

}  // namespace memtide::exchange
