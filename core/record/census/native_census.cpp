#include "record/census/native_census.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "pyheap/adapters/pointer_search.hpp"
#include "record/symbols/module_symbols.hpp"

namespace memtide::record {

using namespace pyheap;

namespace {

/// The blocks that have lived a while, of stacks that have added such blocks at several times.
std::vector<SampledBlock> piling_up(const CensusRequest& request, const std::set<StackId>& left_out) {
    constexpr int parts = 8;
    const TimeRange births{request.growing_since, request.time - std::chrono::milliseconds(500)};
    const auto counts = [&](const SampledBlock& block) {
        return block.domain == Domain::Heap && block.born >= births.from && block.born < births.to &&
               !left_out.contains(block.stack);
    };
    std::map<StackId, std::pair<std::set<std::int64_t>, double>> stacks;
    for (const SampledBlock& block : request.blocks) {
        if (counts(block)) {
            stacks[block.stack].first.insert((block.born - births.from) * parts / births.length());
            stacks[block.stack].second += block.bytes();
        }
    }
    std::vector<SampledBlock> blocks;
    std::ranges::copy_if(request.blocks, std::back_inserter(blocks), [&](const SampledBlock& block) {
        return counts(block) && std::ssize(stacks[block.stack].first) >= parts / 2 &&
               stacks[block.stack].second >= 2 * mib;
    });
    return blocks;
}

void add_links(Holder& holder, std::span<const SampledBlock> blocks) {
    for (const SampledBlock& block : blocks) {
        auto link = std::ranges::find(holder.links, block.stack, &HolderLink::stack);
        link = link != holder.links.end() ? link : holder.links.insert(link, {block.stack});
        link->bytes.count += std::llround(block.bytes());
        ++link->samples;
    }
}

/// An old pointer can lie anywhere, and a rare one can be in a register, so a stack counts only if most of it is lost.
void keep_stacks_that_are_mostly_lost(std::vector<SampledBlock>& lost, std::span<const SampledBlock> searched) {
    std::map<StackId, int> surplus;
    for (const SampledBlock& block : lost) {
        surplus[block.stack] += 3;
    }
    for (const SampledBlock& block : searched) {
        surplus[block.stack] -= 2;
    }
    std::erase_if(lost, [&](const SampledBlock& block) { return surplus[block.stack] < 2; });
}

}  // namespace

void NativeCensus::take(const CensusRequest& request, const Memory& memory, const std::set<StackId>& kept_in_python,
                        HolderId& last_id, std::vector<Message>& found) {
    constexpr std::uint64_t most_read = 2 * gib;
    constexpr std::size_t most_globals = 16;
    const std::vector<SampledBlock> wanted = piling_up(request, kept_in_python);
    if (wanted.empty()) {
        return;
    }
    HeapReader heap(memory);
    std::vector<std::pair<StaticWord, std::vector<SampledBlock>>> globals;
    std::ranges::move(blocks_kept_by_globals(heap, request.blocks, wanted), std::back_inserter(globals));
    std::ranges::stable_sort(globals, std::greater{}, [](const auto& each) { return each.second.size(); });
    for (auto& [path, holder] : holders_) {
        holder.links.clear();
    }
    std::size_t kept = 0;
    for (const auto& [word, blocks] : std::span(globals).first(std::min(globals.size(), most_globals))) {
        const std::string name = variable_at(system::Proc().path(pid_, "root") + word.module, word.address);
        const Holder holder{.kind = HolderKind::NativeGlobal,
                            .module = std::string(base_name(word.module)),
                            .expression = name.empty() ? fmt::format("{:#x}", word.address) : name,
                            .type = "global"};
        add_links(holders_.try_emplace(holder.path(), holder).first->second, blocks);
        kept += blocks.size();
    }
    lost_.clear();
    if (8 * kept < 7 * wanted.size()) {
        lost_ = lost_blocks_among(heap, wanted, most_read).value_or(lost_);
        keep_stacks_that_are_mostly_lost(lost_, wanted);
        add_links(holders_.try_emplace("", Holder{.kind = HolderKind::Lost}).first->second, lost_);
    }
    for (auto& [path, holder] : holders_) {
        if (holder.id || !holder.links.empty()) {
            holder.id = holder.id ? holder.id : HolderId{++last_id.value};
            holder.image = request.image;
            found.emplace_back(holder);
        }
    }
}

}  // namespace memtide::record
