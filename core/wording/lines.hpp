#pragma once

#include <fmt/core.h>

#include "model/text.hpp"

namespace memtide::wording {

/// All of the report goes through here, so no text from a capture can reach the terminal unescaped.
class Lines {
public:
    template <class... Values>
    void add(fmt::format_string<Values...> format, Values&&... values) {
        text_ += printable(fmt::format(format, std::forward<Values>(values)...)) + '\n';
    }

    /// Breaks the text between words, and indents it by the width of `lead`, which starts the first line.
    void add_paragraph(std::string lead, std::string_view text) {
        constexpr std::size_t width = 110;
        while (!text.empty()) {
            const std::size_t room = width - lead.size();
            const std::size_t space = text.size() <= room ? text.size() : text.rfind(' ', room);
            const std::size_t length = std::min(space != std::string_view::npos ? space : text.find(' '), text.size());
            add("{}{}", lead, text.substr(0, length));
            text.remove_prefix(std::min(length + 1, text.size()));
            lead.assign(lead.size(), ' ');
        }
    }

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

}  // namespace memtide::wording
