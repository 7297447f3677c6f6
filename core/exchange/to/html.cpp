#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/queries/bands.hpp"
#include "analysis/queries/call_tree.hpp"
#include "analysis/queries/describe.hpp"
#include "exchange/to/writers.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/outline.hpp"
#include "wording/peak.hpp"
#include "wording/report_parts.hpp"

// Every list and every text has a bound here. JSON can make a text six times as long, and even then the page stays
// under 2 MB.

namespace memtide::exchange {
namespace {

using PageData = nlohmann::ordered_json;

constexpr std::string_view page_template =
#include "page.html.inc"
    ;

constexpr std::size_t most_page_rows = 30;

std::string brief(std::string_view text, std::size_t longest = 120) {
    return elide(printable(trim(text)), longest);
}

template <class Items>
auto first_few(const Items& items, std::size_t most) {
    return std::span(items).first(std::min(items.size(), most));
}

PageData findings_data(const analysis::Diagnosis& diagnosis) {
    constexpr std::size_t most_findings = 6;
    PageData list = PageData::array();
    for (const analysis::Finding& finding : first_few(diagnosis.findings, most_findings)) {
        const wording::FindingText text = wording::text_of(finding);
        PageData item{{"headline", brief(text.headline + " " + text.forecast, 400)},
                      {"rows", PageData::array()},
                      {"evidence", PageData::array()}};
        for (const auto& [label, words, source] : first_few(text.rows, 8)) {
            item["rows"].push_back({label, brief(words, 500), brief(source)});
        }
        for (const std::string& evidence : first_few(text.evidence, 6)) {
            item["evidence"].push_back(brief(evidence, 300));
        }
        list.push_back(std::move(item));
    }
    return list;
}

/// Of each run of points it keeps the highest, so that no spike is lost.
PageData timeline_data(const analysis::Scope& scope, const analysis::FullReport& full) {
    constexpr std::size_t most_points = 4000;
    const auto& findings = full.diagnosis.findings;
    const auto culprit =
        !findings.empty() && findings.front().site ? std::optional(findings.front().site->place) : std::nullopt;
    const analysis::LaneRequest request{
        .range = scope.lifetime(),
        .points = most_points / 4,
        .stack_by = full.report.table.snapshots ? analysis::StackBy::Site : analysis::StackBy::Category,
        .sites = analysis::sites_to_stack(full.report.table, culprit)};
    const analysis::Lane lane = analysis::timeline_lanes(scope, request).front();
    const Series whole = lane.curves.empty() ? Series{} : lane.curves.front().points;
    PageData data{{"times", PageData::array()}, {"total", PageData::array()}, {"bands", PageData::array()}};
    for (const analysis::Band& band : lane.bands) {
        data["bands"].push_back({{"name", band.category       ? std::string(analysis::describe(*band.category))
                                          : band.name.empty() ? "other"
                                                              : brief(band.name, 40)},
                                 {"culprit", band.site && request.sites[*band.site].place == culprit},
                                 {"values", PageData::array()}});
    }
    const std::size_t stride = whole.size() / most_points + 1;
    for (std::size_t first = 0; first < whole.size(); first += stride) {
        const Point top =
            *analysis::highest_point(std::span(whole).subspan(first, std::min(stride, whole.size() - first)));
        data["times"].push_back(top.time.count() / 1000);
        data["total"].push_back(top.max / kib);
        for (std::size_t band = 0; band < lane.bands.size(); ++band) {
            data["bands"][band]["values"].push_back(
                analysis::point_at(lane.bands[band].points, top.time).value_or(Point{}).value / kib);
        }
    }
    return data;
}

PageData periods_data(const analysis::Scope& scope) {
    constexpr std::size_t most_periods = 200;
    const store::CaptureReader& capture = scope.capture();
    const std::vector<Mark> marks = capture.marks();
    const analysis::Loops loops(capture);
    PageData rows = PageData::array();
    for (const std::vector<analysis::Period>& periods :
         {analysis::epochs_in(capture, marks, loops).periods, analysis::phases_in(capture, marks, loops).periods}) {
        PageData row = PageData::array();
        for (const analysis::Period& period :
             periods.size() <= most_periods ? std::span(periods) : std::span<const analysis::Period>{}) {
            row.push_back({brief(period.name, 40), period.range.from.count() / 1000, period.range.to.count() / 1000});
        }
        if (!row.empty()) {
            rows.push_back(std::move(row));
        }
    }
    return rows;
}

/// A column whose title begins with '#' holds numbers, and one with '`' code.
void add_table(PageData& tables, const std::string& title, const PageData& columns, PageData rows) {
    if (!rows.empty()) {
        rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), most_page_rows)), rows.end());
        tables.push_back({{"title", title}, {"columns", columns}, {"rows", std::move(rows)}});
    }
}

