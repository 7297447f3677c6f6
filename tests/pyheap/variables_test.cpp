#include <gmock/gmock.h>

#include <random>

#include "model/text.hpp"
#include "pyheap/saved_pages.hpp"

namespace memtide::pyheap {
namespace {

using test::SavedPages;
using testing::ElementsAre;
using testing::Key;

std::vector<std::string> pythons() {
    std::vector<std::string> paths{PYTHON};
    for (int minor = cpython::oldest_minor; minor <= cpython::newest_minor && !std::string_view(ENVIRONMENTS).empty();
         ++minor) {
        paths.push_back(ENVIRONMENTS "/python-3." + std::to_string(minor) + "/bin/python3");
    }
    return paths;
}

double mebibytes(const Variable& variable) {
    return static_cast<double>(variable.bytes.count) / mib;
}

class VariablesOf : public testing::TestWithParam<std::string> {};

TEST_P(VariablesOf, CountEachByteOnceForTheNameThatIsNearest) {
    const auto variables = SavedPages(GetParam(), R"(
import re
data = b'd' * (8 << 20)
wrapped = {'data': [data], 'own': b'o' * (3 << 20)}
re._cache['data'] = data
_hidden = public = bytearray(b'p') * (2 << 20)
)")
                               .variables({.all_libraries = true});
    std::map<std::string, Variable> users;
    std::ranges::copy_if(variables, std::inserter(users, users.end()),
                         [](const auto& each) { return !each.second.has(IsOfLibrary) || mebibytes(each.second) > 2; });
    ASSERT_THAT(users, ElementsAre(Key("data"), Key("public"), Key("wrapped")));
    EXPECT_NEAR(mebibytes(users.at("data")), 8, 0.01);
    EXPECT_NEAR(mebibytes(users.at("wrapped")), 3, 0.01);
    EXPECT_NEAR(mebibytes(users.at("public")), 2, 0.01);
    EXPECT_EQ(users.at("data").shared_with, "wrapped");
}

TEST_P(VariablesOf, ListALargeObjectByItsAttributes) {
    const auto variables = SavedPages(GetParam(), R"(
import array, collections, io
class Slotted:
    __slots__ = ('recent',)
class Pipeline:
    def __init__(self):
        self.raw = array.array('d', [1.0]) * (1 << 20)
        self.stage = Slotted()
        self.stage.recent = collections.deque(bytes([n]) * (1 << 20) for n in range(3))
        self.log = io.BytesIO(b'l' * (2 << 20))
pipeline = Pipeline()
)")
                               .variables();
    ASSERT_THAT(variables, ElementsAre(Key("pipeline.log"), Key("pipeline.raw"), Key("pipeline.stage.recent")));
    EXPECT_NEAR(mebibytes(variables.at("pipeline.raw")), 8, 0.01);
    EXPECT_NEAR(mebibytes(variables.at("pipeline.log")), 2, 0.01);
    EXPECT_NEAR(mebibytes(variables.at("pipeline.stage.recent")), 3, 0.01);
    EXPECT_EQ(variables.at("pipeline.stage.recent").length, 3);
}

TEST_P(VariablesOf, EstimateALongContainerAsTheAllocatorCountsIt) {
    const SavedPages saved(GetParam(), R"(
import os
def resident():
    return int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGE_SIZE')
before = resident()
rows = [{'id': n + 1000, 'name': f'user {n}' * (1 + n % 7), 'tags': (n + 0.5, 'shared')} for n in range(100_000)]
print(resident() - before, end='')
)");
    const Variable rows = saved.variables({.objects = 20'000}).at("rows");
    EXPECT_TRUE(rows.has(IsEstimated));
    EXPECT_EQ(rows.length, 100'000);
    EXPECT_NEAR(static_cast<double>(rows.bytes.count) / std::stod(saved.printed), 1, 0.1);
}

TEST_P(VariablesOf, DoNotMultiplyWhatAllItemsShare) {
    const auto variables = SavedPages(GetParam(), R"(
def make():
    vocabulary = b'v' * (4 << 20)
    return [(vocabulary, None) for _ in range(50_000)]
samples = make()
)")
                               .variables({.objects = 4000});
    EXPECT_NEAR(mebibytes(variables.at("samples")), 4 + 50'000.0 * (64 + 8) / mib, 1);
}

TEST_P(VariablesOf, CountOnlyThePagesThatWereTouched) {
    const auto variables = SavedPages(GetParam(), R"(
import mmap
untouched = bytes(200 << 20)
sparse = mmap.mmap(-1, 100 << 20, mmap.MAP_PRIVATE)
sparse.write(b's' * (6 << 20))
)")
                               .variables();
    EXPECT_NEAR(mebibytes(variables.at("sparse")), 6, 2.1);
    EXPECT_LE(variables.contains("untouched") ? mebibytes(variables.at("untouched")) : 0, 2.1);
}

TEST_P(VariablesOf, TellACopyFromBuffersThatAreMerelyAlike) {
    const auto variables = SavedPages(GetParam(), R"(
import os
first, other = bytearray(os.urandom(5 << 20)), bytearray(os.urandom(5 << 20))
second = first.copy()
ones, more_ones = bytearray(b'1') * (5 << 20), bytearray(b'1') * (5 << 20)
)")
                               .variables();
    EXPECT_EQ(variables.size(), 5);
    for (const auto& [name, variable] : variables) {
        EXPECT_EQ(variable.copy_of, name == "second" ? "first" : "") << name;
    }
}

INSTANTIATE_TEST_SUITE_P(EachPython, VariablesOf, testing::ValuesIn(pythons()));

TEST(TornPages, NeverStopAWalk) {
    SavedPages saved(PYTHON, R"(
import collections, functools
class Node:
    def __init__(self, n): self.name, self.next, self.items = f'node {n}', None, {n: [n + 0.5], 'set': {n, str(n)}}
nodes = collections.deque(Node(n) for n in range(5000))
for first, second in zip(nodes, list(nodes)[1:]): first.next = second
cached = functools.lru_cache(None)(lambda n: bytes(n))
for n in range(2000): cached(n)
)");
    ASSERT_TRUE(saved.variables().contains("nodes"));
    const auto sound = saved.pages;
    std::vector<Address> starts;
    std::ranges::transform(sound, std::back_inserter(starts), [](const auto& each) { return each.first; });
    int with_variables = 0;
    for (unsigned seed = 0; seed < 60; ++seed) {
        std::minstd_rand random(seed);
        saved.pages = sound;
        // Words from elsewhere in the heap look more like objects than noise does.
        for (unsigned change = 0; change < 20U << (seed % 10); ++change) {
            const std::size_t length = std::size_t{8} << (random() % 4);
            const Page& source = sound.at(starts[random() % starts.size()]);
            Page& target = saved.pages.at(starts[random() % starts.size()]);
            std::copy_n(source.begin() + 8 * (random() % 500), length, target.begin() + 8 * (random() % 500));
        }
        const auto variables = saved.variables({.objects = 20'000});
        with_variables += variables.empty() ? 0 : 1;
        for (const auto& [name, variable] : variables) {
            EXPECT_GT(variable.bytes, Bytes{}) << seed << ": " << name;
        }
    }
    EXPECT_GT(with_variables, 30);
}

}  // namespace
}  // namespace memtide::pyheap
