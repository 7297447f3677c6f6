#include "record/symbols/demangle.hpp"

// Keeps libiberty from declaring a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

#include "model/text.hpp"

namespace memtide::record {
namespace {

constexpr std::size_t longest_with_arguments = 80;
constexpr std::size_t longest = 400;

std::string without_template_arguments(std::string_view name) {
    std::string result;
    int depth = 0;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const std::string_view before = name.substr(0, at);
        const bool in_operator = before.substr(0, before.find_last_not_of("<>-=") + 1).ends_with("operator");
        // Rust writes "<T as Trait>::method", where the brackets are the name.
        const bool opens = name[at] == '<' && !in_operator && (depth > 0 || at > 0);
        if (opens && depth++ == 0) {
            result += "<…>";
        } else if (depth == 0) {
            result += name[at];
        } else if (name[at] == '>' && !in_operator && !before.ends_with('-')) {
            --depth;
        }
    }
    return result;
}

}  // namespace

std::string readable_name(std::string symbol) {
    const bool mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    // Versions follow an @. In C, ".cold" and ".isra.0" follow a dot; the demangler knows about those itself.
    symbol.resize(std::min(symbol.size(), symbol.find_first_of(mangled ? "@" : "@.", 1)));
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        mangled ? cplus_demangle(symbol.c_str(), DMGL_AUTO) : nullptr, std::free);
    const std::string_view name = demangled ? demangled.get() : symbol.c_str();
    return elide(name.size() > longest_with_arguments ? without_template_arguments(name) : std::string(name), longest);
}

}  // namespace memtide::record
