#include "ui/capture/hidden_sites.hpp"

#include <QDialog>
#include <QDialogButtonBox>
#include <QPushButton>

#include "model/error.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

class HiddenSites : public QDialog {
public:
    HiddenSites(QWidget& parent, Session& session) : QDialog(&parent) {
        name_widget(*this, "Hidden sites");
        setWindowTitle("Hidden sites");
        setAttribute(Qt::WA_DeleteOnClose);
        QLabel* help = make_label("Help", true);
        help->setText("These are left out of every capture, here and on the command line. They are kept in " +
                      name_of_path(analysis::suppressions_path()) + ".");
        auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
        QPushButton* restore = buttons->addButton("&Show again", QDialogButtonBox::ActionRole);
        name_widget(*restore, "Show again");
        auto* layout = new QVBoxLayout(this);
        for (QWidget* part : std::initializer_list<QWidget*>{help, list_, buttons}) {
            layout->addWidget(part);
        }
        resize(640, 320);
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
        connect(restore, &QPushButton::clicked, this, [this, &session] {
            refresh(list_->selectionModel()->selectedRows());
            session.reload();
        });
        refresh({});
    }

private:
    void refresh(const QModelIndexList& to_remove) {
        QString if_empty = "No site is hidden. To hide one, right-click it in Lines.";
        try {
            for (const QModelIndex& index : to_remove) {
                analysis::remove_suppression(analysis::suppressions_path(),
                                             rules_.at(list_->rows().row_at(index).item));
            }
            rules_ = analysis::read_suppressions(analysis::suppressions_path());
        } catch (const Error& error) {
            rules_.clear();
            if_empty = capitalised(plain(error.what()));
        }
        std::vector<Row> rows;
        for (const analysis::Suppression& rule : rules_) {
            rows.push_back({plain(rule.text()), {plain(rule.text())}, rows.size()});
        }
        list_->show_rows(std::move(rows), if_empty);
        list_->point_to(list_->rows().index(0, 0));
    }

    analysis::Suppressions rules_;
    ListView* list_ = new ListView("Suppressions", {{"Site"}});
};

}  // namespace

void hide_everywhere(QWidget& parent, Session& session, const analysis::Suppression& rule) {
    try {
        analysis::add_suppression(analysis::suppressions_path(), rule);
        session.selection().show_saved_hidden(false);
        session.reload();
    } catch (const Error& error) {
        show_failure(parent, plain(error.what()));
    }
}

void open_hidden_sites(QWidget& parent, Session& session) {
    (new HiddenSites(parent, session))->open();
}

}  // namespace memtide::ui
