#include <numeric>

#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/reading/time_columns.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

struct StatisticsColumns {
    std::size_t place = 0;
    std::optional<std::size_t> line;
    std::size_t size = 0;
    std::optional<std::size_t> count;
};

std::optional<StatisticsColumns> statistics_columns_of(const Header& header) {
    const auto line = header.column_of("line lineno number no", "line lineno");
    const auto traceback = header.column_of("traceback");
    const auto file = header.column_of("file filename name", "file filename");
    const auto size = header.column_of("size in b bytes kb kib mb mib", "size");
    const auto count = header.column_of("count blocks");
    if (size && traceback) {
        return StatisticsColumns{*traceback, std::nullopt, *size, count};
    }
    return size && file && line ? std::optional(StatisticsColumns{*file, line, *size, count}) : std::nullopt;
}

/// A place is "a.py:5", in brackets if a frame was printed, or a Traceback's repr, which has the oldest frame first.
std::vector<FrameId> frames_in(std::string_view cell, Code& code) {
    static const Regex repr(R"re(<Frame filename=(?:'([^']*)'|"+([^"]*)"+) lineno=(\d+)>)re");
    static const Regex plain(R"(^\((.*):(\d+),?\)$|^(.*):(\d+)$)");
    const std::string_view text = cell.substr(0, longest_text);
    const auto add = [&](std::string_view file, std::string_view other_file, std::string_view line) {
        return code.add_python(file.empty() ? other_file : file,
                               static_cast<std::int64_t>(std::min(plain_number(line).value_or(0), 1e12)));
    };
    std::vector<FrameId> frames;
    for (std::string_view rest = text; const auto found = repr.search(rest);) {
        frames.insert(frames.begin(), add((*found)[1], (*found)[2], (*found)[3]));
        rest = text_after(rest, found->front());
    }
    if (const auto found = frames.empty() ? plain.search(text) : std::nullopt) {
        frames.push_back(add((*found)[1], (*found)[3], (*found)[(*found)[2].empty() ? 4 : 2]));
    }
    return frames;
}

Source read(Input& input, const Text& text, const Header& header, const StatisticsColumns& layout, Code& code) {
    const Table table(input, text, header);
    std::vector<std::size_t> rows(table.size());
    std::iota(rows.begin(), rows.end(), 0);
    // One file may hold all snapshots, with a column that says which.
    const auto times = time_columns_of(header);
    const auto turn = header.column_of("snapshot step iteration iter epoch");
    const Moments moments = read_times(input, text, header, table, times, rows);

    std::vector<NumberToken> sizes;
    std::vector<NumberToken> counts;
    std::vector<std::pair<Time, StackId>> owners;
    std::map<std::string_view, Time> turns;
    for (std::size_t at = 0; at < rows.size(); ++at) {
        input.check_stop();
        const auto cell = [&](std::size_t column) { return table.cell(rows[at], column); };
        const std::size_t line = table.line(rows[at]);
        const std::string place =
            std::string(cell(layout.place)) + (layout.line ? ":" + std::string(cell(*layout.line)) : "");
        const NumberToken size = split_number(cell(layout.size), line);
        const NumberToken count = split_number(layout.count ? cell(*layout.count) : "0", line);
        const std::vector<FrameId> frames = frames_in(place, code);
        if (frames.empty()) {
            text.reject(line, in_quotes(place) + " is not a place such as train.py:18");
        } else if (size.digits.empty() || !(size.rest.empty() || unit_size(size.rest)) || count.digits.empty() ||
                   !count.rest.empty()) {
            text.reject(line, "its size or its count is not a number");
        } else {
            sizes.push_back(size);
            counts.push_back(count);
            const Time time =
                times ? moments.times[at]
                      : turns.try_emplace(turn ? cell(*turn) : "", std::chrono::seconds(turns.size())).first->second;
            owners.emplace_back(time, code.add({frames, Domain::Python}));
        }
    }
    const auto bytes =
        read_sizes(input, sizes, unit_size(header.labels[layout.size].unit()).value_or(1), table.decimal_sign());
    const auto blocks = read_numbers(input, counts, table.decimal_sign(), true);
    std::map<Time, HeapState> states;
    for (std::size_t index = 0; index < owners.size(); ++index) {
        const auto [time, stack] = owners[index];
        states.try_emplace(time, HeapState{time})
            .first->second.live.push_back({stack, bytes[index], to_bytes(input, counts[index].line, blocks[index], 1)});
    }
    Source source{.format = "tracemalloc statistics", .measure = traced_by_tracemalloc, .clock = moments.clock};
    for (auto& [time, state] : states) {
        source.states.push_back(std::move(state));
    }
    // A table of no rows is a snapshot of nothing.
    source.states.resize(std::max<std::size_t>(source.states.size(), times ? 0 : 1));
    return source;
}

}  // namespace

std::optional<Source> from_statistics_table(Input& input, const Text& text, Code& code) {
    // --unit and --header are for the log that comes with them.
    Input own{input.name,
              input.changed,
              {.decimal = input.options.decimal, .date_order = input.options.date_order, .stop = input.options.stop}};
    for (const Header& header : possible_headers(own, text)) {
        if (const auto layout = statistics_columns_of(header)) {
            Source source = read(own, text, header, *layout, code);
            std::ranges::move(own.notices, std::back_inserter(input.notices));
            return source;
        }
    }
    return std::nullopt;
}

}  // namespace memtide::exchange
