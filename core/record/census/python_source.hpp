#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace memtide::record {

/// A Python file as statements, which is enough to search it for the uses of a name.
class PythonSource {
public:
    struct Statement {
        int first_line = 0;
        int last_line = 0;
        std::size_t indent = 0;
        /// On one line, and without comments.
        std::string text;
        /// The same, with blanks for what is inside strings.
        std::string code;
        /// As Python qualifies it, or "<module>".
        std::string function;
        /// The innermost that it lies in.
        std::string class_name;
        /// Where the outermost loop around it begins, in the same function; or 0.
        int loop_line = 0;
        /// Where its function begins, or 0.
        int function_line = 0;
    };

    explicit PythonSource(std::span<const std::string> lines);

    const std::vector<Statement>& statements() const { return statements_; }

    /// The last line that names a variable of the function which is at `line`, if that function will not name it again.
    std::optional<int> last_use_before(std::string_view name, int line) const;

private:
    std::vector<Statement> statements_;
};

/// Takes the name or keyword that the code begins with off it. Empty if it begins with neither.
std::string_view take_name(std::string_view& code);
/// Whether the text has it as a whole word.
bool has_word(std::string_view text, std::string_view word);

}  // namespace memtide::record
