#pragma once

#include <functional>
#include <map>
#include <unordered_set>

#include "model/holder.hpp"
#include "pyheap/adapters/payload.hpp"
#include "pyheap/range_set.hpp"
#include "pyheap/sampled_block.hpp"

namespace memtide::pyheap {

/// Adds up what can be reached from some objects, each thing once, and notes the sampled blocks among it.
class RetainedSize {
public:
    /// The walk stays out of objects that are `foreign`.
    RetainedSize(Objects& objects, SampledBlocks blocks, std::function<bool(Address)> foreign,
                 int most_objects = 30'000)
        : objects_(objects),
          blocks_(blocks),
          foreign_(std::move(foreign)),
          objects_left_(most_objects),
          nodes_left_(most_objects / 10),
          native_blocks_left_(2 * std::int64_t{most_objects}) {}

    /// One item, which is entered even if it is foreign. A dict's key is added as part of no item.
    void add(Address object, bool is_item = true, double weight = 1);
    /// The newest items of containers that are alike, and their share of the containers' own storage.
    void add_items(std::span<const Address> containers);
    /// Each link is an item.
    void add_chain(std::span<const Address> links);

    /// More would cost too much, or add little.
    bool has_enough() const;
    /// Much of what was added was no object, so it has been freed or moved while it was read.
    bool is_torn() const { return items_ == 0 || 4 * missing_ > items_; }
    std::int64_t items() const { return items_; }
    /// Fills in the items' types, size, traits and links, for a holder of that many.
    void describe(double length, Holder& holder) const;

private:
    void visit(Address object, double weight, int depth);
    /// The object's own storage only.
    void add_shell(Address object, const Type& type, double weight);
    void add_payload(const Payload& payload, double weight);
    void add_range(AddressRange range, double weight);
    void follow_pointers(Address object, const Type& type, double weight, int depth);
    void note_block(Address address, double weight);

    Objects& objects_;
    RangeSet buffers_;
    SampledBlocks blocks_;
    std::function<bool(Address)> foreign_;

    std::unordered_set<Address> seen_;
    /// Not entered from one another.
    std::unordered_set<Address> links_of_chain_;
    std::unordered_set<const SampledBlock*> seen_blocks_;
    int objects_left_;
    /// Of graphs.
    int nodes_left_;
    std::int64_t native_blocks_left_;
    std::int64_t items_ = 0;
    std::int64_t missing_ = 0;
    double bytes_ = 0;
    /// Of the item that is being added.
    std::uint32_t traits_ = 0;
    std::map<std::uint32_t, std::int64_t> items_by_trait_;
    std::map<std::string, std::int64_t> items_by_type_;
    std::map<std::string, std::int64_t> native_types_;
    std::map<StackId, std::pair<double, std::int64_t>> links_;
};

/// Describes a container by its newest items, or an array or text by itself. Any after the first are its like.
/// False if it changed too much to tell.
bool weigh_holder(Objects& objects, RetainedSize& retained, std::span<const Address> alike, double length,
                  Holder& holder);

/// What the sampled blocks of CPython's allocator hold, largest first.
std::vector<TypeAmount> estimate_types(Objects& objects, SampledBlocks blocks);

}  // namespace memtide::pyheap
