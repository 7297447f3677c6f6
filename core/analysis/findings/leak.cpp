#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/describe.hpp"
#include "analysis/findings/autograd.hpp"
#include "analysis/findings/detectors.hpp"
#include "analysis/findings/keeper.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t most_sites = 24;

/// A growing site, with what its frames tell.
struct Suspect {
    const SiteTrend* growth;
    BlamedSite site;
    std::vector<StackFrame> frames;
    std::vector<Grower> processes;
    /// Of the allocators' free memory, in those processes.
    double free_growth = 0;

    bool has_frame(std::initializer_list<std::string_view> parts) const {
        return std::ranges::any_of(frames, [&](const StackFrame& each) {
            return std::ranges::any_of(parts, [&](std::string_view part) {
                return each.frame.function.find(part) != std::string::npos ||
                       base_name(each.frame.library).starts_with(part);
            });
        });
    }
    bool runs_within(const Frame& function) const {
        return std::ranges::any_of(frames, [&](const StackFrame& each) {
            return each.frame.function == function.function && each.frame.file == function.file;
        });
    }
    std::string maker() const { return site.native ? std::string(base_name(site.native->library)) : ""; }
    bool is_python_job() const {
        return std::ranges::any_of(frames,
                                   [](const StackFrame& each) { return each.frame.language == Language::Python; });
    }
};

std::vector<Suspect> gather(const Evidence& evidence) {
    const auto& growing = evidence.sites().growing;
    std::vector<Suspect> suspects;
    for (const SiteTrend& site : std::span(growing).first(std::min(growing.size(), most_sites))) {
        suspects.push_back({&site, blame(evidence.capture(), site.heaviest, site.domain),
                            frames_of(evidence.capture(), site.heaviest)});
    }
    if (suspects.empty()) {
        return suspects;
    }
    const TimeRange range = growing.front().trend.range;
    for (const Image* image : evidence.images()) {
        const auto before = evidence.capture().live_at(range.from, {image, 1});
        const auto after = evidence.capture().live_at(range.to, {image, 1});
        for (Suspect& suspect : suspects) {
            double growth = 0;
            for (const StackId stack : suspect.growth->stacks) {
                const auto index = static_cast<std::size_t>(stack.value);
                growth += static_cast<double>(after[index].bytes - before[index].bytes);
            }
            if (growth > suspect.growth->trend.growth / static_cast<double>(8 * evidence.images().size())) {
                suspect.processes.push_back({image, growth});
            }
        }
    }
    const std::vector<Grower> of_free = evidence.growers({Metric::AllocatorFree});
    for (Suspect& suspect : suspects) {
        std::ranges::stable_sort(suspect.processes, std::greater{}, &Grower::growth);
        for (const Grower& grower : of_free) {
            suspect.free_growth +=
                std::ranges::count(suspect.processes, grower.image, &Grower::image) > 0 ? grower.growth : 0;
        }
    }
    return suspects;
}

/// One thing that is kept is often made on several lines. Only clear signs part a site from a larger one.
bool is_companion(const Evidence& evidence, const Suspect& larger, const Suspect& other) {
    // Hiding one leak must not hide the next.
    if (evidence.is_hidden(larger.site) != evidence.is_hidden(other.site)) {
        return other.growth->trend.growth < least_growth;
    }
    if (other.growth->trend.growth < std::max(least_growth, larger.growth->trend.growth / 10)) {
        return true;
    }
    const bool same_process = other.processes.empty() || std::ranges::any_of(other.processes, [&](const Grower& each) {
                                  return std::ranges::count(larger.processes, each.image, &Grower::image) > 0;
                              });
    const bool both_torch = larger.has_frame({"libtorch", "libc10"}) && other.has_frame({"libtorch", "libc10"});
    return same_process && (larger.maker() == other.maker() || both_torch || larger.runs_within(other.site.place) ||
                            other.runs_within(larger.site.place));
}

