#include "exchange/reading/pickle.hpp"

#include <fmt/core.h>

#include "exchange/limits.hpp"
#include "model/quantities.hpp"

namespace memtide::exchange {

/// Runs the opcodes of protocols 2 to 5 that build data.
class Pickle::Machine {
public:
    explicit Machine(Pickle& pickle) : pickle_(pickle) {}

    Value run() {
        for (auto code = number(1); code != '.'; code = number(1)) {
            if (!push_plain(code) && !build(code) && !steer(code)) {
                fail(fmt::format("opcode 0x{:02x} is in no memory snapshot", code));
            }
        }
        return pop();
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        pickle_.input_.fail(
            fmt::format("at byte {}, {}: write it with Snapshot.dump() or _dump_snapshot()", position_, cause));
    }

    std::size_t skip(std::uint64_t count) {
        if (count > pickle_.bytes_.size() - position_) {
            pickle_.input_.fail("the pickle is cut off: copy it again, or leave it out");
        }
        return std::exchange(position_, position_ + count);
    }

    std::uint64_t number(std::size_t width) {
        std::uint64_t value = 0;
        const std::size_t start = skip(width);
        for (std::size_t at = position_; at-- > start;) {
            value = value << 8U | static_cast<unsigned char>(pickle_.bytes_[at]);
        }
        return value;
    }

    void count_value() {
        if (++values_ > most_values) {
            pickle_.input_.fail(fmt::format("the pickle has over {} values: filter the snapshot before dumping it",
                                            format_count(most_values)));
        }
    }

    bool push(Value value) {
        count_value();
        stack_.push_back(value);
        return true;
    }

    Value& top() {
        if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) {
            fail("the pickle uses a value that it has not made");
        }
        return stack_.back();
    }

    Value pop() {
        const Value value = top();
        stack_.pop_back();
        return value;
    }

    std::vector<Value> pop(std::size_t count) {
        std::vector<Value> values(count);
        std::generate(values.rbegin(), values.rend(), [this] { return pop(); });
        return values;
    }

    std::vector<Value> pop_to_mark() {
        if (marks_.empty()) {
            fail("the pickle closes a group that it has not opened");
        }
        std::vector<Value> values = pop(stack_.size() - marks_.back());
        marks_.pop_back();
        return values;
    }

    bool push_signed(std::size_t width) {
        if (width > 8) {
            skip(width);
            return push({Value::Other});
        }
        const std::size_t spare = width == 0 ? 0 : 64 - 8 * width;
        return push({Value::Integer, 0, static_cast<std::int64_t>(number(width) << spare) >> spare});
    }

    bool push_text(Value::Kind kind, std::uint64_t length) {
        const auto start = static_cast<std::int64_t>(skip(length));
        return push({kind, static_cast<std::uint32_t>(length), start});
    }

    bool push_tuple(const std::vector<Value>& items) {
        const std::int64_t start = std::ssize(pickle_.tuples_);
        pickle_.tuples_.insert(pickle_.tuples_.end(), items.begin(), items.end());
        return push({Value::Tuple, static_cast<std::uint32_t>(items.size()), start});
    }

    bool push_container(Value::Kind kind, std::vector<Value> items = {}) {
        pickle_.containers_.push_back(std::move(items));
        return push({kind, 0, std::ssize(pickle_.containers_) - 1});
    }

    bool extend(const std::vector<Value>& items) {
        if (top().kind != Value::List && top().kind != Value::Dict && top().kind != Value::Object) {
            fail("the pickle adds to something that is no container");
        }
        auto& container = pickle_.containers_[static_cast<std::size_t>(top().at)];
        container.insert(container.end(), items.begin(), items.end());
        return true;
    }

    bool remember(std::uint64_t index) {
        if (index > memo_.size()) {
            fail("the pickle's references are out of order");
        }
        if (index == memo_.size()) {
            if (index > values_) {
                fail("the pickle has more references than values");
            }
            memo_.emplace_back();
        }
        memo_[index] = top();
        return true;
    }

    bool recall(std::uint64_t index) {
        if (index >= memo_.size()) {
            fail("the pickle refers to a value that it has not made");
        }
        return push(memo_[index]);
    }

    bool push_plain(std::uint64_t code) {
        switch (code) {
            case 'N':
                return push({});
            case 0x88:  // NEWTRUE
            case 0x89:
                return push({Value::Integer, 0, code == 0x88 ? 1 : 0});
            case 'K':
            case 'M':
                return push({Value::Integer, 0, static_cast<std::int64_t>(number(code == 'K' ? 1 : 2))});
            case 'J':
                return push_signed(4);
            case 0x8A:
                return push_signed(number(1));  // LONG1
            case 'G':
                return push_text(Value::Other, 8);
            case 0x8C:
                return push_text(Value::String, number(1));  // SHORT_BINUNICODE
            case 'X':
                return push_text(Value::String, number(4));
            case 'C':
                return push_text(Value::Other, number(1));
            case 'B':
                return push_text(Value::Other, number(4));
            default:
                return false;
        }
    }

