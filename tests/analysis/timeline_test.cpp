#include "analysis/queries/timeline.hpp"

#include <gmock/gmock.h>

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

TEST(SumOfSteps, EachPartCountsFromItsFirstPointToItsEnd) {
    const std::vector<std::pair<Series, Time>> parts{{{{1s, 10, 10, 10}, {3s, 30, 5, 90}}, Time::max()},
                                                     {{{2s, 4, 4, 4}}, 5s}};
    EXPECT_THAT(sum_of_steps(parts), testing::ElementsAre(Point{1s, 10, 10, 10}, Point{2s, 14, 14, 14},
                                                          Point{3s, 34, 9, 94}, Point{5s, 30, 30, 30}));
}

}  // namespace
}  // namespace memtide::analysis
