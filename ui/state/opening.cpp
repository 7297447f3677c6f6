#include "ui/state/opening.hpp"

#include "exchange/merge.hpp"
#include "model/error.hpp"

namespace memtide::ui {

Opened prepare(const std::vector<std::filesystem::path>& paths, Taken taken, const std::stop_token& stop) {
    const auto make = [&](std::span<const std::filesystem::path> files) {
        return std::make_shared<const exchange::OneCapture>(files, stop);
    };
    if (taken == Taken::Compared && paths.size() != 2) {
        throw Error("name two files to compare");
    }
    const bool has_capture = paths.size() == 2 && (exchange::are_captures({&paths.front(), 1}) ||
                                                   exchange::are_captures({&paths.back(), 1}));
    if (taken == Taken::Compared || (taken == Taken::AsFits && has_capture &&
                                     !(exchange::are_captures(paths) && exchange::are_one_job(paths[0], paths[1])))) {
        return {make({&paths.front(), 1}), make({&paths.back(), 1})};
    }
    return {make(paths)};
}

}  // namespace memtide::ui
