#include "cli/commands.hpp"
#include "cli/compare_formats.hpp"
#include "model/error.hpp"

namespace memtide::cli {
namespace {

/// A phase or an epoch is taken at its end.
std::optional<Time> moment_named(const store::CaptureReader& capture, const std::optional<std::string>& text) {
    if (text == "peak") {
        return analysis::moment_of_peak(analysis::Scope(capture));
    }
    return text == "end" ? std::optional(Time::max())
           : text        ? std::optional(analysis::range_named(capture, *text).to)
                         : std::nullopt;
}

}  // namespace

int compare(const CompareArguments& arguments) {
    analysis::CompareRequest request = arguments.request;
    request.is_one_run = arguments.after.empty();
    if (request.is_one_run && (!arguments.before_at || arguments.before_at == arguments.after_at)) {
        throw Error("name a second capture, or two moments of this one, as in --from 'epoch 1' --to 'epoch 5'");
    }
    const store::CaptureReader before = store::CaptureReader(arguments.before).on(arguments.device);
    const store::CaptureReader after =
        store::CaptureReader(request.is_one_run ? arguments.before : arguments.after).on(arguments.device);
    request.at_peak = arguments.before_at == "peak" && arguments.after_at == "peak";
    request.before_at = moment_named(before, arguments.before_at);
    request.after_at = moment_named(after, arguments.after_at);
    request.filter.hidden = hidden_sites(arguments.show_hidden);
    const analysis::Comparison comparison = analysis::compare(before, after, request);
    print(arguments.json ? as_json(comparison) : as_text(comparison));
    return 0;
}

}  // namespace memtide::cli
