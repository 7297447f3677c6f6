#include "cli/variable_lines.hpp"

#include <fmt/ranges.h>

#include "model/quantities.hpp"
#include "wording/peak.hpp"

namespace memtide::cli {

void add_variable(wording::Lines& lines, const Variable& variable, Pid pid) {
    lines.add("  {:>10}  {:<36}  {}{}", wording::size_of(variable), elide(variable.path(), 160),
              wording::describe_contents(variable), pid ? fmt::format(" (pid {})", pid.value) : "");
}

void add_roles(wording::Lines& lines, const Roles& roles) {
    std::vector<std::string> parts;
    for (const Role role : all_roles) {
        if (roles[role] > Bytes{}) {
            parts.push_back(wording::describe(role) + " " + format_bytes(roles[role]));
        }
    }
    lines.add_paragraph("By role: ", fmt::format("{}", fmt::join(parts, ", ")));
}

}  // namespace memtide::cli
