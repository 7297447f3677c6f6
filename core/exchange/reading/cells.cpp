#include "exchange/reading/cells.hpp"

#include <csv.h>

#include "exchange/limits.hpp"
#include "exchange/reading/input.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

class CsvParser {
public:
    CsvParser(char delimiter, unsigned char options) {
        constexpr unsigned char unit_separator = 0x1F;
        csv_init(&parser_, options | CSV_REPALL_NL);
        csv_set_delim(&parser_, delimiter == '\n' ? unit_separator : static_cast<unsigned char>(delimiter));
        // Its buffer grows by this much at a time, and a quote that is left open can take in the rest of the file.
        csv_set_blk_size(&parser_, 64 * kib);
    }
    CsvParser(const CsvParser&) = delete;
    CsvParser& operator=(const CsvParser&) = delete;
    ~CsvParser() { csv_free(&parser_); }

    /// False if a strict parser has met a quote out of place.
    bool add_line(std::string_view line) {
        return csv_parse(&parser_, line.data(), line.size(), take_cell, end_record, this) == line.size() &&
               csv_parse(&parser_, "\n", 1, take_cell, end_record, this) == 1;
    }
    bool is_complete() const { return is_complete_; }

    Cells finish() {
        csv_fini(&parser_, take_cell, nullptr, this);
        return std::move(cells_);
    }

private:
    static void take_cell(void* text, std::size_t size, void* self) {
        if (Cells& cells = static_cast<CsvParser*>(self)->cells_; cells.size() <= most_columns) {
            cells.emplace_back(trim({static_cast<const char*>(text), size}));
        }
    }
    static void end_record(int /*terminator*/, void* self) { static_cast<CsvParser*>(self)->is_complete_ = true; }

    csv_parser parser_{};
    Cells cells_;
    bool is_complete_ = false;
};

}  // namespace

Cells split_cells(std::string_view line, char delimiter) {
    if (delimiter == ' ') {
        const std::vector<std::string_view> words = split_at_blanks(line);
        return {words.begin(), words.end()};
    }
    CsvParser parser(delimiter, 0);
    parser.add_line(line);
    return parser.finish();
}

std::optional<Record> first_record(std::span<const std::string_view> lines, char delimiter) {
    if (delimiter == ' ') {
        return Record{split_cells(lines.front(), delimiter)};
    }
    if (CsvParser single(delimiter, 0); single.add_line(lines.front()) && single.is_complete()) {
        return Record{single.finish()};
    }
    // Across lines only strict quoting is believed, or a stray quote would swallow rows without a word.
    CsvParser parser(delimiter, CSV_STRICT);
    for (std::size_t count = 1;
         count <= std::min(lines.size(), most_lines_in_a_row) && parser.add_line(lines[count - 1]); ++count) {
        if (parser.is_complete()) {
            return Record{parser.finish(), count};
        }
    }
    return std::nullopt;
}

}  // namespace memtide::exchange
