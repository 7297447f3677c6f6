#pragma once

#include <QWidget>

#include "ui/session.hpp"

class QComboBox;
class QLabel;

namespace memtide::ui {

class ListView;
class SiteModel;

/// The top sites of the selection.
class SitesView : public QWidget {
public:
    explicit SitesView(Session& session);

private:
    void show_report();
    void show_order();

    Session& session_;
    SiteModel* sites_;
    ListView* table_;
    QLabel* caption_;
    QComboBox* grouping_;
};

}  // namespace memtide::ui
