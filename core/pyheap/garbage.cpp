#include "pyheap/garbage.hpp"

#include <limits>

namespace memtide::pyheap {
namespace {

constexpr std::size_t most_items = 256;

class Trial {
public:
    Trial(Objects& objects, std::size_t most_objects) : objects_(objects), most_objects_(most_objects) {}

    std::optional<std::size_t> admit(GarbageCandidate candidate) {
        if (const auto known = places_.find(candidate.address); known != places_.end()) {
            return known->second;
        }
        const Type* type = nodes_.size() < most_objects_ ? objects_.type_of(candidate.address) : nullptr;
        // Classes and modules lead to everything, and are hardly ever garbage.
        if (type == nullptr || (type->flags & cpython::flag_collected) == 0 || type->kind == Kind::Class ||
            type->kind == Kind::Module) {
            return std::nullopt;
        }
        nodes_.push_back({candidate, objects_.reference_count(candidate.address)});
        return places_[candidate.address] = nodes_.size() - 1;
    }

    void count_references() {
        // NOLINTNEXTLINE(modernize-loop-convert): more are admitted on the way.
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            const auto [object, weight] = nodes_[index].candidate;
            const Type* type = objects_.type_of(object);
            if (type == nullptr) {
                nodes_[index].unexplained = std::numeric_limits<std::int32_t>::max();
                continue;
            }
            for (const Address referent : referents_of(objects_, object, *type, most_items)) {
                if (const auto place = admit({referent, weight})) {
                    --nodes_[*place].unexplained;
                    nodes_[index].referents.push_back(*place);
                }
            }
        }
    }

    std::vector<GarbageCandidate> unreachable() const {
        std::vector<bool> alive(nodes_.size());
        std::vector<std::size_t> waiting;
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            // Too many references mean a torn read.
            if (nodes_[index].unexplained != 0) {
                waiting.push_back(index);
            }
        }
        while (!waiting.empty()) {
            const std::size_t index = waiting.back();
            waiting.pop_back();
            if (!alive[index]) {
                alive[index] = true;
                waiting.insert(waiting.end(), nodes_[index].referents.begin(), nodes_[index].referents.end());
            }
        }
        std::vector<GarbageCandidate> garbage;
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            if (!alive[index]) {
                garbage.push_back(nodes_[index].candidate);
            }
        }
        return garbage;
    }

private:
    struct Node {
        GarbageCandidate candidate;
        /// Its reference count, less the references that have been found.
        std::int64_t unexplained = 0;
        std::vector<std::size_t> referents;
    };

    Objects& objects_;
    std::size_t most_objects_;
    std::vector<Node> nodes_;
    boost::unordered_flat_map<Address, std::size_t> places_;
};

}  // namespace

std::vector<GarbageCandidate> garbage_among(Objects& objects, std::span<const GarbageCandidate> seeds,
                                            std::size_t most_objects) {
    Trial trial(objects, most_objects);
    for (const GarbageCandidate& seed : seeds) {
        trial.admit(seed);
    }
    trial.count_references();
    return trial.unreachable();
}

}  // namespace memtide::pyheap
