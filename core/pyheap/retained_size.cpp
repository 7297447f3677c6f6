#include "pyheap/retained_size.hpp"

#include <algorithm>
#include <cmath>

#include "pyheap/adapters/native_memory.hpp"
#include "pyheap/adapters/torch.hpp"
#include "pyheap/contents.hpp"
#include "pyheap/measure.hpp"

namespace memtide::pyheap {
namespace {

constexpr int deepest = 12;
constexpr std::size_t most_nested_items = 256;

std::string commonest(const std::map<std::string, std::int64_t>& counts) {
    return counts.empty() ? ""
                          : std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

}  // namespace

void RetainedSize::add(Address object, bool is_item, double weight) {
    const Type* type = objects_.type_of(object);
    if (type == nullptr) {
        ++missing_;
        return;
    }
    traits_ = 0;
    visit(object, weight, 0);
    if (is_item) {
        ++items_;
        // What an lru_cache keeps is the result in each of its links.
        items_by_type_[type->is_cache_link() ? "result" : type->name] += objects_.is_none(object) ? 0 : 1;
        for (const Trait trait : {HasGraph, InSharedMemory, PinsLargerBase, OnDevice}) {
            items_by_trait_[trait] += (traits_ & trait) != 0 ? 1 : 0;
        }
    }
}

void RetainedSize::add_items(std::span<const Address> containers) {
    constexpr std::size_t most_items = 16'384;
    for (const Address container : containers) {
        const Type* type = has_enough() ? nullptr : objects_.type_of(container);
        if (type == nullptr) {
            continue;
        }
        const References items = contents_of(objects_, container, *type, most_items);
        const std::int64_t before = items_;
        // The newest are those of the growth, and after an injection the only ones with samples.
        for (auto item = items.rbegin(); item != items.rend() && (item->is_key() || !has_enough()); ++item) {
            add(item->target, !item->is_key());
        }
        add_shell(container, *type,
                  static_cast<double>(items_ - before) /
                      std::max(static_cast<double>(objects_.length_of(container, *type)), 1.0));
    }
}

void RetainedSize::add_chain(std::span<const Address> links) {
    links_of_chain_.insert(links.begin(), links.end());
    for (auto link = links.begin(); link != links.end() && !has_enough(); ++link) {
        add(*link);
    }
}

bool RetainedSize::has_enough() const {
    return objects_left_ <= 0 || nodes_left_ <= 0 || native_blocks_left_ <= 0 ||
           (items_ >= 32 && seen_blocks_.size() >= 64);
}

void RetainedSize::visit(Address object, double weight, int depth) {
    const Type* type = objects_left_ > 0 && depth <= deepest ? objects_.type_of(object) : nullptr;
    if (type == nullptr || type->kind == Kind::Module ||
        (depth > 0 && (type->kind == Kind::Class || links_of_chain_.contains(object) || foreign_(object))) ||
        !seen_.insert(object).second) {
        return;
    }
    --objects_left_;
    add_shell(object, *type, weight);
    if (type->kind == Kind::Array || type->kind == Kind::Tensor) {
        native_types_[type->native_name] += 2;
        add_payload(payload_of(objects_, object, *type), weight);
    } else if (type->kind == Kind::Native && type->native_name.find('.') != std::string::npos) {
        ++native_types_[type->native_name];
    }
    if (may_keep_native_memory(*type)) {
        follow_pointers(object, *type, weight, depth);
    }
    for (const Reference& attribute : attributes_of(objects_, object, *type)) {
        if (!type->is_cache_link() || objects_.type_of(attribute.target) != type) {
            visit(attribute.target, weight, depth + 1);
        }
    }
    if (type->is_container()) {
        const References items = items_of(objects_, object, *type, most_nested_items);
        const auto taken =
            std::max<std::ptrdiff_t>(std::ssize(items) - std::ranges::count_if(items, &Reference::is_key), 1);
        const double each =
            std::max(1.0, static_cast<double>(objects_.length_of(object, *type)) / static_cast<double>(taken));
        for (const Reference& item : items) {
            visit(item.target, weight * each, depth + 1);
        }
    }
}

void RetainedSize::add_shell(Address object, const Type& type, double weight) {
    for (const AddressRange& part : storage_of(objects_, object, type)) {
        const std::uint64_t aligned = (part.length() + 15) / 16 * 16;
        bytes_ += static_cast<double>(aligned) * weight;
        note_block(part.start, weight);
        if (part.length() >= system::page_size) {
            buffers_.claim(part);
        }
    }
}

void RetainedSize::add_payload(const Payload& payload, double weight) {
    // Views of one lasting base pin nothing.
    const bool pins = payload.larger_base != 0 && !seen_.contains(payload.larger_base) &&
                      !buffers_.owner_of(payload.larger_base) && !foreign_(payload.larger_base);
    traits_ |= (payload.graph != 0 ? HasGraph : 0U) | (payload.in_shared_memory ? InSharedMemory : 0U) |
               (pins ? PinsLargerBase : 0U) | (payload.on_device ? OnDevice : 0U);
    // A tensor on the meta device has a size but no address.
    bytes_ +=
        payload.on_device && payload.buffer.start == 0 ? static_cast<double>(payload.buffer.length()) * weight : 0;
    add_range(payload.buffer.start != 0 ? payload.buffer : AddressRange{}, weight);
    if (const AddressRange gradient = Torch(objects_).payload_of(payload.gradient).buffer; gradient.start != 0) {
        add_range(gradient, weight);
    }
    if (payload.graph != 0) {
        for (const Payload& saved : Torch(objects_).saved_in_graph(payload.graph, seen_, nodes_left_)) {
            add_range(saved.buffer.start != 0 ? saved.buffer : AddressRange{}, weight);
        }
    }
}

void RetainedSize::add_range(AddressRange range, double weight) {
    for (const AddressRange& part : buffers_.claim(range).fresh) {
        bytes_ += static_cast<double>(part.length()) * weight;
        note_block(part.start, weight);
    }
}

void RetainedSize::follow_pointers(Address object, const Type& type, double weight, int depth) {
    follow_native_pointers(objects_, blocks_, object, type, native_blocks_left_,
                           {[&](Address address) { return buffers_.owner_of(address).has_value(); },
                            [&](AddressRange range) { add_range(range, weight); },
                            [&](Address target) { visit(target, weight, depth + 1); }});
}

void RetainedSize::note_block(Address address, double weight) {
    const SampledBlock* block = block_at(blocks_, address);
    // A pool that cannot be seen into is one mapping, of which this is only a part.
    if (block != nullptr && (block->domain != Domain::Mapping || address - block->range.start < system::page_size) &&
        seen_blocks_.insert(block).second) {
        auto& [bytes, samples] = links_[block->stack];
        bytes += block->bytes() * weight;
        ++samples;
    }
}

void RetainedSize::describe(double length, Holder& holder) const {
    const auto per_item = [&](double sum) {
        return std::min(sum / static_cast<double>(std::max<std::int64_t>(items_, 1)), 0x1p46);
    };
    holder.item_type = commonest(items_by_type_);
    holder.native_type = commonest(native_types_);
    holder.item_size = {std::llround(per_item(bytes_))};
    for (const auto& [trait, count] : items_by_trait_) {
        holder.traits |= 2 * count >= items_ && count > 0 ? trait : 0;
    }
    for (const auto& [stack, link] : links_) {
        holder.links.push_back({stack, {std::llround(std::min(per_item(link.first) * length, 0x1p50))}, link.second});
    }
}

bool weigh_holder(Objects& objects, RetainedSize& retained, std::span<const Address> alike, double length,
                  Holder& holder) {
    constexpr std::size_t most_links = 4096;
    const Type* found = objects.type_of(alike.front());
    if (found == nullptr) {
        return false;
    }
    const Type& type = *found;
    holder.type = holder.type.empty() ? type.name : holder.type;
    if (type.is_container()) {
        retained.add_items(alike);
        retained.describe(length, holder);
    } else if (const auto links = chain_from(objects, alike.front(), type, most_links); !links.empty()) {
        retained.add_chain(links);
        retained.describe(length, holder);
        holder.traits |= IsChain;
    } else {
        const auto each =
            static_cast<double>(std::max<std::uint64_t>(measure(objects, alike.front(), type).value_or(1), 1));
        retained.add(alike.front());
        retained.describe(length / each, holder);
        holder.traits |= IsOneObject;
        holder.item_size.count = std::max(std::llround(static_cast<double>(holder.item_size.count) / each), 1LL);
    }
    return !retained.is_torn();
}

std::vector<TypeAmount> estimate_types(Objects& objects, SampledBlocks blocks) {
    constexpr std::size_t most_blocks = 10'000;
    constexpr std::size_t most_types = 16;
    std::map<std::string, std::pair<double, double>> sums;
    const std::size_t stride = blocks.size() / most_blocks + 1;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        const SampledBlock& block = blocks[index];
        const bool is_large = block.range.length() > 64 * kib;
        if (block.domain != Domain::Python || (!is_large && index % stride != 0)) {
            continue;
        }
        const Type* type = objects.type_of(object_in(objects, block.range).value_or(0));
        const std::string name = type != nullptr ? type->name : "(buffers of containers)";
        const double weight = block.weight * static_cast<double>(is_large ? 1 : stride);
        sums[name].first += weight * static_cast<double>(block.range.length());
        sums[name].second += weight;
    }
    std::vector<TypeAmount> types;
    for (const auto& [name, sum] : sums) {
        types.push_back({name, {std::llround(sum.first)}, std::llround(sum.second)});
    }
    std::ranges::stable_sort(types, std::greater{}, &TypeAmount::bytes);
    types.resize(std::min(types.size(), most_types));
    return types;
}

}  // namespace memtide::pyheap
