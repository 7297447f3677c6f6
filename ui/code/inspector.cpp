#include "ui/code/inspector.hpp"

#include "ui/code/views.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

Region make_inspector_region(QBoxLayout* tools, QWidget* notes, ChosenCode& code) {
    QWidget* source = make_source_view(code);
    QTabWidget* tabs =
        make_tabs("Code", {{"Source", source}, {"Stack", make_stack_view(code)}, {"Blocks", make_blocks_view(code)}});
    auto* corner = new QWidget;
    corner->setLayout(make_row({make_button(source->actions().front(), Qt::ToolButtonTextBesideIcon)}));
    tabs->setCornerWidget(corner);
    auto* inspector = new QWidget;
    lay_out(*inspector, tools, make_splitter("Notes and code", Qt::Vertical, {{notes, 62}, {tabs, 38}}));
    inspector->setFocusProxy(notes);
    inspector->addActions(source->actions());
    inspector->addActions(make_tab_actions(*inspector, *tabs, Qt::ALT, Qt::Key_4));
    const auto follow = [tabs, &code] { tabs->setVisible(code.focus().has_value()); };
    QObject::connect(&code, &ChosenCode::focus_changed, tabs, follow);
    follow();
    return {inspector, tools};
}

void show_source_in(QWidget& inspector) {
    inspector.findChild<QTabWidget*>()->setCurrentIndex(0);
}

}  // namespace memtide::ui