    bool build(std::uint64_t code) {
        switch (code) {
            case ')':
                return push_tuple({});
            case 0x85:  // TUPLE1 to TUPLE3
            case 0x86:
            case 0x87:
                return push_tuple(pop(code - 0x84));
            case 't':
                return push_tuple(pop_to_mark());
            case ']':
                return push_container(Value::List);
            case '}':
                return push_container(Value::Dict);
            case 'a':
            case 'b':
                return extend(pop(1));
            case 's':
                return extend(pop(2));
            case 'e':
            case 'u':
                return extend(pop_to_mark());
            case 'c':  // GLOBAL: two lines
                skip(line_length() + 1);
                push_text(Value::Class, line_length());
                skip(1);
                return true;
            case 0x93: {  // STACK_GLOBAL
                const Value name = pop(2).back();
                return push(name.kind == Value::String ? Value{Value::Class, name.size, name.at} : Value{Value::Other});
            }
            case 0x81:  // NEWOBJ
            case 'R':
                return push_container(Value::Object, {pop(2).front()});
            default:
                return false;
        }
    }

    bool steer(std::uint64_t code) {
        switch (code) {
            case 0x80:  // PROTO
            case 0x95:  // FRAME
                skip(code == 0x80 ? 1 : 8);
                return true;
            case '(':
                if (marks_.size() == deepest_nesting) {
                    fail(fmt::format("the pickle is nested over {} deep", format_count(deepest_nesting)));
                }
                marks_.push_back(stack_.size());
                return true;
            case 0x94:
                return remember(memo_.size());  // MEMOIZE
            case 'q':
            case 'r':
                return remember(number(code == 'q' ? 1 : 4));
            case 'h':
            case 'j':
                return recall(number(code == 'h' ? 1 : 4));
            default:
                return false;
        }
    }

    std::size_t line_length() const {
        return std::min(pickle_.bytes_.find('\n', position_), pickle_.bytes_.size()) - position_;
    }

    Pickle& pickle_;
    std::size_t position_ = 0;
    std::size_t values_ = 0;
    std::vector<Value> stack_;
    std::vector<std::size_t> marks_;
    std::deque<Value> memo_;
};

bool Pickle::starts_like_one(std::string_view bytes) {
    return bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
}

Pickle::Pickle(const Input& input, std::string_view bytes) : input_(input), bytes_(bytes) {
    root_ = Machine(*this).run();
}

void Pickle::spend(std::size_t work) const {
    constexpr std::size_t work_per_byte = 32;
    spent_ += work;
    if (spent_ > work_per_byte * bytes_.size() + mib) {
        input_.fail("the pickle refers to its own parts far more often than a memory snapshot does");
    }
}

void Pickle::expect(Value value, Value::Kind kind) const {
    if (value && value.kind != kind) {
        input_.fail(
            "the pickle is not laid out as a memory snapshot is: write it with Snapshot.dump() or _dump_snapshot()");
    }
}

std::int64_t Pickle::integer(Value value) const {
    expect(value, Value::Integer);
    return value.at;
}

std::int64_t Pickle::size(Value value) const {
    if (integer(value) < 0 || value.at > largest_amount) {
        input_.fail(fmt::format("{} bytes is not a possible memory size", value.at));
    }
    return value.at;
}

std::string_view Pickle::string(Value value) const {
    expect(value, Value::String);
    // A template's name can be very long.
    const std::size_t length = std::min<std::size_t>(value.size, longest_text);
    spend(length / 64);
    return bytes_.substr(static_cast<std::size_t>(value.at), length);
}

std::vector<Pickle::Value> Pickle::items(Value sequence) const {
    if (sequence.kind == Value::Tuple) {
        spend(sequence.size);
        return {tuples_.begin() + sequence.at, tuples_.begin() + sequence.at + sequence.size};
    }
    expect(sequence, Value::List);
    std::vector<Value> values = sequence ? containers_[static_cast<std::size_t>(sequence.at)] : std::vector<Value>{};
    spend(values.size());
    return values;
}

Pickle::Value Pickle::member(Value owner, std::string_view key) const {
    owner = owner.kind == Value::Object ? containers_[static_cast<std::size_t>(owner.at)].back() : owner;
    expect(owner, Value::Dict);
    if (!owner) {
        return {};
    }
    const std::vector<Value>& entries = containers_[static_cast<std::size_t>(owner.at)];
    spend(entries.size() / 8);
    for (std::size_t at = 0; at + 1 < entries.size(); at += 2) {
        if (entries[at].kind == Value::String && entries[at].size == key.size() && string(entries[at]) == key) {
            return entries[at + 1];
        }
    }
    return {};
}

std::string_view Pickle::class_of(Value value) const {
    const Value name = value.kind == Value::Object ? containers_[static_cast<std::size_t>(value.at)].front() : Value{};
    return name.kind == Value::Class ? bytes_.substr(static_cast<std::size_t>(name.at), name.size) : "";
}

}  // namespace memtide::exchange
