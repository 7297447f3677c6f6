#pragma once

#include <bit>
#include <cstdint>

// The probe may not depend on libm.

namespace memtide::probe {

/// For positive, normal x.
constexpr double natural_log(double x) {
    const auto bits = std::bit_cast<std::uint64_t>(x);
    const auto exponent = static_cast<int>(bits >> 52U) - 1023;
    const auto mantissa = std::bit_cast<double>((bits & ((1ULL << 52U) - 1)) | (1023ULL << 52U));
    // ln m = 2 artanh((m - 1) / (m + 1)), whose argument is at most a third here.
    const double ratio = (mantissa - 1) / (mantissa + 1);
    double series = 0;
    for (int odd = 19; odd > 0; odd -= 2) {
        series = series * ratio * ratio + 1.0 / odd;
    }
    return exponent * 0.6931471805599453 + 2 * ratio * series;
}

/// 1 - e^-x for x >= 0, accurate also where x is tiny.
constexpr double chance_of_a_hit(double x) {
    if (x > 36) {
        return 1;
    }
    // A series for a 1024th of the way; then each round doubles the distance.
    const double step = x / 1024;
    double chance = step * (1 - step / 2 * (1 - step / 3 * (1 - step / 4 * (1 - step / 5))));
    for (int round = 0; round < 10; ++round) {
        chance *= 2 - chance;
    }
    return chance;
}

}  // namespace memtide::probe
