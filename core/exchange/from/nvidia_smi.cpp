#include "exchange/from/nvidia_smi.hpp"

#include <fmt/core.h>

#include <map>

#include "model/text.hpp"

namespace memtide::exchange {
namespace {

constexpr std::size_t most_gpus = 1000;

/// The rows of one moment come within milliseconds of each other.
constexpr Time together = std::chrono::milliseconds(90);

std::size_t rows_per_moment(const Moments& moments) {
    std::map<std::size_t, std::size_t> counts;
    std::size_t length = 1;
    for (std::size_t index = 1; index <= moments.times.size(); ++index, ++length) {
        if (index == moments.times.size() ||
            std::chrono::abs(moments.times[index] - moments.times[index - 1]) > together) {
            ++counts[std::exchange(length, 0)];
        }
    }
    const auto commonest =
        std::ranges::max_element(counts, {}, [](const auto& each) { return std::pair(each.second, each.first); });
    return commonest != counts.end() && commonest->second > 1 && commonest->first <= 16 ? commonest->first : 1;
}

}  // namespace

bool is_nvidia_smi(const Header& header) {
    return std::ranges::any_of(header.names, [](const std::string& name) {
        return is_listed(lower_case(name.substr(0, name.find(' '))), "memory.used used_gpu_memory") ||
               (lower_case(name) == "used_memory [mib]");
    });
}

std::optional<Header> implied_nvidia_header(Input& input, const Text& text) {
    const auto first = std::ranges::find_if(text.lines(), [](std::string_view line) { return !trim(line).empty(); });
    if (first == text.lines().end()) {
        return std::nullopt;
    }
    const auto line = static_cast<std::size_t>(first - text.lines().begin());
    Cells names;
    for (const std::string_view cell : split_cells(*first, ',')) {
        const NumberToken number = split_number(cell);
        const bool is_time = number.digits.size() == 4 && number.rest.starts_with('/') &&
                             cell.size() == std::size("2026/01/31 08:16:30.423") - 1;
        const bool is_whole = !number.digits.empty() && std::ranges::all_of(number.digits, is_digit);
        names.emplace_back(is_time                            ? "timestamp"
                           : is_whole && number.rest == "MiB" ? "memory.used [MiB]"
                           : is_whole && number.rest.empty()  ? (plain_number(cell) < 16 ? "index" : "number")
                           : cell.starts_with("GPU-")         ? "uuid"
                                                              : "");
    }
    const auto count = [&](std::string_view name) { return std::ranges::count(names, name); };
    if (names.front().empty() ||
        (count("memory.used [MiB]") == 0 && (count("timestamp") == 0 || count("index") + count("number") == 0))) {
        return std::nullopt;
    }
    if (count("memory.used [MiB]") != 1 || count("index") > 1 || count("number") > 0) {
        input.fail(line,
                   "without a header, it is not clear which cell is which: give the fields of the query, as in "
                   "--header timestamp,index,memory.used,memory.total");
    }
    input.note(line,
               "there is no header, so the size was taken for nvidia-smi's memory.used. --header names the columns.");
    return Header(',', line, names);
}

std::vector<GpuId> gpus_of_rows(Input& input, const Header& header, const Table& table,
                                std::span<const std::size_t> rows, const Moments& moments) {
    const bool nvidia = is_nvidia_smi(header);
    // pandas calls its own row numbers an index too.
    const auto index = nvidia ? header.column_of("index") : header.column_of("gpu device id index", "gpu device");
    const auto name = index ? index : header.column_of("uuid pci bus id gpu serial", "uuid bus serial");
    const std::size_t count = name || !nvidia || header.column_of("pid") ? 1 : rows_per_moment(moments);
    if (count > 1) {
        input.note(fmt::format("no column names the GPU, so each {} rows were taken for {} GPUs. Query index too.",
                               count, count));
    } else if (!name && nvidia && moments.clock == Clock::None) {
        input.note(
            "no column names the GPU or the time, so all rows were taken for one GPU. Query timestamp and index too.");
    }
    const auto host = header.column_of("host hostname node");
    const auto pid = header.column_of("pid");
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> numbers;
    std::map<std::string_view, std::pair<Time, std::size_t>> latest;
    std::vector<GpuId> gpus;
    for (const std::size_t row : rows) {
        std::optional<double> number = index && !host ? plain_number(table.cell(row, *index)) : std::nullopt;
        if (!number && (name || host)) {
            number = numbers
                         .try_emplace({host ? table.cell(row, *host) : "", name ? table.cell(row, *name) : ""},
                                      numbers.size())
                         .first->second;
        } else if (!number && pid && nvidia) {
            // A process has a row for each of its GPUs.
            const Time now = moments.times[gpus.size()];
            const auto [entry, added] = latest.try_emplace(table.cell(row, *pid), now, 0);
            entry->second = {
                now, !added && std::chrono::abs(now - entry->second.first) <= together ? entry->second.second + 1 : 0};
            number = entry->second.second;
        }
        if (number && (number < 0 || number >= most_gpus)) {
            input.fail(
                table.line(row),
                fmt::format("this is not one of the first {} GPUs: check the column that names them", most_gpus));
        }
        gpus.push_back({static_cast<std::int32_t>(number.value_or(gpus.size() % count)) + 1});
    }
    return gpus;
}

}  // namespace memtide::exchange
