#include "pyheap/iterators.hpp"

#include "model/text.hpp"

namespace memtide::pyheap {
namespace {

using namespace cpython;

constexpr int deepest_wrapping = 4;

std::optional<Position> position_in_range(Objects& objects, Address iterator) {
    const auto fields = objects.heap.get<std::array<std::int64_t, 4>>(iterator + iterator_fields);
    const bool has_index = objects.heap_layout.range_has_index;
    const std::int64_t index = has_index ? fields[0] : 0;
    const std::int64_t start = fields[has_index ? 1 : 0];
    const std::int64_t step = fields[has_index ? 2 : 1];
    if (step == 0 || start == std::numeric_limits<std::int64_t>::min()) {
        return std::nullopt;
    }
    return Position{start / step + index, fields[has_index ? 3 : 2] - index};
}

Position position_in_sequence(Objects& objects, Address sequence, std::int64_t index) {
    const Type* type = objects.type_of(sequence);
    const bool has_length = type != nullptr && (type->kind == Kind::List || type->kind == Kind::Tuple);
    return {index, has_length ? std::optional(static_cast<std::int64_t>(objects.length_of(sequence, *type)) - index)
                              : std::nullopt};
}

std::optional<Position> read_position(Objects& objects, Address iterator, int depth);

/// All of them advance together, so the first that can be read speaks for the rest.
std::optional<Position> position_among(Objects& objects, Address iterators, int depth) {
    const Type* type = objects.type_of(iterators);
    for (const Reference& each : type != nullptr ? items_of(objects, iterators, *type, 8) : References{}) {
        if (const auto position = read_position(objects, each.target, depth + 1)) {
            return position;
        }
    }
    return std::nullopt;
}

std::optional<Position> read_position(Objects& objects, Address iterator, int depth) {
    const Type* type = depth < deepest_wrapping ? objects.type_of(iterator) : nullptr;
    if (type == nullptr) {
        return std::nullopt;
    }
    const std::string& name = type->native_name;
    const auto number = [&](Offset offset) { return objects.heap.get<std::int64_t>(iterator + offset); };
    const auto pointer = [&](Offset offset) { return objects.heap.word(iterator + offset); };
    if (name == "range_iterator") {
        return position_in_range(objects, iterator);
    }
    if (is_listed(name, "list_iterator tuple_iterator iterator")) {
        return position_in_sequence(objects, pointer(sequence_iterator_sequence), number(sequence_iterator_index));
    }
    if (is_listed(name, "dict_keyiterator dict_valueiterator dict_itemiterator set_iterator")) {
        const std::int64_t left = number(name == "set_iterator" ? set_iterator_left : dict_iterator_left);
        return Position{number(table_iterator_length) - left, left};
    }
    if (name == "enumerate") {
        const auto inner = read_position(objects, pointer(enumerate_iterator), depth + 1);
        return Position{number(enumerate_index), inner ? inner->left : std::nullopt};
    }
    if (name == "zip" || name == "map") {
        return position_among(objects, pointer(name == "zip" ? zip_iterators : map_iterators), depth);
    }
    if (name == "itertools.count") {
        return Position{number(count_next)};
    }
    if (name == "itertools.islice") {
        return Position{number(islice_taken) / std::max<std::int64_t>(number(islice_step), 1)};
    }
    if (type->name.ends_with("DataLoaderIter")) {
        const Address yielded = find_by_name(objects, attributes_of(objects, iterator, *type), "_num_yielded");
        if (const auto count = objects.small_number_of(yielded)) {
            return Position{*count};
        }
    }
    return std::nullopt;
}

/// A torn read can give any number, and so can a count() that has a step.
std::optional<Position> if_plausible(std::optional<Position> position) {
    constexpr std::int64_t most = std::int64_t{1} << 40U;
    if (!position || position->taken < -most || position->taken > most) {
        return std::nullopt;
    }
    position->left = position->left >= 0 && position->left < most ? position->left : std::nullopt;
    return position;
}

}  // namespace

std::optional<Position> position_of(Objects& objects, Address iterator) {
    return if_plausible(read_position(objects, iterator, 0));
}

std::optional<Position> position_at(Objects& objects, Address slot) {
    const Address iterator = objects.heap.word(slot) & ~reference_tag_bits;
    // From 3.15 a sequence is its own iterator, with a tagged index in the next slot.
    if (const Address next = objects.heap.word(slot + 8);
        objects.heap_layout.slots_of_for > 1 && (next & reference_tag_bits) == reference_tag_bits) {
        return if_plausible(position_in_sequence(objects, iterator, static_cast<std::int64_t>(next) >> 2U));
    }
    return position_of(objects, iterator);
}

}  // namespace memtide::pyheap
