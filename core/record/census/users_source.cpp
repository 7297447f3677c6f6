#include "record/census/users_source.hpp"

#include <algorithm>
#include <ranges>

namespace memtide::record {

void UsersSource::add(const NotebookCell& cell) {
    constexpr std::size_t most_cells = 500;
    cells_.insert(std::ranges::upper_bound(cells_, cell.number, {}, &NotebookCell::number), cell);
    if (cells_.size() > most_cells) {
        cells_.erase(cells_.begin());
    }
}

std::vector<std::string> UsersSource::cells() const {
    std::vector<std::string> files;
    std::ranges::transform(cells_ | std::views::reverse, std::back_inserter(files), &NotebookCell::file);
    return files;
}

std::optional<PythonSource> UsersSource::read_if_it_has(const std::string& file, std::string_view word) {
    constexpr int most_lines = 50'000;
    std::vector<std::string> lines;
    if (const auto cell = std::ranges::find(cells_, file, &NotebookCell::file); cell != cells_.end()) {
        lines = cell->lines;
    } else {
        for (SourceLine& line : files_->lines(file, 1, most_lines, program_started_).lines) {
            lines.push_back(std::move(line.text));
        }
    }
    const bool has_it = std::ranges::any_of(lines, [&](const std::string& line) { return has_word(line, word); });
    return has_it ? std::optional(PythonSource(lines)) : std::nullopt;
}

}  // namespace memtide::record
