#include "cli/watch/warnings.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/queries/describe.hpp"
#include "analysis/report.hpp"
#include "cli/commands.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "record/background.hpp"
#include "record/supervisor/launch.hpp"
#include "system/proc/machine.hpp"
#include "wording/finding.hpp"
#include "wording/limits.hpp"
#include "wording/peak.hpp"
#include "wording/report_parts.hpp"

namespace memtide::cli {
namespace {

using namespace std::chrono_literals;
using record::Alert;

/// The cgroup and the RAM limit the same memory.
LimitKind resource_of(LimitKind kind) {
    return std::max(kind, LimitKind::Ram);
}

/// Nothing if the capture cannot be read, as when the job has just removed it. The warning matters more.
std::optional<analysis::Diagnosis> diagnose_so_far(const std::filesystem::path& capture) {
    try {
        return analysis::make_diagnosis(store::CaptureReader(capture), {.filter = {.hidden = hidden_sites()}});
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string headline_of(const Alert& alert) {
    return alert.reason == Alert::Reason::FootprintReached
               ? fmt::format("The job has reached {}.", format_bytes(alert.footprint))
               : wording::describe_use(alert.limit);
}

}  // namespace

void Warnings::take(const Alert& alert) {
    const LimitKind resource = resource_of(alert.limit.kind);
    if (warned_of_.contains(resource)) {
        return;
    }
    if (alert.reason != Alert::Reason::Rising) {
        return warn(alert, headline_of(alert), std::nullopt);
    }
    if (clock_.now() < next_forecast_ || recording_.ends_within({})) {
        return;
    }
    const Time before = record::thread_cpu_time();
    auto diagnosis = diagnose_so_far(recording_.capture());
    next_forecast_ = clock_.now() + 30 * (record::thread_cpu_time() - before);
    const auto forecast =
        diagnosis && diagnosis->verdict == analysis::Verdict::Growing ? diagnosis->forecast : std::nullopt;
    if (forecast && resource_of(forecast->limit.kind) == resource &&
        forecast->from + forecast->soonest < alert.time + record::warning_horizon) {
        warn(alert,
             fmt::format("The job reaches {} {}.", wording::describe(forecast->limit),
                         wording::describe_time_left(*forecast)),
             std::move(diagnosis));
    }
}

void Warnings::warn(const Alert& alert, const std::string& headline, std::optional<analysis::Diagnosis> diagnosis) {
    warned_of_.insert(resource_of(alert.limit.kind));
    recording_.note_warning();
    say("warning: " + headline);
    if (!diagnosis) {
        // The kill may be seconds away, so the user's command does not wait for a slow diagnosis.
        record::Background<std::optional<analysis::Diagnosis>> reading;
        reading.start([capture = recording_.capture()] { return diagnose_so_far(capture); });
        diagnosis = reading.take(1500ms).value_or(std::nullopt);
    }
    std::string text = headline;
    bool has_holder = false;
    for (analysis::Finding& finding : diagnosis ? std::move(diagnosis->findings) : analysis::Findings{}) {
        if (finding.is_growth() || finding.kind == analysis::FindingKind::Filling) {
            finding.forecast = alert.reason == Alert::Reason::Rising ? std::nullopt : finding.forecast;
            const std::string summary = wording::text_of(finding).summary();
            say(summary);
            text += ' ' + summary;
            has_holder = has_holder || finding.holder;
        }
    }
    if (command_) {
        run_command(alert, text);
    }
    if (!has_holder) {
        say_what_is_large(alert);
    }
}

void Warnings::run_command(const Alert& alert, const std::string& text) {
    const bool is_own_size = alert.reason == Alert::Reason::FootprintReached;
    std::vector<std::string> environment = system::own_environment();
    // The job's text reaches the command only here, where no shell reads it as code.
    for (const auto& [name, value] : std::initializer_list<std::pair<std::string, std::string>>{
             {"MEMTIDE_WARNING=", elide(printable(text), 8000)},
             {"MEMTIDE_LIMIT=", std::string(is_own_size ? "footprint" : name_of(alert.limit.kind))},
             {"MEMTIDE_PID=", std::to_string(alert.job.value)},
             {"MEMTIDE_CAPTURE=", recording_.capture()}}) {
        std::erase_if(environment, [&prefix = name](const std::string& entry) { return entry.starts_with(prefix); });
        environment.push_back(name + value);
    }
    try {
        // The job's standard output may be its result, so the command's goes to standard error.
        commands_.insert(record::launch("/bin/sh", std::array<std::string, 3>{"sh", "-c", *command_}, environment,
                                        {.redirections = {{STDOUT_FILENO, STDERR_FILENO}}}));
    } catch (const std::exception& error) {
        say(fmt::format("the --on-warning command could not be started: {}", error.what()));
    }
}

void Warnings::reap_commands() {
    int status = 0;
    for (pid_t child = waitpid(-1, &status, WNOHANG); child > 0; child = waitpid(-1, &status, WNOHANG)) {
        if (commands_.erase(Pid{child}) > 0 && status != 0) {
            say(WIFEXITED(status) ? fmt::format("the --on-warning command exited with {}", WEXITSTATUS(status))
                                  : fmt::format("the --on-warning command died of signal {}", WTERMSIG(status)));
        }
    }
}

void Warnings::say_what_is_large(const Alert& alert) const {
    // The variables have to be read and committed first. If the job ends before that, its summary follows anyway.
    if (recording_.ends_within(2s)) {
        return;
    }
    try {
        const store::CaptureReader capture =
            store::CaptureReader(recording_.capture()).on(alert.gpu ? parse_device("gpu") : Device::host());
        const auto peak = analysis::make_peak(capture, {.filter = {.hidden = hidden_sites()}});
        const wording::TellingParts parts = peak ? wording::telling_parts(*peak, 3) : wording::TellingParts{};
        if (!parts.variables.empty() || !parts.sites.empty()) {
            say(fmt::format("largest at the job's peak so far, of {}:", format_bytes(peak->bytes)));
        }
        for (const analysis::VariableRow& row : parts.variables) {
            say(fmt::format("  {:>10}  {}", wording::size_of(row.variable), elide(row.variable.path(), 160)));
        }
        for (const analysis::Site& site : parts.sites) {
            say(fmt::format("  {:>10}  made at {}", format_bytes(site.sizes.live), analysis::short_place(site.place)));
        }
    } catch (const Error& error) {
        say(error.what());
    }
}

}  // namespace memtide::cli
