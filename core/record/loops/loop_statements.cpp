#include "record/loops/loop_statements.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "model/regex.hpp"
#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

/// A statement with a body.
struct Block {
    std::size_t indent = 0;
    std::string_view keyword;
    int with_items = 0;
    /// Its place among the loops.
    std::optional<std::size_t> loop;
    int yields = 0;

    bool opens_frame() const { return keyword == "def" || keyword == "class"; }
    /// Whatever reaches it runs its body.
    bool is_unconditional() const { return is_listed(keyword, "with try finally"); }
};

int count_with_items(std::string_view code) {
    code = trim(code);
    // The items may stand in brackets of their own.
    const int level = code.starts_with('(') && code.ends_with("):") ? 1 : 0;
    int items = 1;
    int depth = 0;
    for (std::size_t at = 0; at < code.size(); ++at) {
        depth += static_cast<int>(std::string_view("([{").find(code[at]) != std::string_view::npos) -
                 static_cast<int>(std::string_view(")]}").find(code[at]) != std::string_view::npos);
        items += code[at] == ',' && depth == level && !trim(code.substr(at + 1)).starts_with(')') ? 1 : 0;
    }
    return items;
}

std::optional<LoopStatement::Depth> depth_beneath(std::span<const Block> blocks) {
    LoopStatement::Depth depth;
    for (const Block& block : blocks | std::views::reverse) {
        if (block.opens_frame()) {
            break;
        }
        if (block.keyword == "except") {
            return std::nullopt;
        }
        depth.fors += block.keyword == "for" ? 1 : 0;
        depth.with_items += block.with_items;
    }
    return depth;
}

std::vector<std::string> path_of(std::string_view expression) {
    const auto names = system::split(expression, '.');
    return {names.begin(), names.end()};
}

/// Empty unless the statement adds one to something, or moves a progress bar on by one.
std::vector<std::string> counter_in(std::string_view code) {
    static const Regex sum(R"(^([\w.]+) *(?:\+= *1|= *\1 *\+ *1) *$)");
    static const Regex bar(R"(^([\w.]+)\.update\( *(?:n *= *)?1? *\) *$)");
    if (!trim(code).ends_with('1') && code.find(".update(") == std::string_view::npos) {
        return {};
    }
    if (const auto found = sum.search(code)) {
        return path_of((*found)[1]);
    }
    const auto found = bar.search(code);
    return found ? path_of(std::string((*found)[1]) + ".n") : std::vector<std::string>{};
}

/// `header` is what follows the keyword.
void read_for(std::string_view header, LoopStatement& loop) {
    const std::size_t keyword = std::min(header.find(" in "), header.size());
    loop.unit = unit_named_in(header.substr(0, keyword));
    std::string_view targets = header;
    // A framework's own iterator cannot be read, but it may hand out the number of the step.
    if (const std::string_view first = take_name(targets); first.ends_with("step") || first.ends_with("epoch")) {
        loop.counter = {std::string(first)};
    }
}

void read_body(std::string_view code, std::span<Block> blocks, std::vector<LoopStatement>& loops) {
    const auto inner_first = blocks | std::views::reverse;
    const auto around = std::ranges::find_if(
        inner_first, [](const Block& block) { return block.loop.has_value() || block.opens_frame(); });
    if (around == inner_first.end() || !around->loop) {
        return;
    }
    LoopStatement& loop = loops[*around->loop];
    const bool always_runs = std::all_of(inner_first.begin(), around, std::mem_fn(&Block::is_unconditional));
    if (has_word(code, "yield")) {
        loop.yields_once = ++around->yields == 1 && always_runs && !has_word(code, "from");
    }
    if (auto counter = always_runs ? counter_in(code) : std::vector<std::string>{}; !counter.empty()) {
        std::string unit = unit_named_in(counter.back());
        if (loop.counter.empty() || (loop.unit.empty() && !unit.empty())) {
            loop.counter = std::move(counter);
            loop.unit = loop.unit.empty() ? std::move(unit) : loop.unit;
        }
    }
}

}  // namespace

std::string unit_named_in(std::string_view code) {
    constexpr auto units = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"step", "step steps batch batches minibatch iteration iterations iters itr it loader dataloader"},
         {"epoch", "epoch epochs ep"},
         {"trial", "trial trials"},
         {"fold", "fold folds"},
         {"episode", "episode episodes"}});
    std::string words = lower_case(code);
    std::ranges::replace_if(words, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
    for (const std::string_view word : system::split(words, ' ')) {
        for (const auto& [unit, names] : units) {
            if (!word.empty() && is_listed(word, names)) {
                return std::string(unit);
            }
        }
    }
    return {};
}

std::vector<LoopStatement> loops_in(const PythonSource& source) {
    std::vector<LoopStatement> loops;
    std::vector<Block> blocks;
    for (const PythonSource::Statement& statement : source.statements()) {
        std::erase_if(blocks, [&](const Block& block) { return block.indent >= statement.indent; });
        for (const Block& block : blocks) {
            if (block.loop) {
                loops[*block.loop].last_line = statement.last_line;
            }
        }
        std::string_view rest = statement.code;
        Block block{statement.indent, take_name(rest)};
        block.keyword = block.keyword == "async" ? take_name(rest) : block.keyword;
        if (block.keyword == "for" || block.keyword == "while") {
            block.loop = loops.size();
            LoopStatement& loop =
                loops.emplace_back(LoopStatement{statement.first_line, statement.last_line, statement.function_line});
            loop.hinted_unit = unit_named_in(rest);
            if (block.keyword == "for") {
                loop.iterator_depth = depth_beneath(blocks);
                read_for(rest, loop);
            }
        } else if (block.keyword == "with") {
            block.with_items = count_with_items(rest);
        } else {
            read_body(statement.code, blocks, loops);
        }
        // A plain statement is taken off again by the next, which cannot be indented further.
        blocks.push_back(block);
    }
    return loops;
}

}  // namespace memtide::record
