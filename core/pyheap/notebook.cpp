#include "pyheap/notebook.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

constexpr std::size_t most_cells = 5000;
constexpr std::size_t most_lines = 1000;
constexpr std::size_t longest_line = 500;

Address attribute(Objects& objects, Address object, std::string_view name) {
    const Type* type = objects.type_of(object);
    return type != nullptr ? find_by_name(objects, attributes_of(objects, object, *type), name) : 0;
}

References items(Objects& objects, Address container) {
    const Type* type = objects.type_of(container);
    return type != nullptr && objects.length_of(container, *type) <= most_lines
               ? items_of(objects, container, *type, most_lines)
               : References{};
}

}  // namespace

std::vector<NotebookCell> read_new_cells(Objects& objects, const Roots& roots, std::set<Address>& known) {
    const Address shell = attribute(objects, roots.global("__main__", "get_ipython"), "__self__");
    const Address numbers = attribute(objects, attribute(objects, shell, "compile"), "_filename_map");
    std::vector<NotebookCell> cells;
    References sources;
    for (const auto& [file, number] : namespace_of(objects, numbers)) {
        if (known.size() >= most_cells || !known.insert(file.value).second) {
            continue;
        }
        NotebookCell cell{objects.text_of(file.value, 1000), objects.small_number_of(number).value_or(0)};
        sources = sources.empty() ? namespace_of(objects, roots.global("linecache", "cache")) : sources;
        // An entry there is a size, a time, the lines and a name.
        const References entry = items(objects, find_by_name(objects, sources, cell.file));
        for (const Reference& line : entry.size() == 4 ? items(objects, entry[2].target) : References{}) {
            std::string& text = cell.lines.emplace_back(objects.text_of(line.target, longest_line));
            text.resize(std::min(text.find_first_of("\r\n"), text.size()));
        }
        cells.push_back(std::move(cell));
    }
    return cells;
}

}  // namespace memtide::pyheap
