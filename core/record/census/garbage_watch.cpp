#include "record/census/garbage_watch.hpp"

#include <algorithm>

#include "pyheap/collector.hpp"
#include "pyheap/retained_size.hpp"

namespace memtide::record {

using namespace pyheap;

namespace {

constexpr std::size_t most_from_generations = 15'000;
constexpr std::size_t most_from_blocks = 5000;

struct Sample {
    std::vector<GarbageCandidate> garbage;
    Holder holder;
    /// Of all its links.
    Bytes bytes;
    std::int64_t blocks = 0;
};

/// Where the cycles themselves are what takes the room, a few thousand of them hold hardly a sampled block.
std::vector<GarbageCandidate> objects_in_sampled_blocks(CensusPass& pass) {
    constexpr std::size_t most_blocks = 1000;
    std::vector<const SampledBlock*> blocks;
    for (const SampledBlock& block : pass.request.blocks) {
        if (block.domain == Domain::Python) {
            blocks.push_back(&block);
        }
    }
    std::vector<GarbageCandidate> found;
    const std::size_t stride = blocks.size() / most_blocks + 1;
    for (std::size_t index = 0; index < blocks.size(); index += stride) {
        if (const auto object = object_in(pass.objects, blocks[index]->range)) {
            found.push_back({*object, static_cast<float>(stride)});
        }
    }
    return found;
}

std::vector<GarbageCandidate> search(CensusPass& pass, const Interpreter& interpreter) {
    std::vector<GarbageCandidate> garbage =
        garbage_among(pass.objects, newest_of_generations(pass.objects.heap, interpreter), most_from_generations);
    std::ranges::copy(garbage_among(pass.objects, objects_in_sampled_blocks(pass), most_from_blocks),
                      std::back_inserter(garbage));
    return garbage;
}

/// What such objects own lies behind C pointers, where no sampled block is reached.
std::string extension_types_in(CensusPass& pass, std::span<const GarbageCandidate> garbage) {
    constexpr int fewest = 4;
    constexpr std::size_t longest = 400;
    std::map<std::string, int> counts;
    for (const GarbageCandidate& each : garbage) {
        const Type* type = pass.objects.type_of(each.address);
        if (type != nullptr && type->kind == Kind::Native && type->native_name.find('.') != std::string::npos) {
            ++counts[type->native_name];
        }
    }
    std::string names;
    for (const auto& [name, count] : counts) {
        names += count >= fewest && names.size() < longest ? (names.empty() ? "" : " ") + name : "";
    }
    return names;
}

Sample weigh(CensusPass& pass, std::vector<GarbageCandidate> garbage) {
    std::unordered_set<Address> members;
    std::erase_if(garbage, [&](const GarbageCandidate& each) { return !members.insert(each.address).second; });
    // What the collector does not track is the garbage's own if nothing else refers to it.
    RetainedSize retained(pass.objects, pass.request.blocks, [&](Address object) {
        return !members.contains(object) && pass.objects.reference_count(object) > 1;
    });
    for (auto next = garbage.begin(); next != garbage.end() && !retained.has_enough(); ++next) {
        // Its classes say more than its dicts and lists.
        retained.add(next->address, pass.objects.is(next->address, Kind::Plain), next->weight);
    }
    Sample sample{.garbage = std::move(garbage), .holder = {.image = pass.image}};
    retained.describe(static_cast<double>(std::max<std::int64_t>(retained.items(), 1)), sample.holder);
    sample.holder.native_type = extension_types_in(pass, sample.garbage);
    for (const HolderLink& link : sample.holder.links) {
        sample.bytes += link.bytes;
        sample.blocks += link.samples;
    }
    return sample;
}

}  // namespace

void GarbageWatch::update(CensusPass& pass, const Interpreter& interpreter) {
    if (interpreter.generations == 0) {
        return;
    }
    Sample sample = weigh(pass, search(pass, interpreter));
    // A search sees a small part of the heap, so to find less does not show that the rest has been collected.
    if (sample.bytes < std::min(known_bytes_, telling_garbage)) {
        Sample earlier = weigh(pass, garbage_among(pass.objects, known_, known_.size()));
        if (earlier.bytes > sample.bytes) {
            sample = std::move(earlier);
        }
    }
    known_ = std::move(sample.garbage);
    known_bytes_ = sample.bytes;
    // Just after a collection there is little, which must not replace what was seen before.
    const bool counts = sample.blocks > 1 || !sample.holder.native_type.empty();
    if (counts) {
        sample.holder.id = id_ = id_ ? id_ : HolderId{++pass.last_id.value};
        sample.holder.kind =
            is_collector_off(pass.objects, interpreter) ? HolderKind::GarbageWhileCollectorIsOff : HolderKind::Garbage;
        pass.found.emplace_back(std::move(sample.holder));
    }
    if (id_) {
        pass.found.emplace_back(HolderLength{id_, pass.request.time, counts ? std::ssize(known_) : 0});
    }
}

}  // namespace memtide::record
