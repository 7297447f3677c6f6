#include "ui/state/chosen_code.hpp"

namespace memtide::ui {

void ChosenCode::show(std::optional<Extract> extract, std::optional<Focus> focus) {
    const bool same_place = extract && extract_ && extract->path == extract_->path && focus && focus_ &&
                            focus->stack == focus_->stack && focus->frame == focus_->frame;
    extract_ = std::move(extract);
    focus_ = extract_ ? std::move(focus) : std::nullopt;
    if (!focus_) {
        stack_.clear();
    } else if (same_place && stack_.answer()) {
        emit frame_changed();
    } else {
        stack_.ask([path = extract_->path, stack = focus_->stack](const std::stop_token& stop) {
            return analysis::frames_of(store::CaptureReader(path, stop), stack);
        });
    }
    emit focus_changed();
}

std::span<const analysis::StackFrame> ChosenCode::stack() const {
    return stack_.answer() ? std::span(*stack_.answer()) : std::span<const analysis::StackFrame>();
}

void ChosenCode::take_stack() {
    const auto frames = stack();
    const auto site = std::ranges::find(frames, true, &analysis::StackFrame::is_site);
    frame_ = site == frames.end() ? FrameId{} : focus_->frame ? focus_->frame : site->id;
    emit stack_changed();
    emit frame_changed();
}

void ChosenCode::choose_frame(FrameId frame) {
    if (std::exchange(frame_, frame) != frame) {
        emit frame_changed();
    }
}

}  // namespace memtide::ui
