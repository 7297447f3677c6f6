#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/describe.hpp"
#include "analysis/findings/detectors.hpp"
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
    for (Suspect& suspect : suspects) {
        std::ranges::stable_sort(suspect.processes, std::greater{}, &Grower::growth);
    }
    return suspects;
}

/// One thing that is kept is often made on several lines. Only clear signs part a site from a larger one.
bool is_companion(const Suspect& larger, const Suspect& other) {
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

/// With gradients off, or for a tensor that needs none, PyTorch makes no nodes: so a kept node is a kept graph. Nodes
/// are small and seldom sampled, so every stack of the sites is looked at.
bool keeps_autograd_nodes(const Evidence& evidence, std::span<const Suspect* const> group, TimeRange range) {
    if (std::ranges::none_of(group, [](const Suspect* each) { return each->has_frame({"libtorch", "libc10"}); })) {
        return false;
    }
    const auto before = evidence.capture().live_at(range.from, evidence.scope().images());
    const auto after = evidence.capture().live_at(range.to, evidence.scope().images());
    std::int64_t nodes = 0;
    for (const Suspect* suspect : group) {
        for (const StackId stack : suspect->growth->stacks) {
            const auto index = static_cast<std::size_t>(stack.value);
            const std::int64_t blocks = after[index].blocks - before[index].blocks;
            const auto site = blocks != 0 ? blame(evidence.capture(), stack, Domain::Heap) : BlamedSite{};
            const std::string function = site.native ? site.native->function : "";
            const auto mentions = [&](std::string_view part) { return function.find(part) != std::string::npos; };
            if (mentions("torch::autograd::") && !mentions("THPVariable") && !mentions("Engine")) {
                nodes += blocks > 0 ? 1 : -1;
            }
        }
    }
    return nodes > 0;
}

std::string describe_native(const Frame& frame) {
    const std::string library(base_name(frame.library));
    const std::string function = elide(frame.function.substr(0, frame.function.find('(', 1)), 80);
    return function.empty() ? library : fmt::format("{} in {}", function, library);
}

void explain(const Suspect& main, bool autograd, const std::string& who, Finding& finding) {
    const BlamedSite& site = main.site;
    const std::string place = describe(site);
    const bool own_native_code = site.place.language == Language::Native && site.place.origin == Origin::User;
    const std::string maker = site.native && !own_native_code ? ", by " + describe_native(*site.native) + "," : "";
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
    if (site.domain == Domain::Python) {
        finding.evidence.emplace_back("The bytes are Python's own, so tracemalloc would show them too.");
    } else if (main.is_python_job()) {
        // NumPy tells tracemalloc about its buffers.
        finding.evidence.emplace_back(main.maker().starts_with("_multiarray_umath")
                                          ? "The bytes are native: NumPy's buffers."
                                          : "The bytes are native, so tracemalloc cannot see them.");
    }
}

Finding describe_group(const Evidence& evidence, std::span<const Suspect* const> group, const Trend& trend) {
    const Suspect& main = *group.front();
    Finding finding = evidence.growth_of(FindingKind::Leak, trend, evidence.scope().tracked());
    finding.site = main.site;
    finding.processes = pids_of(main.processes);
    finding.count = main.growth->blocks;
    for (const Suspect* each : group.first(std::min<std::size_t>(group.size(), 4))) {
        const SiteTrend& growth = *each->growth;
        finding.evidence.push_back(
            fmt::format("{} grew by {}{} in {} blocks ({}).", describe(each->site), size_of(growth.trend.growth),
                        growth.error > growth.trend.growth / 200 ? " ±" + size_of(growth.error) : "",
                        format_count(growth.blocks), describe(each->site.domain)));
    }
    if (main.processes.size() > 1) {
        finding.evidence.push_back("The same leak in each: " + evidence.list(main.processes) + ".");
    }
    explain(main, keeps_autograd_nodes(evidence, group, trend.range), evidence.who(main.processes), finding);
    return finding;
}

Finding without_site(const Evidence& evidence, const Trend& live) {
    Finding finding = evidence.growth_of(FindingKind::Leak, live, evidence.footprint());
    const auto growers = evidence.growers({Metric::PythonObjects, Metric::NativeHeap});
    const auto rate_of = [&](Metric metric) { return floor_slope(evidence.ledger({metric})); };
    const bool python = rate_of(Metric::PythonObjects) > rate_of(Metric::NativeHeap);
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
    finding.advice = evidence.scope().run().detail == Detail::Counters
                         ? "Record the job with 'memtide run', without --no-stacks, to get the line."
                         : "The probe was not loaded in this process: the notices say why, and what to do.";
    return finding;
}

}  // namespace

void find_leaks(const Evidence& evidence, const Trend& live, Findings& findings) {
    const std::vector<Suspect> suspects = gather(evidence);
    double rate_of_all = 0;
    std::vector<std::vector<const Suspect*>> groups;
    for (const Suspect& suspect : suspects) {
        const auto group =
            std::ranges::find_if(groups, [&](const auto& each) { return is_companion(*each.front(), suspect); });
        (group != groups.end() ? *group : groups.emplace_back()).push_back(&suspect);
        rate_of_all += suspect.growth->trend.rate;
    }
    // A small site is not to blame for a large growth elsewhere.
    const bool sites_explain_it = rate_of_all > live.rate / 4;
    if (!sites_explain_it) {
        findings.push_back(without_site(evidence, at_rate(live, live.rate - rate_of_all)));
    }
    for (const auto& group : groups) {
        double rate = 0;
        for (const Suspect* suspect : group) {
            rate += suspect->growth->trend.rate;
        }
        const Trend trend =
            groups.size() == 1 && sites_explain_it
                ? live
                : at_rate(group.front()->growth->trend, sites_explain_it ? live.rate * rate / rate_of_all : rate);
        if (sites_explain_it || trend.growth >= least_growth) {
            findings.push_back(describe_group(evidence, group, trend));
        }
    }
}

}  // namespace memtide::analysis
