#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <random>

#include "ui/models/table_text.hpp"

namespace memtide::ui {
namespace {

std::vector<Row> random_rows(std::mt19937& random, int depth) {
    std::vector<Row> rows;
    for (int key = 0; key < 6; ++key) {
        if (random() % 3 != 0) {
            rows.push_back({QString::number(key), {QString::number(key), Cell::id(static_cast<int>(random() % 9))}});
            if (depth > 0 && random() % 2 == 0) {
                rows.back().children = [below = random_rows(random, depth - 1)] { return below; };
            }
        }
    }
    std::ranges::shuffle(rows, random);
    return rows;
}

void expect_shown(const RowModel& model, const std::vector<Row>& rows, const QModelIndex& parent) {
    ASSERT_EQ(model.rowCount(parent), std::ssize(rows));
    int place = 0;
    for (const Row& row : rows) {
        const QModelIndex index = model.index(place++, 0, parent);
        ASSERT_EQ(model.row_at(index).key, row.key);
        ASSERT_EQ(model.row_at(index).cells[1].number, row.cells[1].number);
        expect_shown(model, row.children ? row.children() : std::vector<Row>{}, index);
    }
}

TEST(RowModel, AnyUpdateGivesTheNewRowsAndKeepsTrackOfTheOld) {
    std::mt19937 random(7);
    RowModel model({{"Name"}, {"Number", Column::Count}}, nullptr);
    const QAbstractItemModelTester tester(&model, QAbstractItemModelTester::FailureReportingMode::Fatal);
    for (int round = 0; round < 150; ++round) {
        const QPersistentModelIndex kept = model.find("3");
        const bool was_there = kept.isValid();
        const std::vector<Row> rows = random_rows(random, 2);
        model.update(rows);
        ASSERT_NO_FATAL_FAILURE(expect_shown(model, rows, {}));
        ASSERT_EQ(QModelIndex(kept), was_there ? model.find("3") : QModelIndex());
    }
}

TEST(RowModel, SortsSizesByTheirNumberThroughUpdates) {
    RowModel model({{"Size", Column::Size}}, nullptr);
    model.sort(0, Qt::DescendingOrder);
    model.update({{"small", {Cell::size(Bytes{900 * kib})}}, {"large", {Cell::size(Bytes{2 * mib})}}});
    EXPECT_EQ(model.row_at(model.index(0, 0)).key, "large");
}

TEST(TableText, NoTextBecomesAFormulaAndNumbersStayExact) {
    RowModel model({{"Code"}, {"Growth", Column::Size}}, nullptr);
    model.update({{"a", {QString(R"(=f("a,b"))"), Cell::growth(Bytes{-1025})}},
                  {"b", {QString("@cache"), Cell::growth({})}},
                  {"c", {QString(), QString("12.5%")}}});
    const QStringList lines = as_csv(model, {0, 1}).split("\r\n");
    EXPECT_EQ(lines.value(1).toStdString(), R"x("'=f(""a,b"")",-1025)x");
    EXPECT_EQ(lines.value(2).toStdString(), R"("'@cache",)");
    EXPECT_EQ(lines.value(3).toStdString(), R"("","12.5%")");
    EXPECT_TRUE(as_copied(model, {0, 1}, {model.index(0, 0)}).contains("'=f("));
}

}  // namespace
}  // namespace memtide::ui
