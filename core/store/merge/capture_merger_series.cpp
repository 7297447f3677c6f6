#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "store/merge/capture_merger.hpp"
#include "store/tables.hpp"

namespace memtide::store {
namespace {

/// One part's totals, each stretch at the finest level that still holds it.
std::vector<Sample> read_totals(const Database& database, std::span<const MetricInfo> metrics, Time start) {
    const MetricInfo& first = metrics.front();
    const int format = format_of(database);
    std::string columns = sql_of(first.metric, format, "_max");
    for (const MetricInfo& metric : metrics) {
        columns += ", " + sql_of(metric.metric, format);
    }
    std::vector<Sample> samples;
    for (Query row = database.query(fmt::format(
             "SELECT time_us, {} FROM {}_samples AS s LEFT JOIN levels AS finer ON finer.level = s.level - 1 "
             "WHERE image = 0 AND (s.level = 0 OR time_us < finer.kept_from_us) ORDER BY time_us",
             columns, name_of(first.family)));
         row.next();) {
        Sample& sample = samples.emplace_back(
            Sample{.family = first.family, .time = row.get<Time>(0) + start, .spike = row.maybe<std::int64_t>(1)});
        int column = 2;
        for (const MetricInfo& metric : metrics) {
            sample.set(metric.metric, row.maybe<std::int64_t>(column++));
        }
    }
    return samples;
}

/// A part's ledger between two of its surveys. It goes by the footprint, which is read more often, and not by time,
/// since memory comes and goes in leaps.
void add_estimate(Sample& sum, std::span<const Sample> surveys, std::span<const Sample> polls) {
    const auto next = std::ranges::upper_bound(surveys, sum.time, {}, &Sample::time);
    const auto poll = std::ranges::upper_bound(polls, sum.time, {}, &Sample::time);
    const Sample nothing{.family = Family::Ledger};
    const Sample& before = next == surveys.begin() ? nothing : next[-1];
    const Sample& after = next == surveys.end() ? nothing : *next;
    const auto value = [](const Sample& sample, std::size_t slot) {
        return static_cast<double>(sample.values[slot].value_or(0));
    };
    const double change = value(after, 0) - value(before, 0);
    const bool is_exact = before.time == sum.time || change == 0 || poll == polls.begin();
    const double along = is_exact ? 0 : std::clamp((value(poll[-1], 0) - value(before, 0)) / change, 0.0, 1.0);
    for (std::size_t slot = 0; slot < sum.values.size(); ++slot) {
        if (before.values[slot] || after.values[slot]) {
            sum.values[slot] =
                sum.values[slot].value_or(0) + std::llround(std::lerp(value(before, slot), value(after, slot), along));
        }
    }
}

}  // namespace

void CaptureMerger::add_up_ledgers() {
    struct Surveyed {
        TimeRange life;
        std::vector<Sample> surveys;
        std::vector<Sample> polls;
    };
    std::vector<Surveyed> all;
    std::set<Time> times;
    for (const Part& part : parts_) {
        Surveyed own{{part.start, part.end},
                     read_totals(part.database(), metrics_of(Family::Ledger), part.start),
                     read_totals(part.database(), metrics_of(Family::Tree).first(1), part.start)};
        // The first part that is running sets the pace.
        for (const Sample& survey : own.surveys) {
            const auto is_running = [&](const Surveyed& other) {
                return !other.surveys.empty() && survey.time >= other.life.from &&
                       survey.time <= other.surveys.back().time;
            };
            if (std::ranges::none_of(all, is_running)) {
                times.insert(survey.time);
            }
        }
        all.push_back(std::move(own));
    }
    for (const Time time : times) {
        Sample sum{.family = Family::Ledger, .time = time};
        for (const Surveyed& part : all) {
            if (time >= part.life.from && time <= part.life.to) {
                add_estimate(sum, part.surveys, part.polls);
            }
        }
        std::int64_t rest = sum.get(Metric::Footprint).value_or(0);
        for (const Category category : host_categories) {
            rest -= sum.get(metric_of(category)).value_or(0);
        }
        // Rounding is not to keep the categories from adding up.
        sum.set(Metric::Unexplained, sum.get(Metric::Unexplained).value_or(0) + rest);
        writer_.add_sample(sum);
    }
}

void CaptureMerger::add_up(std::span<const MetricInfo> metrics) {
    const Family family = metrics.front().family;
    std::vector<std::pair<Sample, std::size_t>> readings;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
        const Part& part = parts_[index];
        for (const Sample& sample : read_totals(part.database(), metrics, part.start)) {
            readings.emplace_back(sample, index);
        }
        // A count of kills stands for good.
        if (part.end < end_ && family != Family::Machine) {
            readings.emplace_back(Sample{.family = family, .time = part.end + Time{1}}, index);
        }
    }
    std::ranges::stable_sort(readings, {}, [](const auto& reading) { return reading.first.time; });

    Sample sum{.family = family};
    std::vector<Sample> latest(parts_.size());
    for (auto reading = readings.begin(); reading != readings.end(); ++reading) {
        const auto& [sample, part] = *reading;
        for (std::size_t slot = 0; slot < sum.values.size(); ++slot) {
            if (const auto now = sample.values[slot], before = latest[part].values[slot]; now || before) {
                sum.values[slot] = sum.values[slot].value_or(0) + now.value_or(0) - before.value_or(0);
            }
        }
        if (sample.spike && sample.values[0]) {
            sum.spike = std::max(sum.spike, std::optional(*sum.values[0] - *sample.values[0] + *sample.spike));
        }
        latest[part] = sample;
        if (reading + 1 == readings.end() || reading[1].first.time > sample.time) {
            sum.time = sample.time;
            writer_.add_sample(sum);
            sum.spike.reset();
        }
    }
}

void CaptureMerger::copy_series() {
    add_up(metrics_of(Family::Tree));
    add_up_ledgers();
    if (several_hosts_) {
        // Room on one host is of no use on another, so a sum of limits would mislead.
        add_up({&info_of(Metric::CgroupOomKills), 1});
    } else {
        copy_table(*std::ranges::max_element(parts_, {}, &Part::end), tables().samples_of(Family::Machine));
    }
    for (const Part& part : parts_) {
        for (const Family family : {Family::Process, Family::Pss, Family::Gpu, Family::GpuProcess, Family::Ledger}) {
            copy_table(part, tables().samples_of(family), "WHERE image != 0 OR gpu != 0");
        }
        // A level is whole only from where every part still has it.
        for (Query row = part.database().query("SELECT kept_from_us, level FROM levels WHERE kept_from_us > 0");
             row.next();) {
            database_.run("UPDATE levels SET kept_from_us = max(kept_from_us, ?) WHERE level = ?",
                          row.get<Time>(0) + part.start, row.integer(1));
        }
    }
    writer_.series_.close_all();
    for (const Family family : all_families) {
        database_.run(
            fmt::format("DELETE FROM {0}_samples WHERE time_us < (SELECT kept_from_us FROM levels WHERE levels.level = "
                        "{0}_samples.level)",
                        name_of(family)));
    }
}

}  // namespace memtide::store
