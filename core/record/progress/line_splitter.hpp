#pragma once

#include <string>
#include <vector>

#include "model/units.hpp"

namespace memtide::record {

struct OutputLine {
    std::string text;
    /// When its last character came. A progress bar ends a line only when it draws the next.
    Time time{};
    /// Ended by a lone carriage return, so the next line is drawn over it.
    bool redrawn = false;
};

/// Cuts one stream of output into lines as a terminal shows them: without colours and other escape sequences.
class LineSplitter {
public:
    static constexpr std::size_t longest_line = 4096;

    /// The lines that these bytes complete, other than empty ones.
    std::vector<OutputLine> add(std::string_view bytes, Time time);
    /// Some output was lost: skips to the start of a line.
    void resynchronise();

private:
    enum class State { Text, Escape, Control, Command, Skipping };

    /// False for a character that belongs to an escape sequence.
    bool is_text(char letter);

    State state_ = State::Text;
    OutputLine line_;
};

}  // namespace memtide::record
