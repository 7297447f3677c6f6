#include "ui/models/site_model.hpp"

#include <array>
#include <cmath>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

using analysis::SortBy;

struct Heading {
    const char* title;
    const char* explanation;
    std::optional<SortBy> order;
};

constexpr std::array<Heading, 8> headings{{
    {"Site", "The innermost frame in your own code"},
    {"Code", "The source line, or else the function"},
    {"Growth", "The change in live bytes over the selection", SortBy::Growth},
    {"Live", "Allocated and not yet freed at the end of the selection", SortBy::Live},
    {"±", "One standard error of Live, from sampling"},
    {"Blocks", "The estimated number of live blocks"},
    {"At peak", "Live at the highest moment within the selection", SortBy::Peak},
    {"Allocated", "All that was allocated within the selection, freed or not", SortBy::Allocated},
}};

std::string text_of(const analysis::Site& site, int column) {
    switch (column) {
        case SiteModel::Place:
            return analysis::short_place(site.place);
        case SiteModel::Code:
            return site.source ? std::string(trim(*site.source)) : site.place.function;
        case SiteModel::Growth:
            return format_growth(site.sizes.growth);
        case SiteModel::Error:
            return format_bytes(site.sizes.error);
        case SiteModel::Blocks:
            return format_count(site.sizes.blocks);
        default:
            return format_bytes(site.sizes.by(*SiteModel::order_of(column)));
    }
}

int alignment_of(int column) {
    return static_cast<int>((column <= SiteModel::Code ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
}

}  // namespace

void SiteModel::show(const analysis::SiteTable& table, SortBy order) {
    order_ = order;
    largest_ = 1;
    for (const analysis::Site& site : table.sites) {
        largest_ = std::max(largest_, std::abs(static_cast<double>(site.sizes.by(order).count)));
    }
    set_rows(table.sites);
}

SiteModel::Column SiteModel::column_of(SortBy order) {
    return static_cast<Column>(std::ranges::find(headings, order, &Heading::order) - headings.begin());
}

std::optional<SortBy> SiteModel::order_of(int column) {
    return headings.at(static_cast<std::size_t>(column)).order;
}

QVariant SiteModel::cell(const analysis::Site& site, int column, int role) const {
    switch (role) {
        case Qt::DisplayRole:
            return plain(text_of(site, column));
        case Qt::TextAlignmentRole:
            return alignment_of(column);
        case Qt::ToolTipRole:
            return tooltip(plain(analysis::describe(site.place)) + "\nMostly " +
                           plain(analysis::describe(site.domain)));
        case bar_role:
            return order_of(column) == order_ ? static_cast<double>(site.sizes.by(order_).count) / largest_
                                              : QVariant();
        default:
            return {};
    }
}

QVariant SiteModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(headings)) {
        return {};
    }
    const Heading& heading = headings[static_cast<std::size_t>(section)];
    if (role == Qt::TextAlignmentRole) {
        return alignment_of(section);
    }
    return role == Qt::DisplayRole ? heading.title : role == Qt::ToolTipRole ? heading.explanation : QVariant();
}

}  // namespace memtide::ui
