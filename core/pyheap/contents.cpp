#include "pyheap/contents.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

/// Shorter ones are too many to read at each look, and are mostly records whose fields come and go.
constexpr std::uint64_t shortest = 16;
constexpr std::size_t glimpse = 32;

struct Places {
    std::uint64_t all = 0;
    std::uint64_t empty = 0;

    Places(const Objects& objects, const References& items) {
        for (const Reference& item : items) {
            all += item.is_key() ? 0 : 1;
            empty += !item.is_key() && objects.is_none(item.target) ? 1 : 0;
        }
    }

    bool leave_only_keys(const Type& type) const { return type.kind == Kind::Dict && all > 0 && empty == all; }
};

bool may_have_gaps(const Objects& objects, Address container, const Type& type) {
    return type.is_container() && type.kind != Kind::Set && objects.length_of(container, type) >= shortest;
}

}  // namespace

References contents_of(Objects& objects, Address container, const Type& type, std::size_t most) {
    References items = items_of(objects, container, type, most);
    const bool only_keys = Places(objects, items).leave_only_keys(type);
    if (!only_keys && !may_have_gaps(objects, container, type)) {
        return items;
    }
    References kept;
    for (const Reference& item : items) {
        if (item.is_key() || !objects.is_none(item.target)) {
            kept.push_back(item);
        } else if (only_keys) {
            kept.back().label.form = Label::Form::Element;
        } else if (type.kind == Kind::Dict) {
            kept.pop_back();
        }
    }
    return kept;
}

std::uint64_t filled_length(Objects& objects, Address container, const Type& type) {
    const std::uint64_t length = objects.length_of(container, type);
    if (!may_have_gaps(objects, container, type) ||
        Places(objects, items_of(objects, container, type, glimpse)).empty == 0) {
        return length;
    }
    const Places places(objects, items_of(objects, container, type, type.kind == Kind::List ? 65'536 : 8192));
    return places.all == 0 || places.leave_only_keys(type) ? length : length * (places.all - places.empty) / places.all;
}

bool seems_to_have_only_keys(Objects& objects, Address container, const Type& type) {
    return type.kind == Kind::Dict && may_have_gaps(objects, container, type) &&
           Places(objects, items_of(objects, container, type, glimpse)).leave_only_keys(type);
}

}  // namespace memtide::pyheap
