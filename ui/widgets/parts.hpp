#pragma once

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QTabWidget>
#include <QToolButton>
#include <functional>

// The small things that every view is put together from.

namespace memtide::ui {

/// The one name serves screen readers, tests and the remembered layout.
void name_widget(QWidget& widget, const QString& name);

/// Never takes its text for markup.
QLabel* make_label(const QString& name, bool wraps = false);
/// The same on one line, which gives way and is elided. Its tooltip has the whole text.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const QString& name);

private:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;
};

/// Hidden until it has something to say.
QLabel* make_failure_label(const QString& name);
void set_failure(QLabel& label, const QString& reason);

QPushButton* make_push_button(const QString& text, QWidget& owner, const std::function<void()>& press);
void scale_font(QWidget& widget, double scale);
void make_bold(QWidget& widget, double scale = 1);
void use_fixed_font(QWidget& widget);
QComboBox* make_choice(const QString& name, const QStringList& items);
void enable_item(QComboBox& choice, int index, bool enabled, const QString& why_not);
QLineEdit* make_search_box(const QString& name);
QToolButton* make_button(QAction* action, Qt::ToolButtonStyle style = Qt::ToolButtonIconOnly);
/// It is there only while its action can be used.
QToolButton* make_button_while_enabled(QAction* action, Qt::ToolButtonStyle style = Qt::ToolButtonTextBesideIcon);

struct ActionText {
    QString text;
    QList<QKeySequence> keys;
    QString help;
    QIcon icon;
};
/// Its shortcuts work while `owner` is visible.
QAction* make_action(QWidget& owner, const ActionText& text, const std::function<void()>& act);

/// The weights give the shares of the room, now and when the window is resized.
QSplitter* make_splitter(const QString& name, Qt::Orientation orientation,
                         std::initializer_list<std::pair<QWidget*, int>> parts);
QTabWidget* make_tabs(const QString& name, std::initializer_list<std::pair<QString, QWidget*>> tabs);
/// One for each tab, on the modifier and a number. That of a hidden tab does nothing.
QList<QAction*> make_tab_actions(QWidget& owner, QTabWidget& tabs, Qt::Modifier modifier, Qt::Key first = Qt::Key_1);
/// A null widget is a stretch.
QHBoxLayout* make_row(std::initializer_list<QWidget*> widgets);
/// Fills `parent` with a row of tools above its main part.
void lay_out(QWidget& parent, QLayout* tools, QWidget* main);

/// Says in the middle of an empty view why it is empty.
void paint_explanation(QWidget& viewport, const QString& text);
void show_failure(QWidget& parent, const QString& reason);

/// Calls `handler` after the widget has got an event of the type.
void on_event(QWidget& widget, QEvent::Type type, std::function<void()> handler);
/// Returns a function that calls `load`, or while the view is hidden, sees to it that this is done when it is shown.
std::function<void()> when_shown(QWidget& view, const std::function<void()>& load);

}  // namespace memtide::ui
