#include "analysis/queries/blocks.hpp"
#include "model/quantities.hpp"
#include "ui/capture/views.hpp"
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

Row row_of(const QString& name, std::int64_t blocks, std::int64_t total) {
    const double share = static_cast<double>(blocks) / static_cast<double>(std::max<std::int64_t>(total, 1));
    Row row{name, {name, Cell::count(blocks), QString("%1%").arg(100 * share, 0, 'f', 1)}};
    row.cells[1].bar = share;
    return row;
}

std::vector<Row> size_rows(const BlockProfile& profile) {
    std::vector<Row> rows;
    for (const auto& [bucket, blocks] : profile.sizes) {
        rows.push_back(row_of(plain(format_bytes({end_of(bucket - 1)}) + " to " + format_bytes({end_of(bucket)})),
                              blocks, profile.total()));
    }
    return rows;
}

std::vector<Row> lifetime_rows(const BlockProfile& profile) {
    std::vector<Row> rows;
    if (profile.never_freed > 0) {
        rows.push_back(row_of("Never freed", profile.never_freed, profile.total()));
        rows.back().bold = rows.back().cells[1].is_signed = true;
    }
    for (auto entry = profile.lifetimes.rbegin(); entry != profile.lifetimes.rend(); ++entry) {
        const auto [bucket, blocks] = *entry;
        const bool brief = bucket <= BlockProfile::last_brief_bucket;
        rows.push_back(row_of(
            format_lifetime(end_of(bucket - 1)) + " to " + format_lifetime(end_of(bucket)) + (brief ? " (churn)" : ""),
            blocks, profile.total()));
        rows.back().muted = brief;
    }
    return rows;
}

ListView* make_histogram(const QString& name, const QString& what) {
    return new ListView(name,
                        {{what},
                         {"Blocks", Column::Count, "Estimated, over the whole run and all processes"},
                         {"Share", Column::Count}},
                        1);
}

class BlocksView : public QWidget {
public:
    explicit BlocksView(Session& session)
        : session_(session), profile_(session.tasks(), "Reading the blocks", [this] { refresh(); }) {
        caption_->setMinimumWidth(200);
        lay_out(*this, make_row({caption_}),
                make_splitter("Sizes and lifetimes", Qt::Horizontal, {{sizes_, 1}, {lifetimes_, 1}}));
        const auto load = when_shown(*this, [this] {
            if (!session_.focus()) {
                return profile_.clear();
            }
            session_.ask(profile_, [focus = *session_.focus()](const analysis::Scope& scope,
                                                               const analysis::SiteQuery& /*query*/) {
                return std::pair(focus.name, analysis::block_profile(scope.capture(), focus.stacks));
            });
        });
        connect(&session, &Session::focus_changed, this, load);
        connect(&session, &Session::report_changed, this, load);
    }

private:
    void refresh() {
        const auto& answer = profile_.answer();
        const BlockProfile profile = answer ? answer->second : BlockProfile{};
        const bool imported = session_.overview() != nullptr && session_.overview()->run.is_imported();
        const QString if_empty = imported           ? "Only a recording has the sizes and lifetimes of blocks."
                                 : answer           ? "No blocks have been counted for it yet."
                                 : session_.focus() ? profile_.why_missing()
                                                    : why_no_calls(session_);
        caption_->setText(answer ? answer->first.left(80) + ", over the whole run: " + plain(describe(profile)) : "");
        sizes_->show_rows(size_rows(profile), if_empty);
        lifetimes_->show_rows(lifetime_rows(profile), if_empty);
    }

    Session& session_;
    QLabel* caption_ = make_label("Churn or survivors", true);
    ListView* sizes_ = make_histogram("Block sizes", "Size");
    ListView* lifetimes_ = make_histogram("Block lifetimes", "Lifetime");
    Query<std::pair<QString, BlockProfile>> profile_;
};

}  // namespace

QWidget* make_blocks_view(Session& session) {
    return new BlocksView(session);
}

}  // namespace memtide::ui
