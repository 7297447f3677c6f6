#include "wording/remedies.hpp"

#include <gmock/gmock.h>

namespace memtide::wording {
namespace {

TEST(Remedies, ThatOfAContainerWhichOnlyGrewAtTheSameTimeIsGivenAsAGuess) {
    analysis::Finding finding;
    finding.cause = analysis::KeptBlocks{
        .grown_containers = {
            {.module = "job", .expression = "seen", .type = "list"},
            {.module = "job", .expression = "parse.<cache>", .type = "dict", .owner = "_lru_cache_wrapper"}}};
    EXPECT_THAT(advice_for(finding),
                testing::AllOf(testing::StartsWith("`parse.<cache>` grew at the same time, and may be"),
                               testing::HasSubstr("maxsize")));
}

}  // namespace
}  // namespace memtide::wording
