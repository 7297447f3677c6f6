#include "exchange/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "exchange/align.hpp"
#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/series.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end && files.size() <= most_files;
         entry.increment(failure)) {
        if (std::error_code ignored;
            entry->is_regular_file(ignored) && !entry->path().filename().string().starts_with('.')) {
            files.push_back(entry->path());
        }
    }
    if (failure) {
        throw Error(fmt::format("cannot read {}: {}", folder.string(), failure.message()));
    }
    std::ranges::sort(files);
    return files;
}

[[noreturn]] void refuse_unknown(const fs::path& path, const ImportOptions& options) {
    const std::string name = path.string();
    if (options.pattern || options.column || options.header) {
        throw Error(fmt::format("{}: {}", name,
                                options.pattern  ? "no line matches --pattern"
                                : options.column ? "no table in it has numbers under " + in_quotes(*options.column)
                                                 : "no row matches --header: it needs one name for each column, and "
                                                   "one of them must be a memory column"));
    }
    throw Error(name +
                " is in no format that memtide knows. For a log, give --pattern; for a table, --column or --header");
}

class Collector {
public:
    Collector(Imported& imported, const ImportOptions& options) : imported_(imported), options_(options) {}

    /// False if it is in no known format.
    bool add(const fs::path& path, bool named) {
        if (std::error_code ignored; !seen_.insert(fs::weakly_canonical(fs::absolute(path, ignored), ignored)).second &&
                                     fs::is_regular_file(path, ignored)) {
            return true;
        }
        // Code and prose can speak of memory too, and a model's weights are only large.
        if (!named && is_listed(lower_case(path.extension().string()),
                                ".md .rst .html .py .ipynb .sh .c .cpp .yaml .yml .toml .png .svg .pdf .pt .pth .ckpt "
                                ".safetensors .npy .memtide")) {
            return false;
        }
        const std::string bytes = read_bytes(path);
        if (bytes.starts_with("SQLite format 3") || (named && trim(bytes).empty())) {
            if (!named) {
                return false;
            }
            throw Error(path.string() + (bytes.starts_with('S')
                                             ? " is a database: if it is a capture, it needs no import"
                                             : " is empty"));
        }
        Input input{path.string(), time_of_change(path), options_};
        std::vector<Source> sources = read_any(input, bytes, imported_.code);
        for (Source& source : sources) {
            count(source);
            imported_.sources.push_back(std::move(source));
        }
        if (!sources.empty()) {
            ++imported_.file_count;
            std::ranges::move(input.notices, std::back_inserter(imported_.notices));
        }
        return !sources.empty();
    }

    void add_folder(const fs::path& folder) {
        const std::vector<fs::path> files = files_in(folder);
        if (files.size() > most_files) {
            throw Error(
                fmt::format("{} has over {} files: import some of them", folder.string(), format_count(most_files)));
        }
        std::vector<fs::path> unknown;
        std::ranges::copy_if(files, std::back_inserter(unknown),
                             [&](const fs::path& file) { return !add(file, false); });
        if (unknown.size() == files.size()) {
            throw Error(folder.string() +
                        " has no file in a format that memtide knows; folders within it are not searched");
        }
        if (!unknown.empty()) {
            imported_.notices.push_back(
                fmt::format("{}{} left out, being in no known format.", unknown.front().filename().string(),
                            unknown.size() > 1 ? fmt::format(" and {} more files were", unknown.size() - 1) : " was"));
        }
    }

private:
    void count(const Source& source) {
        readings_ += source.reading_count();
        for (const HeapState& state : source.states) {
            rows_ += state.live.size();
        }
        if (readings_ > 2 * most_readings || rows_ > most_values || imported_.file_count == most_files) {
            throw Error(fmt::format(
                "with {}, the files hold over {} readings or {} rows of snapshots, or are over {}: import some of them",
                source.file.string(), format_count(2 * most_readings), format_count(most_values),
                format_count(most_files)));
        }
    }

    Imported& imported_;
    const ImportOptions& options_;
    std::set<fs::path> seen_;
    std::size_t readings_ = 0;
    std::size_t rows_ = 0;
};

/// Files of snapshots in one format are one series. massif's are a whole run each.
void join_series(Imported& imported) {
    std::map<std::string, std::vector<Source>> series;
    std::vector<Source> others;
    for (Source& source : imported.sources) {
        (source.states.empty() || source.has_host_memory() ? others : series[source.format])
            .push_back(std::move(source));
    }
    for (auto& [format, files] : series) {
        others.push_back(join_snapshots(std::move(files), imported.notices));
    }
    imported.sources = std::move(others);
}

void describe(Imported& imported) {
    RunInfo& run = imported.run;
    std::set<std::string> formats;
    for (const Source& source : imported.sources) {
        if (formats.insert(source.format).second) {
            run.imported_from += (run.imported_from.empty() ? "" : " and ") + source.format;
        }
        run.measure = source.has_host_memory() || run.measure.empty() ? source.measure : run.measure;
        run.command = run.command.empty() ? source.command : run.command;
        run.detail = source.states.empty() ? run.detail : Detail::Exact;
    }
    if (run.command.empty()) {
        run.command = imported.sources.front().file.filename().string() +
                      (imported.file_count > 1 ? fmt::format(" and {} more", imported.file_count - 1) : "");
    }
}

}  // namespace

void assemble(Imported& imported, const ImportOptions& options) {
    std::vector<std::string>& notices = imported.notices;
    join_series(imported);
    for (Source& source : imported.sources) {
        if (options.interval && source.clock == Clock::None) {
            source.retime([&](Time time) {
                return from_seconds(std::min(to_seconds(time) * to_seconds(*options.interval), 1e10));
            });
            source.clock = Clock::Relative;
        }
    }
    const Clock clock = align(imported.sources, notices);
    TimeRange whole = *imported.sources.front().span();
    for (const Source& source : imported.sources) {
        whole = {std::min(whole.from, source.span()->from), std::max(whole.to, source.span()->to)};
    }
    if (whole.length() > longest_span) {
        throw Error("the times of the files span over ten years: import those of one run");
    }
    for (Source& source : imported.sources) {
        source.shift(-whole.from);
    }
    imported.run = {.memtide_version = MEMTIDE_VERSION,
                    .started_unix_us = clock >= Clock::Local ? whole.from.count() : 0,
                    .detail = Detail::Counters,
                    .duration = whole.length(),
                    .timed = clock != Clock::None};
    describe(imported);
    if (clock == Clock::None && whole.length() > Time{}) {
        notices.emplace_back(
            "The input has no times, so each second stands for one reading. Give the time between readings with "
            "--interval.");
    }
    std::set<std::string> said;
    std::erase_if(notices, [&](const std::string& notice) { return !said.insert(notice).second; });
    constexpr std::size_t most_notices = 30;
    if (notices.size() > most_notices) {
        notices[most_notices - 1] =
            fmt::format("There were {} more remarks on the files.", notices.size() - most_notices + 1);
        notices.resize(most_notices);
    }
}

Imported read_imports(std::span<const fs::path> paths, const ImportOptions& options) {
    Imported imported;
    Collector collector(imported, options);
    for (const fs::path& path : paths) {
        if (std::error_code ignored; fs::is_directory(path, ignored)) {
            collector.add_folder(path);
        } else if (!collector.add(path, true)) {
            refuse_unknown(path, options);
        }
    }
    if (imported.sources.empty()) {
        throw Error("name the files to import");
    }
    assemble(imported, options);
    return imported;
}

}  // namespace memtide::exchange
