#include "exchange/reading/labels.hpp"

#include "exchange/reading/numbers.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

bool is_lower(char letter) {
    return letter >= 'a' && letter <= 'z';
}

bool is_upper(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

}  // namespace

Label::Label(std::string_view text) {
    const auto letter_at = [&](std::size_t at) {
        return at < text.size() && (is_lower(text[at]) || is_upper(text[at]));
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '%') {
            words_.emplace_back("percent");
        } else if (letter_at(at)) {
            // "memoryMiB" is two words, not three.
            if (at == 0 || !letter_at(at - 1) || (is_lower(text[at - 1]) && is_upper(text[at]) && letter_at(at + 1))) {
                words_.emplace_back();
            }
            words_.back() += lower_case(text.substr(at, 1));
        }
    }
}

bool Label::has_only(std::string_view list) const {
    return !words_.empty() &&
           std::ranges::all_of(words_, [&](const std::string& word) { return is_listed(word, list); });
}

std::string_view Label::first_of(std::string_view list) const {
    const auto found = std::ranges::find_if(words_, [&](const std::string& word) { return is_listed(word, list); });
    return found == words_.end() ? std::string_view() : *found;
}

std::string_view Label::unit() const {
    const auto found = std::find_if(words_.rbegin(), words_.rend(), [](const std::string& word) {
        return (word.size() > 1 || word == "b") && unit_size(word);
    });
    return found == words_.rend() ? std::string_view() : *found;
}

bool says_it_is_used(const Label& label) {
    return label.has_any("used usage use using allocated reserved active consumed occupied rss pss resident");
}

std::optional<Meaning> meaning_of(const Label& label) {
    const bool resident = label.has_any("rss vmrss res resident pss footprint") ||
                          (label.has_any("real") && (!label.unit().empty() || label.has_any("mem")));
    const bool of_memory =
        resident || label.has_any("mem memory memusage memused memoryusage ram vram heap uss maxrss vmhwm hwm");
    // "memory allocated" and "reserved" are PyTorch's words for a GPU's.
    const bool on_gpu = label.has_any("gpu cuda vram hbm fb") ||
                        (of_memory && !resident && !label.has_any("cpu host ram heap") &&
                         (label.has_any("device reserved") || (label.has_any("allocated active") &&
                                                               !is_listed(label.words().front(), "allocated active"))));
    if (!(of_memory || (on_gpu && label.has_any("allocated reserved used"))) || label.has_any(not_in_use) ||
        label.has_any(
            "requested virtual virt vms vsz vsize swap delta diff increment increase increased change growth percent "
            "perc pct util utilization utilisation clock clocks temperature bandwidth estimated expected block blocks "
            "stored broadcast")) {
        return std::nullopt;
    }
    // Of something that is kept in memory.
    if (label.has_any("in") && label.has_any("size") && !resident) {
        return std::nullopt;
    }
    if (label.has_any("size") && label.has_any("device gpu vram physical ram") && !says_it_is_used(label)) {
        return std::nullopt;
    }
    // A job's processes may add up to a "total memory", but a GPU's total, or a "MemTotal", is what there is.
    const auto is_memory_total = [](const std::string& first, const std::string& second) {
        return is_listed(first, "mem memory") && second == "total";
    };
    if (!says_it_is_used(label) && label.has_any("total") &&
        (on_gpu || std::ranges::adjacent_find(label.words(), is_memory_total) != label.words().end())) {
        return std::nullopt;
    }
    Meaning meaning{
        on_gpu ? Meaning::Gpu : Meaning::Host,
        resident || (on_gpu && label.has_any("allocated")) ? Meaning::Exact : Meaning::Plain,
        std::string(label.first_of("worker workers main parent master child children driver executor server client"))};
    if (label.has_any("max peak maxrss vmhwm hwm min mean avg average")) {
        meaning.merit = Meaning::Statistic;
    } else if (label.has_any("total") && !label.has_any("used usage use rss pss")) {
        meaning.merit = Meaning::Total;
    } else if (label.has_any("system host node machine container cgroup heap shared shmem file cache cached anon "
                             "traced tracemalloc uss pss")) {
        meaning.merit = Meaning::Related;
    }
    return meaning;
}

}  // namespace memtide::exchange
