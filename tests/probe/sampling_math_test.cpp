#include "probe/sampling_math.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace memtide::probe {
namespace {

TEST(SamplingMath, AgreesWithLibm) {
    for (int step = 0; step <= 5300; ++step) {
        const double x = std::exp2(-step / 100.0);
        ASSERT_NEAR(natural_log(x), std::log(x), 1e-9) << x;
        const double distance = 64 * x;
        ASSERT_NEAR(chance_of_a_hit(distance) / -std::expm1(-distance), 1, 1e-9) << distance;
    }
}

}  // namespace
}  // namespace memtide::probe
