#include <fmt/core.h>

#include <numeric>

#include "exchange/from/nvidia_smi.hpp"
#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/reading/time_columns.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

struct Layout {
    Header header;
    std::optional<TimeColumns> times;
    std::vector<std::size_t> host;
    std::vector<std::size_t> gpu;
};

using ColumnTest = std::function<bool(std::size_t)>;

/// Those that measure it best. There are several only if nothing tells them apart.
std::vector<std::size_t> best_columns(const Header& header, Meaning::Place place, const ColumnTest& is_filled) {
    std::vector<std::size_t> best;
    Meaning::Merit merit = Meaning::Statistic;
    for (std::size_t column = 0; column < header.labels.size(); ++column) {
        auto meaning = meaning_of(header.labels[column]);
        if (meaning && is_nvidia_smi(header)) {
            meaning = header.labels[column].has_any("used") ? std::optional(Meaning{Meaning::Gpu}) : std::nullopt;
        }
        if (meaning && meaning->place == place && meaning->merit >= merit && is_filled(column)) {
            best.resize(meaning->merit > merit ? 0 : best.size());
            best.push_back(column);
            merit = meaning->merit;
        }
    }
    return best;
}

std::optional<Layout> layout_of(const Input& input, const Header& header, const ColumnTest& is_filled) {
    Layout layout{header, time_columns_of(header), best_columns(header, Meaning::Host, is_filled),
                  best_columns(header, Meaning::Gpu, is_filled)};
    if (input.options.column) {
        const auto named = std::ranges::find(header.names, lower_case(trim(*input.options.column)), lower_case);
        const auto column = static_cast<std::size_t>(named - header.names.begin());
        if (named == header.names.end() || !is_filled(column)) {
            return std::nullopt;
        }
        const bool on_gpu = is_nvidia_smi(header) || header.labels[column].has_any("gpu cuda vram");
        (on_gpu ? layout.gpu : layout.host) = {column};
        return layout;
    }
    // "time,MB" leaves no doubt either.
    for (std::size_t column = 0;
         layout.times && layout.host.empty() && layout.gpu.empty() && column < header.labels.size(); ++column) {
        if (header.labels[column].has_only("used usage size value in " + std::string(header.labels[column].unit())) &&
            is_filled(column)) {
            layout.host = {column};
        }
    }
    // The TIME of ps and top is that of the processor.
    const bool is_prose = header.delimiter == ' ' && (!layout.times || header.column_of("cmd command"));
    return is_prose || (layout.host.empty() && layout.gpu.empty()) ? std::nullopt : std::optional(layout);
}

/// A sentence with commas in it has none. An empty table counts, to be refused as one.
bool has_row_beneath(const Text& text, const Header& header) {
    const auto rest = std::span(text.lines()).subspan(std::min(header.first_row, text.lines().size()));
    const auto first = std::ranges::find_if(rest, [](std::string_view line) { return !trim(line).empty(); });
    return first == rest.end() || split_cells(*first, header.delimiter).size() >= header.names.size();
}

bool is_psrecord(const Header& header) {
    return header.column_of("elapsed time") && (header.column_of("mem real") || header.column_of("real mb"));
}

/// Its names of the columns for input and output have spaces in them, and nothing marks those off.
Header without_io_columns(Header header) {
    if (header.delimiter == ' ' && is_psrecord(header) && header.names.size() > 4) {
        header.names.resize(4 + (header.names.size() - 4) / 2);
        header.labels.resize(header.names.size(), Label(""));
    }
    return header;
}

/// Reads one table's rows into curves.
class RowReader {
public:
    RowReader(Input& input, const Text& text, const Layout& layout)
        : input_(input), text_(text), header_(layout.header), table_(input, text, header_), rows_(table_.size()) {
        std::iota(rows_.begin(), rows_.end(), 0);
        moments_ = read_times(input, text, header_, table_, layout.times, rows_);
    }