void add_peak_tables(PageData& tables, const analysis::Peak& peak) {
    const wording::TellingParts parts = wording::telling_parts(peak, most_page_rows);
    std::array<PageData, 4> rows{};
    for (const analysis::VariableRow& row : parts.variables) {
        rows[0].push_back({brief(row.variable.path()), wording::size_of(row.variable),
                           brief(wording::describe_contents(row.variable))});
    }
    for (const analysis::Site& site : parts.sites) {
        rows[1].push_back({brief(analysis::short_place(site.place)), format_bytes(site.sizes.live),
                           brief(site.source.value_or(site.place.function))});
    }
    for (const auto& [category, bytes] : parts.categories) {
        rows[2].push_back({analysis::describe(category), format_bytes(bytes), analysis::explain(category)});
    }
    for (const Role role : peak.roles ? std::span<const Role>(all_roles) : std::span<const Role>{}) {
        if ((*peak.roles)[role].count > peak.bytes.count / 200) {
            rows[2].push_back({"Role: " + wording::describe(role), format_bytes((*peak.roles)[role]), ""});
        }
    }
    for (const analysis::Saving& saving : parts.savings) {
        rows[3].push_back(PageData::array({format_bytes(saving.bytes), brief(wording::describe(saving), 300)}));
    }
    add_table(tables, "Variables at the peak", {"`Variable", "#Size", "Contents"}, rows[0]);
    add_table(tables, "Lines at the peak", {"`Line", "#Size", "`Code"}, rows[1]);
    add_table(tables, "Kinds of memory at the peak", {"Kind", "#Size", "What it is"}, rows[2]);
    add_table(tables, "What would lower the peak", PageData::array({"#By up to", "Change"}), rows[3]);
}

PageData tables_data(const analysis::FullReport& full) {
    PageData tables = PageData::array();
    PageData lines;
    for (const analysis::Site& site :
         full.report.query.is_moment() ? std::span<const analysis::Site>{} : wording::telling_sites(full.report)) {
        lines.push_back({brief(analysis::short_place(site.place)), format_growth(site.sizes.growth),
                         format_bytes(site.sizes.live), brief(site.source.value_or(site.place.function))});
    }
    add_table(tables, "Lines that grew", {"`Line", "#Growth", "#Live", "`Code"}, lines);
    if (full.peak) {
        add_peak_tables(tables, *full.peak);
    }
    for (const auto& [title, shown] : {std::pair{"Phases", wording::telling_phases(full.periods.phases)},
                                       std::pair{"Epochs", wording::telling_epochs(full.periods.epochs)}}) {
        PageData rows;
        for (const analysis::PeriodRow* row : shown) {
            rows.push_back({brief(row->name, 60), format_time(row->length), wording::size_or_unknown(row->peak),
                            row->growth ? format_growth(*row->growth) : ""});
        }
        add_table(tables, title, {"Name", "#Time", "#Peak", "#Growth"}, rows);
    }
    PageData workers;
    for (const analysis::GroupRow& row : full.groups) {
        if (const std::string text = wording::explain_size(row); !text.empty()) {
            workers.push_back({brief(row.group.name, 60), wording::count_members(row.group), brief(text, 500)});
        }
    }
    add_table(tables, "Workers", {"Group", "#How many", "Size"}, workers);
    return tables;
}

