#pragma once

#include "record/messages.hpp"

namespace memtide::test {

class KeptMessages : public record::MessageSink {
public:
    void post(record::Message message) override { messages_.push_back(std::move(message)); }

    template <class Kind>
    std::vector<Kind> all() const {
        std::vector<Kind> found;
        for (const record::Message& message : messages_) {
            if (const Kind* each = std::get_if<Kind>(&message)) {
                found.push_back(*each);
            }
        }
        return found;
    }

private:
    std::vector<record::Message> messages_;
};

}  // namespace memtide::test
