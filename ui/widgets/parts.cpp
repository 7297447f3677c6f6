#include "ui/widgets/parts.hpp"

#include <QFontDatabase>
#include <QGuiApplication>
#include <QHelpEvent>
#include <QMessageBox>
#include <QPainter>
#include <QStandardItemModel>
#include <QToolTip>

#include "ui/text.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

class EventWatcher : public QObject {
public:
    EventWatcher(QWidget& widget, QEvent::Type type, std::function<void()> handler)
        : QObject(&widget), type_(type), handler_(std::move(handler)) {
        widget.installEventFilter(this);
    }

private:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() == type_) {
            handler_();
        }
        return false;
    }

    QEvent::Type type_;
    std::function<void()> handler_;
};

}  // namespace

void name_widget(QWidget& widget, const QString& name) {
    widget.setObjectName(name);
    widget.setAccessibleName(name);
}

QLabel* make_label(const QString& name, bool wraps) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(wraps);
    return label;
}

ElidedLabel::ElidedLabel(const QString& name) {
    setObjectName(name);
    setTextFormat(Qt::PlainText);
    QSizePolicy policy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    policy.setHorizontalStretch(1);
    setSizePolicy(policy);
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).drawText(contentsRect(), static_cast<int>(alignment()),
                            fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

bool ElidedLabel::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !toolTip().isEmpty()) {
        return QLabel::event(event);
    }
    QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), tooltip(text()), this);
    return true;
}

QLabel* make_failure_label(const QString& name) {
    QLabel* label = make_label(name, true);
    label->setMinimumWidth(200);
    label->hide();
    return label;
}

void set_failure(QLabel& label, const QString& reason) {
    QPalette colours = label.palette();
    colours.setColor(QPalette::WindowText, limit_colour());
    label.setPalette(colours);
    label.setText(reason);
    label.setVisible(!reason.isEmpty());
}

QPushButton* make_push_button(const QString& text, QWidget& owner, const std::function<void()>& press) {
    auto* button = new QPushButton(text);
    name_widget(*button, QString(text).remove('&').remove("…"));
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, &owner, press);
    return button;
}

void use_fixed_font(QWidget& widget) {
    QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    fixed.setPointSizeF(widget.font().pointSizeF());
    widget.setFont(fixed);
}

void scale_font(QWidget& widget, double scale) {
    QFont font = widget.font();
    font.setPointSizeF(font.pointSizeF() * scale);
    widget.setFont(font);
}

void make_bold(QWidget& widget, double scale) {
    QFont font = widget.font();
    font.setBold(true);
    widget.setFont(font);
    scale_font(widget, scale);
}

QComboBox* make_choice(const QString& name, const QStringList& items) {
    auto* choice = new QComboBox;
    name_widget(*choice, name);
    choice->setToolTip(name);
    choice->addItems(items);
    return choice;
}

void enable_item(QComboBox& choice, int index, bool enabled, const QString& why_not) {
    QStandardItem* item = qobject_cast<QStandardItemModel*>(choice.model())->item(index);
    item->setEnabled(enabled);
    item->setToolTip(enabled ? "" : why_not);
}

QLineEdit* make_search_box(const QString& name) {
    auto* box = new QLineEdit;
    name_widget(*box, name);
    box->setPlaceholderText(name);
    box->setClearButtonEnabled(true);
    box->findChild<QToolButton*>()->setAccessibleName("Clear");
    return box;
}

QToolButton* make_button(QAction* action, Qt::ToolButtonStyle style) {
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setToolButtonStyle(style);
    button->setAutoRaise(true);
    name_widget(*button, action->iconText());
    return button;
}

QToolButton* make_button_while_enabled(QAction* action, Qt::ToolButtonStyle style) {
    QToolButton* button = make_button(action, style);
    if (!action->isEnabled()) {
        button->hide();
    }
    QObject::connect(action, &QAction::enabledChanged, button, [button](bool enabled) {
        // Without a parent it would open as a window.
        button->setVisible(enabled && button->parentWidget() != nullptr);
    });
    return button;
}

