#include "exchange/from/log_lines.hpp"

#include "model/text.hpp"

namespace memtide::exchange {
namespace {

/// The last few words, back to the start of the phrase.
std::string label_before(std::string_view text) {
    constexpr std::size_t most_words = 5;
    text = text.substr(text.size() - std::min<std::size_t>(text.size(), 120));
    // The name of a source file is no label, even that of memory.py.
    if (const std::size_t place = text.rfind(".py:"); place != std::string_view::npos) {
        text.remove_prefix(std::min(text.find_first_not_of("0123456789", place + 4), text.size()));
    }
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
            const NumberToken number = split_number(group);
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

/// Of "10.5/62.8 GB" and "10 GB of 62 GB" the first is the reading. Takes its unit, and any such total, off `rest`.
std::string_view take_unit(std::string_view& rest) {
    static const Regex total(R"(\A[)\]]? ?(?:/|(?:out )?of) ?\d[\d.,]*)");
    const auto take = [&] {
        const std::string_view unit = unit_after(rest);
        rest = unit.empty() ? rest : text_after(rest, unit);
        return unit;
    };
    const std::string_view own = take();
    if (const auto found =
            has_one_of(rest.substr(0, 9), {"/", "of"}) ? total.search(rest.substr(0, 40)) : std::nullopt) {
        rest.remove_prefix(found->front().size());
        const std::string_view shared = take();
        return own.empty() ? shared : own;
    }
    return own;
}

/// As in "512 MB of RAM".
std::string label_after(const std::string& before, std::string_view rest, bool names_gpu) {
    static const Regex trailer(
        R"((?i)\A[)\]]? +((?:of +)?(?:[a-z]+ +){0,2}?(?:memory|ram|rss|vram)(?: +[a-z]+)?)(?! *[:=a-z]))");
    const auto after = trailer.search(rest.substr(0, 60));
    if (!after) {
        return before;
    }
    const Label lead(before);
    // "a device with 16 GB of memory" and "GPU 0: A100, 40 GB memory" say how much there is.
    if ((lead.words().empty() ? names_gpu : is_listed(lead.words().back(), "with has have having")) &&
        !says_it_is_used(Label((*after)[1]))) {
        return "capacity";
    }
    return (lead.has_any(not_in_use) || lead.has_any("peak max") ? before + " " : "") + lower_case((*after)[1]);
}

/// The row of free(1) has the total first, and then what is used.
std::optional<Mention> row_of_free(std::string_view text, std::size_t line) {
    const std::vector<std::string_view> words =
        text.starts_with("Mem:") ? split_at_blanks(text) : std::vector<std::string_view>{};
    if (words.size() < 5 || split_number(words[2]).digits.empty() || split_number(words[3]).digits.empty()) {
        return std::nullopt;
    }
    const std::string label = "system memory used";
    return Mention{
        .size = split_number(words[2], line), .has_unit = true, .meaning = *meaning_of(Label(label)), .label = label};
}

}  // namespace

std::vector<Mention> mentions_in(std::string_view text, std::size_t line) {
    static const Regex number(R"((?<![\w.+/-])(?<!\d[:,])(?>\d+(?:[.,]\d+)*(?:[eE]\+?\d\d?)?)(?![:-]))");
    std::vector<Mention> mentions;
    const std::string lower = lower_case(text);
    if (!has_one_of(lower,
                    {"mem", "rss", "ram", "pss", "uss", "resident", "heap", "footprint", "hwm", "gpu", "cuda"})) {
        return mentions;
    }
    if (const auto row = row_of_free(text, line)) {
        return {*row};
    }
    std::string_view phrase = text;
    for (std::string_view rest = text; const auto found = number.search(rest);) {
        const std::string_view digits = found->front();
        const std::string_view before = text_before(phrase, digits);
        rest = text_after(rest, digits);
        if (trim(rest).starts_with('%')) {
            phrase = rest.substr(rest.find('%') + 1);
            continue;
        }
        Mention mention{.size = {digits, take_unit(rest), line}, .label = label_before(before)};
        const bool has_own_unit = !mention.size.rest.empty();
        if (has_own_unit && !meaning_of(Label(mention.label))) {
            mention.label = label_after(mention.label, rest, gpu_in(lower).has_value());
        }
        const Label label(mention.label);
        if (!has_own_unit && (label.words().empty() || !awaits_value(label))) {
            continue;
        }
        phrase = rest;
        // top has "Mem : 24103.5 total, 900.1 free".
        const Label after(rest.substr(0, rest.find_first_of(",;|")));
        const bool is_room = after.has_only("is are still total " + std::string(not_in_use)) &&
                             std::ranges::none_of(rest.substr(0, rest.find_first_of(",;|")), is_digit);
        if (const auto meaning = meaning_of(label); meaning && !is_room) {
            mention.unit = unit_size(label.unit());
            mention.has_unit = has_own_unit || mention.unit;
            mention.meaning = *meaning;
            mention.who = speaker_of(lower);
            mention.step = step_in(lower);
            // One line may tell of several GPUs.
            const auto gpu = meaning->place == Meaning::Gpu ? gpu_in(lower_case(before)) : GpuId{};
            mention.gpu = gpu ? *gpu : gpu_in(lower).value_or(GpuId{1});
            mentions.push_back(std::move(mention));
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
    mention.size.rest = named[1].empty() ? unit_after(text_after(text, mention.size.digits)) : named[1];
    mention.unit = unit_size(Label(label_before(text_before(text, value))).unit());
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

}  // namespace memtide::exchange