    Source read(const Layout& layout) {
        const bool psrecord = is_psrecord(header_);
        Source source{.format = psrecord                 ? "psrecord"
                                : is_nvidia_smi(header_) ? "nvidia-smi"
                                                         : "a table",
                      .clock = moments_.clock,
                      .sees_exit = psrecord};
        if (const auto column = only(layout.host)) {
            source.measure = psrecord ? "RSS as psrecord read it, summed if it included children"
                                      : "the column " + in_quotes(header_.names[*column]);
            add_sizes(*column, psrecord ? std::optional(mib) : std::nullopt, [&](std::size_t at, std::int64_t bytes) {
                add(source.curves[{Metric::Rss, who_in(at)}], at, bytes);
            });
        }
        const auto is_like_first = [&](std::size_t column) {
            return without_numbers(header_.names[column]) == without_numbers(header_.names[layout.gpu.front()]);
        };
        if (layout.gpu.size() > 1 && std::ranges::all_of(layout.gpu, is_like_first)) {
            add_column_for_each_gpu(layout.gpu, source);
        } else if (const auto column = only(layout.gpu)) {
            add_gpus(*column, source);
        }
        const auto steps = header_.column_of("step global iter iteration");
        for (std::size_t at = 0;
             steps && (source.clock != Clock::None || source.curves.size() == 1) && at < rows_.size(); ++at) {
            if (const auto number = count_in(at, steps)) {
                source.steps.push_back({moments_.times[at], *number});
            }
        }
        return source;
    }

private:
    std::optional<std::size_t> only(std::span<const std::size_t> columns) const {
        if (columns.size() > 1) {
            input_.fail(header_.first_row - (header_.first_row > 0 ? 1 : 0),
                        fmt::format("both {} and {} could be the memory: choose one with --column",
                                    in_quotes(header_.names[columns[0]]), in_quotes(header_.names[columns[1]])));
        }
        return columns.empty() ? std::nullopt : std::optional(columns.front());
    }

    std::string_view cell(std::size_t at, std::optional<std::size_t> column) const {
        return column ? table_.cell(rows_[at], *column) : "";
    }

    std::optional<int> count_in(std::size_t at, std::optional<std::size_t> column) const {
        const auto number = plain_number(split_number(cell(at, column)).digits);
        return number >= 0 && number < gib ? std::optional(static_cast<int>(*number)) : std::nullopt;
    }

    Who who_in(std::size_t at) const {
        const std::string name(cell(at, name_column_).substr(0, 200));
        return {Pid{count_in(at, pid_column_).value_or(0)},
                plain_number(name) ? header_.names[*name_column_] + " " + name : name, count_in(at, rank_column_)};
    }

    /// Without times, each curve has a reading a second.
    void add(std::vector<Reading>& curve, std::size_t at, std::int64_t value) const {
        curve.push_back(
            {moments_.clock == Clock::None ? std::chrono::seconds(curve.size()) : moments_.times[at], value});
    }

    void add_sizes(std::size_t column, std::optional<std::int64_t> unit,
                   const std::function<void(std::size_t, std::int64_t)>& take) {
        std::vector<NumberToken> sizes;
        std::vector<std::size_t> places;
        for (std::size_t at = 0; at < rows_.size(); ++at) {
            const NumberToken size = size_in(cell(at, column), table_.line(rows_[at]));
            if (!size.digits.empty()) {
                sizes.push_back(size);
                places.push_back(at);
            } else if (!is_missing(cell(at, column))) {
                text_.reject(size.line, fmt::format("{} under {} is not a size: mend it, or empty the cell",
                                                    in_quotes(cell(at, column)), in_quotes(header_.names[column])));
            }
        }
        if (sizes.size() < rows_.size()) {
            input_.note(fmt::format("rows without a size under {} were left out: {}.", in_quotes(header_.names[column]),
                                    rows_.size() - sizes.size()));
        }
        const auto named_unit = unit_size(header_.labels[column].unit());
        std::size_t index = 0;
        for (const std::int64_t bytes :
             read_sizes(input_, sizes, named_unit ? named_unit : unit, table_.decimal_sign())) {
            take(places[index++], bytes);
        }
    }

