#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "model/units.hpp"

namespace memtide::exchange {

enum class DecimalSign { Point, Comma };
enum class DateOrder { DayFirst, MonthFirst };

/// What the files themselves may leave open. docs/import.md explains each.
struct ImportOptions {
    std::optional<std::string> pattern;
    std::optional<std::string> column;
    std::optional<std::string> header;
    std::optional<Bytes> unit;
    std::optional<Time> interval;
    std::optional<DecimalSign> decimal;
    std::optional<DateOrder> date_order;
    bool masks_secrets = true;
    /// Once it is asked for, reading soon ends with an Error.
    std::stop_token stop;
};

}  // namespace memtide::exchange
