#include "cli/commands.hpp"
#include "cli/option_kinds.hpp"
#include "cli/watch/watch.hpp"
#include "exchange/reading/numbers.hpp"
#include "model/error.hpp"

// CLI11 is slow to compile, so every command's arguments are declared here.

namespace memtide::cli {
namespace {

constexpr const char* no_command =
    "name a command first: run, attach, top, report, compare, check, import, export or open (see 'memtide --help')";
constexpr int usage_failure = 2;
/// `run` leaves the lower codes to the job.
constexpr int run_failure = 125;

CLI::Option* add_output(CLI::App& command, OutputArguments& output,
                        const char* help =
                            "The capture to write; %h is the host, %r the rank, %p the pid, %t the time (default: "
                            "NAME-DATE-TIME.memtide)") {
    CLI::Option* option = command.add_option("-o,--output", output.file, help)->type_name("FILE");
    command.add_flag("--force", output.force, "Replace that file if it exists");
    return option;
}

void add_keep_secrets(CLI::App& command, bool& masks) {
    command.add_flag_callback("--keep-secrets", [&masks] { masks = false; }, "Store passwords and tokens as they are");
}

void add_omissions(CLI::App& command, record::Omissions& omissions) {
    command.add_flag("--no-holders", omissions.holders, "Do not look for the Python containers that grow");
    command.add_flag("--no-loops", omissions.loops, "Do not look for loops, phases and the roles of processes");
    command.add_flag("--no-source", omissions.source, "Leave source lines out of the capture");
    add_keep_secrets(command, omissions.secrets);
}

void add_own_packages(CLI::App& command, std::vector<std::string>& packages) {
    command.add_option("--own", packages, "Count this installed package as your code; may be given again")
        ->type_name("PACKAGE")
        ->allow_extra_args(false);
}

void add_watch(CLI::App& command, WatchArguments& watch) {
    add_parsed(command, "--warn-at", watch.rule, parse_warning_rule, "PERCENT|SIZE|never",
               "Warn when a limit is this full, or the job this large (default: 90%)");
    add_text(command, "--on-warning", watch.on_warning, "SCRIPT",
             "A shell command to run at a warning; $MEMTIDE_PID is the job");
    add_text(command, "--metrics", watch.metrics, "FILE",
             "Keep the ledger and the rate of growth there, for Prometheus");
}

void add_device(CLI::App& command, std::optional<Device>& device) {
    add_parsed(command, "--device", device, parse_device, "gpu|gpu:N",
               "The memory of all GPUs or of one, instead of the host's");
}

void add_site_options(CLI::App& command, std::size_t& top, analysis::SiteFilter& filter, bool& show_hidden,
                      const char* top_help = "How many sites (default: 10)") {
    add_count(command, "--top", [&top](int number) { top = static_cast<std::size_t>(number); }, top_help);
    command.add_option("--filter", filter.text, "Only stacks with this text in a function, a path or a source line");
    command.add_flag("--show-hidden", show_hidden, "Also the sites that were hidden in the window");
}

CLI::App* declare(CLI::App& app, RunArguments& arguments) {
    CLI::App* command = app.add_subcommand("run", "Start a command and record its whole process tree");
    add_output(*command, arguments.output);
    CLI::Option* exact =
        command->add_flag("--exact", arguments.exact, "Record every block instead of a sample; much slower");
    command->add_flag("--no-stacks", arguments.no_stacks, "Do not load the probe: record totals, but no stacks")
        ->excludes(exact);
    add_omissions(*command, arguments.omissions);
    add_own_packages(*command, arguments.own_packages);
    command->add_flag("--keep-output", arguments.keep_output, "Store the job's output, to read beside the timeline");
    add_text(*command, "--step", arguments.step, "REGEX",
             "Each line of output that matches is a step; a captured number is its number");
    add_text(*command, "--mark", arguments.mark, "REGEX",
             "Each line of output that matches is a mark, such as the start of an epoch");
    add_watch(*command, arguments.watch);
    command->footer("The command follows the options:  memtide run -o train.memtide -- python train.py");
    return command;
}

CLI::App* declare(CLI::App& app, AttachArguments& arguments) {
    CLI::App* command = app.add_subcommand("attach", "Record a process tree that is already running");
    add_count(
        *command, "PID", [&](int number) { arguments.pid = Pid{number}; },
        "The process to record, with its descendants")
        ->required();
    add_output(*command, arguments.output);
    add_time(*command, "--duration", arguments.duration,
             "Stop after this long (default: at Ctrl-C, or when the job ends)");
    command->add_flag("--inject", arguments.inject,
                      "Load the probe into each process, for stacks from now on (default: only read)");
    add_omissions(*command, arguments.omissions);
    add_own_packages(*command, arguments.own_packages);
    add_watch(*command, arguments.watch);
    add_count(*command, "--link", [&](int number) { arguments.link = number; }, "")->group("");
    add_parsed(*command, "--interval", arguments.interval, parse_size, "SIZE", "")->group("");
    return command;
}

CLI::App* declare(CLI::App& app, TopArguments& arguments) {
    CLI::App* command = app.add_subcommand("top", "List what is in a running Python job's memory now, by variable");
    add_count(
        *command, "PID", [&](int number) { arguments.pid = Pid{number}; }, "The job, or a notebook's kernel")
        ->required();
    add_count(
        *command, "--top", [&](int number) { arguments.top = static_cast<std::size_t>(number); },
        "How many variables of each process (default: 20)");
    add_own_packages(*command, arguments.own_packages);
    command->add_flag("--json", arguments.json, "Print JSON");
    command->footer("It only reads, and the job does not pause. 'memtide ps' lists the processes.");
    return command;
}

constexpr const char* captures_help = "One capture, or one for each rank or node of a job";

void add_selection(CLI::App& command, Selection& selection, const char* top_help, const char* sort_help) {
    using analysis::GroupBy;
    using analysis::SortBy;
    analysis::ReportRequest& request = selection.request;
    command.add_option("FILE", selection.files, captures_help)->required();
    CLI::Option* from =
        add_text(command, "--from", selection.from, "TIME|NAME", "Start of the range (default: the end of warm-up)");
    CLI::Option* to =
        add_text(command, "--to", selection.to, "TIME|NAME", "End of the range (default: just before tear-down)");
    add_text(command, "--at", selection.at, "TIME|NAME|peak|end", "One moment instead of a range")->excludes(from, to);
    CLI::Option* pid =
        add_count(command, "--pid", [&](int number) { request.pids = {Pid{number}}; }, "Only this process");
    CLI::Option* rank =
        add_count(
            command, "--rank", [&](int number) { selection.rank = number; }, "Only this rank and its workers", 0)
            ->excludes(pid);
    add_text(command, "--role", selection.role, "ROLE", "Only these processes, such as main or loader_worker")
        ->excludes(pid, rank);
    add_device(command, selection.device);
    add_own_packages(command, selection.own_packages);
    add_site_options(command, request.top, request.filter, selection.show_hidden, top_help);
    add_choice<std::optional<SortBy>, SortBy>(
        command, "--sort", request.sort_by,
        {{"growth", SortBy::Growth}, {"live", SortBy::Live}, {"peak", SortBy::Peak}, {"allocated", SortBy::Allocated}},
        sort_help);
    add_choice<GroupBy, GroupBy>(command, "--group-by", request.group_by,
                                 {{"line", GroupBy::Line},
                                  {"function", GroupBy::Function},
                                  {"file", GroupBy::File},
                                  {"library", GroupBy::Library},
                                  {"stack", GroupBy::Stack}},
                                 "What makes a row (default: line)");
    command.footer(
        "Times count from the start of the recording: 90, 1.5s, 250ms, 2min, 1h30m or 1:30:00.\n"
        "A name is that of a mark or a phase, or 'epoch 3' or 'step 500'.");
}

CLI::App* declare(CLI::App& app, ReportArguments& arguments) {
    CLI::App* command =
        app.add_subcommand("report", "Say why memory grows, where every byte is, and which lines hold it");
    CLI::Option* json = command->add_flag("--json", arguments.json, "Print JSON");
    CLI::Option* markdown =
        command->add_flag("--markdown", arguments.markdown, "Print Markdown, to paste into a bug report")
            ->excludes(json);
    CLI::Option* html =
        command->add_option("--html", arguments.html.file, "Write one page that needs nothing else, to share")
            ->type_name("FILE")
            ->excludes(json, markdown);
    command->add_flag("--force", arguments.html.force, "Replace that file if it exists")->needs(html);
    add_selection(*command, arguments.selection, "How many sites (default: 10)",
                  "The order (default: growth, or live for a moment)");
    return command;
}

CLI::App* declare(CLI::App& app, ExportArguments& arguments) {
    using enum ExportFormat;
    CLI::App* command = app.add_subcommand("export", "Write a capture in another tool's format");
    add_choice<ExportFormat, ExportFormat>(*command, "--format", arguments.format,
                                           {{"pprof", Pprof}, {"perfetto", Perfetto}, {"folded", Folded}, {"csv", Csv}},
                                           "What to write")
        ->required();
    add_output(*command, arguments.output, "The file to write (default: standard output)");
    add_choice<bool, bool>(*command, "--table", arguments.timeline, {{"sites", false}, {"timeline", true}},
                           "For csv (default: sites, if there are any)");
    arguments.selection.request.top = 0;
    add_selection(*command, arguments.selection, "How many sites (default: all for csv, 10 for perfetto)",
                  "For csv, the sort order; for folded, the size to export (default: live)");
    return command;
}

CLI::App* declare(CLI::App& app, CheckArguments& arguments) {
    analysis::Budget& budget = arguments.budget;
    CLI::App* command = app.add_subcommand("check", "Fail if a capture is over its memory budget, and name the sites");
    command->add_option("FILE", arguments.files, captures_help);
    // --baseline takes every name after it, as from a wildcard.
    command->final_callback([&arguments] {
        if (arguments.files.empty() && arguments.baseline.size() == 2) {
            arguments.files = {arguments.baseline.back()};
            arguments.baseline.pop_back();
        } else if (arguments.files.empty()) {
            throw Error("name the capture to check, before any --baseline");
        }
    });
    add_parsed(*command, "--max-peak", budget.peak, parse_size, "SIZE", "The highest footprint allowed, such as 2GiB");
    add_parsed(*command, "--max-growth", budget.growth, analysis::parse_growth_limit, "RATE",
               "The fastest growth allowed, such as 1MiB/min or 4KiB/step");
    CLI::Option* baseline =
        command
            ->add_option("--baseline", arguments.baseline, "The capture, or captures, that this must be no worse than")
            ->type_name("FILE");
    add_parsed(*command, "--tolerance", budget.tolerance, analysis::parse_tolerance, "PERCENT",
               "How much worse it may be (default: 10%)")
        ->needs(baseline);
    add_device(*command, arguments.device);
    command->add_flag("--json", arguments.json, "Print JSON");
    command->footer(
        "Exits with 1 over budget, and with 2 if it cannot tell. Without a budget, any growth fails the check.");
    return command;
}

CLI::App* declare(CLI::App& app, ImportArguments& arguments) {
    using namespace exchange;
    ImportOptions& options = arguments.options;
    CLI::App* command = app.add_subcommand("import", "Make a capture of logs, tables and other profilers' files");
    command->add_option("INPUT", arguments.inputs, "Files or folders, of one run")->required();
    add_output(*command, arguments.output, "The capture to write")->required();
    add_text(*command, "--pattern", options.pattern, "REGEX",
             "For a log: matches its lines, with a group that captures the size");
    add_text(*command, "--column", options.column, "NAME", "For a table: the column with the memory");
    add_text(*command, "--header", options.header, "NAMES",
             "For a table that has no header: its column names, with commas between");
    const auto parse_unit = [](const std::string& text) {
        const auto size = unit_size(text);
        return size ? Bytes{*size} : std::max(Bytes{1}, parse_size(text));
    };
    add_parsed(*command, "--unit", options.unit, parse_unit, "UNIT",
               "The unit of sizes written without one: B, KiB, MiB, GiB or a number of bytes");
    const auto parse_interval = [](const std::string& text) {
        return parse_time(text) >= std::chrono::milliseconds(1) ? parse_time(text)
                                                                : throw Error("--interval has to be at least 1ms");
    };
    add_parsed(*command, "--interval", options.interval, parse_interval, "TIME",
               "The time between readings, if they have no timestamps");
    add_choice<std::optional<DecimalSign>, DecimalSign>(*command, "--decimal", options.decimal,
                                                        {{"point", DecimalSign::Point}, {"comma", DecimalSign::Comma}},
                                                        "The decimal sign, where the file leaves it open");
    add_choice<std::optional<DateOrder>, DateOrder>(*command, "--date-order", options.date_order,
                                                    {{"dmy", DateOrder::DayFirst}, {"mdy", DateOrder::MonthFirst}},
                                                    "For dates such as 03/04/2026");
    add_keep_secrets(*command, options.masks_secrets);
    command->footer(
        "It knows tracemalloc's dumps and statistics, logs, mprof, psrecord, nvidia-smi, CSV, massif and\nPyTorch's "
        "CUDA snapshots by their content.");
    return command;
}

CLI::App* declare(CLI::App& app, MergeArguments& arguments) {
    CLI::App* command = app.add_subcommand("merge", "Make one capture of those of a job's ranks or nodes");
    command->add_option("FILE", arguments.files, "The captures")->required()->expected(2, -1);
    add_output(*command, arguments.output, "The capture to write")->required();
    return command;
}

CLI::App* declare(CLI::App& app, CompareArguments& arguments) {
    using analysis::GroupBy;
    analysis::CompareRequest& request = arguments.request;
    CLI::App* command =
        app.add_subcommand("compare", "Say what changed between two runs, or between two epochs of one");
    command->add_option("BEFORE", arguments.before, "The earlier capture")->required();
    command->add_option("AFTER", arguments.after, "The later capture; without it, two moments of one run are compared");
    command->add_flag("--json", arguments.json, "Print JSON");
    const auto both = [&](const std::string& text) { arguments.before_at = arguments.after_at = text; };
    CLI::Option* at =
        command->add_option_function<std::string>("--at", both, "The moment compared (default: just before tear-down)")
            ->type_name("TIME|NAME|peak|end");
    add_text(*command, "--from", arguments.before_at, "TIME|NAME",
             "The moment to take from the first run, such as 'epoch 1'")
        ->excludes(at);
    add_text(*command, "--to", arguments.after_at, "TIME|NAME", "The moment to take from the second run")->excludes(at);
    add_device(*command, arguments.device);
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
    CLI::App* command = app.add_subcommand("control", "Mark, snapshot, copy or stop a recording from outside");
    command->add_option("FILE", arguments.file, "The capture that is being recorded")->required();
    add_choice<std::optional<Order>, std::optional<Order>>(*command, "ORDER", arguments.order,
                                                           {{"mark", Order::Mark},
                                                            {"snapshot", Order::Snapshot},
                                                            {"copy", std::nullopt},
                                                            {"stop", Order::StopRecording},
                                                            {"end-job", Order::EndJob},
                                                            {"kill-job", Order::KillJob}},
                                                           "'stop' ends the recording and leaves the job running")
        ->required();
    command->add_option("LABEL", arguments.words, "For 'mark', the label; for 'copy', the file to write");
    command->add_flag("--force", arguments.force, "Let a copy replace that file if it exists");
    return command;
}

CLI::App* declare(CLI::App& app, OpenArguments& arguments) {
    CLI::App* command = app.add_subcommand("open", "Show a capture in a window, or two side by side");
    command->add_option("FILE", arguments.files,
                        "A capture, which may still be growing; before and after; a job's ranks; or files to import");
    CLI::Option* together =
        command->add_flag("--together", arguments.together, "Take two captures as one job, even without ranks");
    command->add_flag("--compare", arguments.compare, "Compare two ranks, or two files to import")->excludes(together);
    command->add_option("--screenshot", arguments.screenshot, "Save the filled window and exit")->type_name("PNG");
    return command;
}

/// Moves the job's command out of `words`, so that none of it can be taken for memtide's own.
std::vector<std::string> take_command(std::vector<std::string>& words) {
    static const std::map<std::string_view, const char*> values{{"-o", "the name of a file"},
                                                                {"--output", "the name of a file"},
                                                                {"--metrics", "the name of a file"},
                                                                {"--own", "the name of a package"},
                                                                {"--step", "a regular expression"},
                                                                {"--mark", "a regular expression"},
                                                                {"--warn-at", "a percentage or a size"},
                                                                {"--on-warning", "a shell command"}};
    auto end = words.begin() + 1;
    while (end != words.end() && *end != "--" && end->starts_with('-')) {
        const bool has_value = values.contains(*end) && end + 1 != words.end();
        if (has_value && end[1] == "--") {
            throw Error(*end + " needs " + values.at(*end));
        }
        end += has_value ? 2 : 1;
    }
    std::vector<std::string> command(end != words.end() && *end == "--" ? end + 1 : end, words.end());
    words.erase(end, words.end());
    return command;
}

using Actions = std::map<const CLI::App*, std::function<int()>>;

/// The arguments live as long as the action.
template <class Arguments>
Arguments& add_command(CLI::App& app, Actions& actions, int (*act)(const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    actions[declare(app, *arguments)] = [arguments, act] { return act(*arguments); };
    return *arguments;
}

int dispatch(std::vector<std::string> words) {
    CLI::App app("Find out why a job's memory grows.", "memtide");
    app.set_version_flag("--version", "memtide " MEMTIDE_VERSION);
    app.require_subcommand(0, 1);
    Actions actions;
    RunArguments& run_arguments = add_command(app, actions, run);
    add_command(app, actions, attach);
    CLI::App* mark_command = app.add_subcommand("mark", "Put a mark on the timeline, from inside a recorded job");
    std::vector<std::string> label;
    mark_command->add_option("LABEL", label, "Such as \"epoch 1\"");
    actions[mark_command] = [&] { return mark(label); };
    add_command(app, actions, control);
    CLI::App* ps_command =
        app.add_subcommand("ps", "List the running processes, largest first, to find one to attach to");
    const CLI::Option* ps_json = ps_command->add_flag("--json")->description("Print JSON");
    actions[ps_command] = [&] { return ps(ps_json->count() > 0); };
    add_command(app, actions, top);
    add_command(app, actions, report);
    add_command(app, actions, compare);
    add_command(app, actions, check);
    add_command(app, actions, import_files);
    add_command(app, actions, export_capture);
    add_command(app, actions, merge);
    add_command<OpenArguments>(app, actions, open);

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
    if (app.get_subcommands().empty()) {
        throw Error(no_command);
    }
    return actions.at(app.get_subcommands().front())();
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
