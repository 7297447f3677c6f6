#include "ui/menus.hpp"

#include <QActionGroup>
#include <QMessageBox>

#include "ui/state/settings.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

/// In the order of Theme.
const QStringList& theme_names() {
    static const QStringList names{"System", "Light", "Dark"};
    return names;
}

QString glossary() {
    QString rows;
    const auto add = [&](const QString& term, const QString& meaning) {
        rows += "<tr><td style='white-space: nowrap'><b>" + term.toHtmlEscaped() + "</b>&nbsp;&nbsp;</td><td>" +
                meaning.toHtmlEscaped() + "</td></tr>";
    };
    for (const auto kind : {analysis::CurveKind::Footprint, analysis::CurveKind::Tracked}) {
        add(style_of(kind).name, style_of(kind).explanation);
    }
    for (const Device device : {Device::host(), Device::gpus()}) {
        for (const Category category : categories_of(device)) {
            add(style_of(category).name, style_of(category).explanation);
        }
    }
    return "<table cellspacing=3>" + rows + "</table>";
}

constexpr const char* gestures = R"(<table cellspacing=3>
<tr><th align=left colspan=2>Timeline</th></tr>
<tr><td>Drag, or click</td><td>Select a range, or a moment</td></tr>
<tr><td>Wheel</td><td>Zoom</td></tr>
<tr><td>Right-drag, Shift-drag, ← →&nbsp;&nbsp;</td><td>Pan</td></tr>
<tr><td>Enter</td><td>Select what is in view</td></tr>
<tr><td>Click a name at the right edge</td><td>Select that line, kind or group</td></tr>
<tr><td>Click an epoch or a phase; ← → ↑ ↓</td><td>Select it. C compares it with another</td></tr>
<tr><th align=left colspan=2>Tracks</th></tr>
<tr><td>Click, ↑ ↓; → ←</td><td>Select processes; open and close a group</td></tr>
<tr><td>Click, Enter</td><td>Go to a GPU, or open any other track as a lane</td></tr>
<tr><th align=left colspan=2>Flame graph</th></tr>
<tr><td>Click, arrow keys</td><td>Choose a call</td></tr>
<tr><td>Double-click, Enter; Backspace&nbsp;&nbsp;</td><td>Zoom in; zoom out</td></tr>
<tr><th align=left colspan=2>Tables</th></tr>
<tr><td>Right-click</td><td>Copy, save as CSV, hide a line, show all columns</td></tr>
</table><p>The menus show all other keys.</p>)";

}  // namespace

void fill_menu(QMenu& menu, const QList<QAction*>& actions) {
    for (QAction* action : actions) {
        action != nullptr ? menu.addAction(action) : static_cast<void>(menu.addSeparator());
    }
}

Theme chosen_theme() {
    return static_cast<Theme>(std::max<qsizetype>(0, theme_names().indexOf(settings().value("theme").toString())));
}

void add_theme_menu(QMenu& menu) {
    QMenu* themes = menu.addMenu("&Theme");
    auto* group = new QActionGroup(themes);
    for (const QString& name : theme_names()) {
        QAction* action = themes->addAction('&' + name, themes, [name] {
            settings().setValue("theme", name);
            apply_theme(chosen_theme());
        });
        action->setCheckable(true);
        action->setChecked(name == theme_names().at(static_cast<qsizetype>(chosen_theme())));
        group->addAction(action);
    }
}

void fill_help_menu(QMenu& menu, QWidget& window) {
    const auto add = [&](const ActionText& title, const QString& text) {
        menu.addAction(make_action(window, title, [&window, title, text] {
            QMessageBox::about(&window, QString(title.text).remove('&'), text);
        }));
    };
    add({"&Mouse and keys", {QKeySequence::HelpContents}}, gestures);
    add({"&What the numbers mean"}, glossary());
    add({"&About memtide"}, "memtide " MEMTIDE_VERSION
                            " shows why a job's memory grows.\n\n"
                            "The window uses Qt, and QCustomPlot under the GNU GPL, version 3.");
}

}  // namespace memtide::ui
