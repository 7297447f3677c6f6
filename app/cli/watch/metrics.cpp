#include "cli/watch/metrics.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "analysis/report.hpp"
#include "cli/commands.hpp"
#include "files/draft.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::cli {
namespace {

constexpr std::string_view first_words = "# HELP memtide_";

/// Gauges that all carry the capture's name, so that the files of several jobs can lie side by side.
class Exposition {
public:
    explicit Exposition(const std::string& capture) : capture_(printable(to_utf8(capture))) {
        boost::replace_all(capture_, "\\", "\\\\");
        boost::replace_all(capture_, "\"", "\\\"");
    }

    void begin(std::string_view name, std::string_view help) {
        name_ = name;
        text_ += fmt::format("# HELP memtide_{0} {1}\n# TYPE memtide_{0} gauge\n", name, help);
    }

    /// The labels' values must need no escaping.
    void add(double value, std::initializer_list<std::pair<std::string_view, std::string_view>> labels = {}) {
        text_ += fmt::format("memtide_{}{{capture=\"{}\"", name_, capture_);
        for (const auto& [label, text] : labels) {
            text_ += fmt::format(",{}=\"{}\"", label, text);
        }
        text_ += fmt::format("}} {}\n", value);
    }

    const std::string& text() const { return text_; }

private:
    std::string capture_;
    std::string_view name_;
    std::string text_;
};

std::string_view label_of(Device device) {
    return device.is_gpu ? "gpu" : "host";
}

void add_balances(Exposition& metrics, std::span<const analysis::Balance> balances) {
    metrics.begin("footprint_bytes", "All the memory that the job holds.");
    for (const analysis::Balance& balance : balances) {
        if (balance.footprint) {
            metrics.add(static_cast<double>(balance.footprint->count), {{"device", label_of(balance.device)}});
        }
    }
    metrics.begin("ledger_bytes", "The footprint by category.");
    for (const analysis::Balance& balance : balances) {
        for (const Category category : balance.kinds()) {
            if (const auto bytes = balance.categories[category]) {
                metrics.add(static_cast<double>(bytes->count),
                            {{"device", label_of(balance.device)}, {"category", name_of(category)}});
            }
        }
    }
}

void add_diagnosis(Exposition& metrics, const analysis::Diagnosis& diagnosis, bool has_gpus) {
    using enum analysis::Verdict;
    metrics.begin("verdict", "1 for the present verdict, and 0 for the others.");
    for (const analysis::Verdict verdict : {Growing, Stable, Unclear, TooShort}) {
        metrics.add(verdict == diagnosis.verdict ? 1 : 0, {{"verdict", name_of(verdict)}});
    }
    metrics.begin("growth_bytes_per_second", "The rate of all causes of growth. Absent while there is no verdict.");
    for (const bool on_gpus : {false, true}) {
        if (!diagnosis.is_undecided() && (has_gpus || !on_gpus)) {
            metrics.add(std::round(diagnosis.growth_rates(on_gpus).per_second.value_or(0)),
                        {{"device", on_gpus ? "gpu" : "host"}});
        }
    }
    metrics.begin("time_to_limit_seconds", "The soonest that the growth reaches the nearest limit.");
    if (const auto& forecast = diagnosis.forecast) {
        const Time left = forecast->from + forecast->soonest - diagnosis.run.duration;
        metrics.add(std::round(to_seconds(std::max(left, Time{}))), {{"limit", name_of(forecast->limit.kind)}});
    }
}

std::string metrics_of(const store::CaptureReader& capture, const std::string& name,
                       const analysis::Diagnosis& diagnosis) {
    const RunInfo run = capture.run();
    std::vector balances{analysis::balance_at(analysis::Scope(capture), run.duration)};
    if (!capture.gpus().empty()) {
        const store::CaptureReader gpus = capture.on(parse_device("gpu"));
        balances.push_back(analysis::balance_at(analysis::Scope(gpus), run.duration));
    }
    Exposition metrics(name);
    metrics.begin("recording", "1 while the job is being recorded, and 0 afterwards.");
    metrics.add(run.complete ? 0 : 1);
    add_balances(metrics, balances);
    add_diagnosis(metrics, diagnosis, balances.size() > 1);
    metrics.begin("room_bytes", "What is left of the cgroup's limit or of the RAM, whichever is less.");
    if (const auto limit = analysis::memory_limit(capture, run.duration)) {
        metrics.add(static_cast<double>(limit->room), {{"limit", name_of(limit->kind)}});
    }
    return metrics.text();
}

void check_contents(const std::filesystem::path& file) {
    if (const std::string start = system::read_text(file, first_words.size()).value_or("");
        !start.empty() && !start.starts_with(first_words)) {
        throw Error(file.string() + " holds something other than memtide's metrics: give --metrics another name");
    }
}

}  // namespace

void check_metrics_file(const std::filesystem::path& file, const std::filesystem::path& capture) {
    if (weakly_canonical(file) == weakly_canonical(absolute(capture))) {
        throw Error(file.string() + " is the capture: give --metrics another name");
    }
    const files::Draft trial(file, true);
    check_contents(file);
}

void MetricsFile::update(const std::filesystem::path& capture) noexcept {
    try {
        const store::CaptureReader reader(capture);
        if (clock_.now() >= diagnosis_due_) {
            const Time before = record::thread_cpu_time();
            diagnosis_ = analysis::make_diagnosis(reader, {.filter = {.hidden = hidden_sites()}});
            diagnosis_due_ = clock_.now() + 100 * (record::thread_cpu_time() - before);
        }
        diagnosis_.run = reader.run();
        check_contents(file_);
        files::Draft draft(file_, true);
        draft.write(metrics_of(reader, capture.filename(), diagnosis_));
        // The collector runs as another user, and the file holds no text of the job's.
        const mode_t mask = umask(0);
        umask(mask);
        chmod(draft.path().c_str(), 0644U & ~mask);
        draft.publish();
    } catch (const std::exception& error) {
        if (!std::exchange(has_failed_, true)) {
            say(fmt::format("the metrics could not be updated: {}", error.what()));
        }
    }
}

}  // namespace memtide::cli