/// Without the tag of a Python extension.
std::string short_library(std::string_view path) {
    return std::string(base_name(path).substr(0, base_name(path).find(".cpython-")));
}

std::string describe_native(const Frame& frame) {
    const std::string library = short_library(frame.library);
    const std::string function = elide(frame.function.substr(0, frame.function.find('(', 1)), 80);
    return function.empty() ? library : fmt::format("{} in {}", function, library);
}

void explain(const Suspect& main, bool autograd, const std::string& who, Finding& finding) {
    const BlamedSite& site = main.site;
    const std::string place = describe(site);
    const bool own_native_code = site.place.language == Language::Native && site.place.origin == Origin::User;
    const std::string maker = site.native && !own_native_code && site.native != site.place
                                  ? ", by " + describe_native(*site.native) + ","
                                  : "";
    const bool arrays =
        main.has_frame({"libc10", "libtorch", "_multiarray_umath", "libtensorflow", "libarrow", "xla_extension"});
    if (autograd) {
        finding.cause =
            fmt::format("Autograd graphs made at {} are kept, with every activation in them, in {}.", place, who);
        finding.advice =
            "A tensor that still has its grad_fn outlives its step. Keep loss.item() or tensor.detach() in lists and "
            "running sums, detach recurrent state, and evaluate under torch.no_grad().";
    } else if (site.domain == Domain::Python) {
        finding.cause = fmt::format("Python objects made at {} are kept, in {}.", place, who);
        finding.advice = fmt::format(
            "Find the list, dict or cache that keeps what {} makes, and empty it or give it a bound, as "
            "deque(maxlen=) and lru_cache(maxsize=) do.",
            short_place(site.place));
    } else if (site.domain == Domain::Gpu) {
        finding.cause = fmt::format("Tensors made at {} are kept on the GPU.", place);
        finding.advice =
            "Find the list or running sum that keeps them, and keep tensor.item() or tensor.detach().cpu() instead.";
    } else if (site.domain == Domain::Mapping) {
        finding.cause = fmt::format("Memory mapped at {}{} is never given back, in {}.", place, maker, who);
        finding.advice =
            "Close or unmap what this line maps. If it is a library's own pool, the line is only where the pool "
            "grew: switch the library to malloc (for Arrow, ARROW_DEFAULT_MEMORY_POOL=system) and record again.";
    } else if (arrays) {
        finding.cause = fmt::format("Arrays or tensors made at {}{} are kept, in {}.", place, maker, who);
        finding.advice = fmt::format(
            "Find the list, dict, callback or model that keeps what {} makes, and drop it there. A slice "
            "keeps its whole array: keep a copy instead.",
            short_place(site.place));
        finding.advice +=
            main.has_frame({"_call_impl"}) ? " A model's output can also keep its whole graph: detach it." : "";
        finding.advice +=
            main.has_frame({"libtensorflow"}) ? " Between Keras models, call keras.backend.clear_session()." : "";
    } else {
        finding.cause = fmt::format("Blocks allocated at {}{} are never freed, in {}.", place, maker, who);
        finding.advice =
            own_native_code
                ? fmt::format("Free what {} allocates on every path, or drop it from the container that keeps it.",
                              short_place(site.place))
                : fmt::format(
                      "Release or close what the call at {} returns. If nothing keeps it, the leak is inside {}: "
                      "upgrade that, or call it in a worker that is restarted.",
                      short_place(site.place), main.maker().empty() ? "the library" : main.maker());
    }
}

void say_what_tracemalloc_sees(const Suspect& main, Finding& finding) {
    if (main.site.domain == Domain::Python) {
        finding.evidence.emplace_back("The bytes are Python's own, so tracemalloc would show them too.");
    } else if (main.is_python_job()) {
        // NumPy tells tracemalloc about its buffers.
        finding.evidence.emplace_back(main.maker().starts_with("_multiarray_umath")
                                          ? "The bytes are native: NumPy's buffers."
                                          : "The bytes are native, so tracemalloc cannot see them.");
    }
}

