#include "pyheap/measure.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "pyheap/adapters/torch.hpp"
#include "pyheap/contents.hpp"

namespace memtide::pyheap {
namespace {

constexpr std::size_t shortest_chain = 8;
constexpr std::size_t longest_chain = 50'000;

Address through_cell(Objects& objects, Address object) {
    return objects.is(object, Kind::Cell) ? objects.heap.word(object + cpython::cell_content) : object;
}

std::vector<Address> chain_along(Objects& objects, Address head, const Type& type, Label label, std::size_t most) {
    std::vector<Address> links;
    boost::unordered_flat_set<Address> seen;
    for (Address link = head; links.size() < most && objects.type_of(link) == &type && seen.insert(link).second;) {
        links.push_back(link);
        const References attributes = attributes_of(objects, link, type);
        const auto next = std::ranges::find(attributes, label, &Reference::label);
        link = next != attributes.end() ? through_cell(objects, next->target) : 0;
    }
    return links;
}

}  // namespace

std::vector<Address> chain_from(Objects& objects, Address head, const Type& type, std::size_t most) {
    if (!type.may_form_chain()) {
        return {};
    }
    for (const auto& [label, target] : attributes_of(objects, head, type)) {
        if (objects.type_of(through_cell(objects, target)) == &type) {
            if (auto links = chain_along(objects, head, type, label, most); links.size() >= shortest_chain) {
                return links;
            }
        }
    }
    return {};
}

bool is_measured_by_depth(Objects& objects, Address object, const Type& type) {
    return type.kind == Kind::Tensor && payload_of(objects, object, type).graph != 0;
}

std::optional<std::uint64_t> measure(Objects& objects, Address object, const Type& type) {
    if (type.kind == Kind::Array || type.kind == Kind::Tensor) {
        const Payload payload = payload_of(objects, object, type);
        return payload.graph != 0 ? Torch(objects).depth_of_graph(payload.graph) : payload.elements;
    }
    if (type.is_container() || type.is_buffer()) {
        return filled_length(objects, object, type);
    }
    const std::size_t links = chain_from(objects, object, type, longest_chain).size();
    return links > 0 ? std::optional<std::uint64_t>(links) : std::nullopt;
}

}  // namespace memtide::pyheap
