#include <fmt/ranges.h>

#include "cli/recording.hpp"
#include "cli/watch/watch.hpp"
#include "record/supervisor/launch.hpp"
#include "record/supervisor/supervisor.hpp"
#include "system/proc/machine.hpp"

namespace memtide::cli {

int run(const RunArguments& arguments) {
    if (arguments.command.empty()) {
        throw Error("name the command to record, as in: memtide run -- python train.py");
    }
    const auto pattern = [](const char* option, const std::optional<std::string>& expression) {
        return expression ? std::optional(record::Pattern(option, *expression)) : std::nullopt;
    };
    const auto capture = capture_path(arguments.output, arguments.command, system::own_environment());
    const Watch watch(arguments.watch, capture, system::own_environment());
    const record::RunOptions options{
        .command = arguments.command,
        .capture = capture,
        .if_exists = arguments.output.if_exists(),
        .detail = arguments.no_stacks ? Detail::Counters
                  : arguments.exact   ? Detail::Exact
                                      : Detail::Sampled,
        .omissions = arguments.omissions,
        .own_packages = fmt::format("{}", fmt::join(arguments.own_packages, " ")),
        .keep_output = arguments.keep_output,
        .patterns = {pattern("--step", arguments.step), pattern("--mark", arguments.mark)},
        .watch = watch.options(),
        .probe_folder = probe_folder(),
        .report_failure = [](const std::string& reason) { say("the capture is cut short: " + reason); }};
    try {
        const record::RunResult result = record::supervise(options);
        watch.finish(result.capture);
        print_summary(as_asked_for(result.capture, options.capture));
        return record::end_as_job_did(result.exit);
    } catch (const record::LaunchError& error) {
        say(error.what());
        return error.exit_code;
    }
}

}  // namespace memtide::cli
