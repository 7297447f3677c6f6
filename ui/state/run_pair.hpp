#pragma once

#include "analysis/compare/comparison.hpp"
#include "ui/state/chosen_code.hpp"
#include "ui/state/overview.hpp"

namespace memtide::ui {

/// Before, then after.
template <class Value>
using Both = std::array<Value, 2>;

/// Two captures that are being compared, or two periods of one, and how.
class RunPair : public QObject {
    Q_OBJECT

public:
    RunPair(Tasks& tasks, Both<std::filesystem::path> paths, std::optional<Both<analysis::Period>> periods);

    void reload();
    void swap();
    void change(const std::function<void(analysis::CompareRequest&)>& change);
    /// Back to the runs' ends, or to those of the periods.
    void clear_range();
    void select_device(Device device);
    /// Shows its stack and source, from the later run if that has it.
    void choose_site(std::size_t row);

    Tasks& tasks() const { return tasks_; }
    ChosenCode& code() { return code_; }
    const Both<std::filesystem::path>& paths() const { return paths_; }
    const std::optional<Both<analysis::Period>>& periods() const { return periods_; }
    /// "Before", or "epoch 3".
    QString name_of(std::size_t side) const;
    const analysis::CompareRequest& request() const { return request_; }
    const std::optional<Device>& device() const { return device_; }
    const Both<Overview>* overviews() const { return overviews_.answer().get(); }
    const std::shared_ptr<const analysis::Comparison>& comparison() const { return comparison_.answer(); }
    QString why_missing() const {
        return overviews() != nullptr ? comparison_.why_missing() : overviews_.why_missing();
    }

signals:
    /// Also when the device has.
    void overviews_changed();
    void comparison_changed();

private:
    void take_overviews();
    void load_comparison();
    void take_comparison();

    Tasks& tasks_;
    Both<std::filesystem::path> paths_;
    std::optional<Both<analysis::Period>> periods_;
    std::optional<Device> device_;
    analysis::CompareRequest request_{
        .is_one_run = periods_.has_value(), .top = 500, .tree = analysis::CallTreeShape{}};
    ChosenCode code_{tasks_};
    Query<Both<Overview>> overviews_{tasks_, "Opening the captures", [this] { take_overviews(); }};
    Query<analysis::Comparison> comparison_{tasks_, "Comparing", [this] { take_comparison(); }};
};

}  // namespace memtide::ui
