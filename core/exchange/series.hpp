#pragma once

#include "exchange/source.hpp"

namespace memtide::exchange {

/// Makes one source of files that each hold snapshots. Those without times get their order, and if possible their
/// times, from their names.
Source join_snapshots(std::vector<Source> files, std::vector<std::string>& notices);

}  // namespace memtide::exchange
