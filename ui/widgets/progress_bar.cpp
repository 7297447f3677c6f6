#include "ui/widgets/progress_bar.hpp"

#include <QProgressBar>
#include <QTimer>

#include "ui/widgets/parts.hpp"

namespace memtide::ui {

ProgressBar::ProgressBar(Tasks& tasks) {
    setObjectName("Progress");
    QLabel* what = make_label("Work");
    auto* bar = new QProgressBar;
    name_widget(*bar, "Work done");
    bar->setTextVisible(false);
    bar->setFixedSize(64, fontMetrics().height() - 4);
    QAction* cancel = make_action(*this, {"Cancel", {Qt::CTRL | Qt::Key_G}, "Give up what is being read"},
                                  [&tasks] { tasks.cancel_all(); });
    QToolButton* button = make_button(cancel, Qt::ToolButtonTextOnly);
    // The bar of tabs must not grow when this appears.
    button->setFixedHeight(fontMetrics().height() + 2);
    setLayout(make_row({what, bar, button}));
    hide();

    auto* delay = new QTimer(this);
    delay->setSingleShot(true);
    delay->setInterval(400);
    connect(delay, &QTimer::timeout, this, &QWidget::show);
    connect(&tasks, &Tasks::progressed, this, [=, this, &tasks] {
        if (!tasks.is_busy()) {
            delay->stop();
            return hide();
        }
        what->setText(tasks.oldest_name() + "…");
        // One question has no parts to count, and shows as a bar in motion.
        bar->setRange(0, tasks.running_count() > 1 ? tasks.finished_count() + tasks.running_count() : 0);
        bar->setValue(tasks.finished_count());
        if (isHidden() && !delay->isActive()) {
            delay->start();
        }
    });
}

}  // namespace memtide::ui
