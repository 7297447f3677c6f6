#include "exchange/steps.hpp"

#include <algorithm>
#include <utility>

namespace memtide::exchange {
namespace {

std::int64_t usual_gain(std::span<const Reading> numbers) {
    std::vector<std::int64_t> gains;
    for (std::size_t index = 1; index < numbers.size(); ++index) {
        if (const std::int64_t gain = numbers[index].value - numbers[index - 1].value; gain > 0) {
            gains.push_back(gain);
        }
    }
    std::ranges::nth_element(gains, gains.begin() + std::ssize(gains) / 2);
    return gains.empty() ? 1 : gains[gains.size() / 2];
}

}  // namespace

std::vector<Step> count_steps(std::span<const Reading> numbers) {
    const std::int64_t usual = usual_gain(numbers);
    std::vector<Step> steps;
    std::int64_t last = 0;
    // How many steps there were when the numbers last fell, and from where.
    std::size_t before_fall = 0;
    std::int64_t fell_from = 0;
    for (const auto& [time, number] : numbers) {
        std::int64_t gain = steps.empty() ? 1 : number - last;
        if (gain < 0) {
            before_fall = steps.size();
            fell_from = last;
            gain = std::min(number + 1, usual);
        } else if (before_fall > 0 && gain > 3 * usual && number >= fell_from && number - fell_from <= 3 * usual) {
            steps.resize(std::exchange(before_fall, 0));
            gain = number - fell_from;
        }
        if (gain > 0) {
            steps.push_back({time, (steps.empty() ? 0 : steps.back().count) + gain, number});
        }
        last = number;
    }
    return steps;
}

}  // namespace memtide::exchange
