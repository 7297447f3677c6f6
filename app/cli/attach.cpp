#include "record/attach.hpp"

#include <fmt/ranges.h>

#include <iterator>
#include <sstream>

#include "analysis/queries/describe.hpp"
#include "cli/recording.hpp"
#include "model/text.hpp"
#include "secrets/masking.hpp"
#include "system/proc/proc.hpp"

namespace memtide::cli {

int attach(const AttachArguments& arguments) {
    const std::string command = record::command_of(arguments.pid);
    std::istringstream line(command);
    std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
    words.resize(std::max<std::size_t>(words.size(), 1));

    const record::AttachOptions options{
        .pid = arguments.pid,
        .capture = capture_path(arguments.output, words, system::Proc().environment(arguments.pid)),
        .if_exists = arguments.output.if_exists(),
        .duration = arguments.duration,
        .omissions = arguments.omissions,
        .own_packages = fmt::format("{}", fmt::join(arguments.own_packages, " ")),
        .probe_folder = arguments.inject ? std::optional(probe_folder()) : std::nullopt,
        .tell = say};
    const std::filesystem::path written = record::attach(options, [&](const std::filesystem::path& capture) {
        say(fmt::format("recording {} ({}) to {}; Ctrl-C stops the recording, not the job", arguments.pid.value,
                        elide(analysis::short_command(secrets::mask_command(command)), 60), capture.string()));
    });
    print_summary(as_asked_for(written, options.capture));
    return 0;
}

}  // namespace memtide::cli
