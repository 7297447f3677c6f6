#include "wording/holders.hpp"

#include <fmt/core.h>

#include <cmath>

#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::wording {
namespace {

std::string plural(std::string_view type) {
    const bool hisses = type.ends_with('s') || type.ends_with('x') || type.ends_with("ch") || type.ends_with("sh");
    return elide(type, 60) + (hisses || type == "str" ? " objects" : "s");
}

std::string describe_pace(const analysis::BlamedHolder& holder) {
    const double more = holder.items_per_step.value_or(holder.row.items_per_second);
    const std::string_view unit = holder.items_per_step ? "step" : "second";
    if (holder.row.holder.has(IsMeasuredInBytes)) {
        return fmt::format("{} more each {}", format_bytes({std::llround(more)}), unit);
    }
    if (more < 0.8) {
        return fmt::format("one more every {:.{}f} {}s", 1 / more, more < 0.2 ? 0 : 1, unit);
    }
    return fmt::format("{} more each {}",
                       more < 1.25 ? "one"
                       : more < 10 ? fmt::format("{:.2g}", more)
                                   : format_count(std::llround(more)),
                       unit);
}

}  // namespace

std::string name_of_holder(const Holder& holder) {
    if (holder.kind == HolderKind::NativeGlobal) {
        return fmt::format("the global {}`{}` in {}", holder.expression.starts_with("0x") ? "at " : "",
                           elide(holder.expression, 120), elide(holder.module, 60));
    }
    return fmt::format(
        "the {} `{}` in {}", elide(holder.type, 40), elide(holder.expression, 120),
        holder.kind == HolderKind::Local ? elide(holder.function, 60) + "()" : "module " + elide(holder.module, 60));
}

std::string describe_items(const analysis::HolderRow& row) {
    const Holder& holder = row.holder;
    const auto has = [&](Trait trait) { return (holder.traits & trait) != 0; };
    if (has(IsMeasuredInBytes)) {
        return (holder.kind == HolderKind::NativeGlobal ? "at least " : "") + format_bytes(row.size()) +
               (!holder.items
                    ? ""
                    : fmt::format(" in {} {}", format_count(*holder.items), has(StandsForMany) ? "of them" : "items"));
    }
    const std::string count = (has(StandsForMany) ? "about " : "") + format_count(row.items);
    if (has(IsOneObject)) {
        return count + (has(HasGraph) ? " operations deep in its autograd graph" : " elements");
    }
    const std::string items = count + " " + (holder.item_type.empty() ? "items" : plural(holder.item_type));
    if (has(IsChain) && !has(HasGraph)) {
        return items + " in a chain, each keeping the next";
    }
    const bool directly = holder.item_type == "Tensor" || holder.item_type == "ndarray";
    if (has(HasGraph)) {
        return items + (directly ? " with a grad_fn" : " that hold tensors with a grad_fn");
    }
    if (has(InSharedMemory)) {
        return items + (directly ? " in shared memory" : " that hold tensors in shared memory");
    }
    if (has(OnDevice)) {
        return items + (directly ? " on a GPU" : " that hold tensors on a GPU");
    }
    return items + (!has(PinsLargerBase) ? ""
                    : directly           ? ", each a small view of a much larger base"
                                         : " that hold small views of much larger bases");
}

std::string describe(const analysis::BlamedHolder& holder) {
    const std::string& owner = holder.row.holder.owner;
    return fmt::format("{}: {}{}{}", name_of_holder(holder.row.holder), describe_items(holder.row),
                       holder.row.items_per_second > 0 ? ", " + describe_pace(holder) : "",
                       owner.empty() || owner.starts_with('_') || holder.row.holder.expression.starts_with(owner + ".")
                           ? ""
                           : " (owned by " + elide(owner, 60) + ")");
}

std::string explain_no_holders(const analysis::Scope& scope) {
    if (scope.run().is_imported()) {
        return "Only a recording can name what holds the memory.";
    }
    return scope.capture().censuses().empty()
               ? "Python's objects were not read. memtide reads them when a process grows, or on Snapshot now, unless "
                 "--no-holders was given."
               : "No container of these processes had been seen to grow by the end of this range.";
}

}  // namespace memtide::wording
