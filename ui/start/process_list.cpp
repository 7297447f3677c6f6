#include "ui/start/process_list.hpp"

#include <QCoreApplication>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "analysis/queries/describe.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {

struct ProcessList::Search {
    QString text;
    /// The text as a number. If that is a pid, nothing else matches.
    Pid pid;
    bool only_python = false;
    std::multimap<Pid, Pid> children;
    Bytes largest;
    Bytes largest_growth{mib};
};

std::vector<Column> ProcessList::columns() {
    return {{"Command"},
            {"Kind"},
            {"Pid", Column::Count},
            {"Memory", Column::Size, "RSS: resident memory, counting shared pages in full"},
            {"Growth", Column::Size, "Since this dialog was opened"}};
}

void ProcessList::update(const QByteArray& json) {
    std::map<Pid, Entry> now;
    for (const auto& value : QJsonDocument::fromJson(json).array()) {
        const QJsonObject fields = value.toObject();
        const Pid pid{fields["pid"].toInt()};
        const QString kind = fields["kind"].toString();
        Entry entry{.parent = {fields["parent"].toInt()},
                    .start_ticks = fields["start_ticks"].toInteger(),
                    .command = fields["command"].toString(),
                    .kind = kind == "jupyter" ? "Jupyter kernel" : capitalised(kind),
                    .rss = {fields["rss_bytes"].toInteger()},
                    .readable = fields["readable"].toBool()};
        const auto old = processes_.find(pid);
        const bool known = old != processes_.end() && old->second.start_ticks == entry.start_ticks;
        entry.first_rss = known ? old->second.first_rss : entry.rss;
        if (pid && pid.value != QCoreApplication::applicationPid()) {
            now[pid] = entry;
        }
    }
    processes_ = std::move(now);
}

std::vector<Row> ProcessList::rows_under(Pid parent, const Search& search, Bytes& family_size) const {
    std::multimap<Bytes, Row, std::greater<>> by_size;
    for (auto [child, end] = search.children.equal_range(parent); child != end; ++child) {
        const Pid pid = child->second;
        const Entry& entry = processes_.at(pid);
        Bytes size = entry.first_rss;
        std::vector<Row> below = rows_under(pid, search, size);
        family_size += size;
        const bool matches = (!search.only_python || !entry.kind.isEmpty()) &&
                             (processes_.contains(search.pid)
                                  ? pid == search.pid
                                  : (entry.command + ' ' + entry.kind).contains(search.text, Qt::CaseInsensitive));
        if (!matches && below.empty()) {
            continue;
        }
        const std::string command = entry.command.left(600).toStdString();
        Row row{
            .key = QString("%1 %2").arg(pid.value).arg(entry.start_ticks),
            .cells = {plain(analysis::short_command(command)), entry.kind, Cell::id(pid.value),
                      Cell::size(entry.rss, search.largest),
                      Cell::growth(entry.rss - entry.first_rss, search.largest_growth)},
            .item = index_of(pid),
            .tip = plain(command) + (entry.readable ? "" : "\nAnother user's: only its coarse counters can be read."),
            .muted = !matches,
            .bold = matches && !entry.kind.isEmpty()};
        row.cells[1].swatch = entry.kind.isEmpty()     ? QColor()
                              : entry.kind == "Python" ? style_of(Category::PythonObjects).colour
                                                       : own_code_colour();
        if (!below.empty()) {
            row.children = [below = std::move(below)] { return below; };
        }
        by_size.emplace(size, std::move(row));
    }
    std::vector<Row> rows;
    for (auto& [size, row] : by_size) {
        rows.push_back(std::move(row));
    }
    return rows;
}

std::vector<Row> ProcessList::rows(const QString& sought, bool only_python) const {
    Search search{sought.trimmed(), {sought.toInt()}, only_python};
    for (const auto& [pid, entry] : processes_) {
        search.children.emplace(processes_.contains(entry.parent) ? entry.parent : Pid{}, pid);
        search.largest = std::max(search.largest, entry.rss);
        search.largest_growth = std::max(search.largest_growth, entry.rss - entry.first_rss);
    }
    Bytes all;
    return rows_under({}, search, all);
}

}  // namespace memtide::ui
