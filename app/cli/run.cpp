#include "cli/recording.hpp"
#include "record/supervisor/launch.hpp"
#include "record/supervisor/supervisor.hpp"

namespace memtide::cli {

int run(const RunArguments& arguments) {
    if (arguments.command.empty()) {
        throw Error("name the command to record, as in: memtide run -- python train.py");
    }
    const auto pattern = [](const char* option, const std::optional<std::string>& expression) {
        return expression ? std::optional(record::Pattern(option, *expression)) : std::nullopt;
    };
    const record::RunOptions options{.command = arguments.command,
                                     .capture = capture_path(arguments.output, arguments.command),
                                     .replace = arguments.output.force,
                                     .detail = arguments.no_stacks ? Detail::Counters
                                               : arguments.exact   ? Detail::Exact
                                                                   : Detail::Sampled,
                                     .store_source = !arguments.no_source,
                                     .keep_output = arguments.keep_output,
                                     .patterns = {pattern("--step", arguments.step), pattern("--mark", arguments.mark)},
                                     .probe_folder = probe_folder()};
    try {
        const record::RunOutcome outcome = record::supervise(options);
        if (outcome.recording_failure) {
            say("the capture is cut short: " + *outcome.recording_failure);
        }
        print_summary(options.capture);
        return outcome.exit_code;
    } catch (const record::LaunchError& error) {
        say(error.what());
        return error.exit_code;
    }
}

}  // namespace memtide::cli
