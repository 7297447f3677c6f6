#include "exchange/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/queries/default_range.hpp"
#include "analysis/queries/describe.hpp"
#include "analysis/report.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "store/merge/capture_merger.hpp"
#include "wording/finding.hpp"
#include "wording/limits.hpp"

namespace memtide::exchange {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// Above any pid of Linux, so that a renumbered one still ends in its own digits.
constexpr std::int32_t pid_stride = 10'000'000;
constexpr std::size_t most_captures = 200;

struct Recording {
    explicit Recording(const fs::path& file, const std::stop_token& stop = {})
        : path(file), capture(file, stop), run(capture.run()) {
        for (const analysis::Process& process : analysis::processes_of(capture.images())) {
            pids.insert(process.pid);
            if (process.rank) {
                ranks.insert(*process.rank);
            }
        }
    }

    TimeRange span() const { return {Time{run.started_unix_us}, Time{run.started_unix_us} + run.duration}; }
    bool overlaps(const Recording& other) const { return span().overlaps(other.span()); }

    fs::path path;
    store::CaptureReader capture;
    RunInfo run;
    std::set<Pid> pids;
    std::set<int> ranks;
};
using Recordings = std::vector<std::unique_ptr<Recording>>;

Recordings open_all(std::span<const fs::path> paths, const std::stop_token& stop) {
    if (paths.size() > most_captures) {
        throw Error(fmt::format("at most {} captures can be merged: choose the ranks that matter", most_captures));
    }
    Recordings all;
    for (const fs::path& path : paths) {
        auto next = std::make_unique<Recording>(path, stop);
        if (next->run.is_imported() || next->run.recordings > 1) {
            throw Error(fmt::format(
                "{} was {}, and only original recordings can be merged: {}", path.string(),
                next->run.is_imported() ? "imported" : "merged",
                next->run.is_imported() ? "import all files at once" : "name the captures that it was made of"));
        }
        for (const auto& other : all) {
            if (other->run.host == next->run.host && other->span().from == next->span().from &&
                other->pids == next->pids) {
                throw Error(
                    fmt::format("{} and {} are the same recording: name it once", other->path.string(), path.string()));
            }
            if (std::chrono::abs(other->span().from - next->span().from) > std::chrono::days(365)) {
                throw Error(
                    fmt::format("{} and {} were recorded over a year apart: to compare two runs, use 'memtide compare'",
                                other->path.string(), path.string()));
            }
        }
        all.push_back(std::move(next));
    }
    std::ranges::stable_sort(all, {}, [](const auto& each) { return std::tie(each->ranks, each->run.host); });
    return all;
}

/// An OOM kill tells most, and then the first failure, since the other ranks fail for want of that one.
Exit worst_exit(const Recordings& all) {
    return (*std::ranges::max_element(all, {},
                                      [](const auto& each) {
                                          const Exit& exit = each->run.exit;
                                          return std::tuple(exit.oom == true, exit.signal || exit.code > 0, !exit.code,
                                                            -each->span().to);
                                      }))
        ->run.exit;
}

std::vector<store::MergePart> place(const Recordings& all, TimeRange whole) {
    std::vector<store::MergePart> parts;
    std::map<Pid, std::int32_t> uses;
    for (const auto& each : all) {
        // A job that runs on was last read at a slightly different moment on each node, which is no fall in its memory.
        const bool is_current = analysis::ending_of(analysis::Scope(each->capture)) == analysis::Ending::Open &&
                                whole.to - each->span().to < 5s;
        store::MergePart& part = parts.emplace_back(
            store::MergePart{&each->capture, each->span().from - whole.from,
                             (is_current ? whole.to : each->span().to) - whole.from, each->run.host});
        for (const Pid pid : each->pids) {
            if (const std::int32_t earlier = uses[pid]++; earlier > 0) {
                part.renumbered[pid] = Pid{pid.value + earlier * pid_stride};
            }
        }
    }
    return parts;
}

/// Every rank counts the same steps, so at any time one speaks for all. After a restart, the count goes on.
void copy_steps(std::span<const store::MergePart> parts, store::CaptureWriter& writer) {
    struct Pacer {
        const store::CaptureReader* capture;
        TimeRange life;
        std::int64_t steps;
    };
    std::vector<Pacer> candidates;
    for (const store::MergePart& part : parts) {
        const Step last = part.capture->steps_around(Time::max()).first.value_or(Step{});
        candidates.push_back({part.capture, {part.start, part.end}, last.count});
    }
    std::ranges::stable_sort(candidates, std::greater{}, &Pacer::steps);
    std::vector<Pacer> pacers;
    for (const Pacer& each : candidates) {
        if (std::ranges::none_of(pacers, [&](const Pacer& other) { return other.life.touches(each.life); })) {
            pacers.push_back(each);
        }
    }
    std::ranges::sort(pacers, {}, [](const Pacer& each) { return each.life.from; });
    std::int64_t earlier = 0;
    for (const auto& [capture, life, steps] : pacers) {
        for (Step step : capture->steps()) {
            step.time += life.from;
            step.count += earlier;
            writer.add_step(step);
        }
        earlier += steps;
    }
}

/// Every rank announces the same epochs, so one speaks for all.
void copy_progress(const Recordings& all, std::span<const store::MergePart> parts, store::CaptureWriter& writer) {
    copy_steps(parts, writer);
    std::map<std::string, const store::MergePart*> speakers;
    std::vector<PrintedLine> output;
    for (const store::MergePart& part : parts) {
        for (Mark mark : part.capture->marks()) {
            mark.time += part.start;
            const store::MergePart*& speaker = speakers.try_emplace(mark.label, &part).first->second;
            if (speaker == &part || part.start >= speaker->end) {
                speaker = &part;
                writer.add_mark(mark);
            }
        }
        const std::string name = all[static_cast<std::size_t>(&part - parts.data())]->path.stem().string();
        for (const PrintedLine& line : part.capture->output()) {
            output.push_back({0, line.time + part.start, fmt::format("[{}] {}", name, line.text)});
        }
    }
    std::ranges::stable_sort(output, {}, &PrintedLine::time);
    for (PrintedLine& line : output) {
        line.number = &line - output.data() + 1;
        writer.add_output(line);
    }
}

/// Limits are each host's own, and so are not in the merged capture.
void note_limits(const Recordings& all, std::vector<std::string>& notices) {
    std::optional<analysis::Forecast> nearest;
    std::string warning;
    for (const auto& each : all) {
        const analysis::Diagnosis diagnosis = analysis::make_diagnosis(each->capture, {});
        const std::string where = fmt::format("{}, on {}", each->path.filename().string(), each->run.host);
        if (!diagnosis.findings.empty() && diagnosis.findings.front().kind == analysis::FindingKind::OomKill) {
            notices.push_back(fmt::format("{}: {}", where, wording::text_of(diagnosis.findings.front()).cause));
        }
        if (diagnosis.forecast && (!nearest || diagnosis.forecast->soonest < nearest->soonest)) {
            nearest = diagnosis.forecast;
            warning = fmt::format("The first to run out is {}. {}", where, wording::describe(*nearest));
        }
    }
    notices.insert(notices.end(), nearest ? 1 : 0, warning);
}

std::vector<std::string> notices_of(const Recordings& all, std::span<const store::MergePart> parts) {
    std::vector<std::string> notices;
    std::map<std::string, std::vector<const Recording*>> tellers;
    for (const auto& each : all) {
        for (const std::string& notice : each->capture.notices()) {
            tellers[notice].push_back(each.get());
        }
        if (std::ranges::none_of(all, [&](const auto& other) { return other != each && other->overlaps(*each); })) {
            tellers
                ["Not recorded at the same time as any other capture. Either the clocks differ, or these are separate "
                 "runs, which 'memtide compare' is for."]
                    .push_back(each.get());
        }
        const auto is_double = [&](const auto& other) {
            return other != each && other->overlaps(*each) && !each->ranks.empty() && other->ranks == each->ranks;
        };
        if (std::ranges::any_of(all, is_double)) {
            tellers["Another capture has the same rank at the same time, so these may be of different jobs."].push_back(
                each.get());
        }
        if (each->run.exit.signal || each->run.exit.code > 0) {
            tellers["It " + std::string(each->run.exit.signal ? "was " : "") + analysis::describe_ending(each->run) +
                    "."]
                .push_back(each.get());
        }
        if (!each->run.complete) {
            tellers["Still being recorded, or cut off."].push_back(each.get());
        }
    }
    for (const auto& [text, who] : tellers) {
        const std::string others = who.size() > 1 ? fmt::format(" and {} more", who.size() - 1) : "";
        notices.push_back(who.size() == all.size()
                              ? text
                              : fmt::format("{}{}: {}", who.front()->path.filename().string(), others, text));
    }
    if (std::ranges::any_of(parts, [](const store::MergePart& part) { return !part.renumbered.empty(); })) {
        notices.push_back(
            fmt::format("Some pids occur in several captures. The later ones have a multiple of {} added.",
                        format_count(pid_stride)));
    }
    if (std::ranges::any_of(parts, [&](const store::MergePart& part) { return part.host != parts.front().host; })) {
        note_limits(all, notices);
    }
    return notices;
}

}  // namespace

