#pragma once

#include <map>

#include "ui/models/row_model.hpp"

namespace memtide::ui {

/// The machine's processes, from one `memtide ps --json` to the next.
class ProcessList {
public:
    static std::vector<Column> columns();

    void update(const QByteArray& json);
    bool empty() const { return processes_.empty(); }
    /// A tree of those that match, with their ancestors muted. A row's item is its pid. The largest families come
    /// first, by their size when first seen, so that rows stay where they are.
    std::vector<Row> rows(const QString& sought, bool only_python) const;

private:
    struct Entry {
        Pid parent;
        qint64 start_ticks = 0;
        QString command;
        QString kind;
        Bytes rss;
        Bytes first_rss;
        bool readable = true;
    };
    struct Search;

    std::vector<Row> rows_under(Pid parent, const Search& search, Bytes& family_size) const;

    std::map<Pid, Entry> processes_;
};

}  // namespace memtide::ui
