#include "record/census/garbage.hpp"

#include <algorithm>

namespace memtide::record {
namespace {

constexpr std::size_t most_seeds = 2000;
constexpr std::size_t most_objects = 15'000;
constexpr std::size_t most_items = 256;

struct Suspect {
    Address address = 0;
    /// Its reference count, less the references that have been found.
    std::int64_t unexplained = 0;
    std::vector<std::size_t> referents;
};

class Trial {
public:
    explicit Trial(Objects& objects) : objects_(objects) {}

    std::optional<std::size_t> admit(Address object) {
        if (const auto known = places_.find(object); known != places_.end()) {
            return known->second;
        }
        const Type* type = suspects_.size() < most_objects ? objects_.type_of(object) : nullptr;
        // Classes and modules lead to everything, and are hardly ever garbage.
        if (type == nullptr || (type->flags & cpython::flag_collected) == 0 || type->kind == Kind::Class ||
            type->kind == Kind::Module) {
            return std::nullopt;
        }
        suspects_.push_back({object, objects_.reference_count(object)});
        return places_[object] = suspects_.size() - 1;
    }

    void count_references() {
        // NOLINTNEXTLINE(modernize-loop-convert): more are admitted on the way.
        for (std::size_t index = 0; index < suspects_.size(); ++index) {
            const Address object = suspects_[index].address;
            const Type* type = objects_.type_of(object);
            if (type == nullptr) {
                suspects_[index].unexplained = most_objects;
                continue;
            }
            for (const Address referent : referents_of(objects_, object, *type, most_items)) {
                if (const auto place = admit(referent)) {
                    --suspects_[*place].unexplained;
                    suspects_[index].referents.push_back(*place);
                }
            }
        }
    }

    std::vector<Address> unreachable() const {
        std::vector<bool> alive(suspects_.size());
        std::vector<std::size_t> waiting;
        for (std::size_t index = 0; index < suspects_.size(); ++index) {
            // Too many references mean a torn read.
            if (suspects_[index].unexplained != 0) {
                waiting.push_back(index);
            }
        }
        while (!waiting.empty()) {
            const std::size_t index = waiting.back();
            waiting.pop_back();
            if (!alive[index]) {
                alive[index] = true;
                waiting.insert(waiting.end(), suspects_[index].referents.begin(), suspects_[index].referents.end());
            }
        }
        std::vector<Address> garbage;
        for (std::size_t index = 0; index < suspects_.size(); ++index) {
            if (!alive[index]) {
                garbage.push_back(suspects_[index].address);
            }
        }
        return garbage;
    }

private:
    Objects& objects_;
    std::vector<Suspect> suspects_;
    boost::unordered_flat_map<Address, std::size_t> places_;
};

enum class End { Oldest, Newest };

/// False if the list was torn: its links did not agree in both directions.
bool admit_from(End end, Address head, HeapReader& heap, Trial& trial) {
    const auto link = [&](Address header, bool backwards) {
        return heap.word(backwards ? header + 8 : header) & ~Address{3};
    };
    const bool backwards = end == End::Newest;
    Address header = head;
    for (std::size_t count = 0; count < most_seeds; ++count) {
        const Address next = link(header, backwards);
        if (next == 0 || link(next, !backwards) != header) {
            return false;
        }
        if (next == head) {
            break;
        }
        trial.admit(next + cpython::collector_header);
        header = next;
    }
    return true;
}

}  // namespace

Garbage find_garbage(Objects& objects, const Interpreter& interpreter) {
    if (interpreter.generations == 0) {
        return {};
    }
    HeapReader& heap = objects.heap;
    // A threshold of 0 turns it off too.
    const bool off = heap.get<int>(interpreter.generations + objects.heap_layout.collector_enabled) == 0 ||
                     heap.get<int>(interpreter.generations + cpython::collector_header) == 0;
    Trial trial(objects);
    for (const int generation : {2, 1, 0}) {
        const Address head = interpreter.generations + generation * cpython::generation_size;
        // The newest objects come and go while they are read, and the oldest stay.
        if (!admit_from(End::Newest, head, heap, trial)) {
            admit_from(End::Oldest, head, heap, trial);
        }
    }
    trial.count_references();
    return {off, trial.unreachable()};
}

}  // namespace memtide::record
