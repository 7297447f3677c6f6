#include "exchange/from/log_lines.hpp"

#include <fmt/core.h>
#include <cmath>
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

bool has_one_of(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::optional<std::int64_t> number_after(const Regex& form, std::string_view text) {
    const auto found = form.search(text);
    return found ? std::optional(static_cast<std::int64_t>(*plain_number(found->back()))) : std::nullopt;
}

/// Who speaks, on which GPU, at which step.
void add_context(std::string_view text, Mention& mention) {
    static const Regex pid(R"re((?i)\b(?:pid|process)"?[ =:#(]+(\d{1,7})\b(?![.,]\d| ?[kmgt]i?b))re");
    static const Regex rank(R"((?i)\brank"?[ =:#_-]*(\d{1,6})\b(?![.,]\d| ?[kmgt]i?b))");
    static const Regex worker(R"re((?i)\b(?:worker(?:_id)?|process-)"?[ =#_-]*(\d{1,6})\b(?![.,]\d| ?[kmgt]i?b))re");
    static const Regex gpu(R"((?i)\b(?:gpu[ #_\[]?|cuda:|device[ =])(\d{1,2})\b(?![.,]\d| ?[kmgt]i?b))");
    static const Regex step(R"re((?i)\b(?:global_step|step|iter|iteration)"?[ =:#]+(\d{1,12})\b(?!\.\d))re");
    mention.who.pid = {static_cast<std::int32_t>(number_after(pid, text).value_or(0))};
    mention.who.rank = number_after(rank, text);
    if (const auto number = number_after(worker, text)) {
        mention.who.name = fmt::format("worker {}", *number);
    }
    mention.step = number_after(step, text);
    if (mention.meaning.place == Meaning::Gpu) {
        mention.gpu = {static_cast<std::int32_t>(number_after(gpu, text).value_or(0) + 1)};
    }
}

/// The last few words, back to the start of the phrase.
std::string label_before(std::string_view text) {
    constexpr std::size_t most_words = 5;
    text = text.substr(text.size() - std::min<std::size_t>(text.size(), 120));
    // "Memory [MB]: 110" is one phrase, and "[main] 110" is not.
    std::size_t start = text.find_last_of(",;|{]");
    if (const std::size_t open = text.rfind('[', start); start != std::string_view::npos &&
                                                         open != std::string_view::npos && open > 0 &&
                                                         unit_size(text.substr(open, start - open))) {
        start = text.find_last_of(",;|{]", open);
    }
    text = text.substr(start + 1);
    const std::size_t dash = text.rfind(" - ");
    const Label label(dash == std::string_view::npos || dash + 3 == text.size() ? text : text.substr(dash));
    std::vector<std::string_view> words;
    for (const std::string& word : label.words()) {
        words.push_back(word);
        words.resize(is_listed(word, "info debug warn warning error root") ? 0 : words.size());
    }
    std::string joined;
    for (const std::string_view word : std::span(words).last(std::min(words.size(), most_words))) {
        joined.append(joined.empty() ? "" : " ").append(word);
    }
    return joined;
}

/// Whether a number without a unit of its own is the value of this label, and not a step's number or a time.
bool awaits_value(const Label& label) {
    const std::string& last = label.words().back();
    return last == label.unit() || is_listed(last, "usage used use") || meaning_of(Label(last));
}

/// The group that has the size, where none is named so.
std::string_view last_number_in(const Regex::Groups& groups) {
    const auto found =
        std::find_if(groups.rbegin(), groups.rend() - (groups.size() > 1 ? 1 : 0), [](std::string_view group) {
            const Written number = split_number(group);
            return !number.digits.empty() && (number.rest.empty() || unit_size(number.rest));
        });
    return found == groups.rend() || (groups.size() > 1 && found == groups.rend() - 1) ? std::string_view() : *found;
}

/// The unit that directly follows a number, and otherwise nothing.
std::string_view unit_after(std::string_view rest) {
    static const Regex word(R"(\A *[(\[]?([A-Za-z]{1,9})\b(?!/s))");
    const auto found = word.search(rest.substr(0, 16));
    return found && unit_size((*found)[1]) ? (*found)[1] : std::string_view();
}

}  // namespace

std::vector<Mention> mentions_in(std::string_view text, std::size_t line) {
    static const Regex number(R"((?<![\w.+/-])(?<!\d[:,])\d+(?:[.,]\d+)*(?:[eE]\+?\d\d?)?(?![\d:/-]))");
    static const Regex trailer(
        R"((?i)\A *[(\[]?[a-z]+[)\]]? +((?:of +)?(?:[a-z]+ +){0,2}?(?:memory|ram|rss|vram)(?: +[a-z]+)?)(?! *[:=a-z]))");
    std::vector<Mention> mentions;
    if (!has_one_of(lower_case(text),
                    {"mem", "rss", "ram", "pss", "uss", "resident", "heap", "footprint", "hwm", "gpu", "cuda"})) {
        return mentions;
    }
    const char* const end = text.data() + text.size();
    const char* phrase = text.data();
    for (std::string_view rest = text; const auto found = number.search(rest);) {
        const std::string_view digits = found->front();
        rest = {digits.data() + digits.size(), end};
        Mention mention{.size = {digits, unit_after(rest), line}, .label = label_before({phrase, digits.data()})};
        const bool has_own_unit = !mention.size.rest.empty();
        if (const auto after =
                has_own_unit && !meaning_of(Label(mention.label)) ? trailer.search(rest.substr(0, 60)) : std::nullopt) {
            mention.label =
                (Label(mention.label).has_any("free freed available limit saved peak max") ? mention.label + " " : "") +
                lower_case((*after)[1]);
        }
        const Label label(mention.label);
        const auto meaning = meaning_of(label);
        const bool is_value = has_own_unit || (!label.words().empty() && awaits_value(label));
        if (meaning && is_value && !trim(rest).starts_with('%')) {
            mention.unit = unit_size(label.unit());
            mention.has_unit = has_own_unit || mention.unit;
            mention.meaning = *meaning;
            add_context(text, mention);
            mentions.push_back(mention);
        }
        if (is_value) {
            phrase = has_own_unit ? mention.size.rest.data() + mention.size.rest.size() : rest.data();
        }
    }
    return mentions;
}

std::optional<Mention> mention_by(const Regex& pattern, const Input& input, std::string_view text, std::size_t line) {
    const auto groups = pattern.search(text);
    if (!groups) {
        return std::nullopt;
    }
    const Regex::Groups named = *pattern.search(text, {"value", "unit", "time", "process", "step"});
    const std::string_view value = named[0].empty() ? last_number_in(*groups) : named[0];
    Mention mention{.size = split_number(value, line), .label = "what --pattern matched"};
    if (mention.size.digits.empty()) {
        input.fail(line, "--pattern matches, but picks out no number: put (?P<value>...) around the size");
    }
    const char* const after = mention.size.digits.data() + mention.size.digits.size();
    mention.size.rest = named[1].empty() ? unit_after({after, text.data() + text.size()}) : named[1];
    mention.unit = unit_size(Label(label_before({text.data(), value.data()})).unit());
    mention.has_unit = true;
    mention.who.name = named[3].substr(0, 200);
    if (const auto step = plain_number(named[4]); step >= 0 && step < 1e15) {
        mention.step = static_cast<std::int64_t>(*step);
    }
    if (const auto seconds = plain_number(named[2]); !named[2].empty()) {
        mention.stamp = read_stamp(named[2], line);
        mention.stamp = !mention.stamp && seconds ? stamp_of_number(*seconds, 1, line) : mention.stamp;
        if (!mention.stamp) {
            input.fail(line, in_quotes(named[2]) +
                                 " is not a time: let the group pick out seconds, or a date and a time of day");
        }
    }
    return mention;
}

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
    if (!has_one_of(lower, {"out of memory", "out_of_memory", "outofmemoryerror", "oom when allocating", "oom-kill",
                            "oomkilled", "can't allocate memory", "memoryerror", "std::bad_alloc",
                            "cublas_status_alloc_failed"})) {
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
