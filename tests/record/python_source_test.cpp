#include "record/census/python_source.hpp"

#include <gmock/gmock.h>

#include <boost/algorithm/string/split.hpp>

#include "record/census/store_search.hpp"

namespace memtide::record {
namespace {

PythonSource source_of(const std::string& text) {
    std::vector<std::string> lines;
    boost::split(lines, text, [](char letter) { return letter == '\n'; });
    return PythonSource(lines);
}

/// 0 if no statement fits.
int line_that_stores(const std::string& text, const StoreTarget& target) {
    const PythonSource source = source_of(text);
    const auto fit = [&](const PythonSource::Statement& statement) { return fit_as_store(statement, target); };
    const auto best = std::ranges::max_element(source.statements(), {}, fit);
    return fit(*best) > 0 ? best->first_line : 0;
}

TEST(PythonSource, JoinsLinesAndQualifiesFunctions) {
    const PythonSource source = source_of(R"(class Cache:
    def put(self, key,
            value):  # (
        """A text with ( and
def in it."""
        def inner():
            pass
        for item in value: \
            pass
done = 1)");
    std::vector<std::pair<int, std::string>> found;
    for (const auto& statement : source.statements()) {
        found.emplace_back(statement.first_line, statement.function);
    }
    using testing::Pair;
    EXPECT_THAT(found,
                testing::ElementsAre(Pair(1, "<module>"), Pair(2, "Cache"), Pair(4, "Cache.put"), Pair(6, "Cache.put"),
                                     Pair(7, "Cache.put.<locals>.inner"), Pair(8, "Cache.put"), Pair(10, "<module>")));
}

TEST(PythonSource, KnowsALastUseOnlyIfNothingCanNameTheVariableAgain) {
    const std::string start = "raw = load()\nscaled = raw * 2\n";
    EXPECT_EQ(source_of(start + "fit(scaled)  # raw").last_use_before("raw", 3), 2);
    EXPECT_EQ(source_of(start + "fit(scaled)").last_use_before("scaled", 3), std::nullopt);
    for (const char* rest :
         {"fit()\nprint(f'{raw}')", "fit()\ndef later(): return raw", "fit()\nshow(globals())", "fit()\ndel raw"}) {
        EXPECT_EQ(source_of(start + rest).last_use_before("raw", 3), std::nullopt) << rest;
    }
    EXPECT_EQ(source_of("raw = load()\nwhile True:\n    use(raw)\n    fit()").last_use_before("raw", 4), std::nullopt);
}

TEST(PythonSource, CodeThatCanRunLaterIsNoLastUse) {
    for (const std::string use : {"def get(key): return raw[key]", "async def get(): return raw", "get = lambda: raw",
                                  "rows = (raw[key] for key in [1, 2])"}) {
        EXPECT_EQ(source_of("raw = load()\n" + use + "\nserve()").last_use_before("raw", 3), std::nullopt) << use;
    }
    EXPECT_EQ(source_of("raw = load()\nrows = f([g(x) for x in raw])\nserve()").last_use_before("raw", 3), 2);
}

TEST(StoreSearch, FindsTheStatementThatAdds) {
    for (const char* store : {"rows.append(x)", "rows[f(x)[0]] = x", "rows += [x]", "rows = rows + [x]",
                              "rows.setdefault(k, []).append(x)", "heappush(rows, x)", "rows[k].add(x)"}) {
        EXPECT_EQ(line_that_stores("rows = []\nrows.append(0)\nfor x in y:\n    " + std::string(store),
                                   store_target_of("rows")),
                  4)
            << store;
    }
    for (const char* other :
         {"arrows.append(x)", "print('rows.append(x)')", "f(rows=x)", "rows[k] == x", "rows = []"}) {
        EXPECT_EQ(line_that_stores("for x in y:\n    " + std::string(other), store_target_of("rows")), 0) << other;
    }
}

TEST(StoreSearch, AFreshConstantAddsNothing) {
    StoreTarget target = store_target_of("model.state");
    target.classes = {"Model"};
    target.is_replaced = true;
    EXPECT_EQ(line_that_stores(R"(class Model:
    def reset(self):
        self.state = torch.zeros(8)
    def forward(self, previous):
        self.state = torch.tanh(previous))",
                               target),
              5);
}

TEST(StoreSearch, TellsClassesAndKeysApart) {
    const std::string text = R"(class Other:
    def step(self):
        self.history["val"].append(0)
class Trainer:
    def step(self):
        self.history["train"].append(1)
        self.history["val"].append(2))";
    StoreTarget target = store_target_of(R"(trainer.history["val"])");
    target.classes = {"Trainer", "object"};
    EXPECT_EQ(line_that_stores(text, target), 7);
    EXPECT_EQ(line_that_stores("trainer.history['val'] = [0]\ndef log(state):\n    state['val'].append(1)", target), 3);
    EXPECT_EQ(line_that_stores("trainer.history['val'] = [0]", target), 0);
}

}  // namespace
}  // namespace memtide::record
