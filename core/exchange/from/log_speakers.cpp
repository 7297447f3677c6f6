#include <fmt/core.h>

#include "exchange/from/log_lines.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

/// The number that follows the words, unless it is a size itself.
Regex number_after(const std::string& words, int most_digits) {
    return Regex(fmt::format(R"({}(\d{{1,{}}})\b(?![.,]\d| ?[kmgt]i?b))", words, most_digits));
}

/// `clues` spare most lines the search.
std::optional<std::int64_t> find(const Regex& form, std::string_view text,
                                 std::initializer_list<std::string_view> clues) {
    const auto found = has_one_of(text, clues) ? form.search(text) : std::nullopt;
    return found ? std::optional(static_cast<std::int64_t>(*plain_number(found->back()))) : std::nullopt;
}

}  // namespace

Who speaker_of(std::string_view lower) {
    // syslog has name[41]: in front. torchrun has [default1]:, mpirun [1,0]<stdout>: and srun 1:.
    static const Regex pid =
        number_after(R"re((?:\b(?:pid|process[ _]id)"?[ =:#(]+|\bprocess ?[=:#(] ?|[a-z]\[(?=\d+\]:)))re", 7);
    static const Regex rank = number_after(
        R"re((?:(?<![a-z])(?<!lora_)(?<!node_)rank"?[ =:#_-]*|^\[default|^\[\d+,(?=\d+\]<std)|^ *(?=\d+: )))re", 6);
    static const Regex worker = number_after(R"re((?:worker(?:_id)?"?[ =#_-]*|process-))re", 6);
    const auto number = find(worker, lower, {"worker", "process-"});
    return {Pid{static_cast<std::int32_t>(find(pid, lower, {"pid", "process", "]:"}).value_or(0))},
            number ? fmt::format("worker {}", *number) : "",
            has_one_of(lower.substr(0, 7), {": ", "[def"}) ? find(rank, lower, {":"})
                                                           : find(rank, lower, {"rank", "]<std"})};
}

std::optional<std::int64_t> step_in(std::string_view lower) {
    static const Regex step = number_after(R"re(\b(?:global_step|step|iter|iteration)"?[ =:#]+)re", 12);
    return find(step, lower, {"step", "iter"});
}

std::optional<GpuId> gpu_in(std::string_view lower) {
    static const Regex gpu = number_after(R"(\b(?:gpu[ #_\[]?|cuda:|device[ =]))", 2);
    const auto number = find(gpu, lower, {"gpu", "cuda", "device"});
    return number ? std::optional(GpuId{static_cast<std::int32_t>(*number + 1)}) : std::nullopt;
}

}  // namespace memtide::exchange
