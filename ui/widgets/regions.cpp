#include "ui/widgets/regions.hpp"

#include <QActionGroup>

#include "ui/icons.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

QList<QAction*> arrange_regions(QWidget& page, QWidget* banner, Region timeline, Region detail, Region inspector) {
    QSplitter* left = make_splitter("Timeline and detail", Qt::Vertical, {{timeline.widget, 70}, {detail.widget, 30}});
    auto* layout = new QVBoxLayout(&page);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(banner);
    layout->addWidget(make_splitter("Inspector and the rest", Qt::Horizontal, {{left, 70}, {inspector.widget, 30}}), 1);

    auto* group = new QActionGroup(&page);
    group->setExclusionPolicy(QActionGroup::ExclusionPolicy::ExclusiveOptional);
    const std::array regions{timeline, detail, inspector};
    const auto show_chosen = [=] {
        const qsizetype chosen = group->actions().indexOf(group->checkedAction());
        for (qsizetype index = 0; const Region& region : regions) {
            region.widget->setVisible(chosen < 0 || chosen == index++);
        }
        left->setVisible(!timeline.widget->isHidden() || !detail.widget->isHidden());
        if (chosen >= 0) {
            regions.at(static_cast<std::size_t>(chosen)).widget->setFocus();
        }
    };
    for (std::size_t index = 0; index < regions.size(); ++index) {
        const QString name = std::array{"timeline", "detail", "inspector"}.at(index);
        const QKeySequence keys(Qt::ALT | static_cast<Qt::Key>(Qt::Key_1 + index));
        QAction* action = make_action(page, {"Maximise " + name, {keys}, "", icon_of(Icon::Maximise)}, show_chosen);
        action->setCheckable(true);
        group->addAction(action);
        regions.at(index).tools->addWidget(make_button(action));
    }
    return group->actions();
}

Region make_detail_region(QTabWidget* tabs, QBoxLayout* tools) {
    auto* corner = new QWidget;
    tools->setContentsMargins(0, 1, 8, 1);
    corner->setLayout(tools);
    tabs->setCornerWidget(corner);
    return {tabs, tools};
}

}  // namespace memtide::ui
