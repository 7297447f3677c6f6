// window-tests capture|jobs|live|compare|files|tasks [Qt Test's arguments]

#include <QApplication>

#include "ui/driver.hpp"

int main(int count, char** arguments) {
    using namespace memtide::ui;
    const std::string use = count > 1 ? arguments[1] : "";
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    const QApplication application(count, arguments);
    QApplication::setQuitOnLastWindowClosed(false);
    const auto test = use == "live"      ? make_live_test()
                      : use == "jobs"    ? make_jobs_test()
                      : use == "compare" ? make_compare_test()
                      : use == "tasks"   ? make_tasks_test()
                      : use == "files"   ? make_files_test()
                                         : make_capture_test();
    return QTest::qExec(test.get(), QStringList{arguments[0]} + QApplication::arguments().mid(2));
}
