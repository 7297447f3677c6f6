#include "cli/commands.hpp"

#include <cstdio>
#include <cstring>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide::cli {

void say(std::string_view text) {
    std::fputs(("memtide: " + printable(text) + "\n").c_str(), stderr);
}

void print(const std::string& text) {
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
        throw Error(std::string("cannot write the report: ") + std::strerror(errno));
    }
}

analysis::Suppressions hidden_sites(bool show_hidden) {
    return show_hidden ? analysis::Suppressions{} : analysis::read_suppressions(analysis::suppressions_path());
}

}  // namespace memtide::cli
