#pragma once

#include <QIcon>

namespace memtide::ui {

enum class Icon {
    Add,
    Launch,
    Attach,
    Open,
    Compare,
    Demo,
    Mark,
    Snapshot,
    StopRecording,
    StopJob,
    Back,
    Forward,
    ZoomIn,
    ZoomOut,
    ShowAll,
    ZoomToSelection,
    Peak,
    Follow,
    Remove,
    Swap,
    Maximise,
    Again,
    Share,
    Edit,
};

/// Drawn in the colour of text, at whatever size and theme it is asked for.
QIcon icon_of(Icon icon);
QIcon application_icon();

}  // namespace memtide::ui