/// Memory that was allocated once, and counts only as it is touched, has an end. False if this is none such.
bool explain_filling(const Evidence& evidence, const Suspect& main, Finding& finding) {
    const auto allocated_in = [&](TimeRange range) {
        return evidence.capture().allocated_in(
            range, evidence.scope().images())[static_cast<std::size_t>(main.growth->heaviest.value)];
    };
    if (main.growth->blocks != 0 || main.site.domain == Domain::Mapping ||
        static_cast<double>(allocated_in(finding.range).bytes) > main.growth->trend.growth / 2) {
        return false;
    }
    const Bytes size{allocated_in({Time{}, finding.range.to}).bytes};
    finding.cause =
        fmt::format("Nothing new is allocated: the {} reserved at {} become resident as they are filled, in {}.",
                    format_bytes(size), describe(main.site), evidence.who(main.processes));
    finding.advice =
        "The growth ends when that is full. If it will not fit, make it smaller, use a narrower type, or map it from a "
        "file.";
    if (finding.forecast && size.count < finding.forecast->limit.room) {
        finding.forecast.reset();
    }
    return true;
}

double rate_of(std::span<const Suspect* const> group) {
    double rate = 0;
    for (const Suspect* suspect : group) {
        rate += suspect->growth->trend.rate;
    }
    return rate;
}

/// What the whole gains beyond its sites is the holes that they pin, so it goes to the processes that have those.
std::vector<double> share_out(std::span<const std::vector<const Suspect*>> groups, double beyond) {
    std::vector<double> weights;
    for (const auto& group : groups) {
        weights.push_back(rate_of(group) * (least_growth + (beyond > 0 ? group.front()->free_growth : 0)));
    }
    const double sum = std::reduce(weights.begin(), weights.end());
    std::vector<double> rates;
    for (const auto& group : groups) {
        rates.push_back(rate_of(group) + beyond * weights[rates.size()] / sum);
    }
    return rates;
}

Finding describe_group(const Evidence& evidence, std::span<const Suspect* const> group, const Trend& trend) {
    // A framework's own threads have no line of the user's, and one that has is worth more.
    const auto own = std::ranges::find_if(group, [&](const Suspect* each) {
        return each->site.place.origin == Origin::User &&
               each->growth->trend.growth > group.front()->growth->trend.growth / 4;
    });
    const Suspect& main = own != group.end() ? **own : *group.front();
    Finding finding = evidence.growth_of(main.site.domain == Domain::Gpu ? FindingKind::Gpu : FindingKind::Leak, trend,
                                         evidence.scope().tracked());
    finding.site = main.site;
    finding.processes = pids_of(main.processes);
    finding.count = main.growth->blocks > 0 ? std::optional(main.growth->blocks) : std::nullopt;
    for (const Suspect* each : group.first(std::min<std::size_t>(group.size(), 4))) {
        const SiteTrend& growth = *each->growth;
        const std::string error = growth.error > growth.trend.growth / 200 ? " ±" + size_of(growth.error) : "";
        const std::string blocks = growth.blocks > 1 ? fmt::format(" in {} blocks", format_count(growth.blocks)) : "";
        finding.evidence.push_back(fmt::format("{} grew by {}{}{} ({}).", describe(each->site),
                                               size_of(growth.trend.growth), error, blocks,
                                               describe(each->site.domain)));
    }
    if (const double beyond = trend.growth - rate_of(group) * to_seconds(trend.range.length());
        beyond > std::max(least_growth, trend.growth / 5) && main.free_growth > beyond / 2) {
        finding.evidence.push_back(fmt::format(
            "The other {} was freed, but lies between the kept blocks, so the allocator cannot give it back.",
            size_of(beyond)));
    }
    if (may_be_replacing(evidence, trend)) {
        finding.confidence = finding.confidence == Confidence::High ? Confidence::Medium : finding.confidence;
        finding.evidence.emplace_back(
            "Memory from before the attach is still being freed or reused, so a site may only be replacing its older "
            "blocks. A later range tells them apart.");
    }
    if (main.processes.size() > 1) {
        finding.evidence.push_back("The same leak in each: " + evidence.list(main.processes) + ".");
    }
    std::vector<StackId> stacks;
    for (const Suspect* each : group) {
        stacks.insert(stacks.end(), each->growth->stacks.begin(), each->growth->stacks.end());
    }
    const bool autograd =
        main.has_frame({"libtorch", "libc10"}) && keeps_autograd_graphs(evidence.scope(), stacks, trend.range);
    explain(main, autograd, evidence.who(main.processes), finding);
    if (evidence.scope().run().is_imported()) {
        return finding;
    }
    say_what_tracemalloc_sees(main, finding);
    if (!explain_filling(evidence, main, finding)) {
        name_keeper(evidence, stacks, finding);
    }
    return finding;
}

