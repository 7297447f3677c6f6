#include "record/attach.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <sstream>

#include "analysis/queries/describe.hpp"
#include "cli/recording.hpp"
#include "cli/watch/watch.hpp"
#include "model/text.hpp"
#include "record/module_link.hpp"
#include "secrets/masking.hpp"
#include "system/proc/proc.hpp"

namespace memtide::cli {
namespace {

record::AttachOptions options_for(const AttachArguments& arguments) {
    std::istringstream line(record::command_of(arguments.pid));
    std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
    words.resize(std::max<std::size_t>(words.size(), 1));
    return {.pid = arguments.pid,
            .capture = capture_path(arguments.output, words, system::Proc().environment(arguments.pid)),
            .if_exists = arguments.output.if_exists(),
            .duration = arguments.duration,
            .omissions = arguments.omissions,
            .own_packages = fmt::format("{}", fmt::join(arguments.own_packages, " ")),
            .probe_folder = arguments.inject ? std::optional(probe_folder()) : std::nullopt,
            .tell = say};
}

/// The job has started this process, and gives its own standard error as our standard output.
int record_for_module(const AttachArguments& arguments, int descriptor) {
    record::ModuleLink link(
        system::Descriptor{descriptor},
        static_cast<std::uint64_t>(arguments.interval.value_or(Bytes{wire::default_interval}).count));
    try {
        // As a child of the job, the recorder would show in its wait() and in its count of children.
        const pid_t child = dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ? -1 : fork();
        if (child < 0) {
            system::fail_with_errno("cannot start the recorder");
        }
        if (child > 0) {
            _exit(0);
        }
        std::signal(SIGPIPE, SIG_IGN);
        record::AttachOptions options = options_for(arguments);
        const Watch watch(arguments.watch, options.capture, system::Proc().environment(arguments.pid));
        options.watch = watch.options();
        options.module = &link;
        options.tell = [](const std::string& /*text*/) {};
        const std::filesystem::path written = record::attach(options, [](const std::filesystem::path& /*path*/) {});
        watch.finish(written);
        link.answer(written);
    } catch (const std::exception& error) {
        link.refuse(error.what());
    }
    return 0;
}

}  // namespace

int attach(const AttachArguments& arguments) {
    if (arguments.link) {
        return record_for_module(arguments, *arguments.link);
    }
    const std::string command = record::command_of(arguments.pid);
    record::AttachOptions options = options_for(arguments);
    const Watch watch(arguments.watch, options.capture, system::Proc().environment(arguments.pid));
    options.watch = watch.options();
    const std::filesystem::path written = record::attach(options, [&](const std::filesystem::path& capture) {
        say(fmt::format("recording {} ({}) to {}; Ctrl-C stops the recording, not the job", arguments.pid.value,
                        elide(analysis::short_command(secrets::mask_command(command)), 60), capture.string()));
    });
    watch.finish(written);
    print_summary(as_asked_for(written, options.capture));
    return 0;
}

}  // namespace memtide::cli