void merge_captures(std::span<const fs::path> captures, const fs::path& merged, const std::stop_token& stop) {
    const Recordings all = open_all(captures, stop);
    RunInfo run = all.front()->run;
    TimeRange whole = all.front()->span();
    std::set<std::string> hosts;
    for (const auto& each : all) {
        whole = {std::min(whole.from, each->span().from), std::max(whole.to, each->span().to)};
        hosts.insert(each->run.host);
        run.complete = run.complete && each->run.complete;
        run.attached = run.attached || each->run.attached;
        run.detail = each->run.detail == run.detail ? run.detail : Detail::Sampled;
    }
    run.host += hosts.size() > 1 ? fmt::format(" and {} more", hosts.size() - 1) : "";
    run.started_unix_us = whole.from.count();
    run.recordings = static_cast<int>(all.size());

    const std::vector<store::MergePart> parts = place(all, whole);
    store::CaptureWriter writer(merged, run);
    writer.give_up_on(stop);
    store::CaptureMerger(parts, writer).copy_all();
    copy_progress(all, parts, writer);
    for (const std::string& notice : notices_of(all, parts)) {
        writer.put_notice(notice, notice);
    }
    writer.finish(whole.length(), worst_exit(all), run.complete);
}

bool are_one_job(const fs::path& one, const fs::path& other) {
    const Recording first(one);
    const Recording second(other);
    return first.overlaps(second) && !first.ranks.empty() && !second.ranks.empty() &&
           std::ranges::find_first_of(first.ranks, second.ranks) == first.ranks.end();
}

}  // namespace memtide::exchange