QAction* make_action(QWidget& owner, const ActionText& text, const std::function<void()>& act) {
    auto* action = new QAction(text.icon, text.text, &owner);
    action->setObjectName(action->iconText().remove("…"));
    action->setShortcuts(text.keys);
    action->setToolTip((text.help.isEmpty() ? action->objectName() : text.help) +
                       (text.keys.isEmpty() ? "" : " (" + text.keys.front().toString() + ")"));
    owner.addAction(action);
    if (act) {
        QObject::connect(action, &QAction::triggered, &owner, act);
    }
    return action;
}

QSplitter* make_splitter(const QString& name, Qt::Orientation orientation,
                         std::initializer_list<std::pair<QWidget*, int>> parts) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setChildrenCollapsible(false);
    splitter->setHandleWidth(1);
    QList<int> sizes;
    for (const auto& [widget, weight] : parts) {
        splitter->addWidget(widget);
        sizes << weight * 100;
    }
    splitter->setSizes(sizes);
    return splitter;
}

QTabWidget* make_tabs(const QString& name, std::initializer_list<std::pair<QString, QWidget*>> tabs) {
    auto* widget = new QTabWidget;
    name_widget(*widget, name);
    widget->setDocumentMode(true);
    // Copying and saving go by the focus.
    QObject::connect(
        widget, &QTabWidget::tabBarClicked, widget, [widget] { widget->currentWidget()->setFocus(); },
        Qt::QueuedConnection);
    for (const auto& [title, tab] : tabs) {
        widget->addTab(tab, title);
    }
    return widget;
}

QList<QAction*> make_tab_actions(QWidget& owner, QTabWidget& tabs, Qt::Modifier modifier, Qt::Key first) {
    QList<QAction*> actions;
    for (int tab = 0; tab < tabs.count(); ++tab) {
        const QKeySequence keys(modifier | static_cast<Qt::Key>(first + tab));
        actions << make_action(owner, {tabs.tabText(tab), {keys}}, [&tabs, tab] {
            if (tabs.isTabVisible(tab)) {
                tabs.setCurrentIndex(tab);
                tabs.currentWidget()->setFocus();
            }
        });
        tabs.setTabToolTip(tab, actions.last()->toolTip());
    }
    return actions;
}

QHBoxLayout* make_row(std::initializer_list<QWidget*> widgets) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(4);
    for (QWidget* widget : widgets) {
        widget != nullptr ? row->addWidget(widget) : row->addStretch(1);
    }
    return row;
}

void lay_out(QWidget& parent, QLayout* tools, QWidget* main) {
    auto* layout = new QVBoxLayout(&parent);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    tools->setContentsMargins(8, 2, 8, 2);
    layout->addLayout(tools);
    layout->addWidget(main, 1);
    parent.setFocusProxy(main);
}

void paint_explanation(QWidget& viewport, const QString& text) {
    QPainter painter(&viewport);
    painter.setFont(QGuiApplication::font());
    painter.setPen(muted_text());
    painter.drawText(viewport.rect().adjusted(20, 4, -20, -4), Qt::AlignCenter | Qt::TextWordWrap, text);
}

void show_failure(QWidget& parent, const QString& reason) {
    auto* box = new QMessageBox(QMessageBox::Warning, "memtide", capitalised(reason), QMessageBox::Ok, parent.window());
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

void on_event(QWidget& widget, QEvent::Type type, std::function<void()> handler) {
    new EventWatcher(widget, type, std::move(handler));
}

std::function<void()> when_shown(QWidget& view, const std::function<void()>& load) {
    auto stale = std::make_shared<bool>(false);
    on_event(view, QEvent::Show, [stale, load] {
        if (std::exchange(*stale, false)) {
            load();
        }
    });
    return [&view, stale, load] {
        *stale = !view.isVisible();
        if (!*stale) {
            load();
        }
    };
}

}  // namespace memtide::ui
