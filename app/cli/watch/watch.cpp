#include "cli/watch/watch.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <charconv>

#include "cli/recording.hpp"
#include "cli/watch/metrics.hpp"
#include "cli/watch/warnings.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "record/clock.hpp"

namespace memtide::cli {

record::WarningRule parse_warning_rule(const std::string& text) {
    if (text == "never") {
        return {.share_used = std::nullopt};
    }
    if (text.ends_with('%')) {
        double percent = 0;
        const char* const end = std::from_chars(text.data(), &text.back(), percent, std::chars_format::fixed).ptr;
        if (trim({end, &text.back()}).empty() && percent > 0 && percent <= 100) {
            return {.share_used = percent / 100};
        }
        throw Error(fmt::format("'{}' is not a percentage above 0 and up to 100: write 80%", elide(text, 40)));
    }
    // A bare 90 is more likely a percentage that has lost its sign.
    const Bytes size = parse_size(text);
    return size.count >= mib
               ? record::WarningRule{.footprint = size}
               : throw Error(fmt::format("'{}' is too small to warn at: write 80% or 12GiB", elide(text, 40)));
}

Watch::Watch(WatchArguments arguments, const std::filesystem::path& capture, std::span<const std::string> environment)
    : arguments_(std::move(arguments)) {
    if (arguments_.on_warning && !arguments_.rule.share_used) {
        throw Error("--on-warning would never run with --warn-at never: leave one of them out");
    }
    if (arguments_.metrics) {
        arguments_.metrics = std::filesystem::absolute(expand_name(*arguments_.metrics, environment));
        check_metrics_file(*arguments_.metrics, capture);
    }
}

record::WatchOptions Watch::options() const {
    if (!arguments_.rule.share_used && !arguments_.metrics) {
        return {};
    }
    return {arguments_.rule, std::bind_front(&Watch::watch, this)};
}

void Watch::watch(record::WatchedRecording& recording) const {
    using namespace std::chrono_literals;
    const record::Clock clock;
    Warnings warnings(recording, arguments_.on_warning);
    std::optional<MetricsFile> metrics;
    if (arguments_.metrics) {
        metrics.emplace(*arguments_.metrics);
    }
    Time metrics_due = 1s;
    // Alerts that came just before the end are still taken.
    for (bool more = true; more;) {
        const auto alert = recording.next_alert(1s);
        more = alert || !recording.ends_within({});
        if (alert) {
            warnings.take(*alert);
            malloc_trim(0);
        } else if (more && metrics && clock.now() >= metrics_due) {
            metrics->update(recording.capture());
            metrics_due = clock.now() + std::clamp<Time>(clock.now() / 10, 500ms, 10s);
            malloc_trim(0);
        }
        warnings.reap_commands();
    }
}

void Watch::finish(const std::filesystem::path& capture) const noexcept {
    if (arguments_.metrics) {
        MetricsFile(*arguments_.metrics).update(capture);
    }
}

}  // namespace memtide::cli