/// Each box is its parent's place in the list, its name, its size in KiB, and whether it is the user's code.
PageData flame_data(const analysis::Scope& scope, const analysis::FullReport& full) {
    constexpr std::size_t most_boxes = 1500;
    const bool by_growth = full.diagnosis.verdict == analysis::Verdict::Growing && !full.report.query.is_moment();
    analysis::SiteQuery query = full.report.query;
    if (!by_growth) {
        const Time time = full.peak && !query.is_moment() ? full.peak->time : query.range.to;
        query = {.range = {time, time}, .sort_by = analysis::SortBy::Live, .filter = query.filter};
    }
    const analysis::CallTree tree =
        full.report.table.snapshots ? analysis::call_tree(scope, query, {}, true) : analysis::CallTree{};
    PageData boxes = PageData::array();
    // The widest are taken first, each after its parent.
    std::multimap<double, std::pair<std::size_t, std::ptrdiff_t>, std::greater<>> waiting;
    if (!tree.nodes.empty() && tree.nodes.front().weight > 0) {
        waiting.insert({0, {0, -1}});
    }
    while (!waiting.empty() && boxes.size() < most_boxes) {
        const auto [index, parent] = waiting.extract(waiting.begin()).mapped();
        const analysis::CallNode& node = tree.nodes[index];
        const analysis::CallLabel label =
            index > 0 ? tree.labels[node.label] : analysis::CallLabel{{.function = "all"}, true};
        const std::string place = label.folded ? "" : "  " + analysis::short_place(label.frame);
        for (const std::size_t child : node.children) {
            waiting.insert({tree.nodes[child].weight, {child, std::ssize(boxes)}});
        }
        boxes.push_back({parent, brief(elide(label.frame.function, 50) + place, 80), std::llround(node.weight / kib),
                         is_own_code(label.frame)});
    }
    return {{"title", by_growth ? "Calls, by growth" : "Calls, by what was live at " + format_time(query.range.to)},
            {"boxes", boxes}};
}

}  // namespace

std::string to_html(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    analysis::ReportRequest wide = request;
    wide.top = std::max<std::size_t>(request.top, 100);
    const analysis::FullReport full = analysis::make_full_report(capture, wide);
    const analysis::Scope scope(capture, request.pids);
    const wording::Headline headline = wording::headline_of(full.diagnosis);
    PageData data{{"command", brief(analysis::short_command(full.report.run.command), 300)},
                  {"extent", brief(wording::describe_extent(full.report), 300)},
                  {"word", headline.word},
                  {"tone", static_cast<int>(headline.tone)},
                  {"figure", brief(headline.figure, 200)},
                  {"explanation", brief(wording::explain(full.diagnosis), 800)},
                  {"peak", full.peak ? brief(wording::headline_of(*full.peak), 200) : ""},
                  {"findings", findings_data(full.diagnosis)},
                  {"timeline", timeline_data(scope, full)},
                  {"periods", periods_data(scope)},
                  {"tables", tables_data(full)},
                  {"flame", flame_data(scope, full)},
                  {"notes", PageData::array()}};
    const std::vector<std::string> notes = wording::notes_of(full.report, full.diagnosis);
    for (const std::string& note : first_few(notes, 12)) {
        data["notes"].push_back(brief(note, 500));
    }
    // With no '<' in it, nothing in the data can end its element.
    std::string json;
    for (const char letter : data.dump(-1, ' ', true, PageData::error_handler_t::replace)) {
        json += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
    }
    constexpr std::string_view placeholder = "\"DATA\"";
    std::string page(page_template);
    return page.replace(page.find(placeholder), placeholder.size(), json);
}

}  // namespace memtide::exchange