    void add_column_for_each_gpu(std::span<const std::size_t> columns, Source& source) {
        for (const std::size_t column : columns) {
            const GpuId gpu{static_cast<std::int32_t>(source.gpus.size() + 1)};
            source.gpus[gpu] = {.id = gpu, .name = header_.names[column]};
            add_sizes(column, std::nullopt, [&](std::size_t at, std::int64_t bytes) {
                add(source.curves[{Metric::GpuProcessUsed, who_in(at), gpu}], at, bytes);
            });
        }
    }

    void add_gpus(std::size_t column, Source& source) {
        const bool nvidia = is_nvidia_smi(header_);
        const std::optional<std::int64_t> unit = nvidia ? std::optional(mib) : std::nullopt;
        const std::vector<GpuId> gpus = gpus_of_rows(input_, header_, table_, rows_, moments_);
        const auto name = nvidia ? header_.column_of("name gpu", "name") : std::nullopt;
        const auto host = header_.column_of("host hostname node");
        const auto uuid = header_.column_of("uuid gpu", "uuid");
        const auto busy = header_.column_of("utilization utilisation util gpu percent", "utilization utilisation util");
        add_sizes(column, unit, [&](std::size_t at, std::int64_t bytes) {
            const bool of_device = nvidia && !pid_column_;
            add(source.curves[{of_device ? Metric::GpuUsed : Metric::GpuProcessUsed, of_device ? Who{} : who_in(at),
                               gpus[at]}],
                at, bytes);
            if (!source.gpus.contains(gpus[at])) {
                const std::string place = host ? " on " + std::string(cell(at, host)) : "";
                source.gpus[gpus[at]] = {gpus[at], std::string(cell(at, uuid)),
                                         std::string(trim(std::string(cell(at, name)) + place))};
            }
            if (const auto percent = count_in(at, busy)) {
                add(source.curves[{Metric::GpuUtilisation, {}, gpus[at]}], at, *percent);
            }
        });
        if (const auto total = header_.column_of("memory total mib", "total"); nvidia && total) {
            add_sizes(*total, unit, [&](std::size_t at, std::int64_t bytes) {
                source.gpus.try_emplace(gpus[at], Gpu{gpus[at]}).first->second.total = Bytes{bytes};
            });
        }
    }

    Input& input_;
    const Text& text_;
    const Header& header_;
    Table table_;
    std::vector<std::size_t> rows_;
    Moments moments_;
    std::optional<std::size_t> pid_column_ = header_.column_of("pid");
    std::optional<std::size_t> rank_column_ = header_.column_of("rank local global", "rank");
    std::optional<std::size_t> name_column_ = header_.column_of(
        "process proc worker command cmd host hostname node pod container service name id",
        is_nvidia_smi(header_) ? "process"
                               : "process proc worker command cmd host hostname node pod container service name");
};

}  // namespace

std::optional<Source> from_memory_table(Input& input, const Text& text) {
    std::vector<Header> headers = possible_headers(input, text);
    if (auto implied = input.options.header ? std::nullopt : implied_nvidia_header(input, text)) {
        headers = {*implied};
    }
    std::ranges::transform(headers, headers.begin(), without_io_columns);
    // A header with a time is believed in the end even over cells that are no numbers, so that those get named.
    for (const bool doubting : {true, false}) {
        for (const Header& header : headers) {
            const bool is_plain = header.delimiter != ' ' && time_columns_of(header) && has_row_beneath(text, header);
            const auto is_filled = [&](std::size_t column) {
                return doubting ? has_numbers_beneath(text, header, column)
                                : is_plain && header.labels[column].words().size() <= 4;
            };
            if (const auto layout = layout_of(input, header, is_filled)) {
                return RowReader(input, text, *layout).read(*layout);
            }
        }
    }
    return std::nullopt;
}

}  // namespace memtide::exchange
