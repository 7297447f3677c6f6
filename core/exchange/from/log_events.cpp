#include <fmt/core.h>

#include <cmath>

#include "exchange/from/log_lines.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {

std::optional<Mark> event_in(std::string_view text) {
    static const Regex large(R"(large alloc (\d{1,18}) bytes( == \(nil\))?)");
    static const Regex asked(R"((?:tried|trying) to allocate ([\d.]{1,18}) ?([a-z]+))");
    const std::string lower = lower_case(text);
    const auto size_of = [](std::string_view digits, std::string_view unit) {
        return format_bytes({std::llround(
            std::min(plain_number(digits).value_or(0) * static_cast<double>(unit_size(unit).value_or(1)), 1e18))});
    };
    if (const auto found = has_one_of(lower, {"large alloc"}) ? large.search(lower) : std::nullopt) {
        const bool refused = !(*found)[2].empty();
        return Mark{.kind = refused ? MarkKind::OutOfMemory : MarkKind::LargeAllocation,
                    .label = size_of((*found)[1], "b") + (refused ? " refused by tcmalloc" : " from tcmalloc")};
    }
    if (has_one_of(lower, {"restarting kernel", "kernel restarted", "kernel restarting", "kernel died",
                           "kernel appears to have died", "session crashed"}) ||
        (has_one_of(lower, {"kernel "}) &&
         std::string_view(lower).substr(0, lower.find_last_not_of("\" .") + 1).ends_with(" restarted"))) {
        return Mark{.kind = MarkKind::Restart, .label = "kernel restart"};
    }
    if (!has_one_of(lower, {"out of memory", "error_out_of_memory", "outofmemoryerror", "oom when allocating",
                            "oom-kill", "oomkilled", "can't allocate memory", "memoryerror", "std::bad_alloc",
                            "cublas_status_alloc_failed"})) {
        return std::nullopt;
    }
    // A count of none, the state of a container that was not killed, or a handler quoted in a traceback.
    static const Regex denied(
        R"((?:out of memory|memoryerror|oom-?kill)[a-z_]*(?: errors?| events?| count)?"? ?[:=] ?(?:0|false))"
        R"((?= *(?:$|[,;|})\]]|\w+ ?[:=]))|\bno (?:out of memory|oom-kill)|\bexcept [\w., (]*memoryerror)");
    if (denied.search(lower)) {
        return std::nullopt;
    }
    const auto found = asked.search(lower);
    return Mark{
        .kind = MarkKind::OutOfMemory,
        .label = (has_one_of(lower, {"cuda", "gpu", "hip ", "xpu", "cublas", "mps backend"}) ? "GPU out of memory"
                                                                                             : "out of memory") +
                 (found ? ", asked for " + size_of((*found)[1], (*found)[2]) : "")};
}

}  // namespace memtide::exchange