Finding without_site(const Evidence& evidence, const Trend& live) {
    Finding finding = evidence.growth_of(FindingKind::Leak, live, evidence.footprint());
    const auto growers = evidence.growers({Metric::PythonObjects, Metric::NativeHeap});
    const bool python =
        floor_slope(evidence.ledger({Metric::PythonObjects})) > floor_slope(evidence.ledger({Metric::NativeHeap}));
    finding.processes = pids_of(growers);
    if (growers.size() > 1) {
        finding.evidence.push_back("By process: " + evidence.list(growers) + ".");
    }
    if (!growers.empty() && growers.front().image->probed) {
        finding.confidence = Confidence::Medium;
        finding.cause = fmt::format("Live {} pile up in {}, spread over many lines.",
                                    python ? "Python objects" : "native blocks", evidence.who(growers));
        finding.advice =
            "Run 'memtide report --group-by file', or '--group-by library', to see what those lines have in common.";
        return finding;
    }
    finding.confidence = Confidence::Low;
    finding.cause = fmt::format("{} in {}.", python ? "Python's arenas of small objects grow" : "The malloc heap grows",
                                evidence.who(growers));
    finding.evidence.emplace_back(
        "Without stacks, live blocks cannot be told from freed ones that the allocator has kept.");
    const RunInfo& run = evidence.scope().run();
    finding.advice = run.detail != Detail::Counters
                         ? "The probe was not loaded in this process: the notices say why, and what to do."
                     : run.attached
                         ? "To get the line, attach again with --inject, or launch the job with 'memtide run'."
                         : "Record the job with 'memtide run', without --no-stacks, to get the line.";
    return finding;
}

}  // namespace

void find_leaks(const Evidence& evidence, const Trend& live, Findings& findings) {
    const std::vector<Suspect> suspects = gather(evidence);
    double rate_of_all = 0;
    std::vector<std::vector<const Suspect*>> groups;
    for (const Suspect& suspect : suspects) {
        const auto group = std::ranges::find_if(
            groups, [&](const auto& each) { return is_companion(evidence, *each.front(), suspect); });
        (group != groups.end() ? *group : groups.emplace_back()).push_back(&suspect);
        rate_of_all += suspect.growth->trend.rate;
    }
    // A small site is not to blame for a large growth elsewhere.
    const bool sites_explain_it = rate_of_all > live.rate / 4;
    if (!sites_explain_it) {
        name_keeper(evidence, {},
                    findings.emplace_back(without_site(evidence, at_rate(live, live.rate - rate_of_all))));
    }
    const std::vector<double> rates = share_out(groups, sites_explain_it ? live.rate - rate_of_all : 0);
    for (std::size_t index = 0; index < groups.size(); ++index) {
        const auto& group = groups[index];
        const Trend trend =
            groups.size() == 1 && sites_explain_it ? live : at_rate(group.front()->growth->trend, rates[index]);
        if (sites_explain_it || trend.growth >= least_growth) {
            findings.push_back(describe_group(evidence, group, trend));
        }
    }
}

}  // namespace memtide::analysis
