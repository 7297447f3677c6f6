#include "record/progress/line_splitter.hpp"

#include <utility>

namespace memtide::record {

bool LineSplitter::is_text(char letter) {
    constexpr char escape = '\x1b';
    switch (state_) {
        case State::Text:
            state_ = letter == escape ? State::Escape : State::Text;
            return letter != escape;
        case State::Escape:
            state_ = letter == '['   ? State::Control
                     : letter == ']' ? State::Command
                     : letter < '0'  ? State::Escape
                                     : State::Text;
            break;
        case State::Control:
            state_ = letter >= '@' ? State::Text : State::Control;
            break;
        case State::Command:
            state_ = letter == '\a' ? State::Text : letter == escape ? State::Escape : State::Command;
            break;
        case State::Skipping:
            break;
    }
    return false;
}

std::vector<OutputLine> LineSplitter::add(std::string_view bytes, Time time) {
    std::vector<OutputLine> lines;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        const char letter = bytes[index];
        if (letter == '\n' || letter == '\r') {
            state_ = State::Text;
            line_.redrawn = letter == '\r' && !bytes.substr(index + 1).starts_with('\n');
            if (!line_.text.empty()) {
                lines.push_back(std::exchange(line_, {}));
            }
        } else if (is_text(letter) && letter != '\b' && line_.text.size() < longest_line) {
            line_.text += letter;
            line_.time = time;
        }
    }
    return lines;
}

void LineSplitter::resynchronise() {
    line_ = {};
    state_ = State::Skipping;
}

}  // namespace memtide::record
