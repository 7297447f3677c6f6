#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/commands.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

// CLI11 is slow to compile, so every command's arguments are declared here.

namespace memtide::cli {
namespace {

constexpr const char* no_command = "name a command first: run, attach, report, compare or open (see 'memtide --help')";
constexpr int usage_failure = 2;
/// `run` leaves the lower codes to the job.
constexpr int run_failure = 125;

void add_output(CLI::App& command, OutputArguments& output) {
    command.add_option("-o,--output", output.file, "The capture to write (default: NAME-DATE-TIME.memtide)")
        ->type_name("FILE");
    command.add_flag("--force", output.force, "Replace the capture if it exists");
}

template <class Arguments>
void add_omissions(CLI::App& command, Arguments& arguments) {
    command.add_flag("--no-holders", arguments.no_holders, "Do not look for the Python containers that grow");
    command.add_flag("--no-source", arguments.no_source, "Leave source lines out of the capture");
}

CLI::Option* add_time(CLI::App& command, const std::string& name, std::optional<Time>& time, const std::string& help) {
    return command
        .add_option_function<std::string>(
            name, [&time](const std::string& text) { time = parse_time(text); }, help)
        ->type_name("TIME");
}

/// In decimal, whatever zeros it starts with.
template <class Store>
CLI::Option* add_count(CLI::App& command, const std::string& name, Store store, const std::string& help) {
    const auto parse = [name, store](const std::string& text) {
        int number = 0;
        const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (failure != std::errc{} || end != text.data() + text.size() || number < 1) {
            throw CLI::ValidationError(name, "'" + elide(text, 40) + "' is not a whole number above 0");
        }
        store(number);
    };
    return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

template <class Target, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Target& target,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::string names;
    for (const auto& choice : choices) {
        names += (names.empty() ? "" : "|") + choice.first;
    }
    const auto parse = [=, &target](const std::string& text) {
        const auto found = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
        if (found == choices.end()) {
            throw CLI::ValidationError(name, "'" + elide(text, 40) + "' is not one of " + names);
        }
        target = found->second;
    };
    return command.add_option_function<std::string>(name, parse, help)->type_name(names);
}

void add_site_options(CLI::App& command, std::size_t& top, analysis::SiteFilter& filter, bool& show_hidden) {
    add_count(
        command, "--top", [&top](int number) { top = static_cast<std::size_t>(number); },
        "How many sites (default: 10)");
    command.add_option("--filter", filter.text, "Only stacks with this text in a function, a path or a source line");
    command.add_flag("--show-hidden", show_hidden, "Also the sites that were hidden in the window");
}

CLI::App* declare(CLI::App& app, RunArguments& arguments) {
    CLI::App* command = app.add_subcommand("run", "Start a command and record its whole process tree");
    add_output(*command, arguments.output);
    CLI::Option* exact =
        command->add_flag("--exact", arguments.exact, "Record every block instead of a sample; much slower");
    command->add_flag("--no-stacks", arguments.no_stacks, "Record counters only, and load nothing into the job")
        ->excludes(exact);
    add_omissions(*command, arguments);
    command->add_flag("--keep-output", arguments.keep_output, "Store the job's output, to read beside the timeline");
    const auto add_pattern = [&](const char* name, std::optional<std::string>& pattern, const char* help) {
        command->add_option_function<std::string>(
                   name, [&pattern](const std::string& text) { pattern = text; }, help)
            ->type_name("REGEX");
    };
    add_pattern("--step", arguments.step,
                "Each line of output that matches is a step; a captured number is its number");
    add_pattern("--mark", arguments.mark, "Each line of output that matches is a mark, such as the start of an epoch");
    command->footer("The command follows the options:  memtide run -o train.memtide -- python train.py");
    return command;
}

CLI::App* declare(CLI::App& app, AttachArguments& arguments) {
    CLI::App* command = app.add_subcommand("attach", "Record a process tree that is already running");
    add_count(*command, "PID", [&](int number) { arguments.pid = Pid{number}; }, "The tree's root")->required();
    add_output(*command, arguments.output);
    add_time(*command, "--duration", arguments.duration,
             "Stop after this long (default: at Ctrl-C, or when the job ends)");
    command->add_flag("--inject", arguments.inject,
                      "Load the probe into each process, for stacks from now on (default: only read)");
    add_omissions(*command, arguments);
    return command;
}

CLI::App* declare(CLI::App& app, ReportArguments& arguments) {
    using analysis::GroupBy;
    using analysis::SortBy;
    analysis::ReportRequest& request = arguments.request;
    CLI::App* command =
        app.add_subcommand("report", "Say why memory grows, where every byte is, and which lines hold it");
    command->add_option("FILE", arguments.file, "The capture")->required();
    command->add_flag("--json", arguments.json, "Print JSON");
    CLI::Option* from = add_time(*command, "--from", request.from, "Start of the range (default: the end of warm-up)");
    CLI::Option* to = add_time(*command, "--to", request.to, "End of the range (default: just before tear-down)");
    const auto at = [&](const std::string& text) {
        request.at_peak = text == "peak";
        request.at_end = text == "end";
        request.from = request.to = request.at_peak || request.at_end ? std::nullopt : std::optional(parse_time(text));
    };
    command->add_option_function<std::string>("--at", at, "One moment instead of a range")
        ->type_name("TIME|peak|end")
        ->excludes(from, to);
    add_count(*command, "--pid", [&](int number) { request.pids = {Pid{number}}; }, "Only this process");
    add_site_options(*command, request.top, request.filter, arguments.show_hidden);
    add_choice<std::optional<SortBy>, SortBy>(
        *command, "--sort", request.sort_by,
        {{"growth", SortBy::Growth}, {"live", SortBy::Live}, {"peak", SortBy::Peak}, {"allocated", SortBy::Allocated}},
        "The order (default: growth, or live for a moment)");
    add_choice<GroupBy, GroupBy>(*command, "--group-by", request.group_by,
                                 {{"line", GroupBy::Line},
                                  {"function", GroupBy::Function},
                                  {"file", GroupBy::File},
                                  {"library", GroupBy::Library},
                                  {"stack", GroupBy::Stack}},
                                 "What makes a row (default: line)");
    command->footer("Times count from the start of the recording: 90, 1.5s, 250ms, 2min, 1h30m or 1:30:00.");
    return command;
}

CLI::App* declare(CLI::App& app, CompareArguments& arguments) {
    using analysis::GroupBy;
    analysis::CompareRequest& request = arguments.request;
    CLI::App* command = app.add_subcommand("compare", "Say what changed between two runs");
    command->add_option("BEFORE", arguments.before, "The earlier capture")->required();
    command->add_option("AFTER", arguments.after, "The later capture")->required();
    command->add_flag("--json", arguments.json, "Print JSON");
    const auto at = [&](const std::string& text) {
        request.at_peak = text == "peak";
        request.before_at = request.after_at = request.at_peak || text == "end" ? Time::max() : parse_time(text);
    };
    command->add_option_function<std::string>("--at", at, "The moment compared (default: just before tear-down)")
        ->type_name("TIME|peak|end");
    add_site_options(*command, request.top, request.filter, arguments.show_hidden);
    add_choice<GroupBy, GroupBy>(*command, "--group-by", request.group_by,
                                 {{"line", GroupBy::Line},
                                  {"function", GroupBy::Function},
                                  {"file", GroupBy::File},
                                  {"library", GroupBy::Library}},
                                 "What makes a row (default: line)");
    return command;
}

CLI::App* declare(CLI::App& app, ControlArguments& arguments) {
    using record::Order;
    CLI::App* command = app.add_subcommand("control", "Mark, snapshot or stop a recording from outside");
    command->add_option("FILE", arguments.file, "The capture that is being recorded")->required();
    add_choice<Order, Order>(*command, "ORDER", arguments.order,
                             {{"mark", Order::Mark},
                              {"snapshot", Order::Snapshot},
                              {"stop", Order::StopRecording},
                              {"end-job", Order::EndJob},
                              {"kill-job", Order::KillJob}},
                             "'stop' ends the recording and leaves the job running")
        ->required();
    command->add_option("LABEL", arguments.label, "Of a mark");
    return command;
}

CLI::App* declare(CLI::App& app, OpenArguments& arguments) {
    CLI::App* command = app.add_subcommand("open", "Show a capture in a window, or two side by side");
    command->add_option("FILE", arguments.files, "The capture, which may still be growing; or before and after")
        ->expected(0, 2);
    command->add_option("--screenshot", arguments.screenshot, "Save the filled window and exit")->type_name("PNG");
    return command;
}

/// Moves the job's command out of `words`, so that none of it can be taken for memtide's own.
std::vector<std::string> take_command(std::vector<std::string>& words) {
    auto end = words.begin() + 1;
    while (end != words.end() && *end != "--" && end->starts_with('-')) {
        const bool takes_file = *end == "-o" || *end == "--output";
        const bool has_value = (takes_file || *end == "--step" || *end == "--mark") && end + 1 != words.end();
        if (has_value && end[1] == "--") {
            throw Error(*end + (takes_file ? " needs the name of a file" : " needs a regular expression"));
        }
        end += has_value ? 2 : 1;
    }
    std::vector<std::string> command(end != words.end() && *end == "--" ? end + 1 : end, words.end());
    words.erase(end, words.end());
    return command;
}

int dispatch(std::vector<std::string> words) {
    CLI::App app("Find out why a job's memory grows.", "memtide");
    app.set_version_flag("--version", "memtide " MEMTIDE_VERSION);
    app.require_subcommand(0, 1);
    RunArguments run_arguments;
    AttachArguments attach_arguments;
    ReportArguments report_arguments;
    CompareArguments compare_arguments;
    ControlArguments control_arguments;
    OpenArguments open_arguments;
    const CLI::App* run_command = declare(app, run_arguments);
    const CLI::App* attach_command = declare(app, attach_arguments);
    CLI::App* mark_command = app.add_subcommand("mark", "Put a mark on the timeline, from inside a recorded job");
    std::vector<std::string> label;
    mark_command->add_option("LABEL", label, "Such as \"epoch 1\"");
    const CLI::App* control_command = declare(app, control_arguments);
    CLI::App* ps_command =
        app.add_subcommand("ps", "List the running processes, largest first, to find one to attach to");
    const CLI::Option* ps_json = ps_command->add_flag("--json")->description("Print JSON");
    const CLI::App* report_command = declare(app, report_arguments);
    const CLI::App* compare_command = declare(app, compare_arguments);
    const CLI::App* open_command = declare(app, open_arguments);

    if (!words.empty() && words.front() == "help") {
        words.erase(words.begin());
        words.emplace_back("--help");
    }
    const auto is_named = [&](const CLI::App* command) { return command->get_name() == words.front(); };
    if (words.empty() || (!words.front().starts_with('-') && app.get_subcommands(is_named).empty())) {
        throw Error(no_command);
    }
    if (words.front() == "run") {
        run_arguments.command = take_command(words);
    }
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const auto chosen = app.get_subcommands();
        throw Error(std::string(error.what()) + " (see 'memtide " +
                    (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help')");
    }
    if (run_command->parsed()) {
        return run(run_arguments);
    }
    if (attach_command->parsed()) {
        return attach(attach_arguments);
    }
    if (mark_command->parsed()) {
        return mark(label);
    }
    if (report_command->parsed()) {
        return report(report_arguments);
    }
    if (compare_command->parsed()) {
        return compare(compare_arguments);
    }
    if (control_command->parsed()) {
        return control(control_arguments);
    }
    if (ps_command->parsed()) {
        return ps(ps_json->count() > 0);
    }
    if (!open_command->parsed()) {
        throw Error(no_command);
    }
    return open(open_arguments);
}

}  // namespace

}  // namespace memtide::cli

int main(int count, char** arguments) {
    using namespace memtide::cli;
    try {
        return dispatch({arguments + 1, arguments + count});
    } catch (const std::exception& error) {
        say(error.what());
        return count > 1 && std::string_view(arguments[1]) == "run" ? run_failure : usage_failure;
    }
}
