#include "exchange/from/readers.hpp"

#include <fmt/core.h>

#include <utility>

#include "exchange/from/log_lines.hpp"
#include "exchange/limits.hpp"
#include "exchange/plausibility_checks.hpp"
#include "model/quantities.hpp"
#include "secrets/masking.hpp"

namespace memtide::exchange {
namespace {

std::vector<Source> read_text(Input& input, const Text& text, Code& code) {
    std::optional<Source> source;
    if (!input.options.pattern) {
        source = from_massif(input, text, code);
        source = source ? std::move(source) : from_mprof(input, text);
        source = source || input.options.column ? std::move(source) : from_process_listing(input, text);
    }
    source = source ? std::move(source) : from_statistics_table(input, text, code);
    source = source || input.options.pattern ? std::move(source) : from_memory_table(input, text);
    std::vector<Source> sources;
    if (!source) {
        if (auto statistics = from_printed_statistics(input, text, code)) {
            sources.push_back(std::move(*statistics));
        }
        source = from_log(input, text);
    }
    if (source) {
        sources.push_back(std::move(*source));
    }
    return sources;
}

std::vector<Source> read_pickle(Input& input, std::string_view bytes, Code& code) {
    // Any other may hold what the parser refuses, and lie in the same folder.
    if (!has_one_of(bytes, {"tracemalloc", "segments", "total_size"})) {
        return {};
    }
    const Pickle pickle(input, bytes);
    auto source = from_tracemalloc_dump(input, pickle, code);
    source = source ? std::move(source) : from_cuda_snapshot(input, pickle, code);
    return source ? std::vector{std::move(*source)} : std::vector<Source>{};
}

void mask_secrets(Source& source) {
    source.command = secrets::mask_text(source.command);
    for (Mark& mark : source.marks) {
        mark.label = secrets::mask_text(mark.label);
    }
    // A process may be named by its command. Two that then look alike are still two.
    for (auto& [key, readings] : std::exchange(source.curves, {})) {
        CurveKey masked = key;
        masked.who.name = secrets::mask_text(key.who.name);
        while (source.curves.contains(masked)) {
            masked.who.name += '\'';
        }
        source.curves[masked] = std::move(readings);
    }
}

}  // namespace

std::vector<Source> read_any(Input& input, std::string_view bytes, Code& code) {
    input.check_stop();
    std::vector<Source> sources = Pickle::starts_like_one(bytes) ? read_pickle(input, bytes, code)
                                  : is_binary(bytes)             ? std::vector<Source>{}
                                                                 : read_text(input, Text(input, bytes), code);
    for (Source& source : sources) {
        if (source.states.empty() && source.format != "mprof") {
            check_plausibility(input, source);
        }
        source.sort_curves();
        if (!source.span()) {
            input.fail(fmt::format("it looks like {}, but holds no readings", source.format));
        }
        if (source.span()->length() > longest_span) {
            input.fail("its times span over ten years: check them for one that is wrong");
        }
        if (source.curves.size() > most_curves) {
            input.fail(fmt::format("it has over {} processes: import a part of it", format_count(most_curves)));
        }
        if (input.options.masks_secrets) {
            mask_secrets(source);
        }
        source.file = input.name;
        source.changed = input.changed;
    }
    return sources;
}

}  // namespace memtide::exchange
