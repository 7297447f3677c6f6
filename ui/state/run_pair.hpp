#pragma once

#include "analysis/compare/comparison.hpp"
#include "ui/state/session.hpp"

namespace memtide::ui {

/// Before, then after.
template <class Value>
using Both = std::array<Value, 2>;

/// Two captures that are being compared, and how.
class RunPair : public QObject {
    Q_OBJECT

public:
    explicit RunPair(Tasks& tasks);

    void open(const Both<std::filesystem::path>& paths);
    void close();
    void reload();
    void change(const std::function<void(analysis::CompareRequest&)>& change);

    Tasks& tasks() const { return tasks_; }
    const Both<std::filesystem::path>& paths() const { return paths_; }
    const analysis::CompareRequest& request() const { return request_; }
    const Both<Overview>* overviews() const { return overviews_.answer().get(); }
    const std::shared_ptr<const analysis::Comparison>& comparison() const { return comparison_.answer(); }
    QString why_missing() const {
        return overviews() != nullptr ? comparison_.why_missing() : overviews_.why_missing();
    }

signals:
    void cleared();
    void overviews_changed();
    void comparison_changed();

private:
    void load_comparison();

    Tasks& tasks_;
    Both<std::filesystem::path> paths_;
    analysis::CompareRequest request_{.top = 500, .tree = analysis::CallTreeShape{}};
    Query<Both<Overview>> overviews_{tasks_, "Opening the captures", [this] {
                                         emit overviews_changed();
                                         load_comparison();
                                     }};
    Query<analysis::Comparison> comparison_{tasks_, "Comparing", [this] { emit comparison_changed(); }};
};

}  // namespace memtide::ui
