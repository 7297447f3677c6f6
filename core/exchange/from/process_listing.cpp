#include <fmt/core.h>

#include <set>
#include <utility>

#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/reading/log_clock.hpp"
#include "model/quantities.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

// top -b, pidstat -r and docker stats print a header again and again, with a row for each process beneath it.

namespace memtide::exchange {
namespace {

using Words = std::vector<std::string_view>;

/// The rows of a listing, each at one of its moments.
class ListedRows {
public:
    ListedRows(Input& input, const Text& text) : input_(input), text_(text) {}

    void begin_moment(std::size_t line, std::optional<Stamp> stamp) {
        lines_.push_back(line);
        stamps_.push_back(stamp);
    }
    bool has_begun() const { return !lines_.empty(); }

    void add(Who who, NumberToken size) {
        if (sizes_.size() == most_readings) {
            input_.fail(fmt::format("it has over {} readings: import a part of it", format_count(most_readings)));
        }
        // A process keeps its first name through an exec.
        who.name = who.pid ? names_.try_emplace(who.pid, who.name).first->second : who.name;
        rows_.emplace_back(lines_.size() - 1, std::move(who));
        sizes_.push_back(size);
    }

    std::optional<Source> finish(const char* format, const char* measure) {
        if (rows_.empty()) {
            return std::nullopt;
        }
        const Moments moments = times_of_lines(input_, text_, lines_, stamps_);
        Source source{.format = format, .measure = measure, .clock = moments.clock};
        const std::vector<std::int64_t> bytes = read_sizes(input_, sizes_, kib, DecimalSign::Point);
        for (std::size_t index = 0; index < rows_.size(); ++index) {
            const auto& [moment, who] = rows_[index];
            // The kernel's own threads have no memory.
            if (bytes[index] > 0) {
                source.curves[{Metric::Rss, who}].push_back(
                    {moments.times.empty() ? std::chrono::seconds(moment) : moments.times[moment], bytes[index]});
            }
        }
        if (source.curves.size() > 1) {
            input_.note(fmt::format("all {} that it lists were added up.", source.curves.size()));
        }
        return source;
    }

private:
    Input& input_;
    const Text& text_;
    std::vector<std::size_t> lines_;
    std::vector<std::optional<Stamp>> stamps_;
    std::vector<std::pair<std::size_t, Who>> rows_;
    std::vector<NumberToken> sizes_;
    std::map<Pid, std::string> names_;
};

/// Where a header has the pid, the size and the command. The command comes last, and may have blanks.
struct ProcessColumns {
    std::size_t pid = 0;
    std::size_t size = 0;
    std::size_t command = 0;

    static std::optional<ProcessColumns> of(const Words& names, std::string_view size_name) {
        const auto place = [&](std::string_view list) {
            return static_cast<std::size_t>(
                std::ranges::find_if(names, [&](auto name) { return is_listed(name, list); }) - names.begin());
        };
        const ProcessColumns columns{place("PID TGID"), place(size_name), place("COMMAND Command")};
        return std::max({columns.pid, columns.size, columns.command}) < names.size() ? std::optional(columns)
                                                                                     : std::nullopt;
    }

