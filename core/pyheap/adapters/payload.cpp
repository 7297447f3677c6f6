#include "pyheap/adapters/payload.hpp"

#include "pyheap/adapters/numpy.hpp"
#include "pyheap/adapters/torch.hpp"

namespace memtide::pyheap {

Payload payload_of(Objects& objects, Address object, const Type& type) {
    return type.kind == Kind::Array    ? payload_of_array(objects, object)
           : type.kind == Kind::Tensor ? Torch(objects).payload_of_object(object)
                                       : Payload{};
}

}  // namespace memtide::pyheap
