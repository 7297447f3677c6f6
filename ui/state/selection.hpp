#pragma once

#include <QObject>

#include "analysis/queries/outline.hpp"
#include "analysis/report.hpp"

namespace memtide::ui {

/// Which part of a capture the views are about. It reads nothing itself.
class Selection : public QObject {
    Q_OBJECT

public:
    /// A moment is a range of no length. Nothing means the steady range.
    void select_range(std::optional<TimeRange> range);
    void select_period(const analysis::Period& period);
    void select_peak();
    /// Also clears the range, since each device has a steady range of its own.
    void select_device(Device device);
    void select_processes(std::vector<Pid> pids);
    void select_category(std::optional<Category> category);
    void select_text(const std::string& text);
    /// Its device, its range and its site. All processes stay in, since growth can pass from one to the next.
    void select_finding(const analysis::Finding& finding);
    void group_by(analysis::GroupBy grouping);
    void sort_by(analysis::SortBy order);
    void clear();

    /// For this view alone: the verdict does not heed it, and it is not saved.
    void hide(const analysis::Suppression& rule);
    /// Takes back the last few of those.
    void show_again(std::size_t count);
    /// Those that are hidden in every capture.
    void show_saved_hidden(bool shown);
    /// The site stays chosen while the table changes around it.
    void pin(const analysis::Site& site) { pinned_ = site; }

    /// Without the sites that are hidden in every capture.
    const analysis::ReportRequest& request() const { return request_; }
    const std::optional<Device>& device() const { return device_; }
    const std::optional<analysis::Period>& period() const { return period_; }
    const std::optional<analysis::Site>& pinned() const { return pinned_; }
    bool shows_saved_hidden() const { return shows_saved_hidden_; }
    bool is_untouched() const {
        return !device_ && !request_.from && !request_.at_peak && request_.pids.empty() && !pinned_;
    }

signals:
    /// Comes at once, before the answers to it.
    void changed();

private:
    static constexpr std::size_t rows_shown = 200;

    void set_range(std::optional<TimeRange> range);
    void reset();

    analysis::ReportRequest request_{.top = rows_shown};
    std::optional<Device> device_;
    std::optional<analysis::Period> period_;
    std::optional<analysis::Site> pinned_;
    bool shows_saved_hidden_ = false;
};

/// Elsewhere only the host's view, with its track for each GPU, has something to show.
bool is_shown_on_gpu(const analysis::Finding& finding);

}  // namespace memtide::ui
