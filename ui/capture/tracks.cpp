#include "ui/capture/tracks.hpp"

#include <QHeaderView>

#include "ui/plot/lanes.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/outline.hpp"

namespace memtide::ui {
namespace {

using analysis::Track;

constexpr int name_column = 2;

/// Not a number where its processes were not there.
std::vector<double> heights_of(const Track& track, TimeRange view, int columns, std::int64_t highest) {
    std::vector<double> heights;
    for (int column = 0; column <= columns; ++column) {
        const auto time_of = [&](int place) { return view.from + view.length() * place / columns; };
        const TimeRange stretch{time_of(column - 1), time_of(column)};
        const auto inside = analysis::highest_point(analysis::points_in(track.points, stretch));
        const auto last = analysis::point_at(track.points, stretch.to);
        const std::int64_t level = inside                                           ? inside->max
                                   : last && stretch.to <= track.points.back().time ? last->value
                                                                                    : 0;
        heights.push_back(level > 0 ? static_cast<double>(level) / static_cast<double>(std::max(highest, level)) : NAN);
    }
    for (const TimeRange life : track.lives) {
        const auto column_of = [&](Time time) {
            const double along = to_seconds(time - view.from) / to_seconds(std::max(view.length(), Time{1}));
            return static_cast<std::size_t>(std::ceil(std::clamp(along, 0.0, 1.0) * columns));
        };
        for (std::size_t column = column_of(life.from); life.touches(view) && column <= column_of(life.to); ++column) {
            heights[column] = std::isnan(heights[column]) ? 0 : heights[column];
        }
    }
    return heights;
}

std::int64_t height_of(const Track& track) {
    return analysis::highest_point(track.points).value_or(Point{}).max;
}

}  // namespace

Tracks::Tracks(Session& session, TimePlot& plot)
    : ListView("Tracks", {{""}, {"Course", Column::Trend}, {"Track"}, {"Peak", Column::Size}}, name_column),
      session_(session),
      plot_(plot),
      tracks_(session.tasks(), "Reading the tracks", [this] { refresh(); }) {
    setHeaderHidden(true);
    setRootIsDecorated(true);
    setTreePosition(name_column);
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setMinimumSectionSize(0);
    header()->setSectionResizeMode(0, QHeaderView::Fixed);
    header()->setSectionResizeMode(1, QHeaderView::Fixed);
    hide();
    rest_.setSingleShot(true);
    rest_.setInterval(150);
    connect(&rest_, &QTimer::timeout, this, &Tracks::load);
    connect(&plot, &TimePlot::view_changed, this, [this] {
        refresh();
        if (plot_.viewport().view().length() < plot_.viewport().extent().length() || rest_.isActive()) {
            rest_.start();
        } else if (!tracks_.is_pending()) {
            load();
        }
    });
    connect(&session, &Session::overview_changed, this, [this] { asked_.reset(); });
    connect(&session, &Session::report_changed, this, &Tracks::load);
    connect(this, &ListView::selection_edited, this, &Tracks::take_selection);
    connect(this, &ListView::clicked, this, &Tracks::act_on);
    connect(this, &ListView::entered_by_key, this, &Tracks::act_on);
    connect(this, &ListView::expanded, this, [this](const QModelIndex& index) {
        opened_.insert(items_.at(rows().row_at(index).item)->name);
        load();
        fit();
    });
    connect(this, &ListView::collapsed, this, [this](const QModelIndex& index) {
        opened_.erase(items_.at(rows().row_at(index).item)->name);
        fit();
    });
}

void Tracks::load() {
    if (session_.report() == nullptr) {
        return tracks_.clear();
    }
    // The view may reach past the run, to leave room for the forecast.
    const TimeRange view = plot_.viewport().view();
    const Question question{session_.report()->after.device,
                            {view.from, std::max(view.from, std::min(view.to, session_.report()->run.duration))},
                            opened_};
    if (std::exchange(asked_, question) == question && (tracks_.answer() || tracks_.is_pending())) {
        return refresh();
    }
    tracks_.ask([path = session_.path(), question](const std::stop_token& stop) {
        return analysis::tracks_of(store::CaptureReader(path, stop).on(question.device), question.range, 300,
                                   question.opened);
    });
}

Row Tracks::row_of(const Track& track, std::int64_t highest) {
    const Unit unit = track.lane ? unit_of(*track.lane) : Unit::Bytes;
    const QString name = track.gpu ? QString("GPU %1").arg(track.gpu.value - 1) + (unit == Unit::Percent ? " busy" : "")
                         : track.lane ? title_of(*track.lane)
                                      : plain(track.name);
    Row row{.key = name,
            .cells = {{},
                      {},
                      name + (track.pids.size() > 1 ? QString(" ×%1").arg(track.pids.size()) : ""),
                      format_value(height_of(track), unit)},
            .item = items_.size(),
            .tip = name + (track.detail.empty() ? "" : "\n" + plain(track.detail).left(600)) +
                   "\nThe number is its highest in view."};
    items_.push_back(&track);
    const auto [left, right] = plot_.horizontal_extent();
    row.cells[1].trend = heights_of(track, plot_.viewport().view(), std::max(2, (right - left) / 3), highest);
    row.cells[1].swatch = muted_text();
    std::int64_t highest_member = 0;
    for (const Track& member : track.members) {
        highest_member = std::max(highest_member, height_of(member));
    }
    std::vector<Row> members;
    for (const Track& member : track.members) {
        members.push_back(row_of(member, highest_member));
    }
    if (!members.empty()) {
        row.children = [members] { return members; };
    }
    return row;
}

void Tracks::refresh() {
    items_.clear();
    std::vector<Row> list;
    for (const Track& track : tracks_.answer() ? std::span(*tracks_.answer()) : std::span<const Track>{}) {
        list.push_back(row_of(track, height_of(track)));
    }
    setVisible(!list.empty());
    show_rows(std::move(list), "");
    if (session_.selection().request().pids.empty() && selectionModel()->hasSelection()) {
        const QModelIndex current = currentIndex();
        select_rows(current.isValid() && items_.at(rows().row_at(current).item)->lane ? QModelIndexList{current}
                                                                                      : QModelIndexList{});
    }
    fit();
}

void Tracks::fit() {
    const auto [left, right] = plot_.horizontal_extent();
    setColumnWidth(0, left - 4);
    setColumnWidth(1, right - left + 8);
    int count = rows().rowCount();
    for (int row = 0; row < rows().rowCount(); ++row) {
        count += isExpanded(rows().index(row, 0)) ? rows().rowCount(rows().index(row, 0)) : 0;
    }
    // The plot keeps most of the room, unless a group has been opened.
    const int most = std::max(2, parentWidget()->height() / (opened_.empty() ? 7 : 3) / std::max(1, sizeHintForRow(0)));
    setFixedHeight(std::min(count, most) * std::max(0, sizeHintForRow(0)));
}

void Tracks::take_selection() {
    std::vector<Pid> pids;
    for (const QModelIndex& index : selectionModel()->selectedRows()) {
        std::ranges::copy(items_.at(rows().row_at(index).item)->pids, std::back_inserter(pids));
    }
    session_.selection().select_processes(pids);
}

void Tracks::act_on(const QModelIndex& index) {
    const Track& track = *items_.at(rows().row_at(index).item);
    const std::vector<Device>& devices = session_.overview()->devices;
    if (track.lane == analysis::LaneKind::Gpu && devices.size() > 1) {
        session_.selection().select_device(
            std::ranges::count(devices, Device::gpus(track.gpu)) > 0 ? Device::gpus(track.gpu) : Device::gpus());
    } else if (track.lane) {
        emit lane_toggled(*track.lane);
    }
}

}  // namespace memtide::ui