    /// Any other line, as one that was cut off, is passed over.
    void add_row(const Words& words, std::size_t line, ListedRows& listing) const {
        if (words.size() <= std::max({pid, size, command})) {
            return;
        }
        const auto number = plain_number(words[pid]);
        if (const NumberToken written = size_in(words[size], line);
            number > 0 && number < gib && !written.digits.empty()) {
            const std::string_view name(words[command].begin(), words.back().end());
            listing.add({Pid{static_cast<std::int32_t>(*number)}, elide(name, 200)}, written);
        }
    }
};

bool has_near_start(const Text& text, const std::function<bool(std::string_view)>& is_header) {
    // A bug report may have prose above it, and pidstat its other tables.
    constexpr std::size_t reach = 2000;
    return std::ranges::any_of(std::span(text.lines()).first(std::min(text.lines().size(), reach)), is_header);
}

bool has_all(std::string_view line, std::initializer_list<std::string_view> parts) {
    return std::ranges::all_of(parts, [&](std::string_view part) { return line.find(part) != std::string_view::npos; });
}

std::optional<Source> from_top(Input& input, const Text& text) {
    const auto is_header = [](std::string_view line) { return has_all(line, {"PID ", " RES ", "COMMAND"}); };
    if (!has_near_start(text, is_header)) {
        return std::nullopt;
    }
    ListedRows listing(input, text);
    std::optional<ProcessColumns> columns;
    std::optional<Stamp> stamp;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        const std::string_view content = text.lines()[line].substr(0, longest_text);
        if (content.starts_with("top - ")) {
            stamp = find_stamp(content, line);
            columns.reset();
        } else if (content.starts_with("Threads:")) {
            input.fail(line, "top lists threads here, each with all its process's memory: record without -H");
        } else if (is_header(content)) {
            columns = ProcessColumns::of(split_at_blanks(content), "RES");
            listing.begin_moment(line, stamp);
        } else if (columns) {
            columns->add_row(split_at_blanks(content), line, listing);
        }
    }
    return listing.finish("top", "RSS as top read it, summed");
}

std::optional<Source> from_pidstat(Input& input, const Text& text) {
    if (!has_near_start(text, [](std::string_view line) { return has_all(line, {"minflt/s", " RSS ", "Command"}); })) {
        return std::nullopt;
    }
    ListedRows listing(input, text);
    std::optional<ProcessColumns> columns;
    std::string_view moment;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        Words words = split_at_blanks(text.lines()[line].substr(0, longest_text));
        if (words.size() < 3) {
            continue;
        }
        // The time has one word or two, and with -h the header has "# Time" in its place.
        const auto rest = words.begin() + (is_listed(words[1], "AM PM am pm Time") ? 2 : 1);
        const std::string_view time(words.front().begin(), rest[-1].end());
        words.erase(words.begin(), rest);
        if (words.back() == "Command") {
            columns = ProcessColumns::of(words, "RSS");
        } else if (const auto stamp = columns ? find_stamp(time, line) : std::nullopt) {
            if (std::exchange(moment, time) != time) {
                listing.begin_moment(line, stamp);
            }
            columns->add_row(words, line, listing);
        }
    }
    return listing.finish("pidstat", "RSS as pidstat read it, summed");
}

std::optional<Source> from_docker_stats(Input& input, const Text& text) {
    constexpr std::string_view memory = "MEM USAGE / LIMIT";
    const auto is_header = [&](std::string_view line) { return has_all(line, {memory, "  "}); };
    if (!has_near_start(text, is_header)) {
        return std::nullopt;
    }
    static const Regex pair_of_sizes(R"((?:^|\s)(\S+) / \S+(?=\s|$))");
    ListedRows listing(input, text);
    std::set<std::string> listed;
    std::size_t name_offset = 0;
    std::ptrdiff_t pairs_before = 0;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        const std::string_view content = text.lines()[line].substr(0, longest_text);
        if (is_header(content)) {
            name_offset = has_all(content, {"NAME"}) ? content.find("NAME") : 0;
            pairs_before = std::ranges::count(content.substr(0, content.find(memory)), '/');
            pairs_before -= std::ranges::count(content.substr(0, name_offset), '/');
            listing.begin_moment(line, std::nullopt);
            listed.clear();
            continue;
        }
        std::string_view rest = content.substr(std::min(name_offset, content.size()));
        const Words words = split_at_blanks(rest);
        auto found = listing.has_begun() ? pair_of_sizes.search(rest) : std::nullopt;
        for (std::ptrdiff_t skipped = 0; found && skipped < pairs_before; ++skipped) {
            found = pair_of_sizes.search(rest = text_after(rest, found->front()));
        }
        if (const NumberToken size = found ? size_in((*found)[1], line) : NumberToken{};
            !size.digits.empty() && !size.rest.empty()) {
            const std::string name = words.front() == (*found)[1] ? "" : elide(words.front(), 200);
            // A loop may print the header only once.
            if (!name.empty() && !listed.insert(name).second) {
                listing.begin_moment(line, std::nullopt);
                listed = {name};
            }
            listing.add({.name = name}, size);
        }
    }
    return listing.finish("docker stats", "the containers' memory as docker reports it");
}

}  // namespace

std::optional<Source> from_process_listing(Input& input, const Text& text) {
    for (const auto reader : {from_top, from_pidstat, from_docker_stats}) {
        if (auto source = reader(input, text)) {
            return source;
        }
    }
    return std::nullopt;
}

}  // namespace memtide::exchange
