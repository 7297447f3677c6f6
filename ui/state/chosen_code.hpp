#pragma once

#include <filesystem>

#include "analysis/queries/sites.hpp"
#include "ui/state/tasks.hpp"

namespace memtide::ui {

/// A selection as it has been resolved, with all that a question about it needs on another thread.
struct Extract {
    std::filesystem::path path;
    RunInfo run;
    Device device;
    std::vector<Pid> pids;
    analysis::SiteQuery query;
};

/// Asks `work(scope, query)`, or without an extract, takes the answer away.
template <class Answer, class Work>
void ask_about(const std::optional<Extract>& extract, Query<Answer>& query, Work work) {
    if (!extract) {
        return query.clear();
    }
    query.ask([extract = *extract, work = std::move(work)](const std::stop_token& stop) {
        const store::CaptureReader capture = store::CaptureReader(extract.path, stop).on(extract.device);
        return work(analysis::Scope(capture, extract.pids), extract.query);
    });
}

/// The chosen site, or box of the flame graph, or row of a tree.
struct Focus {
    QString name;
    std::vector<StackId> stacks;
    /// The stack to show, and the frame to show in it if that is not its site.
    StackId stack;
    FrameId frame;
};

/// The stack and the frame that the inspector shows.
class ChosenCode : public QObject {
    Q_OBJECT

public:
    explicit ChosenCode(Tasks& tasks) : tasks_(tasks) {}

    void show(std::optional<Extract> extract, std::optional<Focus> focus);
    void choose_frame(FrameId frame);

    Tasks& tasks() const { return tasks_; }
    const std::optional<Extract>& extract() const { return extract_; }
    const std::optional<Focus>& focus() const { return focus_; }
    std::span<const analysis::StackFrame> stack() const;
    FrameId frame() const { return frame_; }

signals:
    void focus_changed();
    void stack_changed();
    /// Also when only the sizes around it have.
    void frame_changed();

private:
    void take_stack();

    Tasks& tasks_;
    std::optional<Extract> extract_;
    std::optional<Focus> focus_;
    FrameId frame_;
    Query<std::vector<analysis::StackFrame>> stack_{tasks_, "Reading the stack", [this] { take_stack(); }};
};

}  // namespace memtide::ui
