#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/segment_map.hpp"
#include "model/quantities.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::SegmentMap;

/// Segments follow each other as words do, all on one scale. What is outlined and not filled is free.
class SegmentPicture : public QWidget {
public:
    SegmentPicture() {
        name_widget(*this, "Segment map");
        setMinimumSize(200, 48);
    }

    std::shared_ptr<const SegmentMap> map;
    std::function<QColor(FrameId)> colour_of;
    std::function<void(FrameId)> choose;

private:
    static constexpr int margin = 8;
    static constexpr double gap = 3;

    /// Calls `visit(box, segment, block)` for each line of a segment, with no block, and then for its blocks.
    template <class Visit>
    void lay_out_boxes(Visit visit) const {
        if (!map || map->segments.empty()) {
            return;
        }
        const int lines = std::clamp((height() - margin) / 24, 1, 24);
        const double pitch = static_cast<double>(height() - margin) / lines;
        const double room = width() - 2 * margin;
        const auto count = static_cast<double>(map->segments.size());
        const double spacing = std::min(gap, room * lines / count / 4);
        const double scale = (room * lines - spacing * count) / std::max(1.0, static_cast<double>(map->reserved.count));
        const auto place = [&](double from, Bytes size, const SegmentMap::Segment& segment,
                               const SegmentMap::Block* block) {
            const double to = from + static_cast<double>(size.count) * scale;
            for (int line = static_cast<int>(std::clamp<double>(from / room, 0, lines));
                 line < lines && line * room < to; ++line) {
                const double left = std::max(from - line * room, 0.0);
                visit(QRectF(margin + left, margin / 2.0 + line * pitch, std::min(to - line * room, room) - left,
                             pitch - gap - 1),
                      segment, block);
            }
        };
        for (double start = 0; const SegmentMap::Segment& segment : map->segments) {
            place(start, segment.size, segment, nullptr);
            for (const SegmentMap::Block& block : segment.blocks) {
                place(start + static_cast<double>(block.offset.count) * scale, block.size, segment, &block);
            }
            start += static_cast<double>(segment.size.count) * scale + spacing;
        }
    }

    std::pair<const SegmentMap::Segment*, const SegmentMap::Block*> parts_at(QPointF position) const {
        std::pair<const SegmentMap::Segment*, const SegmentMap::Block*> found;
        lay_out_boxes([&](QRectF box, const SegmentMap::Segment& segment, const SegmentMap::Block* block) {
            found = box.adjusted(-1, 0, 1, 0).contains(position) ? std::pair(&segment, block) : found;
        });
        return found;
    }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.fillRect(rect(), palette().base());
        painter.setPen(tinted(muted_text(), 0.6));
        lay_out_boxes([&](QRectF box, const SegmentMap::Segment& /*segment*/, const SegmentMap::Block* block) {
            // The smallest tensor can pin a whole segment, so it must show.
            box.setWidth(std::max(box.width(), 2.0));
            block != nullptr ? painter.fillRect(box.adjusted(0, 1, 0, 0), colour_of(block->site))
                             : painter.drawRect(box);
        });
    }

    void mousePressEvent(QMouseEvent* event) override {
        if (const SegmentMap::Block* block = parts_at(event->position()).second) {
            choose(block->site);
        }
    }

    bool event(QEvent* event) override {
        if (event->type() != QEvent::ToolTip) {
            return QWidget::event(event);
        }
        const auto* request = static_cast<QHelpEvent*>(event);
        const auto [segment, block] = parts_at(request->pos());
        const std::string what = block != nullptr ? "A block of " + format_bytes(block->size) : "Free";
        QToolTip::showText(request->globalPos(),
                           segment != nullptr ? plain(what + ", in a segment of " + format_bytes(segment->size)) : "",
                           this);
        return true;
    }
};

