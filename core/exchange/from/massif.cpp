#include <fmt/core.h>

#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "model/origin.hpp"
#include "model/quantities.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

/// massif gives no folders, and no namespaces for what is inlined, so the C and C++ libraries are known by their files.
bool is_of_the_runtime(std::string_view file) {
    static const Regex names(
        R"(^(?:[a-z_]+|.*\.tcc|(?:stl_|dl-|libc[-_]|basic_string|hashtable|shared_ptr|std_|alloc_traits|allocated_ptr)\S*|)"
        R"((?:new_allocator|allocator|unique_ptr|invoke)\.h|(?:mmap|mmap64|brk|sbrk|morecore|malloc|arena|rtld|strdup|filedoalloc|genops|fileops|allocatestack)\.c)$)");
    return names.search(file).has_value();
}

/// From "leak (heap.c:3)", "inflate (in /lib/libz.so.1)" or "???".
Frame frame_of(std::string_view text) {
    Frame frame;
    const std::size_t open = text.ends_with(')') ? text.rfind(" (") : std::string_view::npos;
    const std::string_view place = open == std::string_view::npos ? "" : text.substr(open + 2, text.size() - open - 3);
    const std::size_t colon = place.rfind(':');
    if (place.starts_with("in ")) {
        frame.library = place.substr(3);
    } else if (const auto line = plain_number(place.substr(colon + 1));
               colon != std::string_view::npos && line > 0 && line < gib) {
        frame.file = place.substr(0, colon);
        frame.line = static_cast<int>(*line);
    }
    const std::string_view function = frame.file.empty() && frame.library.empty() ? text : text.substr(0, open);
    frame.function = function == "???" ? "" : function;
    const bool installed = function.starts_with('_') || is_of_the_runtime(frame.file) ||
                           is_language_runtime(function) || lies_in_installed_folder(frame.library) ||
                           lies_in_installed_folder(frame.file) || (frame.file.empty() && frame.library.empty());
    frame.origin = only_allocates(function) ? Origin::Allocator : installed ? Origin::Installed : Origin::User;
    return frame;
}

/// A node's children are its callers, and its size includes theirs.
class Tree {
public:
    explicit Tree(Code& code) : code_(code) {}

    bool is_whole() const { return started_ && open_.empty(); }
    std::size_t depth() const { return open_.size(); }
    std::vector<Holding> take() { return std::move(holdings_); }

    /// False if the line is not a node.
    bool add(std::string_view line) {
        static const Regex form(R"(^n(\d{1,9}): (\d{1,15}) (0x[0-9A-Fa-f]+: )?(.+))");
        const auto found = form.search(line.substr(0, longest_text));
        if (!found || is_whole()) {
            return false;
        }
        const auto number = [&](std::size_t group) {
            return static_cast<std::int64_t>(*plain_number((*found)[group]));
        };
        Node node{number(1), number(2)};
        if (!(*found)[3].empty()) {
            node.frame = code_.add(frame_of((*found)[4]));
        } else if (open_.size() == 1) {
            node.frame = code_.add(Frame{.function = "(below massif's threshold)"});
        }
        if (!open_.empty()) {
            --open_.back().children;
            open_.back().own -= node.own;
        }
        started_ = true;
        open_.push_back(node);
        while (!open_.empty() && open_.back().children == 0) {
            close();
        }
        return true;
    }

private:
    struct Node {
        std::int64_t children = 0;
        std::int64_t own = 0;
        FrameId frame;
    };

    void close() {
        if (open_.back().own > 0) {
            Code::Stack stack;
            for (const Node& node : open_) {
                stack.frames.insert(stack.frames.end(), node.frame ? 1 : 0, node.frame);
            }
            holdings_.push_back({code_.add(std::move(stack)), open_.back().own});
        }
        open_.pop_back();
    }

    Code& code_;
    bool started_ = false;
    std::vector<Node> open_;
    std::vector<Holding> holdings_;
};

bool is_massif(const Text& text) {
    const auto start = std::span(text.lines()).first(std::min<std::size_t>(text.lines().size(), 50));
    const auto has = [&](std::string_view key) {
        return std::ranges::any_of(start, [&](std::string_view line) { return trim(line).starts_with(key); });
    };
    return has("time_unit:") && has("snapshot=");
}

}  // namespace

std::optional<Source> from_massif(Input& input, const Text& text, Code& code) {
    if (!is_massif(text)) {
        return std::nullopt;
    }
    Source source{.format = "massif", .measure = "the heap and stacks that massif counted", .sees_exit = true};
    std::vector<Reading>& totals = source.curves[{}];
    std::map<std::string_view, double> fields;
    std::optional<Tree> tree;
    bool in_header = true;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        const std::string_view content = trim(text.lines()[line]);
        const std::string_view key = content.substr(0, content.find_first_of("=:"));
        const std::string_view value = trim(content.substr(std::min(content.size(), key.size() + 1)));
        if (content.empty() || content.starts_with('#')) {
            continue;
        }
        if (tree) {
            if (tree->depth() > deepest_nesting) {
                input.fail(line, fmt::format("the tree is over {} calls deep", format_count(deepest_nesting)));
            }
            if ((text.may_be_cut(line) && !content.ends_with(')')) || !tree->add(content)) {
                text.reject(line, in_quotes(content) + " is not the next line of a heap tree");
            } else if (tree->is_whole()) {
                source.states.push_back({totals.back().time, tree->take()});
                tree.reset();
            }
        } else if (key == "cmd") {
            source.command = value;
        } else if (key == "time_unit") {
            source.clock = value == "ms" ? Clock::Relative : Clock::None;
            in_header = false;
        } else if (in_header) {
            // A command may have several lines.
            continue;
        } else if (key == "heap_tree") {
            const bool has_time = fields.contains("time") && fields["time"] >= 0 && fields["time"] < 1e18;
            if (!has_time || !fields.contains("mem_heap_B")) {
                input.fail(line, "this snapshot lacks its time or its size");
            }
            const Time time = source.clock == Clock::None ? std::chrono::seconds(totals.size())
                                                          : from_seconds(std::min(fields["time"] / 1000, 1e9));
            totals.push_back(
                {totals.empty() ? time : std::max(time, totals.back().time + Time{1}),
                 to_bytes(input, line, fields["mem_heap_B"] + fields["mem_heap_extra_B"] + fields["mem_stacks_B"], 1)});
            fields.clear();
            if (value == "detailed" || value == "peak") {
                tree.emplace(code);
            }
        } else if (const auto number = plain_number(value)) {
            fields[key] = *number;
        } else if (!totals.empty() || !fields.empty()) {
            text.reject(line, in_quotes(content) + " is not a line of massif's");
        }
    }
    if (tree || !fields.empty()) {
        input.note("its last snapshot is cut off. What is not whole was left out.");
    }
    return source;
}

}  // namespace memtide::exchange
