#include <algorithm>

#include "analysis/queries/describe.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "common/interruption.hpp"
#include "model/error.hpp"
#include "wording/budget.hpp"
#include "wording/lines.hpp"

namespace memtide::cli {
namespace {

using analysis::BudgetCheck;

constexpr int over_budget = 1;

std::string checks_as_text(std::span<const BudgetCheck> checks, std::span<const std::string> notices) {
    wording::Lines lines;
    for (const BudgetCheck& check : checks) {
        std::string name(check.name);
        std::ranges::replace(name, '_', ' ');
        const wording::CheckText text = wording::text_of(check);
        lines.add_paragraph(std::array{"ok    ", "FAIL  ", "?     "}.at(check.outcome), name + ": " + text.summary);
        for (const wording::Culprit& culprit : text.culprits) {
            lines.add_paragraph("      - ", culprit.text);
        }
    }
    for (const std::string& notice : notices) {
        lines.add_paragraph("Note: ", notice);
    }
    return lines.text();
}

std::string checks_as_json(std::span<const BudgetCheck> checks, std::span<const std::string> notices) {
    const auto is_within = [](const BudgetCheck& check) { return check.outcome == BudgetCheck::Within; };
    Json json{{"format", 1},
              {"passed", std::ranges::all_of(checks, is_within)},
              {"checks", Json::array()},
              {"notices", notices}};
    for (const BudgetCheck& check : checks) {
        Json culprits = Json::array();
        const wording::CheckText text = wording::text_of(check);
        for (const wording::Culprit& culprit : text.culprits) {
            culprits.push_back({{"summary", culprit.text},
                                {"bytes", known(culprit.bytes)},
                                {"site", culprit.site ? to_json(*culprit.site) : Json()},
                                {"variable", known(culprit.variable)}});
        }
        json["checks"].push_back({{"name", check.name},
                                  {"passed", check.outcome == BudgetCheck::Unknown ? Json() : Json(is_within(check))},
                                  {"measured", whole(check.measured)},
                                  {"limit", whole(check.limit)},
                                  {"summary", text.summary},
                                  {"culprits", culprits}});
    }
    return as_printed(json);
}

/// A job that broke off early is within any budget.
std::vector<std::string> notices_on(const RunInfo& run) {
    if (run.complete && !run.exit.signal && run.exit.code <= 0) {
        return {};
    }
    return {"The job did not finish normally (" + analysis::describe_ending(run) +
            "), so a full run might need more memory."};
}

struct Judgement {
    std::vector<BudgetCheck> checks;
    std::vector<std::string> notices;
};

Judgement judge(const CheckArguments& arguments) {
    const Interruption interruption;
    const exchange::OneCapture job = as_one_job(arguments.files, interruption.token());
    const store::CaptureReader capture = store::CaptureReader(job.path(), interruption.token()).on(arguments.device);
    analysis::Budget budget = arguments.budget;
    budget.hidden = hidden_sites();
    if (arguments.baseline.empty()) {
        return {check_budget(capture, budget), notices_on(capture.run())};
    }
    const exchange::OneCapture earlier = as_one_job(arguments.baseline, interruption.token());
    const store::CaptureReader baseline(earlier.path(), interruption.token());
    budget.baseline = &baseline;
    return {check_budget(capture, budget), notices_on(capture.run())};
}

}  // namespace

int check(const CheckArguments& arguments) {
    const auto [checks, notices] = judge(arguments);
    print(arguments.json ? checks_as_json(checks, notices) : checks_as_text(checks, notices));
    if (std::ranges::count(checks, BudgetCheck::Over, &BudgetCheck::outcome) > 0) {
        return over_budget;
    }
    if (const auto open = std::ranges::find(checks, BudgetCheck::Unknown, &BudgetCheck::outcome);
        open != checks.end()) {
        throw Error("the budget cannot be checked. " + wording::text_of(*open).summary);
    }
    return 0;
}

}  // namespace memtide::cli
