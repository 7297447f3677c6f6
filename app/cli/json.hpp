#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/finding.hpp"
#include "analysis/queries/periods.hpp"

// What the JSON of all commands has in common. An unknown value is null, never 0 or "".

namespace memtide::cli {

using Json = nlohmann::ordered_json;

inline Json known(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

inline Json known(Bytes bytes) {
    return bytes.count;
}

inline Json known(Time time) {
    return to_seconds(time);
}

inline Json known(Pid pid) {
    return pid ? Json(pid.value) : Json();
}

inline Json known(const TimeRange& range) {
    return {{"from_s", known(range.from)}, {"to_s", known(range.to)}};
}

template <class Value>
Json known(const std::optional<Value>& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
        return value ? Json(*value) : Json();
    } else {
        return value ? known(*value) : Json();
    }
}

inline Json whole(std::optional<double> bytes) {
    return bytes ? Json(std::llround(*bytes)) : Json();
}

Json to_json(const Frame& frame);
Json to_json(const std::optional<LoopPlace>& loop);
Json to_json(const std::vector<analysis::PeriodRow>& rows);
Json to_json(std::span<const Pid> pids);
Json to_json(const std::optional<analysis::Forecast>& forecast);
Json to_json(const analysis::HolderRow& row);
Json to_json(const analysis::Finding& finding);
Json to_json(const Variable& variable, Pid pid);
Json to_json(const Roles& roles);

/// Escapes all that is not ASCII, which keeps every control character off the terminal.
std::string as_printed(const Json& json);

}  // namespace memtide::cli
