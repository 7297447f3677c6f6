#include "ui/start/job_dialog.hpp"

#include <QDialogButtonBox>

#include "model/error.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

JobDialog::JobDialog(QWidget& parent, Recordings& recordings, const QString& title, const QString& verb)
    : QDialog(&parent),
      recordings_(recordings),
      failure_(make_failure_label("Failure")),
      start_(new QPushButton(verb)) {
    name_widget(*this, title);
    name_widget(*start_, "Start recording");
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
}

void JobDialog::fill(QLayout* body) {
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton(start_, QDialogButtonBox::AcceptRole);
    connect(buttons, &QDialogButtonBox::accepted, this, &JobDialog::start);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(body, 1);
    layout->addWidget(failure_);
    layout->addWidget(buttons);
    start_->setDefault(true);
}

void JobDialog::clear_failure() {
    set_failure(*failure_, "");
}

void JobDialog::start() {
    if (!start_->isEnabled()) {
        return;
    }
    try {
        Job& job = recordings_.add(invocation());
        clear_failure();
        start_->setEnabled(false);
        connect(&job, &Job::recording, this, &QDialog::accept);
        connect(&job, &Job::failed, this, [this](const QString& reason) {
            set_failure(*failure_, reason);
            start_->setEnabled(true);
        });
        job.start();
    } catch (const Error& error) {
        set_failure(*failure_, plain(error.what()));
    }
}

}  // namespace memtide::ui