QString caption_of(const SegmentMap& map) {
    return plain("At " + format_time(map.time) +
                 (map.refused ? ", " + format_bytes(*map.refused) + " was refused" : "") + ": " +
                 format_bytes(map.allocated) + " in use of " + format_bytes(map.reserved) + " in " +
                 format_count(std::ssize(map.segments)) + " segments. The largest gap is " +
                 format_bytes(map.largest_gap) + ".");
}

class GpuMapView : public QWidget {
public:
    explicit GpuMapView(Session& session) : session_(session) {
        sites_->setHeaderHidden(true);
        lay_out(*this, make_row({caption_}),
                make_splitter("Map and lines", Qt::Horizontal, {{picture_, 70}, {sites_, 30}}));
        setFocusProxy(sites_);
        picture_->colour_of = [this](FrameId site) {
            const bool is_chosen =
                sites_->selectionModel()->hasSelection() && sites_->current_row()->item == index_of(site);
            return is_chosen ? selection_colour() : colours_.at(site);
        };
        picture_->choose = [this](FrameId site) {
            sites_->point_to(sites_->rows().find(QString::number(site.value)));
            choose(*sites_->current_row());
        };
        connect(sites_, &ListView::chosen, this, &GpuMapView::choose);
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] {
            session_.ask(map_, [](const analysis::Scope& scope, const analysis::SiteQuery& query) {
                return analysis::segment_map_at(scope, query.range.to);
            });
        }));
    }

private:
    void choose(const Row& row) {
        Focus focus{row.cells.front().text};
        for (const SegmentMap::Segment& segment : map_.answer()->segments) {
            for (const SegmentMap::Block& block : segment.blocks) {
                if (index_of(block.site) == row.item && std::ranges::count(focus.stacks, block.stack) == 0) {
                    focus.stacks.push_back(focus.stack = block.stack);
                }
            }
        }
        session_.choose(std::move(focus));
        picture_->update();
    }

    std::vector<Row> site_rows(const SegmentMap& map) {
        std::map<FrameId, Bytes> sums;
        for (const SegmentMap::Segment& segment : map.segments) {
            for (const SegmentMap::Block& block : segment.blocks) {
                sums[block.site] += block.size;
            }
        }
        std::vector<std::pair<FrameId, Bytes>> order(sums.begin(), sums.end());
        std::ranges::stable_sort(order, std::greater{}, &std::pair<FrameId, Bytes>::second);
        const analysis::Finding* culprit = session_.culprit();
        std::vector<Row> rows;
        for (const auto& [site, bytes] : order) {
            const Frame place = map.sites.contains(site) ? map.sites.at(site) : Frame{.function = "unknown"};
            const bool is_culprit = culprit != nullptr && culprit->site && culprit->site->place == place;
            rows.push_back(
                {QString::number(site.value), {plain(analysis::short_name(place)), Cell::size(bytes)}, index_of(site)});
            rows.back().cells.front().swatch = colours_[site] = is_culprit         ? growth_colour(1)
                                                                : rows.size() <= 4 ? series_colour(rows.size() - 1)
                                                                                   : muted_text();
        }
        return rows;
    }

    void refresh() {
        const auto& map = map_.answer();
        const bool has_map = map && !map->segments.empty();
        caption_->setText(has_map ? caption_of(*map)
                          : map   ? "No map of PyTorch's segments had been taken by this moment."
                                  : map_.why_missing());
        sites_->show_rows(has_map ? site_rows(*map) : std::vector<Row>{}, "");
        picture_->map = map;
        picture_->update();
    }

    Session& session_;
    ElidedLabel* caption_ = new ElidedLabel("Map caption");
    SegmentPicture* picture_ = new SegmentPicture;
    ListView* sites_ = new ListView("Lines on the map", {{"Line"}, {"Size", Column::Size}});
    std::map<FrameId, QColor> colours_;
    Query<SegmentMap> map_{session_.tasks(), "Reading the map", [this] { refresh(); }};
};

}  // namespace

QWidget* make_gpu_map_view(Session& session) {
    return new GpuMapView(session);
}

}  // namespace memtide::ui
