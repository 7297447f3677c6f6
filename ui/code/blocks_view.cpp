#include <ranges>

#include "analysis/queries/blocks.hpp"
#include "model/quantities.hpp"
#include "ui/code/views.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::BlockProfile;

/// Where a bucket ends, and the next begins.
std::int64_t end_of(int bucket) {
    return bucket < 0 ? 0 : std::int64_t{1} << std::min(bucket, 62);
}

QString format_lifetime(std::int64_t microseconds) {
    return microseconds < 1000        ? QString("%1 µs").arg(microseconds)
           : microseconds < 1'000'000 ? QString("%1 ms").arg((microseconds + 500) / 1000)
                                      : plain(format_time(Time{microseconds}));
}

Row row_of(const QString& name, std::int64_t blocks, double share) {
    Row row{name, {name, Cell::count(blocks), QString("%1%").arg(100 * share, 0, 'f', 1)}};
    row.cells[2].bar = share;
    return row;
}

/// A few large blocks matter more than many small ones, so the shares are of bytes.
std::vector<Row> size_rows(const BlockProfile& profile) {
    const auto bytes_of = [](int bucket, std::int64_t blocks) {
        return static_cast<double>(end_of(bucket)) * static_cast<double>(blocks);
    };
    double total = 0;
    for (const auto& [bucket, blocks] : profile.sizes) {
        total += bytes_of(bucket, blocks);
    }
    std::vector<Row> rows;
    for (const auto& [bucket, blocks] : profile.sizes) {
        rows.insert(rows.begin(),
                    row_of(plain(format_bytes({end_of(bucket - 1)}) + " to " + format_bytes({end_of(bucket)})), blocks,
                           bytes_of(bucket, blocks) / std::max(total, 1.0)));
    }
    return rows;
}

std::vector<Row> lifetime_rows(const BlockProfile& profile) {
    const auto share_of = [&](std::int64_t blocks) {
        return static_cast<double>(blocks) / static_cast<double>(profile.total());
    };
    std::vector<Row> rows;
    if (profile.never_freed > 0) {
        rows.push_back(row_of("Never freed", profile.never_freed, share_of(profile.never_freed)));
        rows.back().bold = rows.back().cells[2].is_signed = true;
    }
    for (const auto& [bucket, blocks] : std::views::reverse(profile.lifetimes)) {
        const bool brief = bucket <= BlockProfile::last_brief_bucket;
        rows.push_back(row_of(
            format_lifetime(end_of(bucket - 1)) + " to " + format_lifetime(end_of(bucket)) + (brief ? " (churn)" : ""),
            blocks, share_of(blocks)));
        rows.back().muted = brief;
    }
    return rows;
}

class BlocksView : public QWidget {
public:
    explicit BlocksView(ChosenCode& code)
        : code_(code), profile_(code.tasks(), "Reading the blocks", [this] { refresh(); }) {
        list_->expand_new_rows([](const Row& /*row*/) { return true; });
        lay_out(*this, make_row({caption_}), list_);
        const auto load = when_shown(*this, [this] {
            if (!code_.focus()) {
                return profile_.clear();
            }
            ask_about(code_.extract(), profile_,
                      [focus = *code_.focus()](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
                          return std::pair(focus.name, analysis::block_profile(scope.capture(), focus.stacks));
                      });
        });
        connect(&code, &ChosenCode::focus_changed, this, load);
    }

private:
    void refresh() {
        const auto& answer = profile_.answer();
        const BlockProfile profile = answer ? answer->second : BlockProfile{};
        const bool imported = code_.extract() && code_.extract()->run.is_imported();
        const QString if_empty = imported ? "Only a recording has the sizes and lifetimes of blocks."
                                 : answer ? "No blocks have been counted for it yet."
                                          : profile_.why_missing();
        caption_->setText(profile.total() > 0 ? plain(describe(profile)) : "");
        std::vector<Row> groups;
        for (const auto& [title, rows] : {std::pair{"Sizes, by share of bytes", size_rows(profile)},
                                          {"Lifetimes, by share of blocks", lifetime_rows(profile)}}) {
            if (!rows.empty()) {
                groups.push_back({.key = title, .cells = {QString(title)}, .bold = true, .children = [children = rows] {
                                      return children;
                                  }});
            }
        }
        list_->show_rows(std::move(groups), if_empty);
    }

    ChosenCode& code_;
    ElidedLabel* caption_ = new ElidedLabel("Churn or survivors");
    ListView* list_ =
        new ListView("Blocks", {{"Range"},
                                {"Blocks", Column::Count, "Estimated, over the whole run and all processes"},
                                {"Share", Column::Count}});
    Query<std::pair<QString, BlockProfile>> profile_;
};

}  // namespace

QWidget* make_blocks_view(ChosenCode& code) {
    return new BlocksView(code);
}

}  // namespace memtide::ui
